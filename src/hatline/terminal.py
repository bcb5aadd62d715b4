"""Text that standard output can encode, such as cp1252 where Windows sends it to a file."""

import sys
import unicodedata

# One character for another where it matters, so that tables and matrices stay in line.
_PLAIN = dict(zip("─−⎡⎢⎣⎤⎥⎦×·⋮⋯ᵀ’†Σŷ", "--[[[]]]**:.''+SY", strict=True)) | {
    "≈": "~",
    "≤": "<=",
    "≥": ">=",
    "±": "+/-",
    "←": "<-",
    "√": "sqrt ",
    "∂": "d",
    "⁻": "^-",
    "²": "^2",
    "ȳ": "y-bar",
    "\N{COMBINING MACRON}": "-bar",
}


def encodable(text: str) -> str:
    """The text, with a plain spelling of each character that `print` would fail on."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    lacking = [c for c in set(text) if not c.encode(encoding, "ignore")]
    text = text.replace("⁻¹", "⁻1") if "⁻" in lacking else text
    return text.translate({ord(c): _spelled(c, encoding) for c in lacking})


def _spelled(character: str, encoding: str) -> str:
    name = unicodedata.name(character, "")
    if name.startswith("GREEK SMALL LETTER "):
        return name.split()[3].lower()
    plain = _PLAIN.get(character) or unicodedata.normalize("NFKC", character)  # ₂ is 2
    return plain.encode(encoding, "backslashreplace").decode(encoding)
