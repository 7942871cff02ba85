"""Vectors for kernels, where numba does not find them by itself.

They are LLVM vectors, which LLVM lowers to AVX-512, AVX2, SSE or NEON. Operators work on each
lane, and a scalar on their right is broadcast, as in numpy. Offsets are not checked.

numba's cache watches only a kernel's own file: clear it after changing this one.
"""

import operator
from collections.abc import Callable, Iterable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

BYTE, SHORT, INT, LONG = (ir.IntType(bits) for bits in (8, 16, 32, 64))
FLOAT = ir.FloatType()
# Bytes are unsigned, and wider integers are signed.
_ELEMENTS = {types.uint8: BYTE, types.int32: INT, types.float32: FLOAT}


class Vector(types.Type):
    def __init__(self, element: Any, count: int) -> None:
        self.element = element
        self.count = count
        super().__init__(f"Vector({element}, {count})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Vector) -> None:
        super().__init__(manager, kind, ir.VectorType(kind.element, kind.count))


def operation(result: Any) -> Callable[[Callable[..., Any]], Any]:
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


def shuffled(builder: Any, vector: Any, order: Iterable[int], second: Any = None) -> Any:
    """Indices past the end of `vector` select from `second`, or zero."""
    indices = list(order)
    mask = ir.Constant(ir.VectorType(INT, len(indices)), indices)
    return builder.shuffle_vector(vector, second or ir.Constant(vector.type, None), mask)


def joined(builder: Any, parts: list[Any]) -> Any:
    while len(parts) > 1:
        both = range(2 * parts[0].type.count)
        parts = [
            shuffled(builder, a, both, b) for a, b in zip(parts[::2], parts[1::2], strict=True)
        ]
    return parts[0]


def broadcast(builder: Any, value: Any, kind: Any) -> Any:
    """A scalar in each lane of a vector type. A wider scalar is narrowed."""
    if isinstance(value.type, ir.VectorType):
        return value
    narrow = builder.fptrunc if kind.element == FLOAT else builder.trunc
    single = ir.Constant(ir.VectorType(kind.element, 1), None)
    single = builder.insert_element(single, narrow(value, kind.element), INT(0))
    return shuffled(builder, single, [0] * kind.count)


def address(builder: Any, data: Any, offset: Any, count: int, skip: int = 0) -> Any:
    start = builder.gep(data, [builder.add(offset, LONG(skip))])
    return builder.bitcast(start, ir.VectorType(data.type.pointee, count).as_pointer())


def loader(count: int) -> Any:
    """Makes `load(array, offset)`, which reads `count` values."""

    @operation(lambda array, _: Vector(_ELEMENTS[array.dtype], count))
    def load(builder: Any, data: Any, offset: Any) -> Any:
        return builder.load(address(builder, data, offset, count), align=1)

    return load


@operation(types.void)
def store(builder: Any, data: Any, offset: Any, values: Any) -> None:
    """Integers that go into an array of bytes leave their lowest byte."""
    target = address(builder, data, offset, values.type.count)
    if data.type.pointee == BYTE:
        values = builder.trunc(values, target.type.pointee)
    builder.store(values, target, align=1)


def _compared(builder: Any, comparison: str, first: Any, second: Any) -> Any:
    if first.type.element == FLOAT:
        return builder.fcmp_ordered(comparison, first, second)
    compare = builder.icmp_unsigned if first.type.element == BYTE else builder.icmp_signed
    return compare(comparison, first, second)


def _define(function: Any, integers: str, floats: str = "", comparison: str = "") -> None:
    """Let a Python operator take a vector on its left."""

    @operation(lambda first, _: Vector(ir.IntType(1), first.count) if comparison else first)
    def on_lanes(builder: Any, first: Any, second: Any) -> Any:
        second = broadcast(builder, second, first.type)
        if comparison:
            return _compared(builder, comparison, first, second)
        if first.type.element == FLOAT:
            return getattr(builder, floats)(first, second, flags=["contract"])
        return getattr(builder, integers)(first, second)

    def for_types(first: Any, second: Any) -> Any:
        if isinstance(first, Vector):
            return lambda first, second: on_lanes(first, second)
        return None

    overload(function, inline="always", strict=False)(for_types)


_define(operator.add, "add", "fadd")
_define(operator.sub, "sub", "fsub")
_define(operator.mul, "mul", "fmul")
_define(operator.or_, "or_")
_define(operator.and_, "and_")
_define(operator.lshift, "shl")
_define(operator.rshift, "lshr")
_define(operator.eq, "", comparison="==")

_define(operator.lt, "", comparison="<")


def smaller(builder: Any, first: Any, second: Any) -> Any:
    second = broadcast(builder, second, first.type)
    return builder.select(_compared(builder, "<", first, second), first, second)


def larger(builder: Any, first: Any, second: Any) -> Any:
    second = broadcast(builder, second, first.type)
    return builder.select(_compared(builder, ">", first, second), first, second)


minimum = operation(lambda first, _: first)(smaller)
maximum = operation(lambda first, _: first)(larger)


def _reduction(combine: Callable[..., Any]) -> Any:
    @operation(lambda values: types.float32 if values.element == FLOAT else types.int32)
    def reduce(builder: Any, values: Any) -> Any:
        while (count := values.type.count) > 1:
            halves = range(count // 2), range(count // 2, count)
            values = combine(builder, *(shuffled(builder, values, half) for half in halves))
        return builder.extract_element(values, INT(0))

    return reduce


smallest = _reduction(smaller)
largest = _reduction(larger)


@operation(lambda like, value: Vector(_ELEMENTS[value], like.count))
def full_like(builder: Any, like: Any, value: Any) -> Any:
    """As many lanes as `like`, of the value's own type."""
    return broadcast(builder, value, ir.VectorType(value.type, like.type.count))


@operation(Vector(FLOAT, 4))
def four(builder: Any, *values: Any) -> Any:
    vector = ir.Constant(ir.VectorType(FLOAT, 4), None)
    for lane, value in enumerate(values):
        vector = builder.insert_element(vector, value, INT(lane))
    return vector


@operation(lambda _, chosen, otherwise: otherwise)
def where(builder: Any, flags: Any, chosen: Any, otherwise: Any) -> Any:
    return builder.select(flags, broadcast(builder, chosen, otherwise.type), otherwise)


@operation(lambda values: Vector(INT, values.count))
def truncated(builder: Any, values: Any) -> Any:
    return builder.fptosi(values, ir.VectorType(INT, values.type.count))


@operation(lambda values: Vector(FLOAT, values.count))
def floats(builder: Any, values: Any) -> Any:
    return builder.sitofp(values, ir.VectorType(FLOAT, values.type.count))


@operation(lambda values: Vector(INT, values.count // 2))
def pair_sums(builder: Any, values: Any) -> Any:
    """Each even lane plus the next."""
    count = values.type.count
    return builder.add(*(shuffled(builder, values, range(first, count, 2)) for first in (0, 1)))


@operation(types.int64)
def bits(builder: Any, flags: Any) -> Any:
    """One bit for each lane, the first lowest."""
    return builder.zext(builder.bitcast(flags, ir.IntType(flags.type.count)), LONG)


@operation(types.int64)
def lowest_bit(builder: Any, number: Any) -> Any:
    return builder.cttz(number, ir.IntType(1)(0))


@operation(types.void)
def prefetch(builder: Any, data: Any, offset: Any) -> None:
    """Start loading a value, which need not exist, into the cache."""
    kind = ir.FunctionType(ir.VoidType(), [BYTE.as_pointer(), INT, INT, INT])
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    at = builder.bitcast(builder.gep(data, [offset]), BYTE.as_pointer())
    builder.call(function, [at, INT(0), INT(2), INT(1)])


@operation(types.int64)
def count_up(builder: Any, data: Any, offset: Any) -> Any:
    """Add one to an int64 that threads share, and return its old value."""
    return builder.atomic_rmw("add", builder.gep(data, [offset]), LONG(1), "monotonic")


@operation(types.void)
def publish(builder: Any, data: Any, offset: Any, value: Any) -> None:
    """Store an int32. A thread that follows it as an index sees all that was stored before."""
    builder.store_atomic(builder.trunc(value, INT), builder.gep(data, [offset]), "release", 4)


@operation(types.void)
def store_word(builder: Any, data: Any, offset: Any, word: Any) -> None:
    """An int32 into four bytes of an array, the lowest first."""
    builder.store(word, builder.bitcast(builder.gep(data, [offset]), INT.as_pointer()), align=1)
