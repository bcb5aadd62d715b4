// The frame of a chart: its scales, grid and labels.

import { clamp, set, svg } from "./dom.js";
import { ticks } from "./format.js";
import { textWidth, wrapped } from "./text.js";

/** @typedef {{name: string, range: number[], isDate?: boolean, ticks?: {at: number, label: string}[]}} Axis */

const LINE = 15; // pixels from one line of a name to the next

export class Axes {
  /**
   * Draws into the chart's `.grid`, and sizes its clipping rectangle.
   * @param {Element} chart
   * @param {Axis} across
   * @param {Axis} up
   */
  constructor(chart, across, up) {
    const { width, height } = chart.getBoundingClientRect();
    const [xName, yName] = [wrapped(across.name, width - 24), wrapped(up.name, height - 20)];
    const rows = up.ticks ?? ticks(up.range, Math.max(height / 55, 3));
    const left = 15 + LINE * yName.length + Math.max(0, ...rows.map((tick) => textWidth(tick.label)));
    const [right, top, bottom] = [Math.max(width - 12, left + 1), 10, Math.max(height - 29 - LINE * xName.length, 11)];
    this.across = across.range;
    this.up = up.range;
    this.left = left;
    this.right = right;
    this.top = top;
    this.bottom = bottom;
    const columns = (across.ticks ?? ticks(across.range, Math.max((right - left) / 55, 3), across.isDate)).map(
      (tick) => {
        const half = textWidth(tick.label) / 2;
        return { ...tick, half, x: clamp(this.x(tick.at), [half, width - half]) };
      },
    );
    const middle = { "text-anchor": "middle" };
    /** @type {(lines: string[], whole: string, transform: string) => SVGElement} */
    const name = (lines, whole, transform) => {
      const spans = lines.map((line, k) => svg("tspan", { x: 0, y: LINE * k }, line));
      const hint = lines.at(-1)?.endsWith("…") ? [svg("title", {}, whole)] : [];
      return svg("text", { transform, class: "name", ...middle }, ...spans, ...hint);
    };
    const nameAt = clamp((left + right) / 2, [textWidth(xName[0]) / 2, width - textWidth(xName[0]) / 2 - 12]);
    chart
      .querySelector(".grid")
      ?.replaceChildren(
        ...columns.map(({ at }) => svg("path", { d: `M${this.x(at)},${top}V${bottom}`, class: at ? "" : "zero" })),
        ...thinned(columns).map(({ x, label }) => svg("text", { x, y: bottom + 17, ...middle }, label)),
        ...rows.flatMap(({ at, label }) => [
          svg("path", { d: `M${left},${this.y(at)}H${right}`, class: at ? "" : "zero" }),
          svg("text", { x: left - 7, y: this.y(at) + 4, "text-anchor": "end" }, label),
        ]),
        name(xName, across.name, `translate(${nameAt},${bottom + 37})`),
        name(yName, up.name, `translate(13,${Math.max(bottom, textWidth(yName[0]) + 16) / 2})rotate(-90)`),
      );
    for (const area of chart.querySelectorAll(".area")) {
      set(area, { x: left, y: top, width: right - left, height: bottom - top });
    }
  }

  /** @param {{x: number, y: number}} point */
  place({ x, y }) {
    return [this.x(x), this.y(y)];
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

/**
 * Every label, or every second or third: the most that leave gaps between them.
 * @type {<T extends {x: number, half: number}>(labels: T[]) => T[]}
 */
function thinned(labels) {
  for (let stride = 1; ; stride++) {
    const kept = labels.filter((_, i) => i % stride === 0);
    if (kept.every(({ x, half }, i) => !i || x - half - kept[i - 1].x - kept[i - 1].half >= 8)) return kept;
  }
}

/**
 * Dots shrink in a crowd, and their areas follow the row weights.
 * @type {(points: {weight: number}[]) => number[]}
 */
export function dotRadii(points) {
  const usual = points.reduce((total, point) => total + point.weight, 0) / points.length;
  const radius = points.length <= 40 ? 6 : points.length <= 300 ? 3.5 : 2.2;
  return points.map((point) => clamp(radius * Math.sqrt(point.weight / usual), [1.5, 18]));
}

/** @type {(value: number, from: number[], to: number[]) => number} */
export const between = (value, [a, b], [c, d]) => c + ((value - a) / (b - a)) * (d - c);

/** @type {(range: number[]) => number} */
export const span = ([low, high]) => high - low;

/**
 * A range with a margin around the values. It starts at zero if that makes a fair margin.
 * @type {(values: number[], margin: number) => number[]}
 */
export function rangeOf(values, margin) {
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const isConstant = high - low <= 1e-14 * Math.abs(high);
  const size = isConstant ? Math.abs(high) || 1 : high - low;
  const startsAtZero = low > 0.6 * margin * size && low < 0.4 * size;
  return [startsAtZero ? 0 : low - margin * size, high + margin * size];
}
