"""The four diagnostic plots, in one Matplotlib figure that needs no window."""

import io
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.special import ndtri

from hatline.design.binding import new_rows
from hatline.errors import printable
from hatline.inference.influence import cooks_distance
from hatline.linalg.double import Floats
from hatline.results.highlights import EXTREMES, Highlights, highlights_of, only_input
from hatline.results.model import Model
from hatline.results.prediction import interval_of, joined, predictions
from hatline.solvers.huber import NORMAL_MEDIAN
from hatline.writing import Path, checked_suffix, whole_file

INK, BLUE, RED, GREY = "#1d2430", "#1f5fd6", "#cc2f35", "#8a909c"


class Diagnostics(Figure):
    def _repr_png_(self) -> bytes:
        """Lets a notebook show it, even if pyplot was never imported."""
        stream = io.BytesIO()
        self.savefig(stream, format="png", dpi=120)
        return stream.getvalue()


def figure_of(model: Model, rows: Highlights | None = None, narrow: bool = False) -> Diagnostics:
    """Two by two, or for a `narrow` screen one below another."""
    rows = rows or highlights_of(model)
    figure = Diagnostics(figsize=(4.6, 13) if narrow else (10, 7.5), layout="constrained")
    panels = figure.subplots(*((4, 1) if narrow else (2, 2))).ravel()
    with np.errstate(all="ignore"):
        for draw, axes in zip([_fit, _residuals, _quantiles, _leverage], panels, strict=True):
            axes.spines[["top", "right"]].set_visible(False)
            axes.grid(color="#ececec")
            axes.set_axisbelow(True)
            axes.locator_params(nbins=6)
            draw(axes, model, rows)
    title = _label(model.design.description, 45 if narrow else 100)
    if len(rows.number) < model.nobs:
        title += f"\n{rows.is_random.sum():,.0f} random rows of {model.nobs:,},"
        title += ("\n" if narrow else " ") + "and in red the most extreme of them all"
    figure.suptitle(title, parse_math=False)
    return figure


def save_figure(figure: Figure, path: Path) -> None:
    suffix = checked_suffix(path, "plot")[1:]
    with whole_file(path) as stream:
        figure.savefig(stream, format=suffix, dpi=120)


def scaled_residuals(model: Model, rows: Highlights) -> Floats:
    """Each over its own standard deviation. Other losses take that from the median residual."""
    scale = model.sigma
    if math.isnan(scale):
        sizes = abs(rows.weighted[rows.is_random > 0])
        scale = float(np.median(sizes) / NORMAL_MEDIAN or sizes.mean())
    free: Floats = np.where(rows.leverage < 1, 1 - rows.leverage, np.nan)
    scaled: Floats = rows.weighted / (scale or math.nan) / np.sqrt(free)
    return scaled


def _fit(axes: Axes, model: Model, rows: Highlights) -> None:
    design, (key, levels) = model.design, only_input(model)
    if key is None or np.isnan(rows.x).any():
        x, name = rows.fitted, f"fitted {design.response}"
        _diagonal(axes, model, np.array([x.min(), x.max()]))
    else:
        x, name = rows.x, design.name_of(key, 0)
        if levels:
            x = x + np.random.default_rng(0).uniform(-0.15, 0.15, len(x))  # so that all show
            _means(axes, model, name, levels)
        else:
            _curve(axes, model, name, np.unique(x))
        if getattr(design, "roles", {}).get(key) == "date" and not levels:
            with rc_context({"date.converter": "concise"}):
                axes.xaxis_date()  # Matplotlib counts the same days
    _scatter(axes, rows, x, rows.fitted + rows.residual)
    axes.legend(frameon=False)
    _titled(axes, "The data and the fit", name, design.response)


def _diagonal(axes: Axes, model: Model, line: Floats) -> None:
    axes.plot(line, line, color=BLUE, label="fit")
    if not (model.design.weights or math.isnan(model.sigma)):
        low, high = line - 1.96 * model.sigma, line + 1.96 * model.sigma
        axes.fill_between(line, low, high, color=BLUE, alpha=0.15, lw=0, label="± 1.96 σ")


def _curve(axes: Axes, model: Model, name: str, seen: Floats) -> None:
    """A formula may be undefined between the values seen, so it is drawn at those."""
    x = np.linspace(seen[0], seen[-1], 400)
    if not model.design.is_plain:
        x = np.unique(seen[np.searchsorted(seen, x).clip(max=len(seen) - 1)])
    fit, *ends = _predicted(model, {name: x})
    axes.plot(x, fit, color=BLUE, label="fit")
    if ends:
        axes.fill_between(x, *ends, color=BLUE, alpha=0.2, lw=0, label="95% confidence band")


def _means(axes: Axes, model: Model, name: str, levels: Sequence[str]) -> None:
    x, (fit, *ends) = np.arange(len(levels)), _predicted(model, {name: list(levels)})
    axes.plot(x, fit, "D", color=BLUE, label="fit")
    if ends:
        low, high = ends
        axes.bar(x, high - low, 0.5, low, color=BLUE, alpha=0.2, label="95% confidence interval")
    axes.use_sticky_edges = False
    labels = [_label(level, 14) for level in levels]
    axes.set_xticks(x, labels, parse_math=False, rotation=90 * (len("  ".join(labels)) > 40))


