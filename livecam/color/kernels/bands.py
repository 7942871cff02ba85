"""Sharing the bands of an image between threads, each of which takes the next when it is free.

Half of the threads work down from the top and half up from the bottom. Each then reads memory in
one direction, and mostly meets the same rows in the next frame, which its cache may still hold.
"""

import numpy as np
from numpy.typing import NDArray

from livecam.color.kernels import simd
from livecam.runtime.jit import inlined

Tally = NDArray[np.int64]
"""The threads that have joined, the bands taken, and those taken from each end."""


def new_tally() -> Tally:
    return np.zeros(4, np.int64)


@inlined
def join(tally: Tally) -> int:
    """The end that this thread works from."""
    return int(simd.count_up(tally, 0) & 1)


@inlined
def take(tally: Tally, end: int, bands: int) -> int:
    """A band's number, or `bands` when none is left."""
    if simd.count_up(tally, 1) >= bands:
        return bands
    taken = int(simd.count_up(tally, 2 + end))
    return bands - 1 - taken if end else taken
