import multiprocessing
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import cv2
import numpy as np
import pytest
from sklearn.cluster import KMeans

import livecam
from livecam import PcaCompressor, Quantizer, UsageError
from tests.color.kernels.test_apply import random_image
from tests.support import sample, squared_error


def converged_error(image, colors):
    pixels = image.reshape(-1, 3).astype(np.float32)
    some = pixels[np.random.default_rng(0).integers(len(pixels), size=30_000)]
    return -KMeans(colors, n_init=2, random_state=0).fit(some).score(pixels) / len(pixels)


def noisy(image, count, deviation=3):
    random = np.random.default_rng(1)
    return [
        np.clip(image + random.normal(0, deviation, image.shape), 0, 255).astype(np.uint8)
        for _ in range(count)
    ]


@pytest.mark.parametrize("seed", range(40))
def test_any_size_stride_and_palette_gives_a_consistent_result(seed):
    random = np.random.default_rng(seed)
    colors = int(random.choice([2, 3, 7, 16, 100, 256]))
    quantizer = Quantizer(colors, work_size=int(random.choice([8, 50, 480])))
    for _ in range(4):
        image = random_image(random)[:: random.choice([1, -1, 2]), :: random.choice([1, -3]), ::-1]
        image = np.asfortranarray(image) if random.random() < 0.2 else image
        image.flags.writeable = random.random() < 0.5
        before = image.copy()
        result = quantizer.quantize(image)
        assert np.array_equal(image, before)
        assert np.array_equal(result.palette[result.labels], result.image)
        assert result.image.shape == image.shape
        assert len(np.unique(result.palette, axis=0)) == len(result.palette) <= colors
        assert result.shares.min() > 0
        assert result.shares.sum() == pytest.approx(1)


@pytest.mark.parametrize(
    "stage", [Quantizer().quantize, PcaCompressor().compress, livecam.identify]
)
@pytest.mark.parametrize(
    ("image", "cause"),
    [
        (None, "numpy array"),
        (np.zeros((8, 8, 3), np.float32), "uint8"),
        (np.zeros((8, 8), np.uint8), "shape"),
        (np.zeros((8, 8, 4), np.uint8), "shape"),
        (np.zeros((0, 8, 3), np.uint8), "shape"),
    ],
)
def test_a_wrong_array_is_a_clear_error(stage, image, cause):
    with pytest.raises(UsageError, match=cause):
        stage(image)


@pytest.mark.parametrize("colors", [1, 257, 7.5, "7", None])
def test_a_wrong_number_of_colours_is_a_clear_error(colors):
    with pytest.raises(UsageError, match="2 to 256"):
        Quantizer(colors)


@pytest.mark.parametrize("count", [1, 3, 16])
def test_few_colours_are_kept_exactly_and_only_they_are_reported(count):
    colors = np.random.default_rng(count).integers(0, 256, (count, 3), np.uint8)
    image = colors[np.arange(90 * 120).reshape(90, 120) // 7 % count]
    quantizer = Quantizer(16)
    quantizer.quantize(sample())
    for _ in range(2):
        result = quantizer.quantize(image)
        assert np.array_equal(result.image, image)
        assert len(result.palette) == count


def test_a_new_colour_in_a_flat_scene_gets_a_free_place():
    quantizer, image = Quantizer(7), np.zeros((120, 160, 3), np.uint8)
    quantizer.quantize(image)
    image[50:60, 50:60] = 0, 0, 255
    assert np.array_equal(quantizer.quantize(image).image, image)


def test_the_same_frames_give_the_same_result():
    frames = [np.roll(sample(), 40 * step, axis=1) for step in range(6)]
    first, second = ([r.image for r in map(Quantizer(16).quantize, frames)] for _ in range(2))
    assert np.array_equal(first, second)


@pytest.mark.parametrize("colors", [7, 16])
def test_a_noisy_still_holds_still(colors):
    results = list(map(Quantizer(colors).quantize, noisy(sample(), 15)))
    assert all(np.array_equal(result.palette, results[0].palette) for result in results)
    changed = [(cv2.absdiff(a.image, b.image).max(axis=2) > 8).mean() for a, b in pairwise(results)]
    assert np.mean(changed) < 0.025


@pytest.mark.parametrize("seed", range(3))
def test_the_palette_follows_slow_change_and_keeps_its_order(seed):
    quantizer, image = Quantizer(seed=seed), sample()
    results = [
        quantizer.quantize((image * gain).astype(np.uint8)) for gain in np.linspace(1, 0.5, 120)
    ]
    last = (image * 0.5).astype(np.uint8)
    assert squared_error(results[-1].image, last) < 1.06 * converged_error(last, 7)
    assert np.median([(a.labels == b.labels).mean() for a, b in pairwise(results)]) > 0.95


def test_a_long_still_scene_does_not_freeze_the_palette():
    quantizer = Quantizer(2)
    for frame in noisy(np.full((60, 80, 3), 100), 200):
        quantizer.quantize(frame)
    assert quantizer.quantize(noisy(np.full((60, 80, 3), 200), 1)[0]).image.mean() == pytest.approx(
        200, abs=1
    )


def test_the_palette_is_right_within_two_frames_of_a_real_cut(data):
    quantizer = Quantizer()
    with livecam.open_source(data / "video/bikes_scene_cuts.mp4") as source:
        for frame in source:
            result = quantizer.quantize(frame.image)
            if frame.index - 1 in (30, 76, 137, 187, 242):
                assert squared_error(result.image, frame.image) < 1.05 * converged_error(
                    frame.image, 7
                )


@pytest.mark.parametrize(("colors", "allowed"), [(7, 1.03), (16, 1.03), (64, 1.06)])
@pytest.mark.parametrize("number", ["03", "23"])
def test_a_first_call_is_as_good_as_converged_kmeans(data, number, colors, allowed):
    image = cv2.imread(str(data / f"kodak/kodim{number}.png"))
    error = squared_error(Quantizer(colors).quantize(image).image, image)
    assert error < allowed * converged_error(image, colors)


def test_reserved_colours_are_held_and_then_given_back():
    quantizer, image = Quantizer(), sample()
    plain = squared_error(quantizer.quantize(image).image, image)
    for _ in range(3):
        assert [255, 0, 255] in quantizer.quantize(image, [(255, 0, 255)]).palette.tolist()
    freed = [quantizer.quantize(image) for _ in range(5)][-1]
    assert [255, 0, 255] not in freed.palette.tolist()
    assert squared_error(freed.image, image) < 1.05 * plain


def _quantized(_=None):
    return Quantizer().quantize(cv2.resize(sample(), (1280, 720))).image


def test_threads_do_not_disturb_each_other():
    expected = _quantized()
    with ThreadPoolExecutor(4) as pool:
        assert all(np.array_equal(image, expected) for image in pool.map(_quantized, range(16)))


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_it_works_after_a_fork():
    image = np.tile(sample(), (2, 2, 1))
    expected = Quantizer().quantize(image).image

    def child():
        sys.exit(not np.array_equal(Quantizer().quantize(image).image, expected))

    process = multiprocessing.get_context("fork").Process(target=child, daemon=True)
    process.start()
    process.join(60)
    assert process.exitcode == 0


@pytest.mark.parametrize("row", range(4))
def test_a_line_thinner_than_the_downsampling_gets_its_colour(row):
    image = np.zeros((270, 1920, 3), np.uint8)
    image[row] = 255
    assert np.array_equal(Quantizer().quantize(image).image, image)
