"""What every plot shares: a figure with no window, colours for any style, and plain labels."""

import io
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.text import Text

from hatline.linalg.double import Floats
from hatline.present.plots.fonts import fallback_families
from hatline.present.plots.labels import shortened
from hatline.results.highlights import Highlights
from hatline.writing import Path, checked_suffix, whole_file

DOTS_AN_INCH = 120
GREY, EXTREME = "#8a909c", "#e08a00"
# For light and dark grounds. The first is that of a fit, and the second that of a warning.
_ON_LIGHT = "#1f5fd6 #cc2f35 #b8860b #8e44ad #0b8a5b #0097b2 #d6559b #7a5230 #5c6b7a #7d9900"
_ON_DARK = "#74a7ff #ff7b80 #f0c040 #c792ea #45d19a #4dd0e1 #ff9ecb #cfa47a #b0bcc8 #bfdc4a"


@dataclass(frozen=True)
class Panel:
    title: str
    draw: Callable[[Axes], None]
    height: float = 3.75  # in inches
    is_wide: bool = False  # whether it needs more than half a page


class Plot(Figure):
    def _repr_png_(self) -> bytes:
        """Lets a notebook show it, even if pyplot was never imported."""
        stream = io.BytesIO()
        self.savefig(stream, format="png", dpi=DOTS_AN_INCH)
        return stream.getvalue()


def drawn(panels: Sequence[Panel], title: str = "", width: float | None = None) -> Plot:
    """The panels in rows of two, or of three if they are many. `width` is that of each."""
    across = min(len(panels), 2 if len(panels) <= 4 else 3)
    down, width = math.ceil(len(panels) / across), width or (7.5, 5, 4.2)[across - 1]
    size = across * width, down * max(panel.height for panel in panels) + 0.3 * bool(title)
    plot = Plot(figsize=size, layout="constrained")
    for number, panel in enumerate(panels, 1):
        axes = plot.add_subplot(down, across, number)
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(color=GREY, alpha=0.18)
        axes.set_axisbelow(True)
        axes.locator_params(nbins=6)
        axes.set_title(shortened(panel.title, int(10 * width)), loc="left", size=11)
        with np.errstate(all="ignore"):
            panel.draw(axes)
    if title:
        plot.suptitle("\n".join(shortened(line, int(10 * size[0])) for line in title.split("\n")))
    _keep_as_text([text for text in plot.findobj(Text) if text.get_text()])
    return plot


def save_figure(figure: Figure, path: Path) -> None:
    kind = checked_suffix(path, "plot")[1:]
    with whole_file(path) as stream:
        figure.savefig(stream, format=kind, dpi=DOTS_AN_INCH)


def colour(number: int = 0) -> str:
    is_dark = sum(to_rgb(rcParams["axes.facecolor"])) < sum(to_rgb(ink()))
    colours = (_ON_DARK if is_dark else _ON_LIGHT).split()
    return colours[number % len(colours)]


def warning_colour() -> str:
    return colour(1)


def ink() -> str:
    return str(rcParams["text.color"])


def scatter(axes: Axes, rows: Highlights, x: Floats, y: Floats, shade: Any = None) -> None:
    """The rows in ink and the extreme ones in orange, or each in its given `shade`."""
    dots(axes, x, y, np.where(rows.is_extreme, EXTREME, ink()) if shade is None else shade)


def dots(axes: Axes, x: Floats, y: Floats, shades: Any) -> None:
    size = float(np.clip(300 / math.sqrt(len(x) + 1), 5, 30))
    opacity: Any = np.where(np.equal(shades, EXTREME), 0.9, min(size / 35 + 0.2, 0.9))
    axes.scatter(
        x, y, s=size, c=shades, lw=0, alpha=opacity if len(x) else 1, rasterized=len(x) > 1000
    )


def name_axes(axes: Axes, across: str, up: str) -> None:
    axes.set_xlabel(shortened(across, 55))
    axes.set_ylabel(shortened(up, 42))


def legend(axes: Axes, entries: Sequence[tuple[Any, str]], title: str | None = None) -> Any:
    """One with a title lists groups, and stands beside the panel so that it hides none of them.

    Its texts are set afterwards, since Matplotlib may hide one that starts with "_".
    """
    place: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1, 1)} if title else {}
    handles = [handle for handle, _ in entries]
    box = axes.legend(
        handles, ["."] * len(handles), title=title, fontsize=9, edgecolor="none", **place
    )
    for text, (_, label) in zip(box.get_texts(), entries, strict=True):
        text.set_text(label)
    return box


def _keep_as_text(texts: Sequence[Text]) -> None:
    """No label is read as mathematics, and each gets a font that has its characters."""
    families = fallback_families("".join(text.get_text() for text in texts))
    for text in texts:
        text.set(parse_math=False, usetex=False, fontfamily=[*text.get_fontfamily(), *families])
