// The frame of a chart: its scales, grid and labels.

import { set, svg } from "./dom.js";
import { ticks } from "./format.js";

/** @typedef {{name: string, range: number[], isDate?: boolean}} Axis */

export class Axes {
  /**
   * Draws into the chart's `.grid`, and sizes its clipping rectangle.
   * @param {Element} chart
   * @param {Axis} across
   * @param {Axis} up
   */
  constructor(chart, across, up) {
    const { width, height } = chart.getBoundingClientRect();
    const rows = ticks(up.range, Math.max(height / 55, 3));
    this.across = across.range;
    this.up = up.range;
    this.left = 30 + 7 * Math.max(...rows.map((tick) => tick.label.length));
    this.right = Math.max(width - 12, this.left + 1);
    this.top = 10;
    this.bottom = Math.max(height - 44, 11);
    const { left, right, top, bottom } = this;
    const longest = Math.max(...ticks(across.range, 6, across.isDate).map((t) => t.label.length));
    const columns = ticks(across.range, Math.max((right - left) / (36 + 8 * longest), 2), across.isDate);
    const middle = { "text-anchor": "middle" };
    chart
      .querySelector(".grid")
      ?.replaceChildren(
        ...columns.flatMap(({ at, label }) => [
          svg("path", { d: `M${this.x(at)},${top}V${bottom}`, class: at ? "" : "zero" }),
          svg("text", { x: Math.min(this.x(at), width - 3.5 * label.length), y: bottom + 17, ...middle }, label),
        ]),
        ...rows.flatMap(({ at, label }) => [
          svg("path", { d: `M${left},${this.y(at)}H${right}`, class: at ? "" : "zero" }),
          svg("text", { x: left - 7, y: this.y(at) + 4, "text-anchor": "end" }, label),
        ]),
        svg("text", { x: (left + right) / 2, y: height - 7, class: "name", ...middle }, across.name),
        svg("text", { transform: `translate(13,${bottom / 2})rotate(-90)`, class: "name", ...middle }, up.name),
      );
    for (const area of chart.querySelectorAll(".area")) {
      set(area, { x: left, y: top, width: right - left, height: bottom - top });
    }
  }

  /** @param {number} value */
  x(value) {
    return between(value, this.across, [this.left, this.right]);
  }

  /** @param {number} value */
  y(value) {
    return between(value, this.up, [this.bottom, this.top]);
  }

  /**
   * The values at a place on the screen.
   * @param {number[]} at
   */
  values([x, y]) {
    return [between(x, [this.left, this.right], this.across), between(y, [this.bottom, this.top], this.up)];
  }
}

/** @type {(value: number, from: number[], to: number[]) => number} */
export const between = (value, [a, b], [c, d]) => c + ((value - a) / (b - a)) * (d - c);

/** @type {(range: number[]) => number} */
export const span = ([low, high]) => high - low;

/**
 * A range around the values that starts at zero if they come close to it.
 * @type {(values: number[], margin: number) => number[]}
 */
export function rangeOf(values, margin) {
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const isConstant = high - low <= 1e-14 * Math.abs(high);
  const size = isConstant ? Math.abs(high) || 1 : high - low;
  return [low > 0 && low < 0.4 * size ? 0 : low - margin * size, high + margin * size];
}
