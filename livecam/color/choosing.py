"""Choosing the number of colours: for a quality, or by silhouette."""

import math
from dataclasses import dataclass

import numpy as np

from livecam.color import count_model
from livecam.color.kernels import kmeans
from livecam.color.kernels.apply import apply_palette
from livecam.color.palette_files import fixed_palette
from livecam.color.palettes import (
    downsampled,
    fit_palette,
    mean_error,
    psnr,
    sampled,
)
from livecam.imaging.images import Colors, Doubles, Image
from livecam.options import COLORS, CountRule, PaletteOptions

SILHOUETTE_COUNTS = range(2, 11)
_SILHOUETTE_PIXELS = 1500
# What ten times the colours gain in a photograph.
_DECIBELS_PER_DECADE = 8.5
# Aiming a little high, and accepting a little to spare, each save a fit.
_HEADROOM_FACTOR, _NEAR_ENOUGH_SHARE = 1.01, 0.96


def choose_palette(image: Image, options: PaletteOptions) -> Colors:
    if options.use_palette is not None:
        return fixed_palette(options.use_palette)
    if options.colors == CountRule.SILHOUETTE:
        return max(silhouettes(image, options), key=lambda one: one.average).palette
    if options.colors != CountRule.AUTO:
        return fit_palette(image, int(options.colors), options)
    if options.color_model:  # The user's own counts need not reach any quality.
        model = count_model.read_count_model(options.color_model)
        return fit_palette(image, model.predict(image, model.quality), options)
    return _fewest_for_quality(image, options)


def _fewest_for_quality(image: Image, options: PaletteOptions) -> Colors:
    """Each fit corrects the guess, until one reaches the quality with next to nothing to spare."""
    count = count_model.built_in().predict(downsampled(image, options), options.quality)
    too_few = COLORS.low - 1
    best = None
    while True:
        palette = fit_palette(image, count, options)
        shortfall = options.quality - psnr(mean_error(image, apply_palette(image, palette)[0]))
        if shortfall <= 0 or count == COLORS.high:
            best = palette
        else:
            too_few = count
        # With a picture's own colours nothing is lost, which says nothing about fewer.
        estimate = len(palette) * 10 ** max(shortfall / _DECIBELS_PER_DECADE, -0.3)
        count = COLORS.clamped(max(math.ceil(_HEADROOM_FACTOR * estimate), too_few + 1))
        if best is not None and count >= _NEAR_ENOUGH_SHARE * len(best):
            return best


@dataclass(frozen=True, eq=False)
class Silhouette:
    count: int
    palette: Colors
    labels: kmeans.Indices
    values: Doubles
    """For each pixel of a sample."""

    @property
    def average(self) -> float:
        return float(self.values.mean())


def silhouettes(image: Image, options: PaletteOptions) -> list[Silhouette]:
    from sklearn.metrics import pairwise_distances, silhouette_samples

    batch = sampled(image, options, _SILHOUETTE_PIXELS)
    found = []
    distances = pairwise_distances(batch.T)
    for count in SILHOUETTE_COUNTS:
        palette = fit_palette(image, count, options)
        labels = kmeans.assign(batch, palette.astype(np.float32))[0]
        values = np.zeros(len(labels))
        if 1 < len(set(labels.tolist())) < len(labels):
            values = silhouette_samples(distances, labels, metric="precomputed")
        found.append(Silhouette(count, palette, labels, values))
    return found
