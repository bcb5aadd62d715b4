"""The moments of many groups of rows, as a batch, each about a row of its own."""

import numpy as np

from hatline.linalg.batches import diagonal
from hatline.linalg.double import ROUNDING, Floats, Integers, rounded
from hatline.linalg.moments import Moments
from hatline.linalg.rows import Rows


def group_moments(rows: Rows, groups: Integers, count: int) -> Moments:
    width, origin = rows.width, np.zeros(rows.width)
    counts, shifts = np.zeros(count, np.int64), np.zeros((count, width))
    triangles = np.zeros((count, width * (width + 1) // 2))
    if rows.compiled:
        from hatline.linalg.kernels.grams import group_grams

        start = 0
        for chunk in [rows] if rows.sparse is None else rows.chunks(2**20 // width):
            formed = [rounded(chunk.matrix(origin))[:, 1:]] if chunk.sparse else chunk.dense
            dense = Rows(chunk.size, width, list(formed))
            weights = np.empty(0) if chunk.weights is None else np.array(chunk.weights)
            own = groups[start : start + chunk.size].astype(np.int64, copy=False)
            group_grams(dense.for_kernels(origin)[0], weights, own, shifts, triangles, counts)
            start += chunk.size
    else:
        Z, (present, first) = rounded(rows.matrix(origin)), np.unique(groups, return_index=True)
        shifts[present, 1:] = Z[first, 1:]
        counts += np.bincount(groups, minlength=count)
        Z -= shifts[groups]
        weighted = Z if rows.weights is None else Z * rows.weights[:, None]
        for cell, (j, k) in enumerate(zip(*np.tril_indices(width), strict=True)):
            triangles[:, cell] = np.bincount(groups, weighted[:, j] * Z[:, k], count)
    gram = symmetric(triangles.T.copy(), width)
    return Moments(counts, shifts.T.copy(), gram, diagonal(gram), None, running_error(counts))


def symmetric(triangles: Floats, width: int) -> Floats:
    """Whole matrices from the cells of their lower triangles, taken by rows."""
    cells = np.zeros((width, width), int)
    cells[np.tril_indices(width)] = np.arange(len(triangles))
    return triangles[np.maximum(cells, cells.T)]


def running_error(lengths: Integers) -> Floats:
    """Of a float64 sum of so many terms, which if they repeat all round the same way."""
    return ROUNDING * (5 + lengths / 5)


def merged(first: Moments, here: Integers, second: Moments, there: Integers, count: int) -> Moments:
    """Both batches added, with their groups at these places among `count`."""
    first, second = _placed(first, here, count), _placed(second, there, count)
    for one, other in (first, second), (second, first):  # a group with no rows can have any centre
        if (is_empty := one.count == 0).any():
            one.shift = np.where(is_empty, other.shift, one.shift)
    return first + second


def _placed(moments: Moments, places: Integers, count: int) -> Moments:
    parts = [
        moments.count,
        moments.shift,
        moments.gram,
        moments.rounding_scale,
        moments.plain_error,
    ]
    if len(places) < count:  # rows in no order put every group in every block
        narrow, parts = parts, [np.zeros((*part.shape[:-1], count), part.dtype) for part in parts]
        is_run = places[-1] - places[0] + 1 == len(places)
        for wide, part in zip(parts, narrow, strict=True):
            wide[..., slice(places[0], places[-1] + 1) if is_run else places] = part
    return Moments(*parts[:-1], None, parts[-1])  # type: ignore[call-arg, arg-type]
