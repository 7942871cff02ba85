import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import livecam
from livecam.color.poster.palette import MOST_STEP_LEVELS
from livecam.color.poster.upsampling import upsample
from livecam.imaging.images import bgr_color
from livecam.runtime.jit import read_only
from scripts.accuracy.poster import patches
from tests.support import sample

GREEN = 43, 124, 54


def poster(image, colors=7, **more):
    return livecam.Quantizer(colors, style="poster").quantize(image, **more)


def noisy(image, seed=0, levels=12):
    noise = np.random.default_rng(seed).normal(0, levels, (*image.shape[:2], 1))
    return (image + noise).clip(0, 255).astype(np.uint8)


def nearest(palette, color):
    return np.linalg.norm(palette.astype(float) - color, axis=1).min()


@settings(max_examples=40)
@given(st.integers(1, 70), st.integers(1, 70), st.integers(1, 20), st.integers(0, 99))
def test_the_full_size_kernel_is_bilinear_interpolation(width, height, cell, seed):
    random = np.random.default_rng(seed)
    image = read_only(random.integers(0, 256, (height, width, 3), np.uint8))
    rows, columns = -(-height // cell), -(-width // cell)
    lines = random.uniform(-1, 1, (6, rows, columns)).astype(np.float32)
    lines[3:] = 128 + 100 * lines[3:]
    to_lightness = np.array([0.1, 0.3, 0.2], np.float32)
    result = np.empty(image.shape, np.uint8)
    upsample(image, lines, cell, to_lightness, result)
    wide = np.dstack([cv2.resize(one, (cell * columns, cell * rows)) for one in lines])
    wide = wide[:height, :width]
    exact = wide[..., :3] * (image @ to_lightness)[..., None] + wide[..., 3:]
    assert np.abs(result - exact.clip(0, 255)).max() <= 0.6


@settings(max_examples=30)
@given(
    st.integers(1, 90),
    st.integers(1, 90),
    st.integers(2, 256),
    st.tuples(*[st.integers(-50, 150)] * 4),
)
def test_any_picture_and_box_give_a_true_result(width, height, colors, box):
    image = cv2.resize(sample(), (width, height))
    before = image.copy()
    result = poster(image, colors, machines=[box], reserved=[GREEN])
    assert len(np.unique(result.palette, axis=0)) == len(result.palette) <= colors
    assert np.array_equal(result.palette[result.labels], result.image)
    assert np.array_equal(image, before)


@pytest.mark.parametrize("color", [(0, 0, 0), (255, 255, 255), GREEN, (0, 255, 0), (255, 0, 0)])
def test_a_flat_picture_keeps_its_colour(color):
    (shown,) = poster(np.full((90, 160, 3), color, np.uint8)).palette
    assert np.abs(shown.astype(int) - color).max() <= 3


def test_texture_goes_and_an_edge_stays_where_it_is():
    image = np.full((720, 1280, 3), (90, 150, 170), np.uint8)
    image[:, :643] = (60, 40, 30)
    result = poster(noisy(image), 3)
    assert patches(result) < patches(livecam.Quantizer(3).quantize(noisy(image))) / 100
    is_dark = result.image[..., 1] < 95
    assert np.abs(np.count_nonzero(is_dark, axis=1) - 643).mean() < 1


def test_a_small_machine_keeps_its_paint_in_a_colourful_scene():
    hues = np.random.default_rng(1).integers(0, 256, (6, 8, 3), np.uint8)
    hues[..., 1] = np.minimum(hues[..., 1], hues[..., 2])
    image = cv2.resize(hues, (960, 540))
    image[300:350, 400:480] = GREEN
    assert nearest(poster(image).palette, GREEN) > 40
    assert nearest(poster(image, machines=[(390, 290, 490, 360)]).palette, GREEN) < 20


def test_colours_glide_to_a_newcomer_and_change_at_once_at_a_cut():
    scene = sample("new-holland")
    later = scene.copy()
    later[100:260, 100:400] = (200, 30, 220)
    quantizer = livecam.Quantizer(style="poster")
    palettes = [
        quantizer.quantize(image).palette.astype(float) for image in [scene] * 3 + [later] * 90
    ]
    assert np.linalg.norm(np.diff(palettes, axis=0), axis=2).max() <= MOST_STEP_LEVELS
    assert nearest(palettes[2], (200, 30, 220)) > 100 > 30 > nearest(palettes[-1], (200, 30, 220))
    night = np.full_like(scene, (40, 10, 10))
    assert nearest(quantizer.quantize(night).palette, (40, 10, 10)) < 5


def test_a_noisy_still_scene_comes_to_rest():
    quantizer = livecam.Quantizer(style="poster")
    *_, before, after = (quantizer.quantize(noisy(sample(), seed, 4)) for seed in range(40))
    assert np.array_equal(before.palette, after.palette)
    assert (before.labels != after.labels).mean() < 0.002


@pytest.mark.parametrize(
    ("options", "style"),
    [
        ({}, "poster"),
        ({"detector": "classic"}, "plain"),
        ({"method": "clara"}, "plain"),
        ({"colors": "auto"}, "plain"),
        ({"method": "fuzzy", "colors": "auto", "style": "poster"}, "poster"),
    ],
)
def test_the_default_of_process_is_poster_unless_something_promises_otherwise(options, style):
    (result,) = livecam.process([sample()], **{"detector": "off"} | options)
    own = {name: value for name, value in options.items() if name != "detector"}
    assert np.array_equal(
        result.image, livecam.Quantizer(**own | {"style": style}).quantize(sample()).image
    )


@pytest.mark.parametrize("style", ["poster", "plain"])
def test_a_given_palette_is_used_as_it_is(style):
    codes = ["#367c2b", "#ffde00", "#101010", "#cfe3f5"]
    for result in livecam.process([sample(), sample("claas")], use_palette=codes, style=style):
        assert result.palette.tolist() == [list(bgr_color(code)) for code in codes]
        assert np.array_equal(result.palette[result.labels], result.image)
        assert len(np.unique(result.labels)) == 4


@pytest.mark.parametrize(
    ("rate", "arrived", "is_halved"), [(60, 1.0, True), (30, 1.0, False), (60, None, False)]
)
def test_only_a_fast_live_source_is_made_at_half_size(rate, arrived, is_halved):
    frame = livecam.Frame(cv2.resize(sample(), (1920, 1080)), 0, duration=1 / rate, arrived=arrived)
    result = livecam.Pipeline(detector="off").step(frame)
    assert result.image.shape == frame.image.shape
    assert np.array_equal(result.palette[result.labels], result.image)
    assert np.array_equal(result.labels[::2], result.labels[1::2]) == is_halved


@pytest.mark.parametrize("rate", [30, 60])
def test_live_pca_on_a_smaller_copy_looks_like_that_on_the_whole_frame(rate):
    image = cv2.resize(sample(), (1920, 1080))
    live, whole = (
        livecam.Pipeline(detector="off", pca=14, colors=256).step(
            livecam.Frame(image, 0, duration=1 / rate, arrived=arrived)
        )
        for arrived in (1.0, None)
    )
    assert live.pca.ratio < whole.pca.ratio
    assert cv2.PSNR(live.image, whole.image) > cv2.PSNR(image, whole.image) + 3
