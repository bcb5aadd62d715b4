"""hatline fit, from its arguments to what it prints."""

import gzip
import json
import subprocess
import sys

import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from hatline.cli.main import main

PRICES = [4, 8, 10, 10, 12, 16, 18, 18]  # on sizes 1 to 8: 3 + 2 size, with squares summing to 8
HOUSES = "size,price\n" + "".join(f"{size},{price}\n" for size, price in enumerate(PRICES, 1))


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs the command beside a houses.csv, and gives its status, output and errors."""
    monkeypatch.chdir(tmp_path)

    def command(*arguments, houses=HOUSES):
        (tmp_path / "houses.csv").write_bytes(houses.encode() if type(houses) is str else houses)
        return main(["fit", *arguments]), *capsys.readouterr()

    return command


def strict(text):
    return json.loads(text, parse_constant=pytest.fail)


def coefficients(text):
    return {row["term"]: row["coef"] for row in strict(text)["terms"]}


def test_with_no_formula_the_last_column_is_fitted_and_the_formula_is_printed(run):
    status, output, errors = run("houses.csv")
    assert (status, errors) == (0, "")
    assert "price ~ size" in output
    assert output == run("houses.csv", "price ~ size")[1]


def test_json_holds_the_terms_the_model_and_the_notes(run):
    output = run("houses.csv", "--format", "json", "price ~ size", houses=HOUSES + "9,NA\n")[1]
    result = strict(output)
    assert result["formula"] == "price ~ size"
    assert list(result["terms"][0]) == ["term", "coef", "se", "t", "p", "ci_low", "ci_high"]
    assert coefficients(output) == {"Intercept": 3, "size": 2}
    assert (result["model"]["nobs"], result["model"]["objective"]) == (8, 8)
    assert any('1 in "price"' in note for note in result["notes"])


def test_what_cannot_be_estimated_is_null_in_json_and_a_warning_on_standard_error(run):
    status, output, errors = run("houses.csv", "price ~ size + I(2 * size)", "--format=json")
    assert status == 0 and coefficients(output)["I(2 * size)"] is None
    assert errors.startswith("warning:") and "I(2 * size)" in errors


def test_json_of_a_perfect_fit_is_strict(run):
    output = run("houses.csv", "--format=json", houses="x,y\n1,2\n2,4\n3,6\n")[1]
    assert [row["se"] for row in strict(output)["terms"]] == [0, 0]


def test_the_weights_column_is_neither_response_nor_predictor(run):
    houses = HOUSES.replace("\n", ",2\n").replace(",2", ",sales", 1) + "9,99,0\n"
    output = run("houses.csv", "--weights", "sales", "--format=json", houses=houses)[1]
    assert coefficients(output) == pytest.approx({"Intercept": 3, "size": 2})


@pytest.mark.parametrize(
    ("houses", "flags"),
    [
        ("\ufeffHouses\r\n\r\n" + HOUSES.replace("\n", ",,\r\n").title() + ",,\r\n", []),
        ("sep=;\n" + HOUSES.replace(",", " ; ").replace("0\n", "0,0\n"), []),
        (gzip.compress(HOUSES.replace(",", "\t").encode()), []),
        (HOUSES.replace(",", ":"), ["--sep", ":"]),
        (HOUSES.encode("utf-16"), ["--encoding", "utf-16"]),
        (HOUSES + "?,1\n9,-999\n", ["--na-values", "?", "--na_values=-999"]),
    ],
    ids=["spreadsheet", "decimal comma", "gzip", "sep", "encoding", "na_values"],
)
def test_a_file_as_people_save_it_gives_the_fit_of_the_clean_one(run, houses, flags):
    output = run("houses.csv", "price ~ size", "--format=json", *flags, houses=houses)[1]
    assert coefficients(output) == {"Intercept": 3, "size": 2}


@pytest.mark.parametrize("format", ["parquet", "ipc", "excel"])
def test_every_format_gives_the_same_fit(run, format):
    name = f"houses.{format.replace('excel', 'xlsx')}"
    getattr(pl.read_csv(HOUSES.encode()), f"write_{format}")(name)
    assert coefficients(run(name, "--format=json")[1]) == {"Intercept": 3, "size": 2}


@pytest.mark.parametrize(
    ("arguments", "houses", "message"),
    [
        (["houses.csv", "price ~ sise"], HOUSES, 'Did you mean "size"?'),
        (["houses.csv", "price ~ size +"], HOUSES, "The formula ends where"),
        (["house.csv"], HOUSES, 'There is no file house.csv. Did you mean "houses.csv"?'),
        (["houses.csv"], "size,price\n", "no usable rows"),
        (["houses.csv"], "size,price\n1,\n,2\n", "no usable rows"),
        (["houses.csv"], HOUSES + "inf,3\n", 'houses.csv, line 10: column "size" is infinite'),
        (["houses.csv"], HOUSES + "72 m2,3\n", 'line 10: column "size" holds "72 m2"'),
        (["houses.csv"], HOUSES + "\x1b[2J,3\n", r'holds "\x1b[2J"'),
        (["houses.csv", "--missing=error"], HOUSES + "9,\n", 'line 10: column "price" is missing'),
        (["houses.csv", "--weight", "size"], HOUSES, "unknown arguments"),
        (["houses.csv", "price", "~", "size"], HOUSES, "in quotes"),
        ([], HOUSES, "DATA"),
        (["houses.csv", "--ridge", "a"], HOUSES, "--ridge: give a number from 0 up"),
        (["houses.csv", "--weight", "size"], HOUSES, 'Did you mean "--weights"?'),
        (["price ~ size", "houses.csv"], HOUSES, "DATA comes first"),
        (["houses.csv", "houses.csv"], HOUSES, "a glob in quotes"),
        (["houses.csv", "--learning-rate", "0.1"], HOUSES, "only with --solver descent"),
        (["houses.csv"], HOUSES + "a seed=1,3\n", 'holds "a seed=1"'),
    ],
)
def test_a_refusal_is_one_message_and_status_2(run, arguments, houses, message):
    status, output, errors = run(*arguments, houses=houses)
    assert (status, output) == (2, "")
    assert errors.startswith("error: ") and errors.count("error: ") == 1 and message in errors


@pytest.mark.parametrize("flag", ["--cluster", "--by"])
def test_a_comma_parts_two_columns_unless_it_is_in_a_name(run, flag):
    rows = "".join(f"{i},{i * i % 7},{i % 3},{i % 4},{i % 2}\n" for i in range(48))

    def output(last, *flags):
        return run("houses.csv", "y ~ x", *flags, houses=f"x,y,a,b,{last}\n{rows}")[1]

    assert output("c", flag, "a,b") == output("c", flag, "a", flag, "b") != ""
    assert output('"a,b"', flag, "a,b") not in ("", output("c", flag, "a,b"))


def test_help_shows_the_options_and_examples(capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["fit", "--help"])
    output = capsys.readouterr().out
    assert all(text in output for text in ["--weights", "--date-format", "hatline fit houses.csv"])


def test_a_small_job_on_standard_input_imports_neither_numba_nor_pandas():
    command = [sys.executable, "-X", "importtime", "-m", "hatline", "fit", "-", "--format=json"]
    done = subprocess.run(command, input=HOUSES, capture_output=True, text=True, check=True)
    assert coefficients(done.stdout) == {"Intercept": 3, "size": 2}
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "numpy" in imported and not imported & {"numba", "pandas"}


CELLS = ["1", "2", "-3.5", "1,5", "1e308", "1e-320", "inf", "NA", "", "a", "B", "true", '"', "\0"]
rows = st.lists(st.sampled_from([*CELLS, "2024-01-02", str(2**63)]), min_size=2, max_size=3)


@settings(
    max_examples=150,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(
    start=st.sampled_from([b"", b"x;y\n", b"x;y\n1;2\n2;5\n4;5\n", b"x;z;y\na;1;2\nb;2;5\n"]),
    data=st.binary(max_size=20)
    | st.lists(rows.map(";".join), max_size=4).map("\n".join).map(str.encode),
)
def test_any_bytes_give_strict_json_or_a_refusal(run, start, data):
    status, output, errors = run("houses.csv", "--format=json", houses=start + data)
    assert "encountered in" not in errors
    assert strict(output)["terms"] if status == 0 else status == 2 and "error: " in errors


def test_a_list_of_numbers_takes_commas_and_may_start_with_a_minus(run, capsys):
    assert run("houses.csv")[0] == 0
    assert main(["explain", "houses.csv", "--at", "-1,2"]) == 0
    assert "ŷ = -1 + 2 x" in capsys.readouterr().out
    assert main(["ask", "houses.csv", "--invert", "7,11", "15", "--format", "csv"]) == 0
    table = pl.read_csv(capsys.readouterr().out.encode())
    assert table["fit"].to_list() == pytest.approx([2, 4, 6])


def test_a_name_with_its_unit_in_brackets_is_pointed_to_backticks(run):
    assert "backticks: `size (m2)`" in run("houses.csv", "price ~ size (m2)")[2]
