"""Text that stays text in HTML, Markdown, LaTeX and spreadsheets."""

import html
import re
import unicodedata

from hatline.errors import printable

_LOWERED = dict(zip("₀₁₂₃₄₅₆₇₈₉ᵢⱼ", "0123456789ij", strict=True))
_RAISED = {"²": "2", "¹": "1", "⁻": "-", "ᵀ": r"\mathsf{T}"}
_SYMBOLS = {"ŷ": r"\hat{y}", "ȳ": r"\bar{y}", "x̄": r"\bar{x}", "Σ": r"\sum ", "∂": r"\partial "}
_SYMBOLS |= {"τ": r"\tau ", "ρ": r"\rho ", "η": r"\eta ", "←": r"\leftarrow ", "≈": r"\approx "}
_SYMBOLS |= {"·": r"\cdot ", "×": r"\times ", "⋮": r"\vdots ", "⋯": r"\cdots ", "±": r"\pm "}
_SYMBOLS |= {"†": r"^\dagger ", "≤": r"\leq ", "≥": r"\geq ", "−": "-", "√": r"\surd "}
# pdfLaTeX has Greek letters only in mathematics, and only those that do not look Latin.
_SYMBOLS |= {
    letter: "\\" + cased(unicodedata.name(letter).split()[-1].replace("LAMDA", "LAMBDA")) + " "
    for letters, cased in [("αβγδεζθικλμνξπσυφχψω", str.lower), ("ΓΔΘΛΞΠΦΨΩ", str.title)]
    for letter in letters
}
_MATHEMATICS = "|".join([f"[{''.join(_LOWERED)}]+", f"[{''.join(_RAISED)}]+", *_SYMBOLS])
_LATEX_WORDS = {"\\": "backslash", "~": "asciitilde", "^": "asciicircum", "|": "bar"}
_LATEX_WORDS |= {"<": "less", ">": "greater", "`": "asciigrave"}
_LATEX = {ord(sign): rf"\text{word}{{}}" for sign, word in _LATEX_WORDS.items()}
_LATEX |= {ord(sign): "\\" + sign for sign in "&%$#_{}"} | {ord(s): f"{{{s}}}" for s in "[]*"}


def html_text(text: str) -> str:
    return html.escape(printable(text))


def not_typeset(markup: str, tag: str = "div") -> str:
    """Keeps a notebook from reading a name with dollar signs in it as mathematics."""
    return f'<{tag} class="hatline tex2jax_ignore mathjax_ignore">{markup}</{tag}>'


def notebook_markdown(markdown: str) -> str:
    """A notebook looks for mathematics after it has undone Markdown's escapes."""
    return re.sub(r"\\[\\$]", lambda escaped: not_typeset(escaped[0], "span"), markdown)


def markdown_text(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|$&~]|^[-+#](?![\d.])", r"\\\g<0>", printable(text))


def latex_text(text: str) -> str:
    plain = re.sub(r'"([^"]*)"', r"``\1''", printable(text).translate(_LATEX))
    plain = re.sub("-(?=-)", "-{}", re.sub(r"\s", " ", plain))  # two hyphens would be one dash
    return re.sub(f"(?:{_MATHEMATICS})+", lambda run: f"${latex_math(run[0])}$", plain)


def latex_math(text: str) -> str:
    """Our own Unicode mathematics."""
    return re.sub(_MATHEMATICS, _command, text)


def spreadsheet_text(text: str) -> str:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first."""
    return "'" + text if re.match(FORMULA_START, text) and not re.match(NUMBER, text) else text


FORMULA_START = r"^[=+\-@\t\r]"
NUMBER = r"^[-+]?[\d.,]*([eE][-+]?\d+)?$"


def _command(match: re.Match[str]) -> str:
    run = match[0]
    if run in _SYMBOLS:
        return _SYMBOLS[run]
    mark, table = ("_", _LOWERED) if run[0] in _LOWERED else ("^", _RAISED)
    return f"{mark}{{{''.join(table[sign] for sign in run)}}}"
