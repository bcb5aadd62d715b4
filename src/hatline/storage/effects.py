"""Absorbed effects as a plain record."""

from typing import Any

import numpy as np

from hatline.design.ranges import Ranges
from hatline.design.saved import design_from
from hatline.linalg.double import Double
from hatline.linalg.levels.links import Links
from hatline.passes.absorbed.effects import Effects, Vanished
from hatline.passes.absorbed.numbering import Numbering, TextNumbers, ValueNumbers
from hatline.passes.groups import sortable


def effects_record(effects: Effects) -> dict[str, Any]:
    links = effects.links
    return {
        "design": effects.design.as_data(),
        "factors": [
            {
                "columns": list(map(_numbers_record, levels.columns)),
                "combinations": list(map(_numbers_record, levels.joins)),
                "used": used,
                "effects": values,
            }
            for levels, used, values in zip(effects.levels, links.used, effects.values, strict=True)
        ],
        "parts": [[*pair, links.counts[pair], parts] for pair, parts in links.parts.items()],
        "null": effects.null,
        "centre": effects.shift,
        "spreads": effects.spreads,
        "sizes": effects.sizes,
        "absorbed_columns": [[column, *each] for column, each in effects.vanished.items()],
    }


def effects_from(record: dict[str, Any]) -> Effects:
    factors = record["factors"]
    links = Links(
        [factor["used"] for factor in factors],
        {(a, b): count for a, b, count, _ in record["parts"]},
        {(a, b): parts for a, b, _, parts in record["parts"]},
    )
    levels = [
        Numbering(*(list(map(_numbers, factor[key])) for key in ("columns", "combinations")))
        for factor in factors
    ]
    return Effects(
        design_from(record["design"], Ranges()),
        levels,
        links,
        shift=record["centre"],
        null=record["null"],
        spreads=record["spreads"],
        sizes=record["sizes"],
        values=[factor["effects"] for factor in factors],
        vanished={column: Vanished(*each) for column, *each in record["absorbed_columns"]},
    )


def _numbers_record(numbers: ValueNumbers | TextNumbers) -> dict[str, Any]:
    if isinstance(numbers, TextNumbers):
        return {"texts": list(numbers.texts), "ranks": list(numbers.ranks or ())}
    values = numbers.values
    return {"values": Double(values.real, values.imag) if np.iscomplexobj(values) else values}


def _numbers(record: dict[str, Any]) -> Any:
    if "texts" in record:
        return TextNumbers(record["texts"], record["ranks"])
    return ValueNumbers.listing(sortable(record["values"]))
