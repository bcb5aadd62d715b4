"""Which data each step of a lesson is shown on."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from hatline.errors import HatlineError, quoted
from hatline.present.explorer.examples import EXAMPLES
from hatline.present.explorer.lessons import Lesson
from hatline.present.explorer.scenes import Dataset
from hatline.present.explorer.settings import Settings

FIRST_SETUP = {"data": ["own", "houses"], "show": ["everything"]}
CARRIED = ("data", "show", "loss")  # from a step to the later ones
FEWEST_FOR_CURVES = 5  # values of x


def staged(lesson: Lesson, own: Dataset | None) -> dict[str, Any]:
    """The datasets and the steps, as web/main.js reads them."""
    datasets = {"own": own} if own else {}

    def chosen(names: Sequence[str], settings: Sequence[Settings], line: int) -> str:
        """The first of the data named that can show what the settings ask for."""
        reason = "there are no data of your own. Name a file, or fit a model"
        for name in names:
            if name in EXAMPLES and name not in datasets:
                datasets[name] = EXAMPLES[name]()
            if name in datasets:
                lacks = [lack for each in settings for lack in _lacks(datasets[name], each)]
                if not lacks:
                    return name
                reason = f"the data {quoted(name)} {lacks[0]}"
        raise HatlineError(
            f"{lesson.name}, line {line}: this step cannot be shown, because {reason}. "
            'To fall back on made-up houses, write "data: own, houses" in its setup.'
        )

    steps, carried, used = [], FIRST_SETUP, set[str | None]()
    for step in lesson.steps:
        setup: Settings = carried | step.setup
        carried = {name: setup[name] for name in CARRIED if name in setup}
        staying = [button for button in step.buttons if "data" not in button]
        setup["data"] = chosen(setup["data"], [setup, *staying], step.line)
        buttons = [
            each | {"data": chosen(each["data"], [each], step.line)} if "data" in each else each
            for each in step.buttons
        ]
        steps.append({"title": step.title, "setup": setup, "buttons": buttons})
        used |= {each.get("data") for each in [setup, *buttons]}
    if own and "own" not in used:
        raise HatlineError(
            f'No step of {lesson.name} shows your data. Write "data: own" in the setup of one, or '
            "leave the data out."
        )
    return {"datasets": {name: datasets[name] for name in datasets if name in used}, "steps": steps}


def _lacks(dataset: Dataset, settings: Settings) -> Iterator[str]:
    parts, term = settings.get("show", ()), dataset["terms"][0]
    is_sample = len(dataset["stands"]) > 0
    if "plane" in parts and not dataset["space"]:
        yield "do not have two predictors, which a plane needs"
    if "fit" in parts and not dataset["along"] and len(dataset["terms"]) == 1:
        yield 'have no curve or further terms for the part "fit" to show'
    if "curve" in parts and len(np.unique((dataset["along"] or term)["x"])) < FEWEST_FOR_CURVES:
        yield "have too few values of x for a curve"
    if "samples" in parts and not term["sums"]["floor"]:
        yield "lie exactly on their line, so there is no noise to draw samples with"
    if settings.get("outliers") and is_sample:
        yield "are too many to edit"
    if settings.get("loss") == "absolute" and is_sample and not term["absolute"]:
        yield "have too many rows and terms for absolute error"
