from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import livecam
from livecam import Frame, FrameResult, Machine, Quantizer
from livecam.imaging.canvas import AMBER
from livecam.imaging.images import letterboxed
from livecam.machines.machine import classic_verdict
from livecam.options import COLORS, RenderOptions, View
from livecam.overlay.hud import Status
from livecam.overlay.panel import Panel, Slider
from livecam.overlay.views import natural_size, render
from livecam.player.viewer import KEYS
from tests.support import sample

MACHINE = Machine(1, "tractor", "fendt", 0.9, [], (100, 200, 400, 400), ["#3f7f3a"], "Fendt")


def result_of(image, machines=()):
    return FrameResult(Frame(image, 0.0), Quantizer().quantize(image), list(machines))


def test_the_three_views():
    result = result_of(sample())

    def plain(view):
        look = RenderOptions(view=view, hud="inset")
        return render(result, look, natural_size(result, look))

    assert np.array_equal(plain(View.QUANTIZED), result.image)
    assert np.array_equal(plain(View.SPLIT), np.hstack([sample(), result.image]))
    changed = np.argwhere((plain(View.ORIGINAL) != sample()).any(axis=2))
    assert np.ptp(changed, axis=0) == pytest.approx((162, 288), abs=6)


def test_the_mirror_moves_the_box_and_leaves_the_text_readable():
    flat = np.full((540, 960, 3), 90, np.uint8)
    mirrored = render(result_of(flat, [MACHINE]), RenderOptions(mirror=True), (960, 540))
    moved = render(
        result_of(flat, [replace(MACHINE, box=(560, 200, 860, 400))]), RenderOptions(), (960, 540)
    )
    assert np.array_equal(mirrored, moved)
    assert tuple(mirrored[300, 560]) == AMBER


def test_the_palette_bar_gives_each_colour_its_share():
    image = np.zeros((480, 854, 3), np.uint8)
    image[:360], image[360:] = (200, 30, 30), (30, 30, 200)
    bar = render(result_of(image), RenderOptions(), (854, 480))[446, 14:-14]
    assert (bar == (200, 30, 30)).all(axis=1).mean() == pytest.approx(0.75, abs=0.01)


@pytest.mark.parametrize("seed", range(40))
def test_any_picture_can_be_drawn_at_any_size_without_being_changed(seed):
    random = np.random.default_rng(seed)
    source, size = (tuple(int(np.exp(random.uniform(0, 6.8))) for _ in range(2)) for _ in range(2))
    machine = replace(MACHINE, box=(0, 0, *source), label="Nasz stary Ursus\n«Бизон» " * seed)
    result = result_of(cv2.resize(sample(), source), [machine, machine])
    before = result.image.copy()
    panel = Panel((Slider("k", COLORS, 7),), "", classic_verdict(result.palette), seed < 20, "")
    look = RenderOptions(view=list(View)[seed % 3], mirror=bool(seed % 2))
    image = render(result, look, size, Status(["30 fps"], "REC 0:01", "Saved", KEYS, panel))
    assert image.shape == (size[1], size[0], 3)
    assert np.array_equal(result.image, before)


def drawn_on(result, **options):
    """Which pixels the HUD has changed."""
    return (livecam.draw(result, view="original", **options) != result.frame.image).any(axis=2)


def test_each_part_is_drawn_only_when_it_is_asked_for():
    result = result_of(sample(), [MACHINE])
    parts = {
        part: drawn_on(result, hud=part) for part in ("names", "palette", "info", "inset", "clock")
    }
    assert all(mask.any() for mask in parts.values())
    assert not drawn_on(result, no_hud=True).any()
    assert np.array_equal(
        drawn_on(result, hud=["names", "palette"]), parts["names"] | parts["palette"]
    )
    with pytest.raises(livecam.UsageError, match="names, palette"):
        livecam.draw(result, hud="nmes")


@settings(max_examples=60)
@given(st.booleans(), *[st.floats(0, 1)] * 2, st.floats(0.1, 0.95), st.floats(0.1, 0.5))
def test_no_label_or_inset_covers_the_machine_or_a_portraits_captions(portrait, x, y, across, down):
    width, height = (540, 960) if portrait else (960, 540)
    left, top = round(x * (1 - across) * width), round(y * (1 - down) * height)
    right, bottom = left + int(across * width), top + int(down * height)
    machine = replace(MACHINE, box=(left, top, right, bottom))
    result = result_of(np.full((height, width, 3), 90, np.uint8), [machine])
    assert not drawn_on(result, hud="names,inset")[top + 8 : bottom - 8, left + 8 : right - 8].any()
    if portrait:
        covered = drawn_on(result)
        covered[max(0, top - 3) : bottom + 3, max(0, left - 3) : right + 3] = False
        assert not covered[720:].any()


def test_the_panel_shows_the_original_however_few_colours_there_are():
    result = FrameResult(Frame(sample(), 0.0), Quantizer(2).quantize(sample()), [MACHINE])
    panel = Panel((Slider("Colours", COLORS, 2),), "", classic_verdict(result.palette), False, "")
    image = render(result, RenderOptions(no_hud=True), (960, 540), Status(panel=panel))
    view = letterboxed(sample()[200:400, 100:400], (307, 141), 32)
    assert cv2.matchTemplate(image, view[10:-10, 60:-60], cv2.TM_CCOEFF_NORMED).max() > 0.9


@given(st.integers(2, 256), st.booleans())
def test_a_slider_gives_back_the_value_at_its_knob(value, can_be_off):
    slider = Slider("", COLORS, value, can_be_off)
    assert slider.value_at(slider.share) == value
    assert slider.value_at(1.2) == (None if can_be_off else 256)
