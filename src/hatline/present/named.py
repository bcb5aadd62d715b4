"""A vector whose entries can be looked up by name."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from hatline.errors import HatlineError, quoted, suggestion
from hatline.linalg.double import Floats
from hatline.terminal import encodable


class UnknownName(HatlineError, KeyError):
    __str__ = HatlineError.__str__  # a KeyError would print its message in quotes


class NamedVector(NDArrayOperatorsMixin):
    """`v["x"]`, `v[0]`, `dict(v)` and `np.asarray(v)` all work. Arithmetic gives plain arrays."""

    def __init__(self, names: Callable[[], Sequence[str]], values: Floats) -> None:
        self._names, self._values = names, values

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self._names())}

    def keys(self) -> list[str]:
        return list(self._positions)

    def values(self) -> list[float]:
        return [float(value) for value in self._values]

    def items(self) -> list[tuple[str, float]]:
        return list(zip(self._positions, self, strict=True))

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, str):
            if key not in self._positions:
                raise UnknownName(f"There is no term {quoted(key)}. {suggestion(key, self.keys())}")
            key = self._positions[key]
        value = self._values[key]
        return value.copy() if value.ndim else float(value)

    def __contains__(self, name: object) -> bool:
        return name in self._positions

    def __iter__(self) -> Iterator[float]:
        return iter(self.values())

    def __len__(self) -> int:
        return len(self._values)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        return np.array(self._values, dtype=dtype)

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        if any(isinstance(target, NamedVector) for target in options.get("out", ())):
            del options["out"]  # `v += 1` makes a new array, as it would for a number
        plain = [np.asarray(x) if isinstance(x, NamedVector) else x for x in inputs]
        return getattr(ufunc, method)(*plain, **options)

    def __reduce__(self) -> tuple[Any, ...]:
        return NamedVector, (self.keys().copy, self._values)

    def __repr__(self) -> str:
        from hatline.present.grid import Grid

        rows = [[name, repr(value)] for name, value in self.items()]
        return encodable(Grid(["term", "value"], rows).text())
