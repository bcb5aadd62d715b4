"""Vectors of floats and raw memory reads, for the kernels.

LLVM will not by itself keep a tile of sums in vector registers, nor vectorise error-free
arithmetic, so the kernels spell their vectors out. LLVM maps them onto whatever the processor has.
"""

import operator
from collections.abc import Iterable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic, models, overload, register_model

# Numba files its cached code under these same features.
FEATURES = cpu_target.target_context.codegen().magic_tuple()[2].split(",")
LANES = 8 if "+avx512f" in FEATURES else 4
_FLOAT = ir.DoubleType()
VECTOR = ir.VectorType(_FLOAT, LANES)
_WORDS = ir.VectorType(ir.IntType(64), LANES)
INT = ir.IntType(32)


class _Lanes(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Lanes")


_lanes = _Lanes()


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, VECTOR)


def _pointer(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """Where array[row, column] lies, for the first three arguments."""
    kind = signature.args[0]
    array = context.make_array(kind)(context, builder, arguments[0])
    item = cgutils.get_item_pointer(context, builder, kind, array, arguments[1:3])
    return builder.bitcast(item, VECTOR.as_pointer())


@intrinsic
def load(typing: Any, array: Any, row: Any, column: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_pointer(context, builder, signature, arguments), align=8)

    return _lanes(array, types.intp, types.intp), emit


@intrinsic
def store(typing: Any, array: Any, row: Any, column: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[3], _pointer(context, builder, signature, arguments), align=8)

    return types.none(array, types.intp, types.intp, value), emit


def _vector(builder: Any, values: Iterable[Any]) -> Any:
    vector = ir.Constant(VECTOR, ir.Undefined)
    for index, value in enumerate(values):
        vector = builder.insert_element(vector, value, INT(index))
    return vector


def spread(builder: Any, value: Any) -> Any:
    """A vector with the value in every lane."""
    first = builder.insert_element(ir.VectorType(value.type, LANES)(None), value, INT(0))
    return builder.shuffle_vector(first, first, ir.VectorType(INT, LANES)(None))


@intrinsic
def splat(typing: Any, value: Any) -> Any:
    return _lanes(types.float64), lambda _, builder, __, values: spread(builder, *values)


@intrinsic
def total(typing: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        sums = arguments[0]
        while half := sums.type.count // 2:
            kind = ir.VectorType(INT, half)
            picks = (kind(list(range(first, first + half))) for first in (0, half))
            sums = builder.fadd(*(builder.shuffle_vector(sums, sums, pick) for pick in picks))
        return builder.extract_element(sums, INT(0))

    return types.float64(vector), emit


@intrinsic
def fma(typing: Any, a: Any, b: Any, c: Any) -> Any:
    """a × b + c with one rounding, on floats or on vectors."""

    return a(a, a, a), lambda _, builder, __, operands: fused(builder, *operands)


def fused(builder: Any, a: Any, b: Any, c: Any) -> Any:
    name = f"llvm.fma.v{LANES}f64" if a.type == VECTOR else "llvm.fma.f64"
    kind = ir.FunctionType(a.type, [a.type] * 3)
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), [a, b, c])


def _read(builder: Any, address: Any, size: Any) -> Any:
    stored = _FLOAT if size.literal_value == 8 else ir.FloatType()
    value = builder.load(builder.inttoptr(address, stored.as_pointer()), align=1)
    return builder.fpext(value, _FLOAT)


@intrinsic
def read(typing: Any, address: Any, size: Any) -> Any:
    """The float of `size` bytes (a constant, 4 or 8) at an address."""
    if not isinstance(size, types.IntegerLiteral):
        return None
    return types.float64(types.intp, size), lambda _, builder, __, at: _read(builder, at[0], size)


@intrinsic
def gather(typing: Any, address: Any, stride: Any, size: Any) -> Any:
    """A vector of such floats, `stride` bytes apart."""
    if not isinstance(size, types.IntegerLiteral):
        return None

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first, step, _ = arguments
        addresses = (builder.add(first, builder.mul(step, step.type(k))) for k in range(LANES))
        return _vector(builder, (_read(builder, at, size) for at in addresses))

    return _lanes(types.intp, types.intp, size), emit


@intrinsic
def prefetch(typing: Any, address: Any) -> Any:
    """Start fetching an address into the cache. Harmless if nothing is there."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, INT, INT, INT])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        pointer = builder.inttoptr(arguments[0], cgutils.voidptr_t)
        builder.call(function, [pointer, INT(0), INT(2), INT(1)])

    return types.none(types.intp), emit


def _as_words(builder: Any, values: Any) -> Any:
    """The bits of a float, or of a vector of them, as 64-bit integers."""
    return builder.bitcast(values, _WORDS if values.type == VECTOR else _WORDS.element)


def _halves_multiplied(builder: Any, words: Any) -> Any:
    """Each word's high 32 bits times its low ones, which every vector unit does in one step."""
    low = builder.and_(words, words.type(2**32 - 1))
    return builder.mul(builder.lshr(words, words.type(32)), low)


@intrinsic
def keys_from(typing: Any, row: Any, multiplier: Any) -> Any:
    """Bits that look random, for each row from this one on."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first, step = (spread(builder, each) for each in arguments)
        words = builder.mul(builder.add(first, _WORDS(list(range(1, LANES + 1)))), step)
        product, half = _halves_multiplied(builder, words), _WORDS(32)
        turned = builder.or_(builder.shl(product, half), builder.lshr(product, half))
        return builder.bitcast(builder.xor(words, turned), VECTOR)

    return _lanes(types.int64, types.int64), emit


@intrinsic
def hashed(typing: Any, sums: Any, values: Any, keys: Any) -> Any:
    """The sums with the values' bits under the keys added, as in the NH hash of UMAC.

    All three are floats or vectors in name only: they are taken as 64-bit integers.
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        before, words, secret = (_as_words(builder, each) for each in arguments)
        after = builder.add(before, _halves_multiplied(builder, builder.xor(words, secret)))
        return builder.bitcast(after, arguments[0].type)

    return sums(sums, sums, sums), emit


def _define(symbol: Any, instruction: str) -> None:
    @intrinsic
    def apply(typing: Any, a: Any, b: Any) -> Any:
        return _lanes(a, b), lambda _, builder, __, pair: getattr(builder, instruction)(*pair)

    @overload(symbol, strict=False)
    def on_lanes(a: Any, b: Any) -> Any:
        return (lambda a, b: apply(a, b)) if a == b == _lanes else None


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
