// The main chart: the residuals, their squares, the best lines, and your line with its three handles.

import { best } from "../arithmetic/problem.js";
import { height, lineThrough, residual, sum } from "../arithmetic/squares.js";
import { Axes, between, span } from "../kit/axes.js";
import { byId, clamp, onArrows, onDrag, path, polygon, segment, set, svg } from "../kit/dom.js";
import { onGrid, precise } from "../kit/format.js";
import { change, isSample, state, watch } from "../state.js";
import { hasSquares, isRevealed, LOSSES } from "./panel.js";
import { isShown, LAYOUT } from "./parts.js";

/** @import {Line} from "../arithmetic/squares.js" */

// In pixels: how near the best line catches yours, how far a press reaches, and the marks' radii.
const [MAGNET, REACH, HANDLE, DOT] = [3, 14, 8, 6];
const CROWD = 100; // points, past which their marks are drawn more lightly
const chart = byId("plot");

/** @type {Axes} */
let axes;
export const plotAxes = () => axes;

/** Where each handle stands, as a share of the range of x. */
const handles = () => ({ left: 0.025, middle: state.view.middle, right: 0.975 });
const HANDLES = /** @type {const} */ (["left", "middle", "right"]);
/** @typedef {(typeof HANDLES)[number]} Handle */

/** @type {(handle: Handle) => number} */
const xOf = (handle) => between(handles()[handle], [0, 1], state.view.across);

/** @type {(handle: Handle) => number[]} */
const placeOf = (handle) => [axes.x(xOf(handle)), axes.y(clamp(height(state.line, xOf(handle)), state.view.up))];

export function startPlot() {
  for (const name of HANDLES) {
    const handle = byId(`handle-${name}`);
    const box = { x: -HANDLE, y: -HANDLE, width: 2 * HANDLE, height: 2 * HANDLE, rx: 4 };
    handle.append(svg("circle", { r: HANDLE + REACH, class: "reach" }), svg("rect", box));
    onArrows(handle, (across, up) => {
      const y = height(state.line, xOf(name)) + (across + up) * 2 * state.view.yStep;
      change({ line: lifted(state.line, name, y) });
    });
  }
  onDrag(chart, (target, from) => {
    const handle = target.closest(".grip") && grabbed(from);
    if (typeof handle !== "string") return null;
    const before = state.line;
    const held = clamp(height(before, xOf(handle)), state.view.up) - axes.values(from)[1];
    return (at) => {
      const y = onGrid(clamp(axes.values(at)[1] + held, state.view.up), state.view.yStep);
      change({ line: attracted(lifted(before, handle, y)) });
    };
  });
  watch(["view", ...LAYOUT], () => {
    const { scene, view } = state;
    const across = { name: scene.xName, range: view.across, isDate: scene.isDate };
    axes = new Axes(chart, across, { name: scene.yName, range: view.up });
  });
  watch(["line", "problem", "loss", "squares", "revealed", "view", ...LAYOUT], () => {
    drawLines();
    drawResiduals();
  });
}

/**
 * What a press takes hold of: a handle, or the index of a point. Their reaches overlap, so the one
 * whose visible mark is nearest wins. The line itself acts as its middle handle.
 * @type {(at: number[]) => Handle | number | null}
 */
export function grabbed([x, y]) {
  /** @type {(place: number[], radius: number) => number} */
  const gapTo = (place, radius) => Math.hypot(x - place[0], y - place[1]) - radius;
  const [[x0, y0], [x1, y1]] = endsOf(state.line);
  const offLine = Math.abs((y1 - y0) * (x - x0) - (x1 - x0) * (y - y0)) / Math.hypot(x1 - x0, y1 - y0);
  const points = isSample() ? [] : state.problem.points;
  const radius = points.length > CROWD ? DOT / 2 : DOT;
  /** @type {[Handle | number | null, number][]} */
  const gaps = [[null, REACH]];
  points.forEach((p, i) => void gaps.push([i, gapTo([axes.x(p.x), axes.y(p.y)], radius)]));
  for (const name of HANDLES) gaps.push([name, gapTo(placeOf(name), HANDLE)]);
  const [nearest, gap] = gaps.reduce((a, b) => (b[1] < a[1] ? b : a));
  return typeof nearest !== "string" && offLine < gap ? "middle" : nearest;
}

