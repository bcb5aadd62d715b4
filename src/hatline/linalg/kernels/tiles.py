"""Square tiles of numbers, turned and multiplied in vector registers.

Their size follows the processor's vectors, so their code is generated and not written out.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from hatline.linalg.kernels.simd import INT, LANES, VECTOR, fused, spread

PANELS = 3  # with LANES × 3 sums and 4 operands, the product fills the vector registers


@intrinsic
def transpose(
    typing: Any, source: Any, stride: Any, size: Any, target: Any, step: Any, count: Any
) -> Any:
    """Read LANES lines of floats of `size` bytes, and write their first `count` columns as lines.

    The lines start at `source` and `target`, and are `stride` and `step` bytes apart.
    """
    if not isinstance(size, types.IntegerLiteral):
        return None
    stored = VECTOR if size.literal_value == 8 else ir.VectorType(ir.FloatType(), LANES)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        source, stride, _, target, step, count = arguments
        places = (_pointer(builder, source, stride, k, stored) for k in range(LANES))
        lines = [builder.fpext(builder.load(place, align=1), VECTOR) for place in places]
        for k, line in enumerate(_turned(builder, lines)):
            with builder.if_then(builder.icmp_signed(">", count, count.type(k))):
                builder.store(line, _pointer(builder, target, step, k), align=8)

    word = types.intp
    return types.none(word, word, size, word, word, word), emit


@intrinsic
def add_products(typing: Any, left: Any, right: Any, apart: Any, rows: Any, sums: Any) -> Any:
    """sums += leftᵀ [right, right + apart, right + 2 apart], over that many rows.

    These are the addresses of panels, which have one vector for each row, and of a tile.
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        left, right, apart, rows, sums = arguments
        vector_size = left.type(8 * LANES)
        totals = [cgutils.alloca_once_value(builder, VECTOR(None)) for _ in range(LANES * PANELS)]
        with cgutils.for_range(builder, rows) as loop:
            offset = builder.mul(loop.index, vector_size)
            a, b = builder.add(left, offset), builder.add(right, offset)
            columns = [builder.load(_pointer(builder, b, apart, j), align=8) for j in range(PANELS)]
            for i in range(LANES):
                place = _pointer(builder, a, a.type(8), i, VECTOR.element)
                factor = spread(builder, builder.load(place))
                for column, total in zip(columns, totals[i * PANELS :], strict=False):
                    builder.store(fused(builder, factor, column, builder.load(total)), total)
        for k, total in enumerate(totals):
            place = _pointer(builder, sums, vector_size, k)
            added = builder.fadd(builder.load(place, align=8), builder.load(total))
            builder.store(added, place, align=8)

    return types.none(*[types.intp] * 5), emit


def _pointer(builder: Any, first: Any, step: Any, number: int, kind: Any = VECTOR) -> Any:
    address = builder.add(first, builder.mul(step, step.type(number)))
    return builder.inttoptr(address, kind.as_pointer())


def _turned(builder: Any, lines: list[Any]) -> list[Any]:
    """Swap the corners of every 2 × 2 square, then of every 4 × 4 one, and so on."""
    picks, side = ir.VectorType(INT, LANES), 1
    while side < LANES:
        upper = [LANES + k - side if k & side else k for k in range(LANES)]
        lower = [k + side for k in upper]
        for i in (i for i in range(LANES) if not i & side):
            pair = lines[i], lines[i + side]
            lines[i], lines[i + side] = (
                builder.shuffle_vector(*pair, picks(each)) for each in (upper, lower)
            )
        side *= 2
    return lines
