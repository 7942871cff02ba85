"""k-means on a batch of pixels.

A batch is float32, 3 x n, so that loops over its pixels vectorise. Centroids are k x 3. Those
marked `fixed` attract pixels but never move.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from livecam.color.kernels import simd
from livecam.color.kernels.candidates import cost_table, find_candidates
from livecam.imaging.images import Doubles, Floats, Image
from livecam.runtime.jit import inlined, kernel

Flags = NDArray[np.bool_]
Indices = NDArray[np.int32]

LARGEST_BATCH = 1 << 16
"""Sums of this many bytes are exact in float32."""
_SCATTER_Y, _SCATTER_X = np.uint32(0x9E3779B9), np.uint32(0xC13FA9A9)
_SEARCH_STRIDE = 256
_FAR = np.float32(1e9)
_BLOCK = 32
_load, _load_four = simd.loader(_BLOCK), simd.loader(4)
# Up to this many, trying all is quicker than ruling some out.
FEW_CENTROIDS = 24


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
    stretch, per_row = rows * columns / count, 1 / columns
    offsets = np.empty(count, np.uint64)
    for i in range(count):  # In 32 bits, which AVX2 converts many at a time.
        cell = np.int32(min((np.int32(i) + np.float64(uniforms[i])) * stretch, rows * columns - 1))
        row = np.int32((cell + 0.5) * per_row)
        # Each cell has its own pixel, so that a line one pixel thin is not missed altogether.
        within_y = np.uint16(np.uint32(cell) * _SCATTER_Y >> np.uint32(16)) / 65536
        within_x = np.uint16(np.uint32(cell) * _SCATTER_X >> np.uint32(16)) / 65536
        y = np.int32(min((row + within_y) * down, height - 1))
        x = np.int32(min((np.int32(cell - row * columns) + within_x) * across, width - 1))
        offsets[i] = 3 * (np.int64(y) * np.int32(width) + x)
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
def sorted_by_color(batch: Floats) -> Floats:
    """Along a Z-order curve. Neighbours then have few candidates, so `assign` is much quicker."""
    count = batch.shape[1]
    keys = np.zeros(count, np.uint16)
    for axis in range(3):
        for i in range(count):
            level = np.int32(batch[axis, i])
            keys[i] |= (level >> 4 & 1 | level >> 2 & 8 | level & 64 | level << 2 & 512) << axis
    starts = np.zeros(4097, np.uint32)
    for key in keys:
        starts[key + 1] += 1
    for i in range(4096):
        starts[i + 1] += starts[i]
    result = np.empty_like(batch)
    for i in range(count):
        place = starts[keys[i]]
        starts[keys[i]] = place + 1
        for axis in range(3):
            result[axis, place] = batch[axis, i]
    return result


@inlined
def _at_least_a_block(batch: Floats) -> Floats:
    if batch.shape[1] >= _BLOCK:
        return batch
    padded = np.zeros((3, _BLOCK), np.float32)
    for axis in range(3):
        for i in range(batch.shape[1]):
            padded[axis, i] = batch[axis, i]
    return padded


@inlined
def _block_at(batch: Floats, at: int) -> tuple[Any, Any, Any]:
    width = batch.shape[1]
    return _load(batch, at), _load(batch, width + at), _load(batch, 2 * width + at)


@inlined
def _distances(block: tuple[Any, Any, Any], centroids: Floats, label: Any) -> Any:
    blue, green = block[0] - centroids[label, 0], block[1] - centroids[label, 1]
    red = block[2] - centroids[label, 2]
    return blue * blue + green * green + red * red


@kernel
def assign(batch: Floats, centroids: Floats) -> tuple[Indices, Floats]:
    """Each pixel's nearest centroid, and its squared distance to that."""
    count = batch.shape[1]
    batch = _at_least_a_block(batch)
    width = batch.shape[1]
    labels, nearest = np.empty(width, np.int32), np.empty(width, np.float32)
    table = cost_table(centroids)
    candidates, rivals = np.arange(len(centroids)).astype(np.uint8), len(centroids)
    for start in range(0, width, _BLOCK):
        at = min(start, width - _BLOCK)
        block = blue, green, red = _block_at(batch, at)
        if len(centroids) > FEW_CENTROIDS:
            low = simd.smallest(blue), simd.smallest(green), simd.smallest(red)
            high = simd.largest(blue), simd.largest(green), simd.largest(red)
            rivals = find_candidates(table, low, high, 0, candidates)
        owner = simd.full_like(blue, np.int32(0))
        best = simd.full_like(blue, _FAR)
        for place in range(rivals):
            label = candidates[np.uint64(place)]
            distance = _distances(block, centroids, label)
            owner = simd.where(distance < best, np.int32(label), owner)
            best = simd.minimum(distance, best)
        simd.store(labels, at, owner)
        simd.store(nearest, at, best)
    return labels[:count], nearest[:count]


@kernel
def second_distances(batch: Floats, centroids: Floats) -> Floats:
    """Each pixel's squared distance to its second nearest centroid."""
    count = batch.shape[1]
    batch = _at_least_a_block(batch)
    width = batch.shape[1]
    second = np.empty(width, np.float32)
    for start in range(0, width, _BLOCK):
        at = min(start, width - _BLOCK)
        block = _block_at(batch, at)
        best = runner_up = simd.full_like(block[0], _FAR)
        for label in range(len(centroids)):
            distance = _distances(block, centroids, label)
            runner_up = simd.minimum(runner_up, simd.maximum(distance, best))
            best = simd.minimum(distance, best)
        simd.store(second, at, runner_up)
    return second[:count]


@kernel
def total(distances: Floats) -> float:
    result = 0.0
    for i in range(len(distances)):
        result += distances[i]
    return result


@kernel
def error_and_shares(batch: Floats, centroids: Floats) -> tuple[float, Doubles]:
    """The mean squared distance, and each centroid's part of the pixels."""
    labels, distances = assign(batch, centroids)
    # Neighbours often share a label; in separate tables they need not wait for each other.
    counts = np.zeros((4, len(centroids)), np.int32)
    for i in range(len(labels)):
        counts[i & 3, np.uint32(labels[i])] += 1
    shares = np.empty(len(centroids))
    for j in range(len(centroids)):
        shares[j] = (counts[0, j] + counts[1, j] + counts[2, j] + counts[3, j]) / len(labels)
    return total(distances) / len(labels), shares


@kernel
def update(
    batch: Floats, labels: Indices, fixed: Flags, centroids_io: Floats, counts_io: Doubles
) -> None:
    """The mini-batch step: move each centroid to the mean of its past count and its new pixels."""
    # Whole numbers below 2^24 are exact. There are four tables, as in `error_and_shares`.
    tables = np.zeros((len(centroids_io), 4, 4), np.float32)
    for i in range(len(labels)):
        at = 16 * labels[i] + 4 * (i & 3)
        pixel = simd.four(batch[0, i], batch[1, i], batch[2, i], np.float32(1))
        simd.store(tables, at, _load_four(tables, at) + pixel)
    sums = np.zeros((len(centroids_io), 4), np.float32)
    for j in range(len(centroids_io)):
        for at in range(16 * j, 16 * j + 16, 4):
            simd.store(sums, 4 * j, _load_four(sums, 4 * j) + _load_four(tables, at))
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
    labels, nearest = assign(batch, centroids_io)
    error = total(nearest)
    for _step in range(max_steps):
        update(batch, labels, fixed, centroids_io, np.zeros(len(centroids_io)))
        labels, nearest = assign(batch, centroids_io)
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
    labels, nearest = assign(batch, centroids_io)
    second = second_distances(batch, centroids_io)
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
