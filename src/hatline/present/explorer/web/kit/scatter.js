// Points and curves on a chart that is only looked at.

import { Axes, between, dotRadii, rangeOf } from "./axes.js";
import { path, svg } from "./dom.js";

/** @import {Point} from "../arithmetic/squares.js" */

/** @type {(chart: Element, points: Point[], names: {xName: string, yName: string, isDate: boolean}, others?: number[]) => Axes} */
export function axesAround(chart, points, { xName, yName, isDate }, others = []) {
  const across = {
    name: xName,
    isDate,
    range: rangeOf(
      points.map((p) => p.x),
      0.05,
    ),
  };
  return new Axes(chart, across, { name: yName, range: rangeOf([...points.map((p) => p.y), ...others], 0.2) });
}

/** @type {(axes: Axes, points: Point[], kindOf?: (index: number) => string) => SVGElement[]} */
export function marks(axes, points, kindOf = () => "dot") {
  return dotRadii(points).map((radius, i) => {
    const [cx, cy] = axes.place(points[i]);
    return svg("circle", { cx, cy, r: Math.max(0.8 * radius, 2), class: kindOf(i) });
  });
}

/** @type {(axes: Axes, curve: (x: number) => number, range: number[], pieces?: number) => string} */
export function trace(axes, curve, range, pieces = 300) {
  const xs = Array.from({ length: pieces + 1 }, (_, k) => between(k, [0, pieces], range));
  return path(xs.map((x) => axes.place({ x, y: curve(x) })));
}
