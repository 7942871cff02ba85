"""k-means on a batch of pixels.

A batch is float32, 3 x n, so that loops over its pixels vectorise. Centroids are k x 3. Those
marked `fixed` attract pixels but never move.
"""

import numpy as np
from numpy.typing import NDArray

from livecam.color.kernels import simd
from livecam.imaging.images import Doubles, Floats, Image
from livecam.runtime.jit import kernel

Flags = NDArray[np.bool_]
Indices = NDArray[np.int32]

LARGEST_BATCH = 1 << 16
"""Sums of this many bytes are exact in float32."""
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_SEARCH_STRIDE = 256
_FAR = np.float32(1e9)
_BLOCK = simd.ROWS * simd.COLUMNS


@kernel
def sample_batch(image: Image, work_size: int, count: int, uniforms: Floats) -> Floats:
    """Pick one pixel from each of `count` stretches of the downsampled frame, or all it has.

    Downsampling takes single pixels: averaging would invent colours and lose the extremes.
    """
    height, width = image.shape[:2]
    step = max(1.0, max(height, width) / work_size)
    rows, columns = max(1, int(height / step)), max(1, int(width / step))
    count = min(count, rows * columns)
    down, across = height / rows, width / columns
    stretch = rows * columns / count
    offsets = np.empty(count, np.uint64)
    for i in range(count):
        cell = min(int((i + np.float64(uniforms[i])) * stretch), rows * columns - 1)
        row = int((cell + 0.5) / columns)
        # Each cell has its own pixel, so that a line one pixel thin is not missed altogether.
        scatter = np.uint64(cell) * _GOLDEN
        within_y = (scatter >> np.uint64(48)) / 65536
        within_x = (scatter >> np.uint64(32) & np.uint64(65535)) / 65536
        y = int((row + within_y) * down)
        x = int((cell - row * columns + within_x) * across)
        offsets[i] = 3 * (min(y, height - 1) * width + min(x, width - 1))
    values = image.reshape(-1)
    batch = np.empty((3, count), np.float32)
    for i in range(count):  # A loop this short keeps many cache misses in flight.
        for axis in range(3):
            batch[axis, i] = values[offsets[i] + np.uint64(axis)]
    return batch


