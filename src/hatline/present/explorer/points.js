// Drawing the points, and dragging, adding and removing them.

import { between } from "./axes.js";
import { byId, clamp, input, onArrows, onDrag, place, set, svg } from "./dom.js";
import { date, onGrid, precise } from "./format.js";
import { plotAxes } from "./plot.js";
import { canFit, change, edit, isSample, show, state, watch } from "./state.js";

const FEW = 30; // up to this many points are large, and each is a stop for the Tab key
const [chart, group] = [byId("plot"), byId("points")];

/** @type {(target: EventTarget | null) => number} */
const indexOf = (target) => [...group.children].findIndex((mark) => mark.contains(/** @type {Node} */ (target)));

const focusSelected = () =>
  /** @type {SVGElement | undefined} */ (group.children[state.selected])?.focus({ preventScroll: true });

export function startPoints() {
  onDrag(chart, (target) => {
    const index = indexOf(target);
    if (index < 0 || isSample()) return null;
    change({ selected: index });
    return (at) => move(index, plotAxes().values(at));
  });
  chart.addEventListener("dblclick", (event) => {
    const index = indexOf(event.target);
    if (isSample() || /** @type {Element} */ (event.target).closest(".handle")) return;
    if (index < 0) add(plotAxes().values(place(event, chart)));
    else remove(index);
  });
  // An SVG element that listens for focus becomes a Tab stop itself, so the document listens.
  document.addEventListener(
    "focusin",
    (event) => indexOf(event.target) >= 0 && change({ selected: indexOf(event.target) }),
  );
  onArrows(group, (across, up) => {
    const { x, y } = state.problem.points[state.selected];
    move(state.selected, [x + across * state.view.xStep, y + up * 2 * state.view.yStep]);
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
  byId("reset").addEventListener("click", () => show(state.scene));
  watch((changed) => (changed.problem || changed.view || "selected" in changed) && draw());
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

/** @type {(index: number, at: number[]) => void} */
function move(index, at) {
  edit(
    state.problem.points.map((point, i) => (i === index ? { ...point, ...inView(at) } : point)),
    index,
  );
}

/** @type {(index: number) => import("./arithmetic.js").Point[]} */
const without = (index) => state.problem.points.filter((_, i) => i !== index);

/** @type {(index: number) => void} */
const remove = (index) => edit(without(index), Math.max(index - 1, 0));

function draw() {
  const { problem, selected, scene, view } = state;
  const [axes, { points }] = [plotAxes(), problem];
  const isFew = points.length <= FEW;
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
    set(mark.children[1], { r: isFew ? 6 : points.length > 300 ? 2.2 : 3.5 });
  });
  input("add-point").disabled = isSample();
  input("remove-point").disabled = selected < 0 || isSample() || !canFit(without(selected));
}
