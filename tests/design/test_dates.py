"""Dates: as categories, in conditions, in parts, and never taken for numbers."""

import datetime as dt
from itertools import permutations

import pandas as pd
import polars as pl
import pytest

import hatline as hl

DAYS = [dt.date(2024, 2, 3), dt.date(2023, 12, 25), dt.date(2024, 1, 2)]
Y = [5.0, 1.0, 2.0, 7.0, 3.0, 6.0]  # the days' means are 6, 2 and 4


@pytest.mark.parametrize("pattern", ["%Y-%m-%d", "%d/%m/%Y", "%d %b %Y"])
def test_levels_are_iso_dates_in_order_wherever_the_rows_come_from(pattern, tmp_path):
    frame, path = pl.DataFrame({"day": DAYS * 2, "y": Y}), tmp_path / "days.csv"
    frame.write_csv(path, date_format=pattern)
    for table in frame, path:
        fit = hl.fit("y ~ C(day)", table)
        assert fit.terms == ["Intercept", "C(day)[T.2024-01-02]", "C(day)[T.2024-02-03]"]
        assert not any("1970" in note for note in fit.notes)
        for new in frame, path, {"day": [day.isoformat() for day in DAYS * 2]}:
            assert fit.predict(new) == pytest.approx([6, 2, 4] * 2)


def test_a_time_is_named_alike_whatever_the_other_rows_hold():
    times = [dt.datetime(2024, 1, 2), dt.datetime(2024, 1, 2, 9, 30), dt.datetime(2024, 1, 3)]
    fit = hl.fit('y ~ C(at, base="2024-01-03")', pl.DataFrame({"at": times * 2, "y": Y}))
    assert [term.partition("[T.")[2] for term in fit.terms[1:]] == [
        "2024-01-02]",
        "2024-01-02T09:30]",
    ]
    assert fit.predict({"at": [dt.date(2024, 1, 2)]}) == pytest.approx([6])


@pytest.mark.parametrize("cells", [("01/02/2024", "03/04/2024"), ("20-45-77", "40-11-62")])
def test_codes_and_dates_of_unknown_order_stay_text(cells, tmp_path):
    pl.DataFrame({"day": cells * 3, "y": Y}).write_csv(path := tmp_path / "days.csv")
    assert hl.fit("y ~ C(day)", path).terms == ["Intercept", f"C(day)[T.{cells[1]}]"]


KINDS = {
    "date": [dt.date(2024, 1, day) for day in (1, 2, 4, 9)],
    "duration": [dt.timedelta(days=day) for day in (1, 2, 4, 9)],
    "number": [1, 2, 4, 9],
}


def every_source(values, folder):
    frame = pl.DataFrame({"t": values})
    frame.write_parquet(folder / "new.parquet")
    yield from ({"t": values}, frame, frame.lazy(), frame.to_pandas(), frame.to_arrow())
    yield from (folder / "new.parquet", frame["t"].to_numpy())


@pytest.mark.parametrize(("fitted", "given"), [*permutations(KINDS, 2)])
def test_dates_durations_and_numbers_do_not_pass_for_each_other(fitted, given, tmp_path):
    fit = hl.fit("y ~ t", {"t": KINDS[fitted], "y": Y[:4]})
    for new in every_source(KINDS[given], tmp_path):
        with pytest.raises(hl.HatlineError, match=f'takes "t" as {fitted}s, .* hold {given}s'):
            fit.predict(new)
    of_arrays = hl.fit(pl.Series(KINDS[fitted]).to_numpy(), Y[:4])
    with pytest.raises(hl.HatlineError, match=f"as {fitted}s"):
        of_arrays.predict(pl.Series(KINDS[given]).to_numpy())


