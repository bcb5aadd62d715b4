// Two predictors: a plane among the points, in a box that can be turned.

import { bestIntercept, squaredError, sum } from "./arithmetic.js";
import { between, rangeOf, span } from "./axes.js";
import { equation, showEquation, showMeter, slider } from "./controls.js";
import { byId, clamp, onArrows, onDrag, path, polygon, say, segment, svg } from "./dom.js";
import { date, onGrid, precise, roundStep, tickLabel } from "./format.js";
import { workingOf } from "./working.js";

/**
 * @typedef {object} Space
 * @property {string[]} names of x₁, x₂ and y
 * @property {boolean[]} dates
 * @property {number[][]} points
 * @property {import("./arithmetic.js").Sums} sums
 */

const CORNERS = [
  [0, 0],
  [1, 0],
  [1, 1],
  [0, 1],
];
const chart = byId("space");

/** @type {(space: Space) => void} */
export function startPlane(space) {
  const { points, sums, names } = space;
  const ranges = names.map((_, j) =>
    rangeOf([[...sums.centre, sums.mean][j], ...points.map((p) => p[j])], j < 2 ? 0.04 : 0.2),
  );
  const pivots = sums.centre.map((mean, j) => (Math.abs(mean) > 1.5 * span(ranges[j]) ? mean : 0));
  const yStep = roundStep(span(ranges[2]) / 250);
  let [slopes, intercept, turn, tilt] = [[0, 0], onGrid(sums.mean, yStep), -0.55, 0.32];

  const showSlopes = [0, 1].map((j) =>
    slider(`plane-slope-${j + 1}`, (w) => {
      intercept -= (w - slopes[j]) * pivots[j];
      slopes[j] = w;
      draw();
    }),
  );
  const showIntercept = slider("plane-intercept", (b) => {
    intercept = b;
    draw();
  });
  byId("plane-best").addEventListener("click", () => {
    [slopes, intercept] = [[...sums.slopes], bestIntercept(sums, sums.slopes)];
    draw();
  });
  /** @type {(newTurn: number, newTilt: number) => void} */
  const look = (newTurn, newTilt) => {
    [turn, tilt] = [newTurn, clamp(newTilt, [-0.3, 1.4])];
    draw();
  };
  onDrag(chart, (_, [x0, y0]) => {
    const before = [turn, tilt];
    return ([x, y]) => look(before[0] + (x - x0) / 120, before[1] + (y - y0) / 160);
  });
  onArrows(chart, (across, up) => look(turn + across / 10, tilt - up / 10));
  byId("plane-working").replaceChildren(...workingOf(sums));
  say("plane-names", `x₁ is ${names[0]}, x₂ is ${names[1]}, and y is ${names[2]}. Drag the box to turn it.`);
  new ResizeObserver(draw).observe(chart);

  function draw() {
    const terms = slopes.map((w, j) => {
      const [best, reach] = [sums.slopes[j], span(ranges[2]) / span(ranges[j])];
      const step = roundStep(reach / 100);
      showSlopes[j]({ value: w, range: [Math.min(best, 0) - reach / 2, Math.max(best, 0) + reach / 2], step, best });
      return `${precise(w, pivots[j] ? Math.min(step, yStep / Math.abs(pivots[j])) : step)}x${"₁₂"[j]}`;
    });
    const best = bestIntercept(sums, sums.slopes) + sum(pivots, (at, j) => at * (sums.slopes[j] - slopes[j]));
    const level = sums.mean - sum(pivots, (at, j) => at * slopes[j]);
    const range = [Math.min(best, level) - span(ranges[2]) / 2, Math.max(best, level) + span(ranges[2]) / 2];
    showIntercept({ value: intercept, range, step: yStep, best });
    showEquation("plane-equation", equation([...terms, precise(intercept, yStep)]));
    const full = squaredError(sums, [0, 0], sums.mean + span(ranges[2]) / 3);
    showMeter("plane-meter", squaredError(sums, slopes, intercept), sums.floor, full, 2);
    drawBox(space, ranges, projection(ranges, turn, tilt), (x) => intercept + sum(slopes, (w, j) => w * x[j]));
  }
}

