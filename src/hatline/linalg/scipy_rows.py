"""Sparse rows as SciPy's arrays, with no copy of their entries."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from hatline.linalg.double import Floats, Integers, rounded
from hatline.linalg.rows import Sparse


def compressed_rows(sparse: Sparse, width: int) -> Any:
    """As SciPy's array, without the entries that are to be skipped."""
    starts, indices = sparse.starts, sparse.indices
    values = np.ones(len(indices)) if sparse.values is None else rounded(sparse.values)
    if indices.min(initial=0) < 0:
        kept = np.flatnonzero(indices >= 0)
        starts, indices, values = np.searchsorted(kept, starts), indices[kept], values[kept]
    kind = np.int32 if len(indices) < 2**31 else np.int64
    indexing: tuple[Any, Any] = indices.astype(kind, copy=False), starts.astype(kind, copy=False)
    return viewed(
        "csr_array", (len(starts) - 1, width), values.astype(float, copy=False), *indexing
    )


def viewed(kind: str, shape: Any, values: Floats, indices: Integers, starts: Integers) -> Any:
    """SciPy's constructors, `.T` among them, would copy a view of part of a larger array."""
    import scipy.sparse

    array = getattr(scipy.sparse, kind)(shape)
    array.data, array.indices, array.indptr = values, indices, starts
    return array


def transposed(array: Any, values: Floats) -> Any:
    """With these values in place of its own."""
    return viewed("csc_array", array.shape[::-1], values, array.indices, array.indptr)


def stacked(arrays: Sequence[Any]) -> Any:
    import scipy.sparse

    return scipy.sparse.vstack(arrays, format="csr")
