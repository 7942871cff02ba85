"""Applying a large palette, by a table of the nearest colour to each of the 2^24 that there are.

Colour space is cut into cubes of 8 x 8 x 8 colours. A cube is worked out when the first pixel falls
into it, and holds for as long as the palette does. A picture uses a few thousand of the 32,768.
"""

import threading
from typing import Any

import numpy as np
from numpy.typing import NDArray

from livecam.color.kernels import bands, blocks, simd
from livecam.color.kernels.candidates import cost_table, find_candidates
from livecam.imaging.images import Colors, Floats, Image
from livecam.runtime.jit import inlined, kernel

Bytes = NDArray[np.uint8]
Words = NDArray[np.int32]

_CUBES, _CUBE_COLORS = 32**3, 8**3
_BAND_PIXELS, _RUN_PIXELS = 16_384, 1024
_load_plane, _load_block = simd.loader(64), simd.loader(blocks.PIXELS)
_load_levels = simd.loader(3 * blocks.PIXELS)
_GREENS, _BLUES = np.divmod(np.arange(64, dtype=np.int32), np.int32(8))


class LookupTable(threading.local):
    """Each thread keeps that of the last palette that it applied. Its helpers share it."""

    def __init__(self) -> None:
        self._palette = b""
        self._starts = np.zeros(_CUBES, np.int32)
        self._labels = np.empty(0, np.uint8)

    def of(self, palette: Colors) -> tuple[Words, Bytes]:
        """Where each cube's labels start, or 0 if they are not yet known, and the labels."""
        if not len(self._labels):
            # After an unused cube come 256 that have one label throughout, which many share.
            self._labels = np.empty((257 + _CUBES) * _CUBE_COLORS, np.uint8)
            self._labels.reshape(-1, _CUBE_COLORS)[1:257] = np.arange(256)[:, None]
        if palette.tobytes() != self._palette:
            self._starts[:] = 0
            self._palette = palette.tobytes()
        return self._starts, self._labels


@kernel
def _fill_cube(
    cube: int, table: Floats, candidates: Bytes, costs: Words, starts_io: Words, labels_io: Bytes
) -> None:
    """Two threads that meet here write the same."""
    blue, green, red = 8 * (cube & 31), 8 * (cube >> 5 & 31), 8 * (cube >> 10)
    low = np.float32(blue), np.float32(green), np.float32(red)
    high = np.float32(blue + 7), np.float32(green + 7), np.float32(red + 7)
    count = find_candidates(table, low, high, 0, candidates)
    start = (1 + int(candidates[0])) * _CUBE_COLORS
    if count > 1:
        start = (257 + cube) * _CUBE_COLORS
        # 256 x cost + label, over the cube's lowest plane. Each further plane adds the same.
        for place in range(count):
            label = candidates[place]
            of_blue, of_green = int(table[0, label]), int(table[1, label])
            of_red = int(table[2, label])
            corner = int(table[3, label]) + of_blue * blue + of_green * green + of_red * red
            plane = _load_plane(_BLUES, 0) * (256 * of_blue)
            plane = plane + _load_plane(_GREENS, 0) * (256 * of_green)
            simd.store(costs, 65 * place, plane + (256 * corner + label))
            costs[65 * place + 64] = 256 * of_red
        for step in range(8):
            best = simd.full_like(_load_plane(costs, 0), np.int32(2**31 - 1))
            for place in range(count):
                rise = step * costs[np.uint64(65 * place + 64)]
                best = simd.minimum(best, _load_plane(costs, 65 * place) + rise)
            simd.store(labels_io, start + 64 * step, best)
    simd.publish(starts_io, cube, start)


@inlined
def _words(colors: Colors) -> Words:
    """Each colour in 32 bits: blue lowest, then green, red and its label. A label that the palette
    lacks stands for the first colour."""
    words = np.empty(256, np.int32)
    for label in range(len(colors)):
        words[label] = (
            colors[label, 0] | colors[label, 1] << 8 | colors[label, 2] << 16 | label << 24
        )
    words[len(colors) :] = words[0]
    return words


