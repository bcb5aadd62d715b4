"""Arrays of PyTorch, CuPy, JAX or any other library that follows the array API standard."""

from __future__ import annotations

import sys
import zlib
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from hatline.linalg.double import Floats, Integers

CHUNK_CELLS = 2**22  # worked on at a time: 32 MB in float64


@dataclass(frozen=True, slots=True)
class Device:
    xp: Any  # the library's functions, under the standard's names
    place: Any

    @classmethod
    def of(cls, array: Any) -> Device:
        from array_api_compat import array_namespace, device

        return cls(array_namespace(array), device(array))

    def sent(self, values: np.ndarray[Any, Any]) -> Any:
        return self.xp.asarray(np.array(values, order="C"), device=self.place)

    def holding(self, matrix: Any) -> DeviceMatrix:
        return DeviceMatrix(matrix, self, range(matrix.shape[0]))

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """JAX has 64-bit numbers only on request, and CuPy computes on the current device."""
        context: AbstractContextManager[Any] = nullcontext()
        if self.xp.__name__.startswith("jax"):
            context = sys.modules["jax"].enable_x64(True)
        elif "cupy" in self.xp.__name__:
            context = self.place
        with context:
            yield

    def has_float64(self) -> bool:
        """Apple's GPUs do not."""
        try:
            with self.in_use():
                return bool(self.sent(np.zeros(1)).dtype == self.xp.float64)
        except (TypeError, ValueError, RuntimeError):
            return False


def fetched(array: Any) -> np.ndarray[Any, Any]:
    """The array on the host, without loss. Floats that NumPy may lack become float32."""
    from array_api_compat import array_namespace

    xp = array_namespace(array)
    if xp.isdtype(array.dtype, "real floating") and xp.finfo(array.dtype).bits < 32:
        array = xp.astype(array, xp.float32)
    if hasattr(array, "cpu"):  # PyTorch
        return np.asarray(array.detach().cpu())
    if hasattr(array, "get"):  # CuPy
        return np.asarray(array.get())
    try:
        return np.asarray(array)
    except (TypeError, ValueError, RuntimeError):
        return np.from_dlpack(array, device="cpu")


@dataclass(frozen=True, slots=True)
class DeviceMatrix:
    """Some rows of a matrix that stays on its device. Choosing rows copies nothing.

    What has no way of working there gets them on the host, from `np.asarray`.
    """

    whole: Any
    device: Device
    rows: range | Integers
    ndim = 2

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows), self.whole.shape[1]

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, which: Any) -> Any:
        if isinstance(which, tuple):
            rows, column = which
            with self.device.in_use():
                return np.asarray(replace(self, whole=self.whole[:, column : column + 1]))[rows, 0]
        rows = self.rows
        if isinstance(rows, range) and not isinstance(which, slice):
            rows = np.arange(rows.start, rows.stop, rows.step)
        return replace(self, rows=rows[which])

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        with self.device.in_use():
            return fetched(self.stored()).astype(dtype or float, copy=False)

    def __mul__(self, factors: Floats) -> DeviceMatrix:
        with self.device.in_use():
            return self.device.holding(self.stored() * self.device.sent(factors))

    def moving_sums(self, length: int) -> DeviceMatrix:
        """Of each run of that many rows."""
        with self.device.in_use():
            totals = self.device.xp.cumulative_sum(self.stored(), axis=0, include_initial=True)
            return self.device.holding(totals[length:, :] - totals[:-length, :])

    def stored(self) -> Any:
        """The rows on the device, in their own type."""
        rows = self.rows
        if isinstance(rows, range) and rows.step == 1 and rows:
            return self.whole[rows.start : rows.stop, :]
        return self.device.xp.take(self.whole, self.device.sent(np.asarray(rows, np.int64)), axis=0)

    def ends(self) -> Floats:
        """Each column's least value, and its greatest."""
        xp = self.device.xp
        with self.device.in_use():
            ends = [fetched(end(x, axis=0)) for x in self._chunks() for end in (xp.min, xp.max)]
        return np.array([np.min(ends, axis=0), np.max(ends, axis=0)], float)

    def gaps(self) -> tuple[Integers, Integers, Floats] | None:
        """The row, the column and the value of each cell that is not a finite number."""
        xp = self.device.xp
        with self.device.in_use():
            whole = [fetched(xp.all(xp.isfinite(chunk), axis=1)) for chunk in self._chunks()]
        if not len(faulty := np.flatnonzero(~np.concatenate(whole))):
            return None
        values = np.asarray(self[faulty])
        rows, places = np.nonzero(~np.isfinite(values))
        return faulty[rows], places, values[rows, places]

    def checksum(self) -> int:
        """Of each row's bits times random keys. The standard has no way to read bits, so where the
        library has none either, it is of the values.
        """
        xp, total = self.device.xp, 0
        keys = np.random.default_rng(0).integers(2**62, size=self.shape[1]) | 1
        with self.device.in_use():
            keys = self.device.sent(keys)
            for chunk in self._chunks():
                if not hasattr(chunk, "view"):
                    terms = xp.astype(chunk, xp.float64) * xp.astype(keys, xp.float64)
                elif chunk.dtype.itemsize < 8:
                    terms = chunk.view(getattr(xp, f"int{8 * chunk.dtype.itemsize}")) * keys
                else:  # a product would lose the highest bits
                    terms = (chunk.view(xp.int64) ^ (chunk.view(xp.int64) >> 32)) * keys
                total = zlib.crc32(fetched(xp.sum(terms, axis=1)).tobytes(), total)
        return total

    def _chunks(self) -> Iterator[Any]:
        step = max(CHUNK_CELLS // max(self.shape[1], 1), 1)
        return (self[start : start + step].stored() for start in range(0, len(self) or 1, step))
