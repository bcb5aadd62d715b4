"""The data along one column, with each group's prediction and its band."""

import textwrap
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes

from hatline.errors import listed, printable
from hatline.present.numbers import figure
from hatline.present.plots.canvas import Panel, colour, legend, name_axes, scatter
from hatline.present.plots.labels import distinct, set_levels, shortened
from hatline.results.highlights import Highlights
from hatline.results.model import Model
from hatline.results.profiles import Curve, Profile
from hatline.sources.columns import date_labels, number_label

LEVEL_WIDTH = 0.7  # the share of a level's room that its groups fill


def prediction_panel(model: Model, rows: Highlights, profile: Profile) -> Panel:
    title = f"{model.design.response} along {profile.column}"
    return Panel(title, partial(draw_profile, model, rows, profile), 4.4)


def quantiles_panel(
    models: Sequence[Model], rows: Highlights, profiles: Sequence[Profile]
) -> Panel:
    """A curve for each quantile, through the same rows."""
    nobody = np.zeros(len(rows.number), dtype=bool)
    curves = [
        replace(profile.curves[0], group=f"{model.options.quantile:g}", members=nobody)
        for model, profile in zip(models, profiles, strict=True)
    ]
    return prediction_panel(models[0], rows, replace(profiles[0], curves=curves, by="quantile"))


def draw_profile(model: Model, rows: Highlights, profile: Profile, axes: Axes) -> None:
    curves, x = profile.curves, profile.x.copy()
    room = LEVEL_WIDTH / len(curves)
    shades, handles = np.full(len(x), colour()), []
    for number, curve in enumerate(curves):
        shades[curve.members] = colour(number)
        if profile.levels:
            offset = (number - (len(curves) - 1) / 2) * room
            jitter = np.random.default_rng(0).uniform(-0.3, 0.3, curve.members.sum())
            x[curve.members] += offset + room * jitter  # so that all the rows show
            handles.append(_means(axes, curve, offset, room, colour(number)))
        else:
            handles.append(_line(axes, curve, colour(number)))
    is_grouped = bool(profile.by) and any(curve.members.any() for curve in curves)
    scatter(axes, rows, x, profile.y, shades if is_grouped else None)
    _limit_to_what_was_seen(axes, profile)
    if profile.levels:
        set_levels(axes, [_shown(rows, profile.column, level) for level in profile.levels])
    elif profile.column in rows.empty_block.dates:
        with rc_context({"date.converter": "concise"}):
            axes.xaxis_date()  # Matplotlib counts the same days
    has_band = any(curve.band is not None and np.isfinite(curve.band).any() for curve in curves)
    name = "fit" if profile.by and not is_grouped else fit_name(model)
    meaning = name + (", with its 95% confidence band" if has_band else "")
    name_axes(axes, profile.column, model.design.response)
    caption = [f"Each colour has its {meaning}."] if profile.by else []
    if is_grouped and any(
        (rows.columns[str(profile.by)][c.members] != c.group).any() for c in curves
    ):
        caption.append("A row has the colour of the nearest value.")
    if profile.by:
        groups = distinct([_shown(rows, profile.by, curve.group) for curve in curves], 24)
        legend(axes, list(zip(handles, groups, strict=True)), shortened(profile.by, 24))
    else:
        legend(axes, [(handles[0], meaning)])
    if profile.held:
        held = [f"{name} = {_shown(rows, name, value)}" for name, value in profile.held.items()]
        others = "are moved there too" if model.absorbed else "have their own values"
        caption.append(f"The fit is drawn at {listed(held, 5)}; the rows {others}.")
    _caption(axes, " ".join(caption))


def fit_name(model: Model) -> str:
    options = model.options
    return f"fit of quantile {options.quantile:g}" if options.quantile else "fit"


def _line(axes: Axes, curve: Curve, shade: str) -> Any:
    known = np.isfinite(curve.fit)
    marker = "D" if known.sum() == 1 else ""
    if curve.band is not None:
        axes.fill_between(curve.x[known], *curve.band[:, known], color=shade, alpha=0.2, lw=0)
    return axes.plot(curve.x[known], curve.fit[known], color=shade, marker=marker, zorder=3)[0]


def _means(axes: Axes, curve: Curve, offset: float, room: float, shade: str) -> Any:
    if curve.band is not None:
        low, high = curve.band
        axes.bar(curve.x + offset, high - low, 0.9 * room, low, color=shade, alpha=0.25)
    axes.use_sticky_edges = False
    return axes.plot(curve.x + offset, curve.fit, "D", color=shade, zorder=3)[0]


def _limit_to_what_was_seen(axes: Axes, profile: Profile) -> None:
    """A curve that runs far off between the rows, as at a pole, must not flatten the rest."""
    seen = np.hstack([profile.y, *(curve.fit[curve.is_seen] for curve in profile.curves)])
    low, high = np.nanmin(seen), np.nanmax(seen)
    if reach := high - low:
        bottom, top = axes.get_ylim()
        axes.set_ylim(max(bottom, low - reach), min(top, high + reach))


def _shown(rows: Highlights, column: str, value: Any) -> str:
    if isinstance(value, str):
        return value
    if column in rows.empty_block.dates:
        return date_labels(np.array([value])).levels[0]
    return number_label(value) if float(value).is_integer() else figure(value)


def _caption(axes: Axes, text: str) -> None:
    if text:
        width = int(14 * axes.bbox.width / axes.figure.dpi)  # in letters
        axes.annotate(
            textwrap.fill(printable(text), width),
            (0.5, 0),
            (0, -6),
            xycoords=axes.xaxis.label,
            textcoords="offset points",
            ha="center",
            va="top",
            size=8.5,
        )
