"""Labels that fit their room, stay distinct, and do not print over each other."""

import textwrap
from collections import Counter
from collections.abc import Sequence
from itertools import product

import numpy as np
from matplotlib.axes import Axes

from hatline.errors import printable
from hatline.linalg.double import Floats
from hatline.present.grid import display_width

# Of a small label, as shares of a panel:
_LETTER_WIDTH, _LINE_HEIGHT = 0.017, 0.06


def shortened(text: str, most: int) -> str:
    """Without its middle, if it is wider than so many Latin letters."""
    text = printable(text)
    if (width := display_width(text)) <= most:
        return text
    kept = (most - 1) * len(text) // width
    return f"{text[: kept - kept // 2]}…{text[len(text) - kept // 2 :]}"


def distinct(names: Sequence[str], most: int) -> list[str]:
    """Shortened, except that those which would then look alike are wrapped whole."""
    short = [shortened(name, most) for name in names]
    counts = Counter(short)
    return [
        label if counts[label] == 1 else textwrap.fill(printable(name), most)
        for name, label in zip(names, short, strict=True)
    ]


def set_levels(axes: Axes, names: Sequence[str]) -> None:
    """Names the places 0, 1, ... along the x axis."""
    labels = distinct(names, 24)
    is_crowded = len(labels) * (max(map(display_width, labels)) + 2) > 50
    slant = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"} if is_crowded else {}
    axes.set_xticks(range(len(labels)), labels, size=9 if len(labels) <= 20 else 6, **slant)  # type: ignore[arg-type]


def name_points(axes: Axes, names: Sequence[str], x: Floats, y: Floats) -> None:
    """Each name takes the nearest free place, with a line to its point. Set the limits first."""
    axes.autoscale_view()
    width = _LETTER_WIDTH * max(map(len, names), default=0)
    points = axes.transLimits.transform(np.column_stack([x, y]))
    taken = [(across, up) for across, up in points]  # no name may cover a named point either
    for name, point, (across, up) in zip(names, zip(x, y, strict=True), points, strict=True):
        side = -1 if across > 0.5 else 1
        steps = product((1, -1, 2, -2, 3, -3, 4, -4, 5, -5), (0.5, 1.7))
        places = ((across + side * far * width, up + step * _LINE_HEIGHT) for step, far in steps)
        for place in places:
            is_free = all(
                abs(place[0] - other[0]) > width or abs(place[1] - other[1]) > 0.9 * _LINE_HEIGHT
                for other in taken
            )
            if is_free and 0.02 < place[1] < 0.98:
                taken.append(place)
                line = {"arrowstyle": "-", "lw": 0.5, "color": "grey", "shrinkA": 0}
                style = {"size": 8, "ha": "center", "va": "center", "arrowprops": line}
                style["bbox"] = {"fc": axes.get_facecolor(), "lw": 0, "alpha": 0.7, "pad": 1}
                axes.annotate(name, point, place, textcoords="axes fraction", **style)  # type: ignore[arg-type]
                break
