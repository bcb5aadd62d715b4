"""Installed fonts for the characters that Matplotlib's own font lacks, such as Japanese."""

from collections.abc import Iterator
from contextlib import suppress

from matplotlib import font_manager
from matplotlib.ft2font import FT2Font


def fallback_families(text: str) -> list[str]:
    usual = font_manager.get_font(font_manager.findfont(font_manager.FontProperties()))
    lacking = {c for c in set(text) if not (c.isspace() or usual.get_char_index(ord(c)))}
    families = []
    for path, font in _installed() if lacking else ():
        if found := {c for c in lacking if font.get_char_index(ord(c))}:
            # Matplotlib's list of fonts is made once, and so lacks those installed since.
            if all(entry.fname != path for entry in font_manager.fontManager.ttflist):
                font_manager.fontManager.addfont(path)
            families.append(font.family_name)
            if not (lacking := lacking - found):
                break
    return families


def _installed() -> Iterator[tuple[str, FT2Font]]:
    """Plain sans-serif faces first."""
    paths = font_manager.findSystemFonts()
    for path in sorted(paths, key=lambda path: ("Sans" not in path, "Regular" not in path, path)):
        with suppress(OSError, RuntimeError):  # a font that FreeType cannot open
            if (font := FT2Font(path)).scalable:
                yield path, font
