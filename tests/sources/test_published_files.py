"""Files of the kinds that people publish give the fit of the table that they hold."""

import csv
import io
import json
import pickle
import re
from datetime import date, timedelta

import numpy as np
import pytest
import xlsxwriter
from reference import FOLDER, assert_close, cases

import hatline as hl
from hatline.sources.files import textual

X = [2, 7, 4, 11, 15, 9, 21, 18, 30]
Y = [5.5, 16.25, 8.5, 24.0, 30.5, 19.75, 44.0, 36.5, 62.25]
LINE = np.polyfit(X, Y, 1)[::-1]
BODY = "".join(f"site{row},{x},{y}\n" for row, (x, y) in enumerate(zip(X, Y, strict=True)))
NUMBERS = re.sub(r"site\d,", "", BODY)
TABLE = "id,x,y\n" + BODY
SUMS, MEANS = f"{sum(X)},{sum(Y)}\n", f"{np.mean(X):.3f},{np.mean(Y):.3f}\n"


@pytest.fixture(params=["csv", "xlsx"])
def saved(request, tmp_path):
    def save(text):
        path = tmp_path / f"t.{request.param}"
        if request.param == "csv":
            path.write_text(text)
            return path
        with xlsxwriter.Workbook(path, {"strings_to_numbers": True}) as book:
            sheet = book.add_worksheet()
            for number, row in enumerate(csv.reader(io.StringIO(text))):
                sheet.write_row(number, 0, row)
        return path

    return save


@pytest.mark.parametrize("case", cases("files/cases.json"))
def test_a_reference_file_is_read_rightly_or_refused_with_its_remedy(case):
    path = FOLDER / "files" / case["file"]
    try:
        assert_close(hl.fit(case["formula"], path).coef, case["coef"], 1e-9)
    except hl.HatlineError as error:
        assert all(word in str(error) for word in case["refusal"])
    if "remedy" in case:
        assert_close(hl.fit(case["formula"], path, **case["remedy"]).coef, case["coef"], 1e-9)


READ = {
    "no header": (NUMBERS, "V2 ~ V1", {}),
    "no header, with labels": (BODY, "V3 ~ V2", {}),
    "no header, under a title": ("Run 7\n\n" + BODY, "V3 ~ V2", {}),
    "no header, in a range": (BODY + "Total," + SUMS, "V3 ~ V2", {"range": "1:9"}),
    "names": (NUMBERS, "y ~ x", {"names": ["x", "y"]}),
    "names for a header": ("a,b\n" + NUMBERS, "y ~ x", {"names": "x,y"}),
    "years for names": ("id,2019,2020\n" + BODY, "`2020` ~ `2019`", {}),
    "only years for names": ("2019,2020\n" + NUMBERS, "`2020` ~ `2019`", {}),
    "pandas' numbered columns": (",0,1\n" + BODY, "`1` ~ `0`", {}),
    "a slope worked out beside the header": (
        "Date,2024-03-05,,,,\n\nid,x,y,,slope,2.01\n" + BODY.replace("\n", ",,,\n"),
        "y ~ x",
        {},
    ),
    "a header that comes again": (
        TABLE.replace("site4", "id,x,y\nsite4"),
        "y ~ x",
        {"na_values": ["x", "y"]},
    ),
    "band of repeats": ("Site,Measure,Measure\n" + TABLE, "y ~ x", {}),
    "details above two columns": ("Latitude,45.7\nDepth,3\n\nx,y\n" + NUMBERS, "y ~ x", {}),
    "empty rows above": ("\n\n" + TABLE, "y ~ x", {}),
    "footnotes": (TABLE + "\nSource: the lab,,\n1) Estimated\n", "y ~ x", {}),
    "a footnote under numbers": ("x,y\n" + NUMBERS + "Provisional\n", "y ~ x", {}),
    "a firm named Total": (TABLE.replace("site3", "Total"), "y ~ x", {}),
    "a last row for Sweden": (TABLE.replace("site8", "SE"), "y ~ x", {}),
    "a first row without values": ("id,x,y\nsite,,\n" + BODY, "y ~ x", {}),
    "a first row that rises": (
        "id,a,x,y,b\nAnn,1,2,,3\n" + re.sub(r"(site\d)(.*)", r"\1,9\2,1", BODY),
        "y ~ x",
        {},
    ),
    "a comment that is no header": ("# made,up\n" + NUMBERS, "V2 ~ V1", {}),
    "a column named #": ("#,x,y\n" + BODY.replace("site", ""), "y ~ x", {}),
    "an unused name twice": ("a,a,x,y\n" + BODY.replace("site", "k,site"), "y ~ x", {}),
    "cells": (
        "\n" + re.sub("(?m)^(.+)$", r"a,\1,7", TABLE) + "1,2,3,4,5",
        "y ~ .",
        {"range": "c2:D11"},
    ),
}


@pytest.mark.parametrize("kind", READ)
def test_the_table_is_found(saved, kind):
    text, formula, options = READ[kind]
    fit = hl.fit(formula, saved(text), **options)
    assert_close(fit.coef, LINE, 1e-9)
    assert fit.nobs == len(X)


