"""A picture in a palette's colours."""

import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from livecam.color.apply import Labels
from livecam.images import Colors, Doubles, Image

_SHARE_PIXELS = 65_536


@dataclass(frozen=True, eq=False)
class Quantization:
    """`palette[labels]` equals `image`."""

    image: Image
    palette: Colors
    labels: Labels

    @cached_property
    def shares(self) -> Doubles:
        """Each colour's part of the picture, counted on an even grid where that is large."""
        step = max(1, int((self.labels.size / _SHARE_PIXELS) ** 0.5))
        labels = self.labels[::step, ::step].ravel()
        return np.bincount(labels, minlength=len(self.palette)) / labels.size


def mean_error(first: Image, second: Image) -> float:
    """The mean squared distance between the pixels."""
    return cv2.norm(first, second, cv2.NORM_L2SQR) / (first.size // 3)


def psnr(error: float) -> float:
    return 10 * math.log10(3 * 255**2 / error) if error else math.inf
