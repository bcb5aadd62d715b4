// Drawing the points, and dragging, adding and removing them.

import { between, dotRadii } from "../kit/axes.js";
import { byId, clamp, input, onArrows, onDrag, place, set, svg } from "../kit/dom.js";
import { date, onGrid, precise } from "../kit/format.js";
import { canFit, change, edit, isSample, reset, state, watch } from "../state.js";
import { LAYOUT } from "./parts.js";
import { grabbed, plotAxes } from "./plot.js";

const FEW = 40; // up to this many points each have a stop for the Tab key
const SLACK = 10; // pixels that a drag may stray sideways without changing x
const [chart, group] = [byId("plot"), byId("points")];

/** @type {(target: EventTarget | null) => number} */
const indexOf = (target) => [...group.children].findIndex((mark) => mark.contains(/** @type {Node} */ (target)));

const focusSelected = () =>
  /** @type {SVGElement | undefined} */ (group.children[state.selected])?.focus({ preventScroll: true });

export function startPoints() {
  onDrag(chart, (target, from) => {
    const index = target.closest(".grip") && grabbed(from);
    if (typeof index !== "number") return null;
    change({ selected: index });
    const [point, start] = [state.problem.points[index], plotAxes().values(from)];
    let isUpright = true;
    return (at) => {
      isUpright &&= Math.abs(at[0] - from[0]) <= SLACK;
      const [x, y] = plotAxes().values(at);
      const to = inView([point.x + x - start[0], point.y + y - start[1]]);
      move(index, isUpright ? { y: to.y } : to);
    };
  });
  chart.addEventListener("dblclick", (event) => {
    const held = grabbed(place(event, chart));
    if (typeof held === "number") remove(held);
    else if (held === null && !isSample()) add(plotAxes().values(place(event, chart)));
  });
  // An SVG element that listens for focus becomes a Tab stop itself, so the document listens.
  document.addEventListener(
    "focusin",
    (event) => indexOf(event.target) >= 0 && change({ selected: indexOf(event.target) }),
  );
  onArrows(group, (across, up) => {
    const { x, y } = state.problem.points[state.selected];
    const to = inView([x + across * state.view.xStep, y + up * 2 * state.view.yStep]);
    move(state.selected, across ? { x: to.x } : { y: to.y });
  });
  group.addEventListener("keydown", (event) => {
    const count = state.problem.points.length;
    const turn = { PageDown: 1, PageUp: count - 1 }[event.key];
    if (turn) change({ selected: (state.selected + turn) % count });
    else if (["Delete", "Backspace"].includes(event.key)) remove(state.selected);
    else return;
    event.preventDefault();
    focusSelected();
  });
  byId("add-point").addEventListener("click", () => {
    addOutlier();
    focusSelected();
  });
  byId("remove-point").addEventListener("click", () => remove(state.selected));
  byId("reset").addEventListener("click", reset);
  watch(["problem", "view", "selected", ...LAYOUT], draw);
}

/** Adds a point in the corner that the trend leaves empty, at a free place. */
export function addOutlier() {
  const { problem, scene, view } = state;
  const added = Math.abs(problem.points.length - scene.problem.points.length);
  const up = problem.sums.slopes[0] < 0 ? 0.92 : 0.08;
  add([between(0.83 - 0.07 * (added % 10), [0, 1], view.across), between(up, [0, 1], view.up)]);
}

/** @type {(at: number[]) => {x: number, y: number}} */
function inView([x, y]) {
  const { across, up, xStep, yStep } = state.view;
  return { x: onGrid(clamp(x, across), xStep), y: onGrid(clamp(y, up), yStep) };
}

/** @type {(at: number[]) => void} */
function add(at) {
  const { points, sums } = state.problem;
  edit([...points, { ...inView(at), weight: sums.weight / points.length }], points.length);
}

/** @type {(index: number, to: {x?: number, y?: number}) => void} */
function move(index, to) {
  edit(
    state.problem.points.map((point, i) => (i === index ? { ...point, ...to } : point)),
    index,
  );
}

/** @type {(index: number) => import("../arithmetic/squares.js").Point[]} */
const without = (index) => state.problem.points.filter((_, i) => i !== index);

/** @type {(index: number) => void} */
const remove = (index) => edit(without(index), Math.max(index - 1, 0));

function draw() {
  const { problem, selected, scene, view } = state;
  const [axes, { points }] = [plotAxes(), problem];
  const [isFew, radii] = [points.length <= FEW, dotRadii(points)];
  while (group.children.length > points.length) group.lastChild?.remove();
  while (group.children.length < points.length) {
    group.append(svg("g", { role: "button" }, svg("circle", { class: "reach" }), svg("circle", { class: "dot" })));
  }
  set(group, { "aria-hidden": String(isSample()), class: isFew ? "few" : "" });
  points.forEach(({ x, y }, i) => {
    const mark = set(group.children[i], {
      transform: `translate(${axes.x(x)},${axes.y(y)})`,
      class: isSample() ? "" : i === selected ? "grip selected" : "grip",
      tabindex: !isSample() && (isFew || i === Math.max(selected, 0)) ? 0 : -1,
      "aria-label": `point ${i + 1}: ${scene.isDate ? date(x) : precise(x, view.xStep)}, ${precise(y, view.yStep)}`,
    });
    set(mark.children[0], { r: isFew ? 16 : isSample() ? 0 : 7 });
    set(mark.children[1], { r: radii[i] });
  });
  input("add-point").disabled = isSample();
  input("remove-point").disabled = selected < 0 || isSample() || !canFit(without(selected));
}
