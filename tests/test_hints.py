"""A hint that is taken gives the model that was meant."""

import re

import pytest

import hatline as hl
from hatline.cli.main import main
from hatline.errors import suggestion
from hatline.options import DECLARED
from hatline.options.foreign import foreign_options

TABLE = {"x": [1, 2, 3, 4], "y": [1, 3, 4, 8]}


@pytest.mark.parametrize(
    "pair",
    [
        "sise:size",
        "szie:size",
        "siize:size",
        "weight:weights",
        "Price:price",
        "logg:log",
        "lgo:log",
        "learningrate:learning_rate",
        "standardise:standardize",
        "house.csv:houses.csv",
    ],
)
def test_a_slip_of_the_keys_is_corrected(pair):
    typed, meant = pair.split(":")
    assert suggestion(typed, [meant, "other"]) == f'Did you mean "{meant}"?'


@pytest.mark.parametrize(
    "pair",
    [
        "fweights:weights",
        "lag:log",
        "asinh:sin",
        "sinh:sin",
        "bs:abs",
        "wage:age",
        "height:weight",
        "x1:x2",
        "x12:x21",
        "log2:log",
        "Iran:Irak",
        "female:male",
        "2020.csv:2021.csv",
        "1.5:15",
        "-1:1",
    ],
)
def test_another_name_is_not_offered_as_a_correction(pair):
    typed, near = pair.split(":")
    assert suggestion(typed, [near, "other"]) == f'Choose from "{near}" or "other".'


@pytest.mark.parametrize(("call", "serves"), [("lag(x)", "shifted"), ("as.factor(x)", r"C\(x\)")])
def test_another_programs_function_is_translated(call, serves):
    with pytest.raises(hl.HatlineError, match=serves):
        hl.fit(f"y ~ {call}", TABLE)


def test_advice_names_only_options_that_exist():
    advice = foreign_options()
    own = {option.name for option in DECLARED}
    assert set(re.findall(r"(\w+)=", " ".join(advice.values()))) <= own | {"base"}  # of C()
    assert own & set(" ".join(advice).split()) == {"intercept"}  # which is not a flag


def test_a_long_list_shows_the_nearest_names():
    assert '"size (m2)"' in suggestion("size", [*map(str, range(50)), "size (m2)"])


@pytest.mark.parametrize(
    ("name", "serves"), [("fweights", "frequencies"), ("alpha", "ridge"), ("cov_type", "cov")]
)
def test_another_programs_option_is_translated(name, serves, capsys):
    with pytest.raises(hl.HatlineError, match=f"{serves}="):
        hl.fit("y ~ x", TABLE, **{name: 1})
    assert main(["fit", "data.csv", f"--{name.replace('_', '-')}=1"]) == 2
    assert f"--{serves}" in capsys.readouterr().err
