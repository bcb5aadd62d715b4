"""The levels of factors: which have rows, their order, and which look like mistakes."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import TypeAlias
from unicodedata import normalize

import numpy as np

from hatline.errors import quoted, suggestion
from hatline.formula.formula import Formula
from hatline.formula.syntax import Node
from hatline.sources.columns import Labels, number_label

Levels: TypeAlias = dict[str, dict[str, float]]  # for each variable, each level's sorting rank


def levels_in(labels: Labels) -> dict[str, float]:
    present = np.zeros(len(labels.levels) + 1, dtype=bool)
    present[labels.codes] = True
    ranks = labels.ranks
    codes = np.flatnonzero(present[:-1]).tolist()
    return {labels.levels[code]: 0 if ranks is None else ranks[code] for code in codes}


def united(first: Levels, second: Levels) -> Levels:
    return {key: second[key] | first[key] for key in first}


def in_order(
    levels: Levels, formula: Formula, bases: Mapping[str, Sequence[str]]
) -> dict[str, tuple[str, ...]]:
    """Levels by rank and then by text, but with any named bases first."""
    ordered = {}
    for variable in formula.predictors:
        if (ranks := levels.get(variable.key)) is not None:
            names = [name for _, name in sorted(zip(ranks.values(), ranks, strict=True))]
            ordered[variable.key] = tuple(dict.fromkeys([*bases.get(variable.key, ()), *names]))
    return ordered


def named_bases(levels: Levels, formula: Formula) -> dict[str, list[str]]:
    """The levels that base= and ref= ask for."""
    return {
        variable.key: [_base(node, sorted(levels[variable.key])) for node in variable.bases]
        for variable in formula.predictors
        if variable.bases
    }


def doubts(formula: Formula, levels: Mapping[str, Sequence[str]]) -> Iterator[str]:
    """Warnings about levels that were probably not meant."""
    for variable in formula.predictors:
        if not (names := levels.get(variable.key)):
            continue
        from hatline.sources.describing.shapes import disguised  # whose patterns are slow to load

        label = quoted(variable.label)
        if len(names) == 1 and not variable.multiplier:
            yield f"{label} is {quoted(names[0])} in every row used, so it explains nothing."
        yield from lookalikes(label, names)
        numeric = sum(bool(re.fullmatch(r"\s*-?\d+([.,]\d+)?\s*", name)) for name in names)
        if not variable.function and numeric >= max(10, 0.8 * len(names)):
            yield (
                f"{label} holds numbers as text, so each of its {len(names):,} values is a "
                f"category. Convert it to numbers, or write C({variable.label}) if that is meant."
            )
        elif not variable.function and names and (kind := disguised(names)):
            yield (
                f"{label} holds {kind} as text, such as {quoted(names[0])}, so each value is a "
                f"category. Convert the column, or write C({variable.label}) if that is meant."
            )


def lookalikes(label: str, names: Sequence[str]) -> Iterator[str]:
    """A warning about the first two levels that are probably one."""
    first_spelling: dict[str, str] = {}
    for name in names:
        if (twin := first_spelling.setdefault(_loosely(name), name)) != name:
            yield (
                f"{label} has the levels {quoted(twin)} and {quoted(name)}, which differ only "
                "in letter case, spaces or the way they are typed. They are kept apart; "
                "spell them alike to join them."
            )
            break


def _loosely(level: str) -> str:
    """The level without its case, extra spaces, final full stop or full-width letters."""
    return " ".join(normalize("NFKC", level).casefold().split()).removesuffix(".")


def _base(node: Node, names: Sequence[str]) -> str:
    spelled = node.value if node.kind in ("text", "name") else node.spelling.replace(" ", "")
    candidates = [spelled, spelled.title()]  # R writes TRUE
    if node.kind in ("number", "sign") and re.fullmatch(r"[-+]?[\d.]+([eE][-+]?\d+)?", spelled):
        candidates.append(number_label(float(spelled)))
    for candidate in candidates:
        if candidate in names:
            return candidate
    raise node.error(f"No row used has the level {quoted(spelled)}. {suggestion(spelled, names)}")
