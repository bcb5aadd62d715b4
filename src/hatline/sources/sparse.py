"""A SciPy sparse matrix as X. Its blocks are views of the compressed rows."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

from hatline.errors import HatlineError
from hatline.linalg.rows import Sparse
from hatline.sources import memory
from hatline.sources.columns import numbers
from hatline.sources.memory import MemorySource, block_of
from hatline.sources.source import Block, Request

MOST_MERGED = 10_000  # no fit forms the moments of more columns


class SparseSource(MemorySource):
    is_sparse = True

    def __init__(self, X: Any, more: Mapping[str, Any]) -> None:
        if X.ndim > 2 or X.dtype.kind not in "biuf":
            raise HatlineError(
                f"X has the shape {X.shape} and holds {X.dtype}. Give a real matrix."
            )
        self.X = (X.reshape(-1, 1) if X.ndim == 1 else X).tocsr()
        if not self.X.has_canonical_format:
            self.X = self.X.copy()
            self.X.sum_duplicates()
        super().__init__(more, {name: name for name in ("X", *more)}, X.shape[0])
        self.matrix_width = self.X.shape[1]

    def readers(self, request: Request) -> Iterator[Callable[[], Block]]:
        others = {name: self.column(name) for name in request if name != "X"}
        cells, width = self.X.nnz + self.size, self.matrix_width
        # A block must cost more to form than its sums cost to merge: moments, or one for a column.
        count = cells // max(memory.BLOCK_CELLS, 4 * width**2) + 1
        if width > MOST_MERGED and cells > max(memory.LARGE_CELLS, 2 * width):
            count = self.threads * (cells // max(memory.BLOCK_CELLS, 8 * width) // self.threads + 1)
        step = max(-(-self.size // count), 1)
        for span in self.spans(step, cells >= memory.LARGE_CELLS):
            yield partial(self._block, partial(block_of, others, *span))

    def _block(self, read_others: Callable[[], Block]) -> Block:
        block = read_others()
        starts = self.X.indptr[block.start : block.start + block.size + 1]
        entries = slice(starts[0], starts[-1])
        values = numbers(self.X.data[entries])
        values = values.astype(float, copy=False) if hasattr(values, "astype") else values
        block.columns["X"] = Sparse(starts - starts[0], self.X.indices[entries], values)  # type: ignore[assignment]
        return block
