"""The products of rows by NumPy and BLAS, from the matrix formed a chunk at a time."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from hatline.linalg.double import Double, Floats, Integers, Numbers, cross_products, rounded
from hatline.linalg.rows.cells import Cells

CHUNK_CELLS = 2**19  # 4 MB, which stay in cache
LONGEST_RUN = 400  # BLAS sums a few hundred rows at a time
FEWEST_CHUNK_ROWS = 2048  # so that a chunk's moments cost more to form than to add


def gram(rows: Cells, shift: Floats, weights: Floats | None, exact: bool) -> Numbers:
    total: Numbers | None = None
    for span, matrix in _formed(rows, shift, exact):
        if weights is not None:
            matrix *= np.sqrt(weights[span])[:, None]
        if total is None:
            total = cross_products(matrix)
        else:
            total += cross_products(matrix)
    assert total is not None
    return total


def times(rows: Cells, shift: Floats, factor: Numbers) -> Floats:
    exact = isinstance(factor, Double)
    parts = [rounded(matrix @ factor) for _, matrix in _formed(rows, shift, exact)]
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


def transposed_times(rows: Cells, shift: Floats, vector: Floats) -> Floats:
    parts = [vector[..., span] @ rounded(matrix) for span, matrix in _formed(rows, shift)]
    return sum(parts[1:], parts[0])


def grouped(rows: Cells, shift: Floats, vector: Floats, groups: Integers, count: int) -> Floats:
    sums = np.zeros((count, rows.width))
    for span, matrix in _formed(rows, shift):
        np.add.at(sums, groups[span], rounded(matrix) * vector[span, None])
    return sums


def less_effects(
    rows: Cells, shift: Floats, effects: Sequence[Numbers], codes: Sequence[Integers]
) -> Numbers:
    within = rows.matrix(shift, isinstance(effects[0], Double))[:, 1:]
    for values, own in zip(effects, codes, strict=True):
        within -= values[own] if isinstance(values, Double) else values.take(own, axis=0)
    return within


def quadratic(rows: Cells, shift: Floats, form: Floats) -> Floats:
    matrices = (rounded(matrix) for _, matrix in _formed(rows, shift))
    return np.concatenate([np.einsum("ij,ij->i", matrix @ form, matrix) for matrix in matrices])


def chunk_rows(width: int) -> int:
    if width > FEWEST_CHUNK_ROWS:
        return 4 * CHUNK_CELLS // width + 1
    return max(FEWEST_CHUNK_ROWS, CHUNK_CELLS // width)


def _formed(rows: Cells, shift: Floats, exact: bool = False) -> Iterable[tuple[slice, Numbers]]:
    """Each chunk's place among the rows, and its Z - shift."""
    if rows.is_large:
        return _in_chunks(rows, shift, exact)
    return [(slice(None), rows.matrix(shift, exact))]


def _in_chunks(rows: Cells, shift: Floats, exact: bool) -> Iterator[tuple[slice, Numbers]]:
    start = 0
    for chunk in rows.chunks(chunk_rows(rows.width)):
        yield slice(start, start + chunk.size), chunk.matrix(shift, exact)
        start += chunk.size
