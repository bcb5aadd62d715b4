// What is on the screen. Every view changes it through `change`, and redraws when told.

import { best, error, isSampled, problemOf } from "./arithmetic/problem.js";
import { bestIntercept } from "./arithmetic/squares.js";
import { span } from "./kit/axes.js";
import { readingOf } from "./kit/controls.js";
import { onGrid } from "./kit/format.js";
import { reaching, viewOf } from "./view.js";

/** @import {Loss, Problem} from "./arithmetic/problem.js" */
/** @import {Line, Point} from "./arithmetic/squares.js" */
/** @import {Scene} from "./scene.js" */
/**
 * @typedef {object} State
 * @property {Scene} scene as it was first shown
 * @property {Problem} problem with any edits
 * @property {import("./view.js").View} view
 * @property {Line} line
 * @property {Loss} loss
 * @property {number} selected the index of a point, or -1
 * @property {boolean} squares
 * @property {boolean} revealed
 * @property {Line[]} trail of descent; any other move of the line clears it
 * @property {number} rate of descent
 * @property {boolean} standardised
 * @property {number[]} plane its intercept and two slopes
 * @property {number[]} angles by which the plane's box is turned and tipped
 * @property {number} degree of the curve
 * @property {number} ridge
 * @property {number} training how many points the curve learns from
 * @property {Line[]} samples the lines of the samples drawn so far
 * @property {Point[]} sample the last of them
 * @property {number} step of the lesson
 * @property {string[]} parts of the page that the step shows
 * @property {boolean} everything whether to show the other parts too
 * @property {number} layout counts the changes in the charts' sizes
 */

export const state = /** @type {State} */ ({
  loss: "squared",
  squares: true,
  revealed: false,
  angles: [-0.55, 0.32],
  parts: /** @type {string[]} */ ([]),
  everything: false,
  layout: 0,
});

/** @type {{keys: string[], watcher: (changed: Partial<State>) => void}[]} */
const watchers = [];

/**
 * Calls the watcher when one of these keys changes, or with none given, when any does.
 * @type {(keys: (keyof State)[], watcher: (changed: Partial<State>) => void) => void}
 */
export const watch = (keys, watcher) => void watchers.push({ keys, watcher });

/**
 * A follower gives the further changes that a change implies, before any view hears of it.
 * @type {((changed: Partial<State>) => Partial<State> | false | undefined)[]}
 */
export const followers = [(changed) => (changed.line || changed.problem || changed.loss) && { trail: [] }];

/** @type {(given: Partial<State>) => void} */
export function change(given) {
  Object.assign(state, given);
  const changed = { ...given };
  for (const follower of followers) Object.assign(state, Object.assign(changed, follower(changed), given));
  for (const { keys, watcher } of watchers) if (!keys.length || keys.some((key) => key in changed)) watcher(changed);
}

/** @type {(scene: Scene, view: State["view"]) => Line} */
export const startOf = (scene, { up, yStep }) => scene.start ?? { w: 0, b: onGrid(up[0] + 0.4 * span(up), yStep) };

/**
 * The scene's own points and first line. The choices made for it, such as the rate, stay.
 * @type {(scene: Scene) => Partial<State>}
 */
function asAtFirst(scene) {
  const view = viewOf(scene.problem, scene.start);
  return { problem: scene.problem, view, line: startOf(scene, view), selected: -1 };
}

export const reset = () => change(asAtFirst(state.scene));

/** @type {(scene: Scene, others?: Partial<State>) => void} */
export function show(scene, others = {}) {
  const loss = scene.problem.absolute ? (others.loss ?? state.loss) : "squared";
  change({ scene, ...asAtFirst(scene), ...others, loss });
}

/**
 * A line needs points at two places at least.
 * @type {(points: Point[]) => boolean}
 */
export const canFit = (points) => points.some((point) => point.x !== points[0].x);

/** @type {(points: Point[], selected: number) => void} */
export function edit(points, selected) {
  if (!canFit(points)) return;
  const problem = problemOf(points, state.scene.problem.absolute?.line);
  const view = reaching(state.view, problem);
  change(view === state.view ? { problem, selected } : { problem, selected, view });
}

export const isSample = () => isSampled(state.problem);

/** What the meter says of a line. A flat line well above the points would fill it. */
export function reading(line = state.line) {
  const { problem, loss, view } = state;
  const target = best(problem, loss);
  const full = error(problem, loss, { w: 0, b: bestIntercept(problem.sums, [0]) + span(view.up) / 3 });
  const found = readingOf(error(problem, loss, line), target.floor, full, loss);
  // A sample cannot tell the best line from one so near that no drawn point changes side.
  const isUnsure =
    loss === "absolute" &&
    isSample() &&
    Math.abs(line.w - target.line.w) * span(view.across) + Math.abs(line.b - target.line.b) > 1e-9 * span(view.up);
  return isUnsure ? { ...found, isBest: false } : found;
}