DOUBTFUL = {
    "total": TABLE + "Total," + SUMS,
    "total that does not add up": TABLE + "Grand total,120,250\n",
    "total after a gap": TABLE + "\nAll sites," + SUMS + "Source: the lab\n",
    "total without a label": TABLE + "," + SUMS,
    "total of one column": TABLE + f",,{sum(Y)}\n",
    "total among numbers": "x,y\n" + NUMBERS + SUMS,
    "total in another language": TABLE + "Yhteensä," + SUMS + "Keskiarvo," + MEANS,
    "mean without a label": TABLE + "," + MEANS,
    "statistics": TABLE + "N,9,9\nAverage," + MEANS + "SD,8.8,18.2\nCV %,67,66\n",
    "least and greatest": TABLE + "Min,2,5.5\nMax,30,62.25\n",
    "total of unused columns": re.sub("\n", ",4,6\n", TABLE).replace("y,4,6", "y,a,b")
    + "World,13,27,36,54\n",
    "second block": TABLE + "\nUnknowns\nu1,1,40\n",
    "second block without a gap": TABLE + "Unknowns,,\nsite1,1,40\n",
    "second block without a title": TABLE + "\n,1,40\n,2,47\n",
    "details below": TABLE + "\nUpdated,3,2024\n",
    "second table": TABLE + "\nid,x,y\nall,60,30\n",
    "longer second table": TABLE + "\nLater\nid,a,b\n" + BODY * 4,
    "wider second table": TABLE + "\nid,a,b,c,d\n" + "k,1,2,3,4\n" * 30,
    "second table headed by years": TABLE + "\nid,2019,2020\n" + BODY,
    "units": "id,x,y\n,cm,kg\n" + BODY,
    "total of rates first": "id,x,y\nTotal,12,25\n" + BODY,
    "all, as a weighted mean": TABLE + "All sites,12,25\n",
    "rounded total under a name": TABLE + f"Canada,{sum(X) + 0.1},{sum(Y) - 0.1}\n",
    "rounded mean under a name": TABLE + "Canada," + MEANS,
    "a spreadsheet's own fit": TABLE + "Slope,2.01,0.03\nIntercept,1.2,0.5\n",
    "numbered columns": "id,x,y\n1,2,3\n" + BODY,
    "total first": "id,x,y\nWorld," + SUMS + BODY,
}


@pytest.mark.parametrize("kind", DOUBTFUL)
def test_what_may_not_be_data_is_refused_and_the_remedy_gives_the_right_fit(saved, kind):
    path = saved(DOUBTFUL[kind])
    with pytest.raises(hl.HatlineError) as refusal:
        hl.fit("y ~ x", path)
    remedy = re.search(r'range="(\d+:\d+)"|range="(\d+:)", names=(\[.*?\])', str(refusal.value))
    names = json.loads(remedy[3]) if remedy[3] else None
    assert_close(hl.fit("y ~ x", path, range=remedy[1] or remedy[2], names=names).coef, LINE, 1e-9)


@pytest.mark.parametrize("place", ["first", "last"])
def test_a_total_is_found_in_unused_columns_of_a_large_table(saved, monkeypatch, place):
    monkeypatch.setattr(textual, "_SMALL_TABLE", 0)
    body, total = (BODY * 3).replace("\n", ",4,6\n"), "World,13,27,108,162\n"
    path = saved("id,x,y,a,b\n" + (total + body if place == "first" else body + total))
    with pytest.raises(hl.HatlineError, match="totals row"):
        hl.fit("y ~ x", path)


def test_subtotals_of_long_groups_are_refused_with_a_subset_that_leaves_them_out(saved):
    group = BODY * 40 + f"Total,{40 * sum(X)},{40 * sum(Y)}\n"
    path = saved("the name of the site,x,y\n" + group + group.replace("Total", "Second total"))
    with pytest.raises(hl.HatlineError, match=r"362: .Total") as refusal:
        hl.fit("y ~ x", path)
    span, subset = re.search(r'range="(.*?)", subset="(.*?)"', str(refusal.value)).groups()
    assert_close(hl.fit("y ~ x", path, range=span, subset=subset).coef, LINE, 1e-9)


def test_rows_like_the_rest_after_a_gap_are_data_and_the_notes_say_where(saved):
    fit = hl.fit("y ~ x", saved(TABLE + "\n" + BODY))
    assert fit.nobs == 2 * len(X)
    assert re.search("took (line|row) 12 and those below as the same table", fit.notes[0])


def test_serials_in_a_column_of_dates_are_refused_and_each_remedy_works(saved):
    rows = "".join(f"{45000 + x},{45000 + x},{y}\n" for x, y in zip(X, Y, strict=True))
    path = saved("SaleDate,sales_to_date,y\n" + rows)
    with pytest.raises(hl.HatlineError, match=r'date_format="serial".*decimal="."'):
        hl.fit("y ~ SaleDate", path)
    with pytest.raises(hl.HatlineError, match="date_format"):
        hl.fit("y ~ month(SaleDate)", path)
    dated = hl.fit("y ~ SaleDate", path, date_format="serial")
    day = np.datetime64("1899-12-30") + 45000
    assert_close(dated.predict({"SaleDate": np.array([day + 3])}), [LINE @ [1, 3]], 1e-9)
    for fit in (hl.fit("y ~ SaleDate", path, decimal="."), hl.fit("y ~ sales_to_date", path)):
        assert_close(fit.coef, [LINE @ [1, -45000], LINE[1]], 1e-9)