def thinned(batch: Floats, count: int) -> Floats:
    """Down to at least `count` pixels. Every nth would lie in stripes of the picture."""
    step = max(1, batch.shape[1] // count)
    numbers = np.arange(batch.shape[1] // step)
    offsets = (numbers * 0.6180339887 % 1 * step).astype(int)
    return np.asarray(batch.take(step * numbers + offsets, axis=1))


@kernel
def assign(batch: Floats, centroids: Floats) -> tuple[Indices, Floats, Floats]:
    """Each pixel's nearest centroid, and its squared distances to the nearest and the next."""
    count = batch.shape[1]
    if count < _BLOCK:
        few = batch
        batch = np.zeros((3, _BLOCK), np.float32)
        for axis in range(3):
            for i in range(count):
                batch[axis, i] = few[axis, i]
    width = batch.shape[1]
    one = np.float32(1)
    labels = np.empty(width, np.int32)
    nearest, second = np.empty(width, np.float32), np.empty(width, np.float32)
    for start in range(0, width, _BLOCK):
        at = min(start, width - _BLOCK)
        blue, green = simd.load_float_block(batch, at), simd.load_float_block(batch, width + at)
        red = simd.load_float_block(batch, 2 * width + at)
        owner = simd.block_of(np.int32(0))
        best = runner_up = simd.block_of(_FAR)
        for label in range(len(centroids)):
            b = simd.multiply_add(blue, one, -centroids[label, 0])
            g = simd.multiply_add(green, one, -centroids[label, 1])
            r = simd.multiply_add(red, one, -centroids[label, 2])
            distance = simd.multiply_add(b, b, np.float32(0))
            distance = simd.multiply_add(r, r, simd.multiply_add(g, g, distance))
            owner = simd.if_greater(best, distance, np.int32(label), owner)
            runner_up = simd.minimum(runner_up, simd.maximum(distance, best))
            best = simd.minimum(distance, best)
        simd.store_block(labels, at, owner)
        simd.store_block(nearest, at, best)
        simd.store_block(second, at, runner_up)
    return labels[:count], nearest[:count], second[:count]


@kernel
def total(distances: Floats) -> float:
    result = 0.0
    for i in range(len(distances)):
        result += distances[i]
    return result


@kernel
def update(
    batch: Floats, labels: Indices, fixed: Flags, centroids_io: Floats, counts_io: Doubles
) -> None:
    """The mini-batch step: move each centroid to the mean of its past count and its new pixels."""
    sums = np.zeros((len(centroids_io), 4), np.float32)  # Whole numbers below 2^24: exact.
    for i in range(len(labels)):
        label = np.uint64(labels[i])
        sums[label, 0] += batch[0, i]
        sums[label, 1] += batch[1, i]
        sums[label, 2] += batch[2, i]
        sums[label, 3] += np.float32(1)
    for j in range(len(centroids_io)):
        past = counts_io[j]
        counts_io[j] = counts_io[j] + sums[j, 3]
        if sums[j, 3] > 0 and not fixed[j]:
            for axis in range(3):
                summed = past * centroids_io[j, axis] + sums[j, axis]
                centroids_io[j, axis] = summed / counts_io[j]


@kernel
def converge(
    batch: Floats, fixed: Flags, max_steps: int, tolerance: float, centroids_io: Floats
) -> float:
    """Lloyd's steps until one gains less than `tolerance` of the error, which is returned."""
    labels, nearest, _ = assign(batch, centroids_io)
    error = total(nearest)
    for _step in range(max_steps):
        update(batch, labels, fixed, centroids_io, np.zeros(len(centroids_io)))
        labels, nearest, _ = assign(batch, centroids_io)
        before = error
        error = total(nearest)
        if before - error <= tolerance * error:
            break
    return error


@kernel
def _draw(distances: Floats, uniform: float) -> int:
    """A pixel drawn in proportion to its squared distance."""
    remaining = uniform * total(distances)
    drawn = 0
    start = 0
    while start + _SEARCH_STRIDE < len(
        distances
    ):  # Sums of stretches vectorise; the search does not.
        stretch = total(distances[start : start + _SEARCH_STRIDE])
        if stretch > remaining:
            break
        remaining = remaining - stretch
        start = start + _SEARCH_STRIDE
    for i in range(start, len(distances)):
        if distances[i] > 0:
            remaining = remaining - distances[i]
            drawn = i
            if remaining < 0:
                break
    return drawn


@kernel
def _error_with(batch: Floats, pixel: int, distances: Floats, distances_out: Floats) -> float:
    """The error if that pixel's colour were added as a centroid."""
    blue, green, red = batch[0, pixel], batch[1, pixel], batch[2, pixel]
    for i in range(len(distances)):
        b, g, r = batch[0, i] - blue, batch[1, i] - green, batch[2, i] - red
        distances_out[i] = min(distances[i], b * b + g * g + r * r)
    return total(distances_out)


@kernel
def _place_centroid(
    batch: Floats, uniforms: Floats, slot: int, distances_io: Floats, centroids_out: Floats
) -> None:
    """One round of greedy k-means++: draw a pixel for each random number, and keep the best."""
    scratch = np.empty_like(distances_io)
    best = 0
    lowest = np.inf
    for uniform in uniforms:
        pixel = _draw(distances_io, uniform)
        error = _error_with(batch, pixel, distances_io, scratch)
        if error < lowest:
            best = pixel
            lowest = error
    _error_with(batch, best, distances_io, distances_io)
    for axis in range(3):
        centroids_out[slot, axis] = batch[axis, best]


@kernel
def _seed(
    batch: Floats, uniforms: Floats, keep: Flags, distances_io: Floats, centroids_io: Floats
) -> None:
    """`distances_io` begins with those to the centroids that are kept."""
    for slot in range(len(centroids_io)):
        if not keep[slot]:
            _place_centroid(batch, uniforms[slot], slot, distances_io, centroids_io)


@kernel
def relocate(batch: Floats, uniforms: Floats, fixed: Flags, centroids_io: Floats) -> None:
    """Move a centroid that is little missed to where the error is high: a way out of a local
    minimum. `uniforms` has a row for each centroid."""
    labels, nearest, second = assign(batch, centroids_io)
    missed = np.zeros(len(centroids_io))
    for i in range(len(labels)):
        missed[np.uint64(labels[i])] += second[i] - nearest[i]
    slot = -1
    lowest = np.inf
    for j in range(len(centroids_io)):
        cost = missed[j] * (0.3 + uniforms[j, 0])  # Noise, so that repeated tries differ.
        if not fixed[j] and cost < lowest:
            slot = j
            lowest = cost
    if slot >= 0:
        _place_centroid(batch, uniforms[slot, 1:], slot, nearest, centroids_io)


def reseed(batch: Floats, keep: Flags, random: np.random.Generator, centroids_io: Floats) -> None:
    """Greedy k-means++, for every centroid that is not marked `keep`."""
    distances = assign(batch, centroids_io[keep])[1]
    _seed(batch, trial_numbers(len(keep), random), keep, distances, centroids_io)


def seeded(batch: Floats, count: int, random: np.random.Generator) -> Floats:
    centroids = np.zeros((count, 3), np.float32)
    reseed(batch, np.zeros(count, np.bool_), random, centroids)
    return centroids


def trial_numbers(count: int, random: np.random.Generator) -> Floats:
    """For each centroid, the random numbers that draw its four trials."""
    return random.random((count, 4), np.float32)
