"""The made-up houses that a lesson may name as its data."""

from collections.abc import Callable

from hatline.design.binding import formula_problem
from hatline.fitting.models import fitted_models
from hatline.options import Options
from hatline.present.explorer.scenes import Dataset, dataset_of
from hatline.sources.tables import frame_source

# Every sum is a whole number: the best line is 2x + 3, and both floors are 8.
HOUSES = {
    "size": [1, 2, 3, 4, 5, 6, 7, 8],
    "age": [30, 10, 20, 40, 50, 10, 30, 40],
    "price": [4, 8, 10, 10, 12, 16, 18, 18],
}
# Three of these lie on 2x + 3, and hold the absolute-error line there against an outlier.
STREET = {
    "size": [1, 2, 3, 4, 5, 6, 7, 8, 9],
    "price": [5, 6.2, 9.9, 10.3, 13, 15.8, 16.3, 19.7, 21],
}
# A parabola plus noise, so that degree 2 does best on the houses that are held out.
MARKET = {
    "size": [k / 4 for k in range(4, 35)],
    "price": [
        *(4.7, 7.3, 6.5, 6.8, 7.4, 8.7, 10.0, 9.8, 13.1, 11.3, 14.6),
        *(13.5, 14.0, 13.3, 16.0, 17.0, 16.7, 16.9, 17.1, 17.8, 17.5, 18.9),
        *(19.9, 19.7, 16.4, 18.1, 18.2, 19.6, 17.0, 18.0, 19.0),
    ],
}


def _fitted(formula: str, table: object) -> Dataset:
    model = fitted_models(formula_problem(formula, frame_source(table), Options()))[0]
    return dataset_of(model) | {"subject": "Made-up houses: size and price", "noun": "house"}


def _houses() -> Dataset:
    line = _fitted("price ~ size", HOUSES)
    line["terms"][0]["start"] = {"w": 0.6, "b": 6}
    return line | {"space": _fitted("price ~ size + age", HOUSES)["space"]}


EXAMPLES: dict[str, Callable[[], Dataset]] = {
    "houses": _houses,
    "street": lambda: _fitted("price ~ size", STREET),
    "market": lambda: _fitted("price ~ size", MARKET),
}
