// The error of every line at once, as contours over slope and intercept.

import { best, contours, error, height, lineThrough } from "./arithmetic.js";
import { Axes, span } from "./axes.js";
import { stepped } from "./controls.js";
import { byId, clamp, onArrows, onDrag, path, polygon, set, svg } from "./dom.js";
import { onGrid, precise } from "./format.js";
import { change, state, watch } from "./state.js";

/** @import {Line} from "./arithmetic.js" */

const [chart, marker] = [byId("surface"), byId("marker")];

/** @type {Axes} */
let axes;

/** @type {(line: Line) => number[]} */
const placeOf = (line) => [axes.x(line.w), axes.y(height(line, state.view.pivot))];

export function startSurface() {
  onDrag(chart, (target, from) => {
    if (!target.closest(".grip")) return null;
    moveTo(from);
    return moveTo;
  });
  onArrows(marker, (across, up) => {
    const { line, view, problem, loss } = state;
    const [target, level] = [best(problem, loss).line, height(line, view.pivot)];
    const w = across ? stepped(line.w, across, view.slopeStep, target.w) : line.w;
    const y = up ? stepped(level, up, view.yStep, height(target, view.pivot)) : level;
    change({ line: lineThrough(w, view.pivot, y) });
  });
  watch((changed) => {
    const { view, line, trail } = state;
    if (changed.view) {
      const up = view.pivot ? "height at the mean of x" : "intercept b";
      axes = new Axes(chart, { name: "slope w", range: view.slopes }, { name: up, range: view.heights });
    }
    if (changed.view || changed.problem || changed.loss) drawContours();
    const [x, y] = placeOf(line);
    set(marker, {
      transform: `translate(${clamp(x, [axes.left, axes.right])},${clamp(y, [axes.top, axes.bottom])})`,
      "aria-label": `your line on the surface: w ${precise(line.w, view.slopeStep)}, b ${precise(line.b, view.yStep)}`,
    });
    set(byId("trail"), { d: path(trail.map(placeOf)) });
  });
}

/** @type {(at: number[]) => void} */
function moveTo(at) {
  const { view, problem, loss } = state;
  const target = best(problem, loss).line;
  const [[w, level], [x, y]] = [axes.values(at), placeOf(target)];
  const slope = onGrid(clamp(w, view.slopes), view.slopeStep);
  const line = lineThrough(slope, view.pivot, onGrid(clamp(level, view.heights), view.yStep));
  change({ line: Math.hypot(at[0] - x, at[1] - y) <= 5 ? target : line });
}

function drawContours() {
  const { problem, loss, view } = state;
  const { line, floor } = best(problem, loss);
  const reach = span(view.up);
  const shares = [1.5, 1.05, 0.72, 0.48, 0.3, 0.18, 0.1, 0.05, 0.02];
  const levels = shares.map((share) => error(problem, loss, { w: line.w, b: line.b + share * reach }) - floor);
  const rings = contours(problem, loss, reach, levels);
  byId("contours").replaceChildren(...rings.map((ring) => svg("path", { d: polygon(...ring.map(placeOf)) })));
  set(byId("lowest"), { transform: `translate(${placeOf(line)})`, class: loss });
}
