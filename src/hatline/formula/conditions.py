"""Comparisons and logic. A condition is 1, 0, or NaN where a gap leaves it open, as in R."""

import operator
import re
from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np

from hatline.errors import quoted
from hatline.formula.syntax import Node
from hatline.linalg.double import Double, Floats, rounded
from hatline.sources.columns import TRUTH_LEVELS, Labels, number_label

_COMPARISONS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}


def compared(node: Node, left: Any, right: Any) -> Floats:
    """Each side is numbers; or for == and !=, labels or one text."""
    if isinstance(left, Labels | str) or isinstance(right, Labels | str):
        left, right = _as_codes(node, left, right)
    elif all(child.kind in ("name", "number") for child in node.children):
        if isinstance(left, Double) or isinstance(right, Double):  # all their digits count
            is_near = rounded(left) == rounded(right)
            left = np.where(is_near, rounded(left - right), rounded(left))
            right = np.where(is_near, 0.0, rounded(right))
        elif np.float32 in (left.dtype, right.dtype) and not (left.ndim and right.ndim):
            left, right = left.astype(np.float32), right.astype(np.float32)  # so 0.1 equals 0.1
    left, right = rounded(left), rounded(right)
    undefined = np.isnan(left) | np.isnan(right)
    return np.where(undefined, np.nan, _COMPARISONS[node.value](left, right))


def joined(symbol: str, conditions: Sequence[Any]) -> Floats:
    """One false condition settles "&", and one true one "|", even beside a gap."""
    truths = [np.sign(abs(rounded(condition))) for condition in conditions]
    decisive = float(symbol == "|")
    is_settled = reduce(operator.or_, (truth == decisive for truth in truths))
    return np.where(is_settled, decisive, reduce(np.minimum, truths))


def negated(condition: Any) -> Floats:
    result: Floats = 1.0 - np.sign(abs(rounded(condition)))
    return result


def _are_numerals(levels: Sequence[str]) -> bool:
    """As those of a categorical of numbers are."""
    return all(re.fullmatch(r"-?(0|[1-9]\d*)(\.\d*[1-9])?", level) for level in levels)


def _as_codes(node: Node, *sides: Any) -> list[Any]:
    """Numbers that are equal just where the texts are. Truth values are 0 and 1."""
    if any(isinstance(side, Labels) and _are_numerals(side.levels) for side in sides):
        sides = tuple(number_label(s) if isinstance(s, float) else s for s in sides)
    codes: dict[str, float] = {level: float(k) for k, level in enumerate(TRUTH_LEVELS)}
    results: list[Any] = []
    numbers, texts = [], []
    for child, side in zip(node.children, sides, strict=True):
        if isinstance(side, str):
            results.append(np.float64(codes.setdefault(side, len(codes))))
            texts.append(child)
        elif isinstance(side, Labels):
            own = [codes.setdefault(level, len(codes)) for level in side.levels]
            results.append(np.array([*own, np.nan])[side.codes])
            texts += [child] * (
                tuple(side.levels) != TRUTH_LEVELS and (side.codes >= 0).any().item()
            )
        else:
            results.append(side)
            numbers += [child] * (not np.isnan(rounded(side)).all())
    if numbers and texts:
        raise node.error(
            f"{quoted(texts[0].value)} is text and {quoted(numbers[0].spelling)} is not, so they "
            "cannot be equal. Text and levels go in quotes; numbers and dates' parts do not."
        )
    return results
