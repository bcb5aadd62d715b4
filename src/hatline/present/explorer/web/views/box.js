// A plane among the points, in a box seen from any side.

import { between, dotRadii, span } from "../kit/axes.js";
import { clamp, dots, polygon, segment, svg } from "../kit/dom.js";
import { date, roundStep, tickLabel } from "../kit/format.js";
import { textWidth, wrapped } from "../kit/text.js";

/** @import {Space} from "../scene.js" */
/** @typedef {{at: number[], text: string, kind: string}} Label */

const CORNERS = [
  [0, 0],
  [1, 0],
  [1, 1],
  [0, 1],
];

/** @type {(chart: Element, space: Space, weights: number[], ranges: number[][], angles: number[], fitted: (x: number[]) => number) => void} */
export function drawBox(chart, space, weights, ranges, [turn, tilt], fitted) {
  const { width, height } = chart.getBoundingClientRect();
  const size = Math.min(width / 3.5, height / 2.9);
  /**
   * From values to the screen: turn about the vertical, then tip towards the viewer.
   * @type {(point: number[]) => number[]}
   */
  const project = (point) => {
    const [a, b, up] = point.map((value, j) => between(value, ranges[j], j < 2 ? [-1, 1] : [-0.8, 0.8]));
    const [across, away] = [a * Math.cos(turn) - b * Math.sin(turn), a * Math.sin(turn) + b * Math.cos(turn)];
    return [width / 2 + size * across, height * 0.48 - size * (up * Math.cos(tilt) + away * Math.sin(tilt))];
  };
  /** @type {(shares: number[]) => number[]} */
  const inBox = (shares) => shares.map((share, j) => between(share, [0, 1], ranges[j]));
  /** @type {(x: number[]) => number[]} */
  const onPlane = (x) => project([x[0], x[1], fitted(x)]);
  /** @type {(place: (shares: number[]) => number[]) => string} */
  const mesh = (place) =>
    [0, 0.25, 0.5, 0.75, 1]
      .map((s) => segment(place([s, 0]), place([s, 1])) + segment(place([0, s]), place([1, s])))
      .join("");
  const radii = dotRadii(space.points.map((_, i) => ({ weight: weights[i] ?? 1 })));
  /** @type {(isBelow: boolean) => SVGElement} */
  const side = (isBelow) => {
    const chosen = [...space.points.entries()].filter(([, p]) => p[2] < fitted(p) === isBelow);
    const widths = chosen.map(([i]) => Math.round(1.7 * radii[i]));
    return svg(
      "g",
      { class: `${isBelow ? "below" : ""} ${radii.length > 100 ? "crowd" : ""}` },
      svg("path", { class: "bars", d: chosen.map(([, p]) => segment(project(p), onPlane(p))).join("") }),
      ...[...new Set(widths)].map((each) => {
        const d = dots(chosen.filter((_, k) => widths[k] === each).map(([, p]) => project(p)));
        return svg("path", { class: "dots", "stroke-width": each, d });
      }),
    );
  };
  /** @type {(j: number, from: number[], outwards: number[]) => {d: string, labels: Label[]}} */
  const axis = (j, from, outwards) => {
    /** @type {(share: number, out: number) => number[]} */
    const at = (share, out) => project(inBox(from.map((s, k) => (k === j ? share : s + out * outwards[k]))));
    const step = roundStep(span(ranges[j]) / 12);
    const ends = [0.12, 0.88].map((share) => {
      const value = step * Math.round(between(share, [0, 1], ranges[j]) / step);
      const text = space.dates[j] ? date(value) : tickLabel(value, step);
      return { at: at(between(value, ranges[j], [0, 1]), 0.09), text, kind: "" };
    });
    const [text] = wrapped(`${["x₁", "x₂", "y"][j]}: ${space.names[j]}`, width / 3, 1);
    return {
      d: segment(at(0, 0), at(1, 0)),
      labels: [{ at: j < 2 ? at(0.5, 0.26) : at(1.08, 0), text, kind: "name" }, ...ends],
    };
  };
  const floor = CORNERS.map((corner) => [...project(inBox([...corner, 0])), ...corner]);
  const [, , a, b] = floor.reduce((p, q) => (p[1] > q[1] ? p : q)); // the nearest corner
  const [, , c, d] = floor.reduce((p, q) => (p[0] < q[0] ? p : q)); // the leftmost
  const edges = [
    axis(0, [0, b, 0], [0, 2 * b - 1, 0]),
    axis(1, [a, 0, 0], [2 * a - 1, 0, 0]),
    axis(2, [c, d, 0], [c - 0.5, d - 0.5, 0]),
  ];
  chart.replaceChildren(
    svg(
      "g",
      { class: "grid" },
      svg("path", { d: mesh((shares) => project(inBox([...shares, 0]))) }),
      svg("path", { class: "zero", d: edges.map((edge) => edge.d).join("") }),
      ...apart(
        edges.flatMap((edge) => edge.labels),
        width,
        height,
      ),
    ),
    side(true),
    svg("path", { class: "sheet", d: polygon(...CORNERS.map((corner) => onPlane(inBox(corner)))) }),
    svg("path", { class: "mesh", d: mesh((shares) => onPlane(inBox(shares))) }),
    side(false),
  );
}

/**
 * The labels, kept inside the chart, without any that would overprint another. Names go first.
 * @type {(labels: Label[], width: number, height: number) => SVGElement[]}
 */
function apart(labels, width, height) {
  /** @type {number[][]} */
  const taken = [];
  return labels
    .sort((p, q) => q.kind.length - p.kind.length)
    .flatMap(({ at, text, kind }) => {
      const half = textWidth(text) / 2 + 2;
      const [x, y] = [clamp(at[0], [half, width - half]), clamp(at[1] + 4, [12, height - 4])];
      if (taken.some(([u, v, other]) => Math.abs(u - x) < half + other && Math.abs(v - y) < 15)) return [];
      taken.push([x, y, half]);
      return [svg("text", { x, y, class: kind, "text-anchor": "middle" }, text)];
    });
}
