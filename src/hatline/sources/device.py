"""An array of PyTorch, CuPy or JAX as X, and the way back for its predictions."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np

from hatline.errors import HatlineError
from hatline.linalg.devices import Device, fetched
from hatline.linalg.double import Floats
from hatline.sources.columns import numbers
from hatline.sources.conversion import is_tensor
from hatline.sources.memory import MemorySource, block_of
from hatline.sources.source import Block, Request

BLOCK_CELLS = 2**25  # each block's moments come to the host, so blocks are few


class DeviceSource(MemorySource):
    """Its passes run on the caller's thread, which holds the library's stream and settings."""

    on_device = True

    def __init__(self, X: Any, more: Mapping[str, Any]) -> None:
        if X.ndim not in (1, 2):
            raise HatlineError(
                f"X has the shape {tuple(X.shape)}. Give it one row for each example."
            )
        device = Device.of(X)
        if not device.xp.isdtype(X.dtype, ("bool", "integral", "real floating")):
            raise HatlineError(f"X holds {X.dtype}. Convert it to real numbers.")
        super().__init__(more, {name: name for name in ("X", *more)}, X.shape[0])
        self.X = device.holding(X if X.ndim == 2 else X[:, None])
        self.matrix_width = self.X.shape[1]
        # Whole numbers beyond 2^53 need double-double from the start, which only the host has.
        self.stays = bool(self.size and self.matrix_width) and device.has_float64()
        if self.stays and device.xp.isdtype(X.dtype, "integral"):
            self.stays = bool(abs(self.X.ends()).max() < 2.0**53)

    def readers(self, request: Request) -> Iterator[Callable[[], Block]]:
        others = {name: self.column(name) for name in request if name != "X"}
        step = max(BLOCK_CELLS // (self.matrix_width + len(others) + 1), 1)
        for span in self.spans(step, self.size > step):
            yield partial(self._block, partial(block_of, others, *span))

    def _block(self, read_others: Callable[[], Block]) -> Block:
        block = read_others()
        X = self.X[block.start : block.start + block.size]
        block.columns = {"X": X if self.stays else numbers(fetched(X.stored()))} | block.columns
        return block


def view_on_host(X: Any) -> np.ndarray[Any, Any] | None:
    """The same memory as a NumPy array, if it is the host's: the kernels are faster there."""
    if "cpu" not in str(Device.of(X).place).lower():
        return None
    try:
        view = np.asarray(X)
    except (TypeError, ValueError, RuntimeError):  # NumPy has no bfloat16
        return None
    return view if view.dtype.kind in "biuf" else None


def placed_like(new: Any, values: Floats) -> Any:
    """Results for new rows, in the library and on the device that the rows are."""
    if not is_tensor(new):
        return values
    device = Device.of(new)
    return device.sent(values if device.has_float64() else values.astype(np.float32))
