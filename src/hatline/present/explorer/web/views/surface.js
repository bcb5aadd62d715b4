// The error of every line at once, as contours over slope and intercept.

import { best, contours, error } from "../arithmetic/problem.js";
import { height, lineThrough } from "../arithmetic/squares.js";
import { Axes, span } from "../kit/axes.js";
import { stepped } from "../kit/controls.js";
import { byId, clamp, dots, onArrows, onDrag, path, place, polygon, set, svg } from "../kit/dom.js";
import { onGrid } from "../kit/format.js";
import { change, state, watch } from "../state.js";
import { numbersOf } from "./panel.js";
import { isShown, LAYOUT } from "./parts.js";

/** @import {Line} from "../arithmetic/squares.js" */

const MAGNET = 5; // pixels from the cross within which the dot lands on it
const DOTTED_STEPS = 30; // of descent; the later ones lie too close to tell apart
const [chart, marker] = [byId("surface"), byId("marker")];

/** @type {Axes} */
let axes;

/** @type {(line: Line) => number[]} */
const placeOf = (line) => [axes.x(line.w), axes.y(height(line, state.view.pivot))];

export function startSurface() {
  // A finger drags only the dot, so that a swipe elsewhere scrolls the page. A tap still moves it.
  onDrag(chart, (target, from, isFinger) => {
    if (!target.closest(isFinger ? "#marker" : "#marker, .reach")) return null;
    if (!isFinger) moveTo(from);
    return moveTo;
  });
  chart
    .querySelector(".reach")
    ?.addEventListener("click", (event) => moveTo(place(/** @type {MouseEvent} */ (event), chart)));
  onArrows(marker, (across, up) => {
    const { line, view, problem, loss } = state;
    const [target, level] = [best(problem, loss).line, height(line, view.pivot)];
    const w = across ? stepped(line.w, across, view.slopeStep, target.w) : line.w;
    const y = up ? stepped(level, up, view.yStep, height(target, view.pivot)) : level;
    change({ line: lineThrough(w, view.pivot, y) });
  });
  watch(["view", "problem", "loss", ...LAYOUT], () => isShown("surface") && drawContours());
  watch(["line", "view", "problem", "loss", ...LAYOUT], () => isShown("surface") && drawMarker());
}

/** @type {(at: number[]) => void} */
function moveTo(at) {
  const { view, problem, loss } = state;
  const target = best(problem, loss).line;
  const [[w, level], [x, y]] = [axes.values(at), placeOf(target)];
  const slope = onGrid(clamp(w, view.slopes), view.slopeStep);
  const line = lineThrough(slope, view.pivot, onGrid(clamp(level, view.heights), view.yStep));
  change({ line: Math.hypot(at[0] - x, at[1] - y) <= MAGNET ? target : line });
}

function drawContours() {
  const { problem, loss, view } = state;
  const up = view.pivot ? "height at the mean of x" : "bias b (intercept)";
  axes = new Axes(chart, { name: "weight w (slope)", range: view.slopes }, { name: up, range: view.heights });
  const { line, floor, ties } = best(problem, loss);
  const reach = span(view.up);
  const shares = [1.5, 1.05, 0.72, 0.48, 0.3, 0.18, 0.1, 0.05, 0.02];
  const levels = shares.map((share) => error(problem, loss, { w: line.w, b: line.b + share * reach }) - floor);
  const rings = contours(
    problem,
    loss,
    reach,
    levels.filter((level) => level > 1e-9 * floor),
  );
  byId("contours").replaceChildren(...rings.map((ring) => svg("path", { d: polygon(...ring.map(placeOf)) })));
  set(byId("flat-bottom"), { d: ties.length ? polygon(...ties.map(placeOf)) : "" });
  set(byId("lowest"), { transform: `translate(${placeOf(line)})` });
  byId("surface-ties").hidden = !ties.length;
}

function drawMarker() {
  const { line, trail } = state;
  const [[x, y], [w, b]] = [placeOf(line), numbersOf(line)];
  set(marker, {
    transform: `translate(${clamp(x, [axes.left, axes.right])},${clamp(y, [axes.top, axes.bottom])})`,
    "aria-label": `your line on the surface: w ${w}, b ${b}`,
  });
  set(byId("trail"), { d: path(trail.map(placeOf)) });
  set(byId("trail-steps"), { d: dots(trail.slice(0, DOTTED_STEPS).map(placeOf)) });
}