/**
 * The middle slides the line. An end tilts it about the other end.
 * @type {(line: Line, handle: Handle, y: number) => Line}
 */
function lifted(line, handle, y) {
  const [x, fixed] = [xOf(handle), xOf(handle === "left" ? "right" : "left")];
  return lineThrough(handle === "middle" ? line.w : (y - height(line, fixed)) / (x - fixed), x, y);
}

/**
 * No hand is steady enough to hit the best line, so it catches a line that comes very near.
 * @type {(line: Line) => Line}
 */
function attracted(line) {
  const target = best(state.problem, state.loss).line;
  return endsOf(line).every(([, y], k) => Math.abs(y - endsOf(target)[k][1]) <= MAGNET) ? target : line;
}

/** @type {(line: Line) => number[][]} */
const endsOf = (line) => state.view.across.map((x) => [axes.x(x), axes.y(height(line, x))]);

function drawLines() {
  const { line, view, problem } = state;
  for (const id of ["your-line", "your-line-reach"]) set(byId(id), { d: path(endsOf(line)) });
  for (const loss of LOSSES) {
    set(byId(`best-${loss}`), { d: isRevealed(loss) ? path(endsOf(best(problem, loss).line)) : "" });
  }
  const ties = isRevealed("absolute") ? best(problem, "absolute").ties : [];
  const xs = Array.from({ length: ties.length && 101 }, (_, k) => between(k, [0, 100], view.across));
  const [top, bottom] = [Math.max, Math.min].map((extreme) =>
    xs.map((x) => [axes.x(x), axes.y(extreme(...ties.map((tie) => height(tie, x))))]),
  );
  set(byId("ties"), { d: ties.length ? polygon(...top, ...bottom.reverse()) : "" });
  for (const name of HANDLES) {
    const y = height(line, xOf(name));
    set(byId(`handle-${name}`), {
      transform: `translate(${placeOf(name)})`,
      "aria-valuenow": y,
      "aria-valuetext": precise(y, view.yStep),
      "aria-valuemin": Math.min(y, view.up[0] - span(view.up)),
      "aria-valuemax": Math.max(y, view.up[1] + span(view.up)),
    });
  }
}

/** A row weight stretches its square sideways, so that the areas stay in proportion to the errors. */
function drawResiduals() {
  const { line } = state;
  const { points } = state.problem;
  const usual = sum(points, (p) => p.weight) / points.length;
  const [bars, boxes] = [/** @type {string[]} */ ([]), /** @type {string[]} */ ([])];
  for (const point of points) {
    const [x, y, foot] = [axes.x(point.x), axes.y(point.y), axes.y(height(line, point.x))];
    // A square goes on the side of its bar where the line will not cut through it.
    const side = x + Math.abs(y - foot) * (point.weight / usual) * (residual(line, point) * line.w > 0 ? -1 : 1);
    bars.push(segment([x, y], [x, foot]));
    boxes.push(polygon([x, y], [side, y], [side, foot], [x, foot]));
  }
  set(byId("bars"), { d: isShown("residuals") ? bars.join("") : "" });
  // Separate squares darken where they overlap. A crowd of them is drawn as one shape, for speed.
  const isCrowd = points.length > CROWD;
  chart.classList.toggle("crowd", isCrowd);
  chart.style.setProperty("--ink-share", String(Math.min(Math.sqrt(9 / points.length), 1)));
  const shapes = isCrowd ? [boxes.join("")] : boxes;
  byId("squares").replaceChildren(...(hasSquares() ? shapes.map((d) => svg("path", { d })) : []));
}
