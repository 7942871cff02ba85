from dataclasses import replace

import cv2
import numpy as np
import pytest

from livecam import Frame, FrameResult, Machine, Quantizer
from livecam.imaging.canvas import AMBER
from livecam.options import RenderOptions, View
from livecam.overlay.hud import Status
from livecam.overlay.views import natural_size, render
from livecam.player.viewer import KEYS
from tests.support import sample

MACHINE = Machine(1, "tractor", "fendt", 0.9, [], (100, 200, 400, 400), ["#3f7f3a"], "Fendt")


def result_of(image, machines=()):
    return FrameResult(Frame(image, 0.0), Quantizer().quantize(image), list(machines))


def test_the_three_views():
    result = result_of(sample())

    def plain(view):
        look = RenderOptions(view=view, no_hud=True)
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
    look = RenderOptions(view=list(View)[seed % 3], mirror=bool(seed % 2))
    image = render(result, look, size, Status(["30 fps"], "REC 0:01", "Saved", KEYS))
    assert image.shape == (size[1], size[0], 3)
    assert np.array_equal(result.image, before)
