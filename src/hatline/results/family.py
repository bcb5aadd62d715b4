"""Models of the same columns, which differ in their response or their quantile."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from hatline.linalg.double import Floats
from hatline.results.model import Model
from hatline.results.prediction import joined, predictions
from hatline.solvers.plane import side_by_side
from hatline.sources.source import Source


@dataclass(frozen=True)
class Family:
    models: Sequence[Model]

    @property
    def labels(self) -> dict[str, list[Any]]:
        """What tells the models apart."""
        labels: dict[str, list[Any]] = {"response": [m.design.response for m in self.models]}
        quantiles = [model.options.quantile for model in self.models]
        if quantiles[0] and (len(set(quantiles)) > 1 or len(quantiles) == 1):
            labels["quantile"] = quantiles
        return labels

    @property
    def names(self) -> list[str]:
        labels = self.labels
        if self.differs_by_quantile_alone:
            del labels["response"]
        return [" ".join(map(str, parts)) for parts in zip(*labels.values(), strict=True)]

    @property
    def differs_by_quantile_alone(self) -> bool:
        labels = self.labels
        return "quantile" in labels and len(set(labels["response"])) == 1

    @property
    def notes(self) -> list[str]:
        """Those that do not hold for all the models begin with the name of their own."""
        notes = [model.notes for model in self.models]
        shared = [note for note in notes[0] if all(note in others for others in notes)]
        pairs = zip(self.names, notes, strict=True)
        return shared + [f"{name}: {n}" for name, own in pairs for n in own if n not in shared]

    def tidy(self, level: float = 0.95) -> dict[str, Any]:
        return self.stacked([model.tidy(level) for model in self.models])

    def glance(self) -> dict[str, Any]:
        return self.stacked([{k: [v] for k, v in m.glance().items()} for m in self.models])

    def predictions(self, source: Source) -> Iterator[Floats]:
        """A column for each model, from one pass."""
        if self.models[0].design.absorbed:  # each has effects of its own
            columns = [predictions(model, source) for model in self.models]
            return iter([np.column_stack(list(map(joined, columns)))])
        plane = side_by_side([model.estimate.plane for model in self.models])
        return predictions(self.models[0], source, plane=plane)

    def stacked(self, tables: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
        size = len(next(iter(tables[0].values())))
        labels = {name: np.repeat(values, size) for name, values in self.labels.items()}
        return labels | {name: np.concatenate([t[name] for t in tables]) for name in tables[0]}
