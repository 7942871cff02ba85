"""Which colours of a palette can be the nearest anywhere within a box of colour space.

The nearest colour c to a pixel p has the lowest cost c.c - 2 p.c. The difference of two costs is
linear in p, so it is lowest at a corner of the box.
"""

import numpy as np
from numpy.typing import NDArray

from livecam.color.kernels import simd
from livecam.imaging.images import Colors, Floats
from livecam.runtime.jit import inlined

Corner = tuple[np.float32, np.float32, np.float32]

_LANES = 16
_load = simd.loader(_LANES)
_LANE_NUMBERS = np.arange(_LANES, dtype=np.int32)
_NEVER = np.float32(1e9)


@inlined
def cost_table(palette: Colors | Floats) -> Floats:
    """Rows of -2 c for blue, green and red, and one of c.c, padded to whole vectors."""
    table = np.zeros((4, -(-len(palette) // _LANES) * _LANES), np.float32)
    for label in range(len(palette), table.shape[1]):
        table[3, label] = _NEVER
    for label in range(len(palette)):
        for axis in range(3):
            level = np.float32(palette[label, axis])
            table[axis, label] = -2 * level
            table[3, label] += level * level
    return table


@inlined
def _likeliest(table: Floats, low: Corner, high: Corner) -> int:
    """A colour that is near the middle of the box. Any would give a right result."""
    padded = table.shape[1]
    numbers = _load(_LANE_NUMBERS, 0)
    best = simd.full_like(numbers, np.int32(2**31 - 1))
    for first in range(0, padded, _LANES):
        costs = _load(table, 3 * padded + first)
        for axis in range(3):
            middle = (low[axis] + high[axis]) * np.float32(0.5)
            costs = costs + _load(table, axis * padded + first) * middle
        costs = simd.minimum(costs, np.float32(1 << 22))
        best = simd.minimum(best, simd.truncated(costs) * 256 | numbers + first)
    return int(simd.smallest(best) & 255)


@inlined
def find_candidates(
    table: Floats, low: Corner, high: Corner, margin: float, labels_out: NDArray[np.uint8]
) -> int:
    """List the colours that come within `margin` of the likeliest somewhere, and count them."""
    padded = table.shape[1]
    likeliest = np.uint64(_likeliest(table, low, high))
    bound = np.float32(margin) + np.float32(0.5)  # Half, so that a tie counts.
    count = 0
    for start in range(0, padded, 64):
        bits = 0
        for first in range(start, min(start + 64, padded), _LANES):
            excess = _load(table, 3 * padded + first) - table[3, likeliest]
            for axis in range(3):
                gap = _load(table, axis * padded + first) - table[axis, likeliest]
                excess = simd.minimum(excess + gap * low[axis], excess + gap * high[axis])
            bits |= simd.bits(excess < bound) << (first - start)
        while bits:
            labels_out[np.uint64(count)] = start + simd.lowest_bit(bits)
            count += 1
            bits &= bits - 1
    return count
