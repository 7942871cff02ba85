import cv2
import numpy as np
import pytest

from livecam.imaging.change import ChangeDetector, CutDetector
from livecam.imaging.images import grey_of
from tests.support import sample


@pytest.mark.parametrize(
    ("levels", "cuts"),
    [([0, 1, 40, 1, 0], [2]), ([4, 7, 9, 12, 16, 20, 25, 30], []), ([8, 8, 12, 12, 60], [4])],
)
def test_a_cut_is_a_change_far_beyond_those_before(levels, cuts):
    detector = CutDetector()
    assert [index for index, one in enumerate(levels) if detector.is_cut(one)] == cuts


def test_light_and_noise_are_no_change_but_a_newcomer_is():
    scene = grey_of(sample())
    detector = ChangeDetector()
    detector.update(scene)
    noise = np.random.default_rng(0).normal(0, 4, scene.shape)
    assert not detector.update((0.85 * scene + noise).clip(0, 255).astype(np.uint8)).any()
    scene[200:260, 40:120] = cv2.resize(255 - scene, (80, 60))
    assert detector.update(scene).any()


def test_a_fine_detector_sees_one_grain_of_another_hue_at_the_edge():
    tray = np.full((720, 1280, 3), (60, 110, 60), np.uint8)
    detector = ChangeDetector(fine=True)
    detector.update(tray)
    tray[20:27, 600:611] = (60, 60, 158)  # As bright as the tray.
    assert detector.update(tray).any()