/**
 * From values to the screen: turn about the vertical, then tip towards the viewer.
 * @type {(ranges: number[][], turn: number, tilt: number) => (point: number[]) => number[]}
 */
function projection(ranges, turn, tilt) {
  const { width, height } = chart.getBoundingClientRect();
  const size = Math.min(width / 3.5, height / 2.9);
  return (point) => {
    const [a, b, up] = point.map((value, j) => between(value, ranges[j], j < 2 ? [-1, 1] : [-0.8, 0.8]));
    const [across, away] = [a * Math.cos(turn) - b * Math.sin(turn), a * Math.sin(turn) + b * Math.cos(turn)];
    return [width / 2 + size * across, height * 0.48 - size * (up * Math.cos(tilt) + away * Math.sin(tilt))];
  };
}

/** @type {(space: Space, ranges: number[][], project: (point: number[]) => number[], fitted: (x: number[]) => number) => void} */
function drawBox({ points, names, dates }, ranges, project, fitted) {
  /** @type {(shares: number[]) => number[]} */
  const inBox = (shares) => shares.map((share, j) => between(share, [0, 1], ranges[j]));
  /** @type {(x: number[]) => number[]} */
  const onPlane = (x) => project([x[0], x[1], fitted(x)]);
  /** @type {(place: (shares: number[]) => number[]) => string} */
  const mesh = (place) =>
    [0, 0.25, 0.5, 0.75, 1]
      .map((s) => segment(place([s, 0]), place([s, 1])) + segment(place([0, s]), place([1, s])))
      .join("");
  /** @type {(some: number[][], kind: string) => SVGElement[]} */
  const marks = (some, kind) => [
    svg("path", { class: `bars ${kind}`, d: some.map((p) => segment(project(p), onPlane(p))).join("") }),
    svg("path", { class: `dots ${kind}`, d: some.map((p) => `${path([project(p)])}h0`).join("") }),
  ];
  /** @type {(j: number, from: number[], outwards: number[]) => SVGElement[]} */
  const axis = (j, from, outwards) => {
    /** @type {(share: number, out: number) => number[]} */
    const at = (share, out) => project(inBox(from.map((s, k) => (k === j ? share : s + out * outwards[k]))));
    /** @type {(where: number[], text: string, kind: string) => SVGElement} */
    const label = ([x, y], text, kind) => svg("text", { x, y: y + 4, class: kind, "text-anchor": "middle" }, text);
    const step = roundStep(span(ranges[j]) / 12);
    const ends = [0.12, 0.88].map((share) => {
      const value = step * Math.round(between(share, [0, 1], ranges[j]) / step);
      return label(at(between(value, ranges[j], [0, 1]), 0.09), dates[j] ? date(value) : tickLabel(value, step), "");
    });
    const name = label(j < 2 ? at(0.5, 0.2) : at(1.08, 0), names[j], "name");
    return [svg("path", { class: "zero", d: segment(at(0, 0), at(1, 0)) }), name, ...ends];
  };
  const crowd = points.length > 100 ? "crowd" : "";
  const floor = CORNERS.map((corner) => [...project(inBox([...corner, 0])), ...corner]);
  const [, , a, b] = floor.reduce((p, q) => (p[1] > q[1] ? p : q)); // the nearest corner
  const [, , c, d] = floor.reduce((p, q) => (p[0] < q[0] ? p : q)); // the leftmost
  chart.replaceChildren(
    svg(
      "g",
      { class: "grid" },
      svg("path", { d: mesh((shares) => project(inBox([...shares, 0]))) }),
      ...axis(0, [0, b, 0], [0, 2 * b - 1, 0]),
      ...axis(1, [a, 0, 0], [2 * a - 1, 0, 0]),
      ...axis(2, [c, d, 0], [c - 0.5, d - 0.5, 0]),
    ),
    ...marks(
      points.filter((p) => p[2] < fitted(p)),
      `below ${crowd}`,
    ),
    svg("path", { class: "sheet", d: polygon(...CORNERS.map((corner) => onPlane(inBox(corner)))) }),
    svg("path", { class: "mesh", d: mesh((shares) => onPlane(inBox(shares))) }),
    ...marks(
      points.filter((p) => p[2] >= fitted(p)),
      crowd,
    ),
  );
}
