"""A new method is one file and one line, as the architecture page says."""

import sys
from functools import cached_property

import numpy as np

import hatline as hl
from hatline.fitting import models
from hatline.inference.covariance import classical
from hatline.methods import table
from hatline.options import one_of
from hatline.results.model import Model
from hatline.solvers.estimate import Estimate
from hatline.solvers.least_squares import least_squares


class PlainModel(Model):
    method, objective_name = "the plain way", "sum of squares"

    @classmethod
    def fit(cls, passes, options):
        return [
            cls(rows, options, Estimate(fit.plane, fit.coefficients, fit.squares), fit)
            for rows, fit in least_squares(passes)
        ]

    def loss_at(self, coefficients):
        return np.nan

    @cached_property
    def covariance(self):
        return classical(self.least_squares)


def test_a_method_in_the_table_predicts_answers_and_is_saved(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "hatline.methods.plain", sys.modules[__name__])
    monkeypatch.setattr(
        table, "METHODS", (table.Method("plain", "plain.PlainModel"), *table.METHODS)
    )
    monkeypatch.setattr(models, "LOSS", one_of("squared", "plain"))
    rows = {"x": [1, 2, 3, 4, 5, 6], "y": [2, 1, 5, 4, 7, 6]}
    fit, usual = hl.fit("y ~ x", rows, loss="plain"), hl.fit("y ~ x", rows)
    assert fit.slopes("x").equals(usual.slopes("x")) and fit.plot().axes
    fit.save(tmp_path / "model.json")
    saved = hl.load(tmp_path / "model.json")
    assert "the plain way" in str(saved)
    assert saved.interval(rows, "confidence").equals(usual.interval(rows, "confidence"))
