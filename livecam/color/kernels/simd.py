"""Many pixels at a time: the vector operations that numba does not find by itself.

They are LLVM vectors, which LLVM lowers to AVX-512, AVX2, SSE or NEON. A *word* is a
pixel in 32 bits: blue, green, red, and a label in the top byte. A *block* is ROWS rows of COLUMNS
pixels. Scalars are broadcast, as in numpy. Offsets are not checked.

numba's cache watches only a kernel's own file: clear it after changing this one.
"""

from collections.abc import Callable, Iterable
from typing import Any

from llvmlite import ir
from numba import config, types
from numba.core import cgutils, codegen
from numba.extending import intrinsic, models, register_model

COLUMNS = 16
# Several rows at once hide the latency of each comparison.
ROWS = 4

_FEATURES = codegen.get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
_NATIVE_WORDS = 8
_PAIR_INSTRUCTION = None
if "+avx512bw" in _FEATURES:
    _NATIVE_WORDS = 16
    _PAIR_INSTRUCTION = "llvm.x86.avx512.pmaddw.d.512"
elif "+avx2" in _FEATURES:
    _PAIR_INSTRUCTION = "llvm.x86.avx2.pmadd.wd"
_BYTE = ir.IntType(8)
_INT = ir.IntType(32)
_LONG = ir.IntType(64)
_FLOAT = ir.FloatType()