@pytest.mark.parametrize(("fitted", "cell"), [("date", "45292"), ("number", "2024-01-02")])
def test_a_text_file_must_hold_the_kind_that_was_fitted(fitted, cell, tmp_path):
    (path := tmp_path / "new.csv").write_text(f"t,other\n{cell},1\n")
    with pytest.raises(hl.HatlineError, match="date"):
        hl.fit("y ~ t", {"t": KINDS[fitted], "y": Y[:4]}).predict(path)


def test_text_stands_for_a_date_on_every_source_but_a_serial_number_does_not(tmp_path):
    fit = hl.fit("y ~ t", {"t": KINDS["date"], "y": Y[:4]})
    for new in every_source([day.isoformat() for day in KINDS["date"]], tmp_path):
        assert fit.predict(new) == pytest.approx(fit.fitted)
    with pytest.raises(hl.HatlineError, match="Give dates"):
        fit.predict({"t": ["45292"]})


@pytest.mark.parametrize("as_given", [lambda day: day, dt.date.isoformat])
def test_a_date_in_quotes_is_compared_as_a_date(as_given):
    table = {"day": [as_given(day) for day in DAYS * 2], "y": Y}
    fit = hl.fit('y ~ I(day >= "2024-01-02")', table)
    assert list(fit.coef) == pytest.approx([2, 3])
    assert not fit.notes
    assert hl.fit("y ~ 1", table, subset='day == "2024-01-02"').coef == 4


@pytest.mark.parametrize(
    ("term", "message"),
    [
        ("I(day >= 2020-03-01)", "would be worked out as arithmetic"),
        ("I(day - 2020-03-01)", "would be worked out as arithmetic"),
        ("I(day >= 01/03/2020)", "would be worked out as arithmetic"),
        ("I(day >= 2020)", "cannot be compared"),
        ("pmax(day, 2020)", "cannot be compared"),
        ('I(k >= "2020-03-01")', '"k" does not hold dates'),
        ('I(k - "2020-03-01")', "only be compared with a column of dates"),
        ('I(day >= "2020-02-30")', "no such date"),
        ("month(k)", '"k" does not hold dates'),
        ("cut(day, c(2020, 2025))", "holds dates"),
        ('cut(k, c("2020-01-01", "2025-01-01"))', '"k" does not hold dates'),
    ],
)
def test_a_formula_that_confuses_dates_and_numbers_is_refused(term, message):
    with pytest.raises(hl.HatlineError, match=message):
        hl.fit(f"y ~ {term}", {"day": DAYS * 2, "k": range(6), "y": Y})


@pytest.mark.parametrize("zone", [None, "Europe/Paris", "Australia/Lord_Howe"])
def test_parts_of_dates_are_those_of_the_local_calendar(zone):
    times = pd.Series(pd.date_range("1969-11-01", "1988-04-10", freq="1913min", tz=zone))
    parts = {"year": times.dt.year, "month": times.dt.month, "hour": times.dt.hour}
    for part, expected in (parts | {"weekday": times.dt.day_of_week + 1}).items():
        fit = hl.fit(
            f"I({part}(t) - expected) ~ 1", pd.DataFrame({"t": times, "expected": expected})
        )
        assert fit.objective == fit.coef[0] == 0
    table = pd.DataFrame({"t": times, "y": times.index})
    moment = str(times[4000].tz_localize(None))
    assert hl.fit("y ~ 1", table, subset=f't < "{moment}"').nobs == 4000


def test_parts_of_dates_are_factors_except_the_year():
    table = {"day": [dt.date(2021, 1, 1) + dt.timedelta(5 * k) for k in range(90)], "y": range(90)}
    terms = hl.fit("y ~ year(day) + weekday(day) + C(month(day), base=6)", table).terms
    assert terms[1:3] == ["year(day)", "weekday(day)[T.Tuesday]"]
    assert hl.fit("y ~ 1", table, subset='weekday(day) >= "Saturday"').nobs == sum(
        day.weekday() >= 5 for day in table["day"]
    )
    assert terms[8:] == [f"C(month(day), base=6)[T.{m}]" for m in range(1, 13) if m != 6]