@inlined
def _find_places(image: Image, first: int, count: int, places_out: Words) -> None:
    """Each pixel's cube in the upper 16 bits, and its colour within that in the lower."""
    for i in range(0, count, blocks.PIXELS):
        pixels = blocks.load_words(image, 3 * (first + i))
        simd.prefetch(image, 3 * (first + count + i))
        simd.prefetch(image, 3 * (first + count + i) + 48)
        cubes = pixels << 13 & 31 << 16 | pixels << 10 & 31 << 21 | pixels << 7 & 31 << 26
        within = pixels & 7 | pixels >> 5 & 7 << 3 | pixels >> 10 & 7 << 6
        simd.store(places_out, i, cubes | within)


@inlined
def _look_up(places: Words, first: int, starts: Words, nearest: Bytes, labels_out: Bytes) -> int:
    """Stops at a pixel whose cube is not yet known, and returns its index."""
    for i in range(np.uint64(first), np.uint64(len(places))):
        place = np.uint32(places[i])
        start = np.uint32(starts[place >> np.uint32(16)])
        if start == 0:
            return int(np.int64(i))
        labels_out[i] = nearest[start + np.uint16(place)]
    return len(places)


@inlined
def _rank(colors: Any, pixels: Any) -> Any:
    """256 x squared distance + label."""
    blue, green = (colors & 255) - (pixels & 255), (colors >> 8 & 255) - (pixels >> 8 & 255)
    red = (colors >> 16 & 255) - (pixels >> 16)
    return (blue * blue + green * green + red * red) << 8 | colors >> 24


@inlined
def _keep_close_calls(
    pixels: Bytes, previous: Bytes, hysteresis: int, palette: Words, pairs: Words, labels_io: Bytes
) -> None:
    old, new = pairs[0], pairs[1]
    for i in range(len(labels_io)):
        old[i], new[i] = palette[previous[i]], palette[labels_io[i]]
    for i in range(0, len(labels_io), blocks.PIXELS):
        block = blocks.load_words(pixels, 3 * i)
        kept = _rank(_load_block(old, i), block) - 256 * hysteresis
        simd.store(labels_io, i, simd.minimum(kept, _rank(_load_block(new, i), block)))


@kernel
def apply_by_lookup(
    starts_io: Words,
    nearest_io: Bytes,
    image: Image,
    palette: Colors,
    shown: Colors,
    previous: Bytes,
    hysteresis: int,
    tally: bands.Tally,
    image_out: Image,
    labels_out: Bytes,
) -> None:
    """The last run of pixels overlaps the one before, with the same result."""
    table, palette_words, shown_words = cost_table(palette), _words(palette), _words(shown)
    candidates, costs = np.empty(256, np.uint8), np.empty(65 * 256, np.int32)
    total = labels_out.size
    run = min(_RUN_PIXELS, total - total % blocks.PIXELS)
    places, labels = np.empty(run, np.int32), np.empty(run, np.uint8)
    pairs, levels = np.empty((2, run), np.int32), np.empty(3 * run + 1, np.uint8)
    pixels, before = image.reshape(-1), previous.reshape(-1)
    end, band_count = bands.join(tally), -(-total // _BAND_PIXELS)
    band = _BAND_PIXELS * bands.take(tally, end, band_count)
    while band < total:
        for start in range(band, min(band + _BAND_PIXELS, total), run):
            first = min(start, total - run)
            _find_places(image, first, run, places)
            done = _look_up(places, 0, starts_io, nearest_io, labels)
            while done < run:
                _fill_cube(places[done] >> 16, table, candidates, costs, starts_io, nearest_io)
                done = _look_up(places, done, starts_io, nearest_io, labels)
            if hysteresis:
                own = pixels[3 * first :], before[first : first + run]
                _keep_close_calls(*own, hysteresis, palette_words, pairs, labels)
            for i in range(run):  # The next pixel overwrites the fourth byte.
                simd.store_word(levels, 3 * i, shown_words[labels[i]])
            for i in range(0, run, blocks.PIXELS):
                simd.store(labels_out, first + i, _load_block(labels, i))
                simd.store(image_out, 3 * (first + i), _load_levels(levels, 3 * i))
        band = _BAND_PIXELS * bands.take(tally, end, band_count)
