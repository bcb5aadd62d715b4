"""What every transform does."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, Self

from hatline.formula.syntax import Node
from hatline.linalg.double import Floats, Numbers


@dataclass(frozen=True)
class Transform(ABC):
    """A call with its settings. Learning gives a new one, which also holds what the rows showed."""

    call: Node
    argument: Node

    is_product: ClassVar[bool] = False  # whether its columns are powers of the argument

    @classmethod
    @abstractmethod
    def of(cls, call: Node, arguments: dict[str, Node]) -> Self:
        """From the call's arguments, which it checks."""

    @property
    @abstractmethod
    def size(self) -> int:
        """How many columns it makes."""

    @property
    @abstractmethod
    def is_learnt(self) -> bool:
        """Whether it can be applied. If not, it needs a pass, or one more."""

    @property
    @abstractmethod
    def without_learning(self) -> str:
        """A sentence on what to write where the rows cannot be seen first."""

    @abstractmethod
    def summary(self, x: Numbers, counts: Floats | None) -> Any:
        """What it needs of one block, whose rows are repeated so often. Summaries add."""

    @abstractmethod
    def learn(self, total: Any) -> Self:
        """From the summary of all the rows."""

    @abstractmethod
    def apply(self, x: Any) -> list[Any]:
        """Its columns. Only operators touch x, so it may be double-double or carry a derivative."""

    @abstractmethod
    def as_data(self) -> dict[str, Any]:
        """What it has learnt, as plain values."""

    @abstractmethod
    def with_data(self, data: dict[str, Any]) -> Self:
        """The inverse of `as_data`."""
