"""Undoing the light: a dusk or lamplit crop made to look as it would at noon."""

import cv2
import numpy as np

from livecam.images import Colors, Floats, Image

# A dark crop is brightened towards this level, by at most this factor.
EXPOSURE, MOST_GAIN = 95, 4
# Candidate lights. Warmth is half the log of red over blue; tint the log of green over both.
_WARMTHS, _TINTS = np.linspace(-0.45, 0.45, 31), np.linspace(-0.2, 0.1, 11)
_USUAL_WARMTH, _USUAL_TINT, _SPREAD = 0.17, 0.045, 0.06


def in_daylight(crop: Image) -> Image:
    height, width = crop.shape[:2]
    middle = crop[height // 5 : -height // 5 : 6, width // 5 : -width // 5 : 6].reshape(-1, 3)
    gains = np.clip(EXPOSURE / (middle.max(axis=1).mean() + 1), 1, MOST_GAIN) * _balance(middle)
    return np.asarray(cv2.transform(crop, np.diag(gains)))


def _balance(pixels: Colors) -> Floats:
    """Every machine has tyres and steel: the commonest nearly grey colour is that of the light."""
    blue, green, red = np.log(pixels.T + np.float32(4))
    by_warmth = _bell((red - blue) / 2 - _WARMTHS[:, None], _SPREAD) * (pixels.max(axis=1) < 245)
    by_tint = _bell(green - (red + blue) / 2 - _TINTS[:, None], _SPREAD)
    # Prefer a small correction, and blend near ties so that it does not jump between frames.
    odds = (by_warmth @ by_tint.T + 1e-3 * len(pixels)) ** 3
    odds *= np.outer(_bell(_WARMTHS, _USUAL_WARMTH), _bell(_TINTS, _USUAL_TINT))
    warmth, tint = odds.sum(axis=1) @ _WARMTHS, odds.sum(axis=0) @ _TINTS
    return np.asarray(np.exp(np.array([warmth, -tint, -warmth]) / odds.sum()), np.float32)


def _bell(offsets: np.ndarray, spread: float) -> Floats:
    return np.asarray(np.exp(-0.5 * np.square(offsets.astype(np.float32) / spread)))
