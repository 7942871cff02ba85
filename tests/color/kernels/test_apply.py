import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numba.core.codegen import get_host_cpu_features

from livecam.color.kernels import kmeans
from livecam.color.kernels.apply import apply_palette


def random_image(random):
    """Any size from 1x1, with smooth parts, where most colours are pruned, and noisy ones."""
    height, width = (int(np.exp(random.uniform(0, 4.7))) for _ in range(2))
    ramp = np.linspace(0, random.uniform(0, 255, 3), width) + random.uniform(0, 80, 3)
    noise = random.normal(0, random.choice([0, 3, 90]), (height, width, 3))
    return np.clip(ramp + noise, 0, 255).astype(np.uint8)


def distances(image, palette):
    return np.square(image[..., None, :].astype(int) - palette).sum(axis=-1)


@pytest.mark.parametrize("seed", range(60))
def test_every_pixel_gets_exactly_its_nearest_colour(seed):
    random = np.random.default_rng(seed)
    image = random_image(random)
    palette = random.integers(0, 256, (random.choice([1, 2, 7, 16, 17, 64, 256]), 3), np.uint8)
    painted, labels = apply_palette(image, palette)
    assert np.array_equal(labels, distances(image, palette).argmin(axis=-1))
    assert np.array_equal(painted, palette[labels])


@pytest.mark.parametrize("seed", range(30))
def test_a_pixel_keeps_its_label_until_another_colour_is_clearly_nearer(seed):
    random = np.random.default_rng(seed)
    count = random.choice([3, 16, 17, 256])
    image, palette = random_image(random), random.integers(0, 256, (count, 3), np.uint8)
    shown = random.integers(0, 256, (count, 3), np.uint8)
    previous = random.integers(0, count, image.shape[:2], np.uint8)
    costs = distances(image, palette) - 3000 * (previous[..., None] == np.arange(count))
    painted, labels = apply_palette(image, palette, previous, 3000, shown)
    assert np.array_equal(labels, costs.argmin(axis=-1))
    assert np.array_equal(painted, shown[labels])


@pytest.mark.parametrize("count", [16, 200])
@pytest.mark.parametrize("lowest", [0, 244])
@pytest.mark.parametrize("hysteresis", [0, 2])
def test_of_equally_near_colours_the_first_is_taken(count, lowest, hysteresis):
    random = np.random.default_rng(count)
    image = (lowest + random.integers(0, 12, (41, 67, 3))).astype(np.uint8)
    palette = (lowest + random.integers(0, 12, (count, 3))).astype(np.uint8)
    previous = random.integers(0, count, image.shape[:2], np.uint8)
    costs = distances(image, palette) - hysteresis * (previous[..., None] == np.arange(count))
    labels = apply_palette(image, palette, previous, hysteresis)[1]
    assert np.array_equal(labels, costs.argmin(axis=-1))


def test_threads_that_apply_different_large_palettes_do_not_mix_them():
    random = np.random.default_rng(0)
    image = random.integers(0, 256, (150, 200, 3), np.uint8)
    palettes = list(random.integers(0, 256, (3, 30, 3), np.uint8))
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda palette: apply_palette(image, palette)[1], palettes * 8))
    expected = [distances(image, palette).argmin(axis=-1) for palette in palettes]
    assert np.array_equal(results, expected * 8)


@pytest.mark.parametrize("count", [5, 17])
def test_a_frame_that_is_split_between_threads_is_painted_whole(count):
    random = np.random.default_rng(0)
    image = random.integers(0, 256, (621, 1283, 3), np.uint8)
    palette = random.integers(0, 256, (count, 3), np.uint8)
    assert np.array_equal(
        apply_palette(image, palette)[1], distances(image, palette).argmin(axis=-1)
    )


@pytest.mark.parametrize("count", [1, 63, 64, 65, 1000])
def test_assign_finds_the_nearest_and_the_next(count):
    random = np.random.default_rng(count)
    pixels, centroids = random.integers(0, 256, (count, 3)), random.integers(0, 256, (9, 3))
    floats = pixels.T.astype(np.float32, "C"), centroids.astype(np.float32)
    labels, nearest = kmeans.assign(*floats)
    second = kmeans.second_distances(*floats)
    exact = distances(pixels, centroids)
    assert np.array_equal(labels, exact.argmin(axis=1))
    assert np.array_equal([nearest, second], np.sort(exact)[:, :2].T)


@pytest.mark.parametrize("colors", [25, 64, 256])
def test_sorting_a_batch_keeps_its_pixels_and_each_still_finds_its_nearest(colors):
    random = np.random.default_rng(colors)
    pixels, centroids = random.integers(0, 256, (5000, 3)), random.integers(0, 256, (colors, 3))
    batch = kmeans.sorted_by_color(pixels.T.astype(np.float32, "C"))
    assert sorted(batch.T.tolist()) == sorted(pixels.tolist())
    labels, nearest = kmeans.assign(batch, centroids.astype(np.float32))
    exact = distances(batch.T, centroids)
    assert np.array_equal([labels, nearest], [exact.argmin(axis=1), exact.min(axis=1)])


@pytest.mark.parametrize("features", ["", "+avx2"])
def test_processors_with_narrower_vectors_paint_the_same(features, tmp_path):
    if features not in get_host_cpu_features():
        pytest.skip("this processor has no AVX2")
    target = {
        "NUMBA_CPU_NAME": "generic",
        "NUMBA_CPU_FEATURES": features,
        "NUMBA_CACHE_DIR": str(tmp_path),
    }
    command = [sys.executable, "-m", "pytest", "-q", __file__, "-k", "not narrower"]
    done = subprocess.run(command, env=os.environ | target, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
