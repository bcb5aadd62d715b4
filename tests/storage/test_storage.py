"""Saved and pickled models."""

import json
import pickle
import warnings

import numpy as np
import polars as pl
import pytest

import hatline as hl
from hatline.writing import whole_file


def generated(count=120):
    random = np.random.default_rng(4)
    x, g = random.uniform(1, 9, count), random.choice(["a", "b é", "c"], count)
    columns = {
        "x": x,
        "twice": 2 * x,
        "g": g,
        "w": random.uniform(1, 2, count),
        "flag": x % 1 > 0.5,
    }
    columns |= {"year": random.integers(1990, 2020, count), "y": 9 + x + random.normal(size=count)}
    columns["day"] = np.datetime64("2020-01-01") + random.integers(0, 900, count)
    return pl.DataFrame(columns).with_columns(firm="firm " + pl.col("year").cast(str))


TABLE = generated()
MODELS = {
    "factors": ("y ~ x * g + flag + C(year)", {}),
    "learnt": ("log(y) ~ poly(x, 3) + scale(w) + C(g, base='c') + offset(w)", {}),
    "dates": ("y ~ day + center(x)", {}),
    "dot": ("y ~ . - twice - firm", {}),
    "weights": ("y ~ 0 + x + g", {"weights": "w"}),
    "aliased": ("y ~ x + twice + g", {}),
    "perfect": ("twice ~ x", {}),
    "constant": ("y ~ 1", {}),
    "double-double": ("y ~ year + I(year^2) + I(year^3)", {"cov": "HC3"}),
    **{cov: ("y ~ x + g", {"cov": cov}) for cov in ("HC0", "HC1", "HC2", "HAC")},
    "clusters": ("y ~ x + w", {"cluster": ["firm", "day"]}),
    "quantile": ("y ~ x + g", {"quantile": 0.7}),
    "absolute": ("y ~ x + g", {"loss": "absolute", "weights": "w"}),
    "mm": ("y ~ x + g", {"loss": "mm", "weights": "w"}),
    "huber": ("y ~ x + g", {"loss": "huber", "weights": "w"}),
    "ridge": ("y ~ x + twice + g", {"ridge": 0.5, "standardize": False}),
    "lasso": ("y ~ x + w + g", {"lasso": "cv", "folds": "year"}),
    "both": (["x", "w"], {"lasso": [1, 0.1], "ridge": "cv", "folds": TABLE["year"].to_numpy()}),
    "nonnegative": ("y ~ x + g", {"nonnegative": True}),
    "descent": ("y ~ x + g", {"solver": "descent"}),
    "short descent": (
        "y ~ x",
        {"solver": "descent", "learning_rate": 1e-4, "steps": 5, "start": [1, 1]},
    ),
    "arrays": (["x", "w"], {"weights": TABLE["w"].to_numpy(), "cluster": TABLE["year"].to_numpy()}),
}


def everything(fit, new):
    """All that a model without rows can say, with numbers as their bytes."""
    said = [str(fit), fit._repr_html_(), fit.notes, dict(fit.coef).keys(), fit.vcov.tobytes()]
    said += [fit.predict(new).tobytes(), np.asarray(fit.vif()).tobytes()]
    tables = [fit.tidy, fit.glance, fit.anova, lambda: fit.anova(2), lambda: fit.descent_path]
    for table in [
        *tables,
        lambda: fit.penalty_path,
        lambda: fit.interval(new, weights=2),
        lambda: fit.interval(new, "confidence"),
    ]:
        try:
            said.append(table().write_csv())
        except hl.HatlineError as refusal:
            said.append(str(refusal))
    return said


@pytest.mark.parametrize(("model", "options"), MODELS.values(), ids=MODELS)
def test_a_model_comes_back_bit_for_bit(tmp_path, model, options):
    new = TABLE if isinstance(model, str) else TABLE[model].to_numpy()
    with warnings.catch_warnings(action="ignore", category=hl.HatlineWarning):
        fit = hl.fit(*((model, TABLE) if new is TABLE else (new, TABLE["y"].to_numpy())), **options)
    expected = everything(fit, new)
    fit.save(tmp_path / "first.json")
    hl.load(tmp_path / "first.json").save(tmp_path / "second.json")
    assert (tmp_path / "first.json").read_text() == (tmp_path / "second.json").read_text()
    for copy in (hl.load(tmp_path / "first.json"), pickle.loads(pickle.dumps(fit))):
        assert everything(copy, new) == expected
        with pytest.raises(hl.HatlineError, match="needs the rows"):
            copy.residuals  # noqa: B018


@pytest.mark.parametrize(
    "options", [{}, {"cluster": "firm"}, {"loss": "absolute"}, {"loss": "huber"}, {"cov": "HAC"}]
)
def test_no_row_is_saved(tmp_path, options):
    table = generated(3000)
    fit = hl.fit("y ~ x + w", table, **options)
    fit.save(tmp_path / "model.json")
    text = (tmp_path / "model.json").read_text()
    assert max(len(text), len(pickle.dumps(fit))) < 6000
    assert "firm 20" not in text
    for name in "xwy":
        assert not any(repr(value) in text for value in table[name])


@pytest.fixture
def saved(tmp_path):
    hl.fit("y ~ x + g", TABLE).save(tmp_path / "model.json")
    return tmp_path / "model.json"


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[: len(text) // 2], "cut short"),
        (lambda text: "", "not a hatline model"),
        (lambda text: "[" * 100_000, "not a hatline model"),
        (lambda text: text.replace("120", "121"), "damaged"),
        (lambda text: text.replace('"model":', '"other":'), "damaged"),
        (lambda text: json.dumps(json.loads(text) | {"version": "1"}), "damaged"),
        (lambda text: json.dumps(json.loads(text) | {"version": 99}), "version 99.*Upgrade"),
    ],
)
def test_a_damaged_or_later_file_is_refused(saved, damage, message):
    saved.write_text(damage(saved.read_text()))
    with pytest.raises(hl.HatlineError, match=message):
        hl.load(saved)


@pytest.mark.parametrize("path", ["absent.json", ".", None, 0])
def test_what_is_not_a_file_is_refused(path):
    with pytest.raises(hl.HatlineError, match="cannot be read"):
        hl.load(path)


def test_a_formatter_may_indent_a_saved_model_and_sort_its_keys(saved):
    before = str(hl.load(saved))
    saved.write_text(json.dumps(json.loads(saved.read_text()), indent=2, sort_keys=True))
    assert str(hl.load(saved)) == before


def test_an_interrupted_write_leaves_the_old_file_and_nothing_else(saved):
    before = saved.read_bytes()
    with pytest.raises(KeyboardInterrupt), whole_file(saved) as stream:
        stream.write(b"half")
        raise KeyboardInterrupt
    with pytest.raises(hl.HatlineError, match="Cannot write"):
        hl.load(saved).save(saved.parent / "absent" / "model.json")
    assert saved.read_bytes() == before
    assert list(saved.parent.iterdir()) == [saved]
