// What is on the screen. Every panel changes it through `change`, and redraws when told.

import { best, height, problemOf } from "./arithmetic.js";
import { rangeOf, span } from "./axes.js";
import { onGrid, roundStep } from "./format.js";

/** @import {Line, Loss, Point, Problem} from "./arithmetic.js" */
/**
 * @typedef {object} Scene
 * @property {string} xName
 * @property {string} yName
 * @property {boolean} isDate whether x is days since 1970-01-01
 * @property {Problem} problem
 * @property {Line} [start]
 */
/** @typedef {ReturnType<typeof viewOf>} View */
/**
 * @typedef {object} State
 * @property {Scene} scene as it was first shown
 * @property {View} view
 * @property {Problem} problem with any edits
 * @property {Line} line
 * @property {Loss} loss
 * @property {Line[]} trail of descent; any other move of the line clears it
 * @property {number} selected the index of a point, or -1
 * @property {boolean} squares
 * @property {boolean} revealed
 */

export const state = /** @type {State} */ ({ loss: "squared", squares: true, revealed: false });

/** @type {((changed: Partial<State>) => void)[]} */
const watchers = [];

/** @type {(watcher: (changed: Partial<State>) => void) => void} */
export const watch = (watcher) => void watchers.push(watcher);

/** @type {(changed: Partial<State>) => void} */
export function change(changed) {
  if (changed.line || changed.problem || changed.loss) changed.trail ??= [];
  Object.assign(state, changed);
  for (const watcher of watchers) watcher(changed);
}

/** @type {(scene: Scene) => void} */
export function show(scene) {
  const { problem } = scene;
  const view = viewOf(scene);
  const line = scene.start ?? { w: 0, b: onGrid(view.up[0] + 0.4 * span(view.up), view.yStep) };
  change({ scene, view, problem, line, selected: -1, loss: problem.absolute ? state.loss : "squared" });
}

/**
 * A line needs points at two places at least.
 * @type {(points: Point[]) => boolean}
 */
export const canFit = (points) => points.some((point) => point.x !== points[0].x);

/** @type {(points: Point[], selected: number) => void} */
export function edit(points, selected) {
  if (canFit(points)) change({ problem: problemOf(points), selected });
}

export const isSample = () => state.problem.count > state.problem.points.length;

/**
 * The ranges and steps that suit a scene. If x = 0 is far away, a change of slope turns the line
 * about the middle of the data, or else it would leave the screen at once.
 * @param {Scene} scene
 */
function viewOf({ problem }) {
  const { line } = best(problem, "squared");
  const xs = [problem.sums.centre[0], ...problem.points.map((point) => point.x)];
  const across = rangeOf(xs, 0.13);
  const ends = [Math.min(...xs), Math.max(...xs)].map((x) => height(line, x));
  const up = rangeOf([...ends, ...problem.points.map((point) => point.y)], 0.28);
  const steep = span(up) / span(across);
  const slopeStep = roundStep(steep / 50);
  const reach = slopeStep * Math.ceil((1.3 * steep) / slopeStep);
  const middle = slopeStep * Math.round(line.w / slopeStep / 2);
  const pivot = across[0] <= 0 && across[1] >= 0 ? 0 : problem.sums.centre[0];
  const level = height(line, pivot);
  return {
    across,
    up,
    pivot,
    slopes: [middle - reach, middle + reach],
    heights: [Math.min(up[0], level - 0.55 * span(up)), Math.max(level + 0.55 * span(up), up[0] + 0.6 * span(up))],
    slopeStep,
    xStep: roundStep(span(across) / 120),
    yStep: roundStep(span(up) / 250),
  };
}
