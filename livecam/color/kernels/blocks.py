"""Blocks of 32 neighbouring pixels in vector registers: reading, comparing and writing them.

x86 multiplies 16-bit numbers in pairs and moves bytes only within 128 bits, so there a block has
a layout of its own. Elsewhere it is three planes, which NEON loads in one instruction.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import config, types
from numba.core import cgutils, codegen

from livecam.color.kernels.simd import (
    BYTE,
    FLOAT,
    INT,
    SHORT,
    Vector,
    address,
    broadcast,
    joined,
    larger,
    operation,
    shuffled,
    smaller,
)

PIXELS = 32
MOST_COLORS = 16
"""The size of a table that one instruction looks bytes up in."""

_FEATURES = codegen.get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
_PAIRED = "+avx2" in _FEATURES or config.CPU_NAME == "haswell"  # The name brings AVX2 with it.
_PAIRS_AT_ONCE, _PAIR_INSTRUCTION = (
    (16, "llvm.x86.avx512.pmaddw.d.512")
    if "+avx512bw" in _FEATURES
    else (8, "llvm.x86.avx2.pmadd.wd")
)
# The pixel in each lane.
_ORDER = list(range(PIXELS))
if _PAIRED:
    _ORDER = [half + four + i for four in range(0, 16, 4) for half in (0, 16) for i in range(4)]
_WORDS = ir.VectorType(INT, PIXELS)
_ZERO = 32  # Selects a zero in a shuffle of 32 bytes.


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


def _centred(builder: Any, values: Any) -> Any:
    return builder.xor(values, broadcast(builder, BYTE(128), values.type))


def _eight_pixels(builder: Any, data: Any, offset: Any, *firsts: int) -> tuple[Any, list[int]]:
    """Four pixels from each of two places, in 32 bytes, and where each pixel starts in those."""
    halves, blues = [], []
    for half, first in enumerate(firsts):
        start = 3 * first - (4 if first % 16 == 12 else 0)  # No read goes past the block.
        halves += [builder.load(address(builder, data, offset, 16, start), align=1)]
        blues += [16 * half + 3 * pixel - start for pixel in range(first, first + 4)]
    return joined(builder, halves), blues


@operation(Vector(SHORT, 4 * PIXELS))
def load_pixels(builder: Any, data: Any, offset: Any) -> Any:
    """Each level becomes 256 x (level - 128), which leaves a product's low byte free."""
    if not _PAIRED:
        levels = builder.load(address(builder, data, offset, 3 * PIXELS), align=1)
        kind = ir.VectorType(SHORT, PIXELS)
        planes = [shuffled(builder, levels, range(axis, 3 * PIXELS, 3)) for axis in range(3)]
        planes = [builder.zext(_centred(builder, plane), kind) for plane in planes]
        planes = [builder.shl(plane, broadcast(builder, SHORT(8), kind)) for plane in planes]
        return joined(builder, [*planes, ir.Constant(kind, None)])
    blue_red, green = [], []
    for four in range(4):
        levels, blues = _eight_pixels(builder, data, offset, 4 * four, 16 + 4 * four)
        levels = _centred(builder, levels)
        blue_red += [
            shuffled(builder, levels, (x for b in blues for x in (_ZERO, b, _ZERO, b + 2)))
        ]
        green += [
            shuffled(builder, levels, (x for b in blues for x in (_ZERO, b + 1, _ZERO, _ZERO)))
        ]
    return builder.bitcast(joined(builder, blue_red + green), ir.VectorType(SHORT, 4 * PIXELS))


@operation(Vector(INT, PIXELS))
def load_words(builder: Any, data: Any, offset: Any) -> Any:
    """Each pixel in 32 bits, blue lowest, in the order of the pixels."""
    words = []
    for first in range(0, PIXELS, 8):
        levels, blues = _eight_pixels(builder, data, offset, first, first + 4)
        words += [shuffled(builder, levels, (x for b in blues for x in (b, b + 1, b + 2, _ZERO)))]
    return builder.bitcast(joined(builder, words), _WORDS)


@operation(types.void)
def store_words(builder: Any, data: Any, offset: Any, words: Any) -> None:
    """The reverse of `load_words`."""
    all_bytes = builder.bitcast(words, ir.VectorType(BYTE, 4 * PIXELS))
    wanted = [4 * pixel + axis for pixel in range(PIXELS) for axis in range(3)]
    # Four pixels at a time. Each store's surplus is overwritten, and the last has none.
    for start in (*range(0, 3 * PIXELS - 12, 12), 3 * PIXELS - 16):
        is_last = start == 3 * PIXELS - 16
        order = wanted[start:] if is_last else wanted[start : start + 12] + [wanted[start]] * 4
        target = address(builder, data, offset, 16, start)
        builder.store(shuffled(builder, all_bytes, order), target, align=1)