@pytest.mark.parametrize(
    "pattern", ["%A, %B %d, %Y", "%a %d %b %Y", "%Y年%m月%d日", "%m%d%Y", "%y%m%d"]
)
def test_dates_in_other_spellings_are_read_or_ask_for_their_format(tmp_path, pattern):
    days = [f"{date(1999, 1, 1) + timedelta(10 * x):{pattern}}" for x in X]
    path, is_bare = tmp_path / "t.tsv", days[0].isdigit()
    path.write_text("date\ty\n" + "".join(map("{}\t{}\n".format, days, Y)), "utf-8")
    if is_bare:
        with pytest.raises(hl.HatlineError, match="date_format"):
            hl.fit("y ~ date", path)
    fit = hl.fit("y ~ date", path, date_format=pattern if is_bare else None)
    assert fit.coef["date"] == pytest.approx(LINE[1] / 10)


def test_a_column_that_is_not_found_names_the_line_taken_as_the_header(saved):
    with pytest.raises(hl.HatlineError, match=r"names in (line|row) 3\. .*range"):
        hl.fit("b ~ a", saved("Run 7\n\n" + TABLE))


def test_notes_quote_cells_but_what_is_saved_does_not(tmp_path):
    path, labels = tmp_path / "t.csv", ["731.1", "731.10", "4"] * 3
    path.write_text("v,born,y\n" + "".join(map("{},1987-03-{:02},{}\n".format, labels, X, Y)))
    fit, totals = hl.fit("y ~ born", path, cluster="v"), hl.Accumulator("y ~ born")
    totals.add(path)
    assert "from 1987-03-02 to 1987-03-30" in str(fit.notes) and "731.10" in str(fit.notes)
    fit.save(tmp_path / "m.json")
    kept = [pickle.loads(pickle.dumps(each)) for each in (fit, totals)]
    for each in (hl.load(tmp_path / "m.json"), kept[0], kept[1].fit()):
        assert 'Read "born" as dates like "%Y-%m-%d".' in each.notes
    for data in ((tmp_path / "m.json").read_bytes(), pickle.dumps(fit), pickle.dumps(totals)):
        assert b"1987-03" not in data and b"731.10" not in data


def test_a_short_first_row_is_refused_with_the_range_below_it(tmp_path):
    (path := tmp_path / "t.txt").write_text("id,x,y\n--+-+-\n" + BODY)
    with pytest.raises(hl.HatlineError, match=r'range="3:", names=\["id", "x", "y"\]'):
        hl.fit("y ~ x", path)


def test_subtotals_are_refused_wherever_they_stand(saved):
    path = saved(TABLE + "North total," + SUMS + BODY * 2)
    with pytest.raises(hl.HatlineError, match=r"(line|row) 11: .North total"):
        hl.fit("y ~ x", path)
    assert hl.fit("y ~ x", path, range="1:").nobs == 3 * len(X) + 1


def test_labels_that_are_one_number_stay_apart_as_groups_and_clusters(tmp_path):
    path = tmp_path / "t.csv"
    path.write_text("v,x,y\n" + "".join(map("{},{},{}\n".format, ["3.1", "3.10", "4"] * 3, X, Y)))
    assert len(hl.fit_by("y ~ x", path, by="v")["v"].unique()) == 3
    expected = hl.fit("y ~ x", {"x": X, "y": Y, "v": list("abc") * 3}, cluster="v").se
    assert_close(hl.fit("y ~ x", path, cluster="v").se, expected, 1e-12)


@pytest.mark.parametrize(
    ("kind", "pattern"), [("percentages", "{}%"), ("money", "${}.50"), ("dates", "2024-01-1{}")]
)
def test_text_in_a_frame_that_looks_like_values_is_a_factor_with_a_warning(kind, pattern):
    with pytest.warns(hl.HatlineWarning, match=f"holds {kind} as text"):
        fit = hl.fit("y ~ g", {"y": Y, "g": [pattern.format(row % 3) for row in range(9)]})
    assert len(fit.coef) == 3


def test_sums_that_match_by_chance_in_a_wide_table_are_not_a_total(tmp_path):
    cells = np.random.default_rng(0).integers(-9, 10, (30, 400))
    cells[-1, :6] = cells[:-1, :6].sum(axis=0)
    header = ",".join(f"c{j}" for j in range(400))
    np.savetxt(path := tmp_path / "wide.csv", cells, "%d", ",", header=header, comments="")
    assert hl.fit("c0 ~ c1", path).nobs == 30
    cells[-1] = cells[:-1].sum(axis=0)
    np.savetxt(path, cells, "%d", ",", header=header, comments="")
    with pytest.raises(hl.HatlineError, match="totals row"):
        hl.fit("c0 ~ c1", path)