class Vector(types.Type):
    def __init__(self, element: Any, count: int) -> None:
        self.vector = ir.VectorType(element, count)
        super().__init__(f"Vector({element}, {count})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Vector) -> None:
        super().__init__(manager, kind, kind.vector)


WORD_BLOCK, FLOAT_BLOCK = Vector(_INT, ROWS * COLUMNS), Vector(_FLOAT, ROWS * COLUMNS)
FLOAT_ROW = Vector(_FLOAT, COLUMNS)


def _operation(result: Any) -> Callable[[Callable[..., Any]], Any]:
    """Turn `emit(builder, *values)` into a numba function. Arrays arrive as their data pointer.

    `result` is a numba type, or a function from the argument types to one.
    """

    def decorate(emit: Callable[..., Any]) -> Any:
        def generate(context: Any, builder: Any, signature: Any, packed: Any) -> Any:
            values = [
                context.make_array(kind)(context, builder, value).data
                if isinstance(kind, types.Array)
                else value
                for kind, value in zip(
                    signature.args[0], cgutils.unpack_tuple(builder, packed[0]), strict=True
                )
            ]
            value = emit(builder, *values)
            return context.get_dummy_value() if signature.return_type == types.void else value

        def typed(_context: Any, *kinds: Any) -> Any:
            returned = result if isinstance(result, types.Type) else result(*kinds)
            return returned(types.StarArgTuple.from_types(kinds)), generate

        return intrinsic(typed)

    return decorate


def _shuffle(builder: Any, vector: Any, order: Iterable[int], second: Any = None) -> Any:
    """Indices past the end of `vector` select from `second`, or zero."""
    indices = list(order)
    mask = ir.Constant(ir.VectorType(_INT, len(indices)), indices)
    return builder.shuffle_vector(vector, second or ir.Constant(vector.type, None), mask)


def _broadcast(builder: Any, value: Any, count: int) -> Any:
    if isinstance(value.type, ir.VectorType):
        return value
    single = builder.insert_element(ir.Constant(ir.VectorType(value.type, 1), None), value, _INT(0))
    return _shuffle(builder, single, [0] * count)


def _pointer(builder: Any, data: Any, offset: Any, length: int, skip: int = 0) -> Any:
    start = builder.gep(data, [builder.add(offset, _LONG(skip))])
    return builder.bitcast(start, ir.VectorType(data.type.pointee, length).as_pointer())


def _row_offsets(builder: Any, offset: Any, stride: Any) -> list[Any]:
    return [builder.add(offset, builder.mul(stride, _LONG(row))) for row in range(ROWS)]


def _joined(builder: Any, parts: list[Any]) -> Any:
    while len(parts) > 1:
        both = range(2 * parts[0].type.count)
        parts = [
            _shuffle(builder, a, both, b) for a, b in zip(parts[::2], parts[1::2], strict=True)
        ]
    return parts[0]


def _row_bytes(builder: Any, words: Any, row: int) -> Any:
    return _as_bytes(builder, _shuffle(builder, words, range(row * COLUMNS, (row + 1) * COLUMNS)))


def _as_bytes(builder: Any, words: Any) -> Any:
    return builder.bitcast(words, ir.VectorType(_BYTE, 4 * words.type.count))


def _bytewise(builder: Any, comparison: str, first: Any, second: Any) -> Any:
    a, b = _as_bytes(builder, first), _as_bytes(builder, second)
    return builder.bitcast(
        builder.select(builder.icmp_unsigned(comparison, a, b), a, b), first.type
    )


def _fold(builder: Any, vector: Any, combine: Callable[[Any, Any], Any]) -> Any:
    while (count := vector.type.count) > 1:
        halves = range(count // 2), range(count // 2, count)
        vector = combine(*(_shuffle(builder, vector, half) for half in halves))
    return builder.extract_element(vector, _INT(0))


def _exceeds(builder: Any, first: Any, second: Any) -> Any:
    compare = builder.icmp_signed if first.type.element == _INT else builder.fcmp_ordered
    return compare(">", first, second)


def _larger(builder: Any, first: Any, second: Any) -> Any:
    return builder.select(_exceeds(builder, first, second), first, second)


@_operation(lambda value: {types.int32: WORD_BLOCK, types.float32: FLOAT_BLOCK}[value])
def block_of(builder: Any, value: Any) -> Any:
    return _broadcast(builder, value, ROWS * COLUMNS)


@_operation(WORD_BLOCK)
def load_pixels(builder: Any, data: Any, offset: Any, stride: Any) -> Any:
    """The top byte of each word is left undefined."""
    # Two overlapping loads: LLVM takes a single one of 48 bytes apart byte by byte.
    wanted = (3 * lane + min(i, 2) for lane in range(COLUMNS) for i in range(4))
    order = [at if at < 3 * COLUMNS // 2 else at + COLUMNS for at in wanted]
    rows = []
    for start in _row_offsets(builder, offset, stride):
        head = builder.load(_pointer(builder, data, start, 2 * COLUMNS), align=1)
        tail = builder.load(_pointer(builder, data, start, 2 * COLUMNS, COLUMNS), align=1)
        spread = _shuffle(builder, head, order, tail)
        rows.append(builder.bitcast(spread, ir.VectorType(_INT, COLUMNS)))
    return _joined(builder, rows)


@_operation(types.void)
def store_pixels(builder: Any, data: Any, offset: Any, stride: Any, words: Any) -> None:
    order = [4 * lane + i for lane in range(COLUMNS) for i in range(3)]
    for row, start in enumerate(_row_offsets(builder, offset, stride)):
        packed = _shuffle(builder, _row_bytes(builder, words, row), order)
        builder.store(packed, _pointer(builder, data, start, 3 * COLUMNS), align=1)


@_operation(WORD_BLOCK)
def load_labels(builder: Any, data: Any, offset: Any, stride: Any) -> Any:
    starts = _row_offsets(builder, offset, stride)
    rows = [builder.load(_pointer(builder, data, start, COLUMNS), align=1) for start in starts]
    return _joined(builder, [builder.zext(row, ir.VectorType(_INT, COLUMNS)) for row in rows])


@_operation(types.void)
def store_labels(builder: Any, data: Any, offset: Any, stride: Any, words: Any) -> None:
    for row, start in enumerate(_row_offsets(builder, offset, stride)):
        labels = _shuffle(builder, _row_bytes(builder, words, row), range(3, 4 * COLUMNS, 4))
        builder.store(labels, _pointer(builder, data, start, COLUMNS), align=1)


@_operation(FLOAT_ROW)
def load_floats(builder: Any, data: Any, offset: Any) -> Any:
    return builder.load(_pointer(builder, data, offset, COLUMNS), align=4)


@_operation(FLOAT_BLOCK)
def load_float_block(builder: Any, data: Any, offset: Any) -> Any:
    return builder.load(_pointer(builder, data, offset, ROWS * COLUMNS), align=4)


@_operation(types.void)
def store_block(builder: Any, data: Any, offset: Any, values: Any) -> None:
    builder.store(values, _pointer(builder, data, offset, values.type.count), align=4)


@_operation(WORD_BLOCK)
def masked(builder: Any, words: Any, *operands: Any) -> Any:
    shift, mask = (_broadcast(builder, builder.trunc(x, _INT), words.type.count) for x in operands)
    return builder.and_(builder.lshr(words, shift), mask)


@_operation(WORD_BLOCK)
def with_bits(builder: Any, words: Any, bits: Any) -> Any:
    return builder.or_(words, _broadcast(builder, bits, words.type.count))


def _native_parts(builder: Any, words: Any) -> list[Any]:
    starts = range(0, words.type.count, _NATIVE_WORDS)
    return [_shuffle(builder, words, range(start, start + _NATIVE_WORDS)) for start in starts]


def _pair_products(builder: Any, first: Any, second: Any) -> Any:
    count = 2 * first.type.count
    halves = [builder.bitcast(x, ir.VectorType(ir.IntType(16), count)) for x in (first, second)]
    if _PAIR_INSTRUCTION:  # LLVM finds it by itself, but then widens and narrows around it.
        kind = ir.FunctionType(first.type, [half.type for half in halves])
        return builder.call(
            cgutils.get_or_insert_function(builder.module, kind, _PAIR_INSTRUCTION), halves
        )
    products = builder.mul(*(builder.sext(x, ir.VectorType(_INT, count)) for x in halves))
    return builder.add(*(_shuffle(builder, products, range(start, count, 2)) for start in (0, 1)))


@_operation(WORD_BLOCK)
def pair_products(builder: Any, words: Any, factors: Any, addend: Any) -> Any:
    """Multiplies both halves of each word by those of `factors`, and adds it all up."""
    factor = _broadcast(builder, factors, _NATIVE_WORDS)
    parts = [_pair_products(builder, part, factor) for part in _native_parts(builder, words)]
    return builder.add(_joined(builder, parts), addend)


def _permuted(builder: Any, table: Any, indices: Any) -> Any:
    """Lane by lane, which LLVM turns into one instruction."""
    result = ir.Constant(table.type, None)
    count = table.type.count
    places = builder.and_(indices, _broadcast(builder, _INT(count - 1), count))
    for lane in map(_INT, range(count)):
        word = builder.extract_element(table, builder.extract_element(places, lane))
        result = builder.insert_element(result, word, lane)
    return result


@_operation(WORD_BLOCK)
def look_up_backwards(builder: Any, data: Any, offset: Any, indices: Any) -> Any:
    """From the COLUMNS words at `offset`, counted from the last by the low bits of each index."""
    words = builder.load(_pointer(builder, data, offset, COLUMNS), align=4)
    tables = _native_parts(builder, _shuffle(builder, words, reversed(range(COLUMNS))))
    bit = _broadcast(builder, _INT(_NATIVE_WORDS), _NATIVE_WORDS)
    parts = []
    for own in _native_parts(builder, indices):
        low, *high = (_permuted(builder, table, own) for table in tables)
        is_high = builder.icmp_signed("==", builder.and_(own, bit), bit)
        parts.append(builder.select(is_high, high[0], low) if high else low)
    return _joined(builder, parts)


@_operation(lambda values, *_: values)
def multiply_add(builder: Any, values: Any, factor: Any, addend: Any) -> Any:
    factor, addend = (_broadcast(builder, x, values.type.count) for x in (factor, addend))
    product = builder.fmul(values, factor, flags=["contract"])
    return builder.fadd(product, addend, flags=["contract"])


@_operation(lambda first, _: first)
def maximum(builder: Any, first: Any, second: Any) -> Any:
    return _larger(builder, first, second)


@_operation(lambda first, _: first)
def minimum(builder: Any, first: Any, second: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", first, second), first, second)


@_operation(WORD_BLOCK)
def if_greater(builder: Any, first: Any, second: Any, chosen: Any, otherwise: Any) -> Any:
    chosen = _broadcast(builder, chosen, first.type.count)
    return builder.select(_exceeds(builder, first, second), chosen, otherwise)


@_operation(WORD_BLOCK)
def if_equal(builder: Any, words: Any, *operands: Any) -> Any:
    value, chosen, otherwise = (_broadcast(builder, x, words.type.count) for x in operands)
    return builder.select(builder.icmp_signed("==", words, value), chosen, otherwise)


@_operation(WORD_BLOCK)
def channel_minima(builder: Any, first: Any, second: Any) -> Any:
    return _bytewise(builder, "<", first, second)


@_operation(WORD_BLOCK)
def channel_maxima(builder: Any, first: Any, second: Any) -> Any:
    return _bytewise(builder, ">", first, second)


@_operation(types.int32)
def lowest_channels(builder: Any, words: Any) -> Any:
    return _fold(builder, words, lambda a, b: _bytewise(builder, "<", a, b))


@_operation(types.int32)
def highest_channels(builder: Any, words: Any) -> Any:
    return _fold(builder, words, lambda a, b: _bytewise(builder, ">", a, b))


@_operation(types.float32)
def largest(builder: Any, values: Any) -> Any:
    return _fold(builder, values, lambda a, b: _larger(builder, a, b))


@_operation(types.int64)
def bits_at_least(builder: Any, values: Any, bound: Any) -> Any:
    """One bit for each lane whose value reaches `bound`."""
    reached = builder.fcmp_ordered(">=", values, _broadcast(builder, bound, values.type.count))
    return builder.zext(builder.bitcast(reached, ir.IntType(values.type.count)), _LONG)


@_operation(types.int64)
def lowest_bit(builder: Any, bits: Any) -> Any:
    return builder.cttz(bits, ir.IntType(1)(0))


@_operation(types.int64)
def prefetch_block(builder: Any, data: Any, offset: Any) -> Any:
    """Start loading a block's worth of pixels, which need not exist. Returns the offset after."""
    kind = ir.FunctionType(ir.VoidType(), [data.type, _INT, _INT, _INT])
    prefetch = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    for line in range(0, 3 * ROWS * COLUMNS, 64):
        address = builder.gep(data, [builder.add(offset, _LONG(line))])
        builder.call(prefetch, [address, _INT(0), _INT(2), _INT(1)])
    return builder.add(offset, _LONG(3 * ROWS * COLUMNS))


@_operation(types.int64)
def claim_next(builder: Any, counter: Any) -> Any:
    """Add one to an int64 that threads share, and return its old value."""
    return builder.atomic_rmw("add", counter, _LONG(1), "monotonic")