@operation(Vector(INT, PIXELS))
def dot(builder: Any, pixels: Any, blue_red: Any, green: Any) -> Any:
    """Each pixel's dot product with three 16-bit factors. Red's is in the upper half of blue's."""
    if not _PAIRED:
        total = ir.Constant(_WORDS, None)
        for axis, factor in enumerate((blue_red, green, builder.lshr(blue_red, INT(16)))):
            plane = shuffled(builder, pixels, range(axis * PIXELS, (axis + 1) * PIXELS))
            factors = broadcast(builder, factor, plane.type)
            product = builder.mul(builder.sext(plane, _WORDS), builder.sext(factors, _WORDS))
            total = builder.add(total, product)
        return total
    words, step = ir.VectorType(INT, _PAIRS_AT_ONCE), 2 * _PAIRS_AT_ONCE
    products = []
    for first, factor in ((0, blue_red), (2 * PIXELS, green)):
        factors = builder.bitcast(broadcast(builder, factor, words), ir.VectorType(SHORT, step))
        starts = range(first, first + 2 * PIXELS, step)
        parts = [shuffled(builder, pixels, range(start, start + step)) for start in starts]
        parts = [_call(builder, _PAIR_INSTRUCTION, words, part, factors) for part in parts]
        products.append(joined(builder, parts))
    return builder.add(*products)


@operation(Vector(INT, PIXELS))
def load_labels(builder: Any, data: Any, offset: Any) -> Any:
    labels = builder.load(address(builder, data, offset, PIXELS), align=1)
    spread = shuffled(builder, labels, (x for at in _ORDER for x in (at, _ZERO, _ZERO, _ZERO)))
    return builder.bitcast(spread, _WORDS)


@operation(Vector(BYTE, PIXELS))
def low_bytes(builder: Any, words: Any) -> Any:
    """In the order of the pixels."""
    all_bytes = builder.bitcast(words, ir.VectorType(BYTE, 4 * PIXELS))
    return shuffled(builder, all_bytes, (4 * _ORDER.index(pixel) for pixel in range(PIXELS)))


def _looked_up(builder: Any, table: Any, labels: Any) -> Any:
    if _PAIRED:
        twice = joined(builder, [table, table])
        return _call(builder, "llvm.x86.avx2.pshuf.b", labels.type, twice, labels)
    halves = []
    for first in (0, 16):  # Lane by lane, which LLVM turns into one instruction.
        places = shuffled(builder, labels, range(first, first + 16))
        places = builder.and_(places, broadcast(builder, BYTE(MOST_COLORS - 1), places.type))
        half = ir.Constant(table.type, None)
        for lane in map(INT, range(16)):
            level = builder.extract_element(table, builder.extract_element(places, lane))
            half = builder.insert_element(half, level, lane)
        halves.append(half)
    return joined(builder, halves)


@operation(types.void)
def store_colors(builder: Any, data: Any, offset: Any, labels: Any, *tables: Any) -> None:
    """Write each label's colour. The three tables hold the colours' blue, green and red."""
    blue, green, red = (_looked_up(builder, table, labels) for table in tables)
    order = [axis * PIXELS + pixel for pixel in range(PIXELS) for axis in range(3)]
    levels = shuffled(builder, joined(builder, [blue, green]), order, joined(builder, [red, red]))
    builder.store(levels, address(builder, data, offset, 3 * PIXELS), align=1)


def _of_four(combine: Callable[..., Any]) -> Any:
    """Makes a function that combines the first four pixels of 16 bytes into three floats."""

    @operation(types.UniTuple(types.float32, 3))
    def reduce(builder: Any, levels: Any) -> Any:
        for shift in (6, 3):
            levels = combine(builder, levels, shuffled(builder, levels, range(shift, shift + 16)))
        floats = builder.uitofp(shuffled(builder, levels, range(4)), ir.VectorType(FLOAT, 4))
        return cgutils.pack_array(
            builder, [builder.extract_element(floats, INT(i)) for i in range(3)]
        )

    return reduce


lowest_of_four = _of_four(smaller)
highest_of_four = _of_four(larger)
