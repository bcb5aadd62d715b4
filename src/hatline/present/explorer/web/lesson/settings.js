// Carries out the settings of a step or of a button, which lessons.py has checked.

import { best } from "../arithmetic/problem.js";
import { sceneOf } from "../scene.js";
import { change, show, startOf, state } from "../state.js";
import { play, rateAt } from "../views/descent.js";
import { addOutlier } from "../views/points.js";
import { drawSamples } from "../views/samples.js";

/**
 * @typedef {object} Settings
 * @property {string} [chapter]
 * @property {string} [data] the name of a dataset
 * @property {string[]} [show]
 * @property {import("../arithmetic/problem.js").Loss} [loss]
 * @property {"yes" | "no"} [reveal]
 * @property {number} [outliers]
 * @property {"start" | "flat" | "best" | number[]} [line]
 * @property {"slow" | "steady" | "unstable" | number} [rate]
 * @property {"play"} [descent]
 * @property {number} [degree]
 * @property {number} [ridge]
 * @property {number} [samples]
 */

const RATES = { slow: 0.05, steady: 0.6, unstable: 1.12 }; // as shares of the largest stable rate

/**
 * Changes what the settings name, and nothing else.
 * @type {(settings: Settings, datasets: Record<string, import("../scene.js").Dataset>) => void}
 */
export function apply(
  { data, show: parts, loss, reveal, outliers = 0, line, rate, descent, degree, ridge, samples },
  datasets,
) {
  if (data) show(sceneOf(datasets[data]), { loss: datasets[data].loss, ...(parts && { parts }) });
  else if (parts) change({ parts });
  if (loss && loss !== state.loss && state.problem.absolute) change({ loss });
  if (reveal) change({ revealed: reveal === "yes" });
  for (let k = 0; k < outliers; k++) addOutlier();
  if (line) change({ line: lineOf(line) });
  if (typeof rate === "number") change({ rate, standardised: false });
  else if (rate) change({ rate: rateAt(RATES[rate]) });
  if (degree) change({ degree });
  if (ridge !== undefined) change({ ridge });
  if (samples) drawSamples(samples);
  if (descent) play();
}

/** @type {(line: NonNullable<Settings["line"]>) => import("../arithmetic/squares.js").Line} */
function lineOf(line) {
  const { scene, view, problem, loss } = state;
  if (line === "start") return startOf(scene, view);
  if (line === "flat") return { w: 0, b: problem.sums.mean };
  return line === "best" ? best(problem, loss).line : { w: line[0], b: line[1] };
}

/**
 * The chart on which a button's effect is seen.
 * @type {(settings: Settings) => string}
 */
export function chartFor({ descent, rate, degree, ridge, samples }) {
  if (descent || rate) return "surface";
  if (degree || ridge !== undefined) return "curve-chart";
  return samples ? "samples-chart" : "plot";
}
