// The main chart: points, residuals, their squares, and the line with its three handles.

import { best, height, lineThrough, residual } from "./arithmetic.js";
import { Axes, between, span } from "./axes.js";
import { byId, clamp, onArrows, onDrag, path, polygon, segment, set, svg } from "./dom.js";
import { onGrid, precise } from "./format.js";
import { change, state, watch } from "./state.js";

/** @import {Line} from "./arithmetic.js" */

const HANDLES = { left: 0.04, middle: 0.5, right: 0.96 };
const MAGNET = 3; // pixels
const chart = byId("plot");

/** @type {Axes} */
let axes;
export const plotAxes = () => axes;

/** @type {(share: number) => number} */
const xAt = (share) => between(share, [0, 1], state.view.across);

export function startPlot() {
  /** @type {Map<Element, number>} */
  const handles = new Map();
  for (const [name, share] of Object.entries(HANDLES)) {
    const handle = byId(`handle-${name}`);
    handles.set(handle, share);
    handle.append(
      svg("circle", { r: 22, class: "reach" }),
      svg("rect", { x: -8, y: -8, width: 16, height: 16, rx: 4 }),
    );
    onArrows(handle, (across, up) => {
      const y = height(state.line, xAt(share)) + (across + up) * 2 * state.view.yStep;
      change({ line: lifted(state.line, share, y) });
    });
  }
  onDrag(chart, (target, from) => {
    const grip = target.closest(".handle, #your-line-reach");
    if (!grip) return null;
    const [before, share] = [state.line, handles.get(grip) ?? HANDLES.middle];
    const held = clamp(height(before, xAt(share)), state.view.up) - axes.values(from)[1];
    return (at) => {
      const y = onGrid(clamp(axes.values(at)[1] + held, state.view.up), state.view.yStep);
      change({ line: attracted(lifted(before, share, y)) });
    };
  });
  watch((changed) => {
    if (changed.view) {
      const { scene, view } = state;
      const across = { name: scene.xName, range: view.across, isDate: scene.isDate };
      axes = new Axes(chart, across, { name: scene.yName, range: view.up });
    }
    drawLines(handles);
    drawResiduals();
  });
}

/**
 * The middle slides the line. An end tilts it about the other end.
 * @type {(line: Line, share: number, y: number) => Line}
 */
function lifted(line, share, y) {
  const [x, fixed] = [xAt(share), xAt(1 - share)];
  return lineThrough(share === HANDLES.middle ? line.w : (y - height(line, fixed)) / (x - fixed), x, y);
}

/**
 * No hand is steady enough to hit the best line, so it catches a line that comes very near.
 * @type {(line: Line) => Line}
 */
function attracted(line) {
  const target = best(state.problem, state.loss).line;
  const gaps = state.view.across.map((x) => axes.y(height(line, x)) - axes.y(height(target, x)));
  return gaps.every((gap) => Math.abs(gap) <= MAGNET) ? target : line;
}

/** @type {(handles: Map<Element, number>) => void} */
function drawLines(handles) {
  const { line, view, problem, revealed } = state;
  /** @type {(id: string, line: Line | null | undefined) => void} */
  const draw = (id, drawn) => {
    set(byId(id), { d: drawn ? path(view.across.map((x) => [axes.x(x), axes.y(height(drawn, x))])) : "" });
  };
  draw("your-line", line);
  draw("your-line-reach", line);
  draw("best-squared", revealed ? best(problem, "squared").line : null);
  draw("best-absolute", revealed ? problem.absolute?.line : null);
  for (const [handle, share] of handles) {
    const y = height(line, xAt(share));
    set(handle, {
      transform: `translate(${axes.x(xAt(share))},${axes.y(clamp(y, view.up))})`,
      "aria-valuenow": y,
      "aria-valuetext": precise(y, view.yStep),
      "aria-valuemin": Math.min(y, view.up[0] - span(view.up)),
      "aria-valuemax": Math.max(y, view.up[1] + span(view.up)),
    });
  }
}

function drawResiduals() {
  const { line, problem, squares, loss } = state;
  const bars = [];
  const boxes = [];
  for (const point of problem.points) {
    const [x, y, foot] = [axes.x(point.x), axes.y(point.y), axes.y(height(line, point.x))];
    // A square goes on the side of its bar where the line will not cut through it.
    const side = x + Math.abs(y - foot) * (residual(line, point) * line.w > 0 ? -1 : 1);
    bars.push(segment([x, y], [x, foot]));
    if (squares && loss === "squared") boxes.push(polygon([x, y], [side, y], [side, foot], [x, foot]));
  }
  set(byId("bars"), { d: bars.join("") });
  // Separate squares darken where they overlap. A crowd of them is drawn as one shape, for speed.
  const isCrowd = problem.points.length > 100;
  chart.classList.toggle("crowd", isCrowd);
  chart.style.setProperty("--weight", String(Math.min(Math.sqrt(9 / problem.points.length), 1)));
  byId("squares").replaceChildren(
    ...(isCrowd && boxes.length ? [boxes.join("")] : boxes).map((d) => svg("path", { d })),
  );
}
