import cv2
import numpy as np
import pytest

from livecam import PcaCompressor
from tests.color.kernels.test_apply import random_image
from tests.support import sample


def by_svd(image, components):
    left, lengths, right = np.linalg.svd(
        image.transpose(2, 0, 1).astype(float), full_matrices=False
    )
    kept = (left[..., :components] * lengths[:, None, :components]) @ right[:, :components]
    lost = np.square(lengths[:, components:]).sum()
    return kept.transpose(1, 2, 0).round().clip(0, 255).astype(np.uint8, "C"), lost


@pytest.mark.parametrize("components", [1, 14, 60])
def test_it_stays_within_half_a_decibel_of_the_svd_through_black_motion_and_a_cut(components):
    compressor, image = PcaCompressor(components), sample()[::2, ::2]
    assert not compressor.compress(np.zeros_like(image)).any()
    for frame in (image, np.roll(image, 3, axis=1), np.roll(image, 6, axis=1), image[::-1, ::-1]):
        frame = frame.copy()
        best = cv2.PSNR(frame, by_svd(frame, components)[0])
        assert cv2.PSNR(frame, compressor.compress(frame)) == pytest.approx(best, abs=0.5)


def test_it_reports_the_variance_kept_and_the_ratio():
    compressor, image = PcaCompressor(10), sample()[:200, :300]
    compressor.compress(image)
    variance = image.var(axis=(0, 1)).sum() * 200 * 300
    assert compressor.variance_kept == pytest.approx(1 - by_svd(image, 10)[1] / variance, abs=0.002)
    assert compressor.ratio == 200 * 300 / (10 * (200 + 300))


@pytest.mark.parametrize("seed", range(30))
def test_any_size_and_rank_comes_near_the_best(seed):
    random = np.random.default_rng(seed)
    compressor = PcaCompressor(int(random.choice([1, 2, 5, 30])))
    for _ in range(3):
        image = random_image(random)[::-1]
        error = np.abs(compressor.compress(image).astype(int) - image).mean()
        best = np.abs(by_svd(image, compressor.components)[0].astype(int) - image).mean()
        assert error <= 1.15 * best + 0.1
