"""k-means on a batch of pixels.

A batch is float32, 3 x n, so that loops over its pixels vectorise. Centroids are k x 3. Those
marked `fixed` attract pixels but never move.
"""

import numpy as np
from numpy.typing import NDArray

from livecam.color import lanes
from livecam.images import Doubles, Floats, Image
from livecam.jit import kernel

Flags = NDArray[np.bool_]
Indices = NDArray[np.int32]

LARGEST_BATCH = 1 << 16
"""Sums of this many bytes are exact in float32."""
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_STRIDE = 256
_FAR = np.float32(1e9)
_BLOCK = lanes.ROWS * lanes.COLUMNS


@kernel
def sample_batch(image: Image, work_size: int, count: int, chances: Floats) -> Floats:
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
        cell = min(int((i + np.float64(chances[i])) * stretch), rows * columns - 1)
        row = int((cell + 0.5) / columns)
        # Each cell has its own pixel, so that a line one pixel thin is not missed altogether.
        scatter = np.uint64(cell) * _GOLDEN
        y = int((row + (scatter >> np.uint64(48)) / 65536) * down)
        x = int(
            (cell - row * columns + (scatter >> np.uint64(32) & np.uint64(65535)) / 65536) * across
        )
        offsets[i] = 3 * (min(y, height - 1) * width + min(x, width - 1))
    values, batch = image.reshape(-1), np.empty((3, count), np.float32)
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
        few, batch = batch, np.zeros((3, _BLOCK), np.float32)
        for axis in range(3):
            for i in range(count):
                batch[axis, i] = few[axis, i]
    width, one = batch.shape[1], np.float32(1)
    labels = np.empty(width, np.int32)
    nearest, second = np.empty(width, np.float32), np.empty(width, np.float32)
    for start in range(0, width, _BLOCK):
        at = min(start, width - _BLOCK)
        blue, green = lanes.load_float_block(batch, at), lanes.load_float_block(batch, width + at)
        red, owner = lanes.load_float_block(batch, 2 * width + at), lanes.block_of(np.int32(0))
        best = runner_up = lanes.block_of(_FAR)
        for label in range(len(centroids)):
            b = lanes.multiply_add(blue, one, -centroids[label, 0])
            g = lanes.multiply_add(green, one, -centroids[label, 1])
            r = lanes.multiply_add(red, one, -centroids[label, 2])
            distance = lanes.multiply_add(b, b, np.float32(0))
            distance = lanes.multiply_add(r, r, lanes.multiply_add(g, g, distance))
            owner = lanes.if_greater(best, distance, np.int32(label), owner)
            runner_up = lanes.minimum(runner_up, lanes.maximum(distance, best))
            best = lanes.minimum(distance, best)
        lanes.store_block(labels, at, owner)
        lanes.store_block(nearest, at, best)
        lanes.store_block(second, at, runner_up)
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
        past, counts_io[j] = counts_io[j], counts_io[j] + sums[j, 3]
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
        before, error = error, total(nearest)
        if before - error <= tolerance * error:
            break
    return error


@kernel
def _draw(distances: Floats, chance: float) -> int:
    """A pixel drawn in proportion to its squared distance."""
    remaining, drawn, start = chance * total(distances), 0, 0
    while start + _STRIDE < len(distances):  # Sums of stretches vectorise; the search does not.
        stretch = total(distances[start : start + _STRIDE])
        if stretch > remaining:
            break
        remaining, start = remaining - stretch, start + _STRIDE
    for i in range(start, len(distances)):
        if distances[i] > 0:
            remaining, drawn = remaining - distances[i], i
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
def _place(
    batch: Floats, chances: Floats, slot: int, distances_io: Floats, centroids_out: Floats
) -> None:
    """One round of greedy k-means++: draw a pixel for each chance, and keep the best."""
    scratch, best, lowest = np.empty_like(distances_io), 0, np.inf
    for chance in chances:
        pixel = _draw(distances_io, chance)
        error = _error_with(batch, pixel, distances_io, scratch)
        if error < lowest:
            best, lowest = pixel, error
    _error_with(batch, best, distances_io, distances_io)
    for axis in range(3):
        centroids_out[slot, axis] = batch[axis, best]


@kernel
def seed(
    batch: Floats, chances: Floats, keep: Flags, distances_io: Floats, centroids_io: Floats
) -> None:
    """Place every centroid not marked `keep`, given the distances to those that are."""
    for slot in range(len(centroids_io)):
        if not keep[slot]:
            _place(batch, chances[slot], slot, distances_io, centroids_io)


@kernel
def relocate(batch: Floats, chances: Floats, fixed: Flags, centroids_io: Floats) -> None:
    """Move a centroid that is little missed to where the error is high: a way out of a local
    minimum. `chances` has a row for each centroid."""
    labels, nearest, second = assign(batch, centroids_io)
    missed = np.zeros(len(centroids_io))
    for i in range(len(labels)):
        missed[np.uint64(labels[i])] += second[i] - nearest[i]
    slot, lowest = -1, np.inf
    for j in range(len(centroids_io)):
        cost = missed[j] * (0.3 + chances[j, 0])  # Noise, so that repeated tries differ.
        if not fixed[j] and cost < lowest:
            slot, lowest = j, cost
    if slot >= 0:
        _place(batch, chances[slot, 1:], slot, nearest, centroids_io)
