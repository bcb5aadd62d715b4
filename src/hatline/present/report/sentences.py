"""Each slope in a plain sentence, in its own units."""

from itertools import chain, groupby

import numpy as np

from hatline.answers.readings import average_readings
from hatline.errors import listed, quoted
from hatline.linalg.double import Floats, Mask
from hatline.present.numbers import figure
from hatline.results.model import Model
from hatline.results.readings import (
    PERCENT,
    Interpretation,
    Series,
    in_percent,
    readings_of,
    series_of,
)

MOST_SENTENCES, MOST_LEVELS = 14, 5  # in all, and for one factor


def sentences_on(model: Model) -> list[str]:
    """Slopes that a penalty has set to 0 are passed over, as are an unfinished descent's."""
    if not model.estimate.figures.get("arrived", True):
        return []
    readings = chain(average_readings(model), readings_of(model))
    readings_left = (each for each in readings if model.has_errors or each.change[0])
    sentences = [_on_series(model, series) for series in series_of(model.design)][:MOST_LEVELS]
    is_marked, is_cut = model.entangled, False
    for _, group in groupby(readings_left, key=lambda reading: reading.name):
        own, room = list(group), min(MOST_LEVELS, MOST_SENTENCES - len(sentences))
        sentences += [_sentence(model, each, is_marked) for each in own[:room]]
        is_cut |= len(own) > room
        if not room:
            break
    return [*sentences, "The others are not spelled out."] if is_cut else sentences


def proviso_on(model: Model) -> str:
    """What holds for all the sentences."""
    design = model.design
    held = ["the other predictors"] if len(design.terms) > 1 else []
    held += [quoted(name) for name in design.absorbed]
    sentences = [f"Each compares rows that are alike in {listed(held)}."] if held else []
    if model.options.ridge or model.options.lasso:
        sentences.append("The penalty shrinks the slopes, and those that are 0 are not listed.")
    if design.endogenous:
        sentences.append(
            f"The slope of {listed([quoted(name) for name in design.endogenous])} comes only from "
            "the variation that the instruments explain. It is a cause if they act in no other way."
        )
    else:
        sentences.append("A fit shows what goes together in these data, which need not be a cause.")
    return " ".join(sentences)


def _sentence(model: Model, reading: Interpretation, is_marked: Mask) -> str:
    name = _whole(reading.name)
    if reading.step == "varying":
        return f"What goes with {name} depends on its value or on other columns: plot it to see."
    if (reading.place is not None and is_marked[reading.place]) or np.isnan(reading.change[0]):
        what = f"{name} being {_whole(reading.level)}" if reading.level else name
        return f"These data cannot tell the effect of {what} from that of the other terms."
    unit = "day" if model.design.roles.get(reading.name) in ("date", "duration") else "unit"
    cause = {
        "unit": f"One more {unit} of {name}",
        "percent": f"A rise of {PERCENT}% in {name}",
        "level": f"{name} being {_whole(reading.level)}, not {_whole(reading.base)},",
    }[reading.step]
    if reading.is_average:
        cause = f"Averaged over the rows, among which it varies, {cause[0].lower()}{cause[1:]}"
    return f"{cause} goes with {_effect(model, reading.change)}."


def _on_series(model: Model, series: Series) -> str:
    pairs = zip(series.levels, series.places, strict=True)
    references = listed([_whole(level) for level, place in pairs if place < 0])
    what = f"one more unit of {_whole(series.multiplier)}" if series.multiplier else "that level"
    return (
        f"For each level of {_whole(series.along)}, the plot shows the change in "
        f"{_whole(model.design.response)} that goes with {what}"
        + (f", taking the change at {references} as 0." if references else ".")
    )


def _whole(name: str) -> str:
    """Names that are cut short may look alike."""
    return quoted(name, len(name))


def _effect(model: Model, change: Floats) -> str:
    response, sign = quoted(model.design.response), ""
    if percent := in_percent(model.design, change):
        response, change, sign = quoted(percent[0]), percent[1], "%"
    if model.options.is_quantile:
        quantile = model.options.quantile or 0.5
        response = f"the {'median' if quantile == 0.5 else f'{quantile:g} quantile'} of {response}"
    size, low, high = change
    effect = f"a {'rise' if size > 0 else 'fall'} of {figure(abs(size), 3)}{sign} in {response}"
    effect = effect if size else f"no change in {response}"
    if not low < high:
        return effect
    digits = next((d for d in range(3, 16) if figure(low, d) != figure(high, d)), 3)
    ends = " to ".join(
        f"{'+' if end > 0 else ''}{figure(end, digits)}{sign}" for end in (low, high)
    )
    doubt = ", so the direction is uncertain" if low < 0 < high else ""
    return f"{effect} (95% interval {ends}{doubt})"
