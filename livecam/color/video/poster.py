"""A video in the poster style: each frame is smoothed, and the palette glides after its fit."""

import math
from collections.abc import Sequence

import numpy as np

from livecam.color.kernels.apply import Labels, apply_palette
from livecam.color.palettes import Quantization, palette_error
from livecam.color.poster.palette import GlidingPalette, weighted_sample, without_twins
from livecam.color.poster.smoothing import Smoother
from livecam.color.video.probe import Change
from livecam.color.video.warm import PaletteFitter, batch_size
from livecam.imaging.images import Colors, Image, Rectangle
from livecam.runtime.jit import read_only

# A pixel keeps its colour until another is nearer by this share of the mean error. Outlines then
# hold still, which also makes the clip smaller.
HYSTERESIS_SHARE = 0.5
# The palette glides, so it need not be fitted for every frame.
FIT_SECONDS = 0.19
# A new fit is followed only if it has this much less error. Otherwise the colours would never rest.
LEAST_GAIN_SHARE = 0.08
# A sudden change in most of the picture is a cut if the palette then has this many times the error
# of a new one. A flash or a jolt of the camera leaves it less.
CUT_ERROR_FACTOR = 1.3


class Poster:
    def __init__(
        self, fitter: PaletteFitter, colors: int, cells: int, fixed: Colors | None
    ) -> None:
        self._fitter = fitter
        self._colors = colors
        self._fixed = fixed
        self._smoother = Smoother(cells)
        self._palette = GlidingPalette()
        self._goal = np.empty((0, 3), np.uint8)
        self._random = np.random.default_rng(0)
        self._since_fit = math.inf
        self._labels: Labels | None = None
        self._count = 0

    def quantize(
        self,
        image: Image,
        paints: Colors,
        change: Change,
        machines: Sequence[Rectangle],
        seconds: float,
    ) -> Quantization:
        smoothed = self._smoother.smoothed(image, machines, change.is_cut)
        self._since_fit += seconds
        if change.is_cut or self._since_fit >= FIT_SECONDS:
            self._fit(paints, change)
        if self._fixed is None:
            centroids, shown = self._palette.step(seconds)
        else:
            centroids, shown = self._goal, self._fixed.copy()
        is_same = len(shown) == self._count and not change.is_cut
        hysteresis = int(HYSTERESIS_SHARE * self._fitter.error) if is_same else 0
        quantized, self._labels = apply_palette(
            smoothed, centroids, self._labels, hysteresis, shown
        )
        self._count = len(shown)
        return Quantization(quantized, shown, self._labels)

    def _fit(self, paints: Colors, change: Change) -> None:
        self._since_fit = 0.0
        sample = read_only(
            weighted_sample(self._smoother, paints, batch_size(self._colors), self._random)
        )
        fitted = self._fitter.update(sample, np.empty((0, 3), np.uint8), change)
        if self._fixed is None:
            fitted = without_twins(fitted)
        batch = np.ascontiguousarray(sample.reshape(-1, 3).T, np.float32)
        before, after = (palette_error(one, batch) for one in (self._goal, fitted))
        if after < (1 - LEAST_GAIN_SHARE) * before:
            is_cut = not len(self._goal) or (change.is_cut and before > CUT_ERROR_FACTOR * after)
            self._goal = fitted
            self._palette.aim_at(fitted, after, self._colors, at_once=is_cut)
