"""Options in messages, as each front end spells them."""

import ast
import re
import shlex
from pathlib import Path

import pytest

import hatline
from hatline.cli.arguments import parsed
from hatline.cli.messages import as_flag
from hatline.options import DECLARED


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("cov", "HC3"),
        ("date_format", "%d/%m/%Y"),
        ("na_values", ["", "-", "$5 'a' \"b\""]),
        ("lasso", [0.5, 2.0]),
        ("standardize", False),
    ],
)
def test_a_flag_that_is_advised_gives_that_value_when_typed(name, value):
    command = parsed(["fit", "data.csv", *shlex.split(as_flag(name, value))])
    assert getattr(command, name) == value


def test_no_message_spells_an_option_for_python_alone():
    spelled = re.compile(rf"(?<![\w(?-])({'|'.join(option.name for option in DECLARED)})=[\"\[\d]")
    found = []
    for path in Path(hatline.__file__).parent.rglob("*.py"):
        nodes = list(ast.walk(ast.parse(path.read_text(encoding="utf-8"))))
        docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
        texts = (n.value for n in nodes if isinstance(n, ast.Constant) and n not in docstrings)
        found += [text for text in texts if isinstance(text, str) and spelled.search(text)]
    assert not found