def _predicted(model: Model, table: dict[str, Any]) -> Floats:
    """The fit, and below it the ends of its confidence interval if it has standard errors."""
    source = new_rows(model.design, table)
    band = interval_of(model, source, "confidence", 0.95, None) if model.has_errors else None
    return np.atleast_2d(joined(predictions(model, source, band)).T)


def _residuals(axes: Axes, model: Model, rows: Highlights) -> None:
    _scatter(axes, rows, rows.fitted, rows.weighted)
    axes.axhline(0, color=GREY, lw=1)
    order = np.argsort(np.where(rows.is_random > 0, rows.fitted, np.inf))[
        : int(rows.is_random.sum())
    ]
    if len(order) >= 40:
        parts = np.array_split(order, min(len(order) // 10, 4 + int(len(order) ** 0.3)))
        means = np.array([[rows.fitted[part].mean(), rows.weighted[part].mean()] for part in parts])
        axes.plot(*means.T, color=BLUE, label="local mean")
        axes.legend(frameon=False)
    residual = "√weight × residual" if model.design.weights else "residual"
    _titled(
        axes, "Residuals: look for a curve or a funnel", f"fitted {model.design.response}", residual
    )


def _quantiles(axes: Axes, model: Model, rows: Highlights) -> None:
    scaled = scaled_residuals(model, rows)
    middle = np.sort(scaled[(rows.is_random > 0) & ~np.isnan(scaled)])
    normal, is_random = ndtri((np.arange(len(middle)) + 0.5) / len(middle)), np.ones(len(middle))
    if len(middle) and len(rows.number) < model.nobs:  # the tails' exact ranks are known
        tail, ordered = (
            ndtri((np.arange(EXTREMES) + 0.5) / model.nobs),
            np.sort(scaled[~np.isnan(scaled)]),
        )
        inner = abs(normal) < -tail[-1]
        normal = np.hstack([tail, normal[inner], -tail[::-1]])
        middle = np.hstack([ordered[:EXTREMES], middle[inner], ordered[-EXTREMES:]])
        is_random = np.pad(is_random[inner], EXTREMES)
    axes.axline((0, 0), slope=1, color=BLUE, lw=1)
    _points(axes, normal, middle, is_random)
    _titled(
        axes, "Normal Q-Q: look for points off the line", "normal quantile", "standardized residual"
    )


def _leverage(axes: Axes, model: Model, rows: Highlights) -> None:
    scaled, rank = scaled_residuals(model, rows), model.basis.rank
    _scatter(axes, rows, rows.leverage, scaled)
    axes.axhline(0, color=GREY, lw=1)
    distances = np.nan_to_num(cooks_distance(scaled, rows.leverage, rank))
    for i in np.argsort(-distances)[:3]:
        text, place = f"row {rows.number[i] + 1:.0f}", (rows.leverage[i], scaled[i])
        step, side = (-4, "right") if place[0] > rows.leverage.max() / 2 else (4, "left")
        axes.annotate(text, place, xytext=(step, 5), textcoords="offset points", ha=side, size=8)
    axes.margins(y=0.12)  # room for those names
    axes.set_xlim(left=0)
    axes.set_ylim(axes.get_ylim())
    leverages = np.linspace(0, min(axes.get_xlim()[1], 1), 200)[1:]
    edge = np.sqrt(0.5 * rank * (1 - leverages) / leverages)
    if edge[-1] < np.abs(axes.get_ylim()).max():
        lines = axes.plot(leverages, edge, leverages, -edge, color=RED, ls="--", lw=1)
        axes.legend(lines[:1], ["Cook's distance 0.5"], frameon=False)
    _titled(axes, "Influence: look far right and far from 0", "leverage", "standardized residual")


def _scatter(axes: Axes, rows: Highlights, x: Floats, y: Floats) -> None:
    _points(axes, x, y, rows.is_random)


def _points(axes: Axes, x: Floats, y: Floats, is_random: Floats) -> None:
    size = float(np.clip(300 / math.sqrt(len(x) + 1), 5, 30))
    style: dict[str, Any] = {"s": size, "lw": 0, "rasterized": len(x) > 1000}
    axes.scatter(
        x[is_random > 0], y[is_random > 0], color=INK, alpha=min(size / 35 + 0.1, 0.9), **style
    )
    axes.scatter(x[is_random == 0], y[is_random == 0], color=RED, alpha=0.6, **style)


def _titled(axes: Axes, title: str, across: str, up: str) -> None:
    axes.set_title(title, loc="left", size=11)
    axes.set_xlabel(_label(across, 50), parse_math=False)
    axes.set_ylabel(_label(up, 40), parse_math=False)


def _label(text: str, most: int) -> str:
    return printable(text if len(text) <= most else text[: most - 1] + "…")
