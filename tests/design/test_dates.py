"""Dates as categories, from memory and from text."""

import datetime as dt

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
