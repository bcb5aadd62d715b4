"""Ways to add up what the blocks of a pass give. None changes its operands."""

from collections.abc import Sequence
from typing import Any, Self, TypeVar

K = TypeVar("K")


class Additive:
    """For a dataclass with slots, which then adds field by field."""

    __slots__: tuple[str, ...] = ()

    def __add__(self, other: Self) -> Self:
        return type(self)(*(getattr(self, name) + getattr(other, name) for name in self.__slots__))


def added_by_key(first: dict[K, Any], second: dict[K, Any]) -> dict[K, Any]:
    return first | {
        key: first[key] + part if key in first else part for key, part in second.items()
    }


def added_by_place(first: Sequence[Any], second: Sequence[Any]) -> Any:
    return [one + other for one, other in zip(first, second, strict=True)]
