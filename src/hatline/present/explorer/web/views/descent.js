// Gradient descent from wherever the line is. Every step that it shows is one that it took.

import { best, descended, error, gradient } from "../arithmetic/problem.js";
import { curvatures, height } from "../arithmetic/squares.js";
import { span } from "../kit/axes.js";
import { slider } from "../kit/controls.js";
import { byId, input, say } from "../kit/dom.js";
import { figure, onGrid, roundStep } from "../kit/format.js";
import { change, followers, reading, state, watch } from "../state.js";
import { isShown } from "./parts.js";

/** @import {Line} from "../arithmetic/squares.js" */

const MOST_STEPS = 5000; // between two presses of Play
const NARROW_VALLEY = 200; // the ratio of curvatures at which plain descent takes thousands of steps
const PATIENCE = 200; // steps without a lower absolute error, after which it is only hopping about
const OUT_OF_SIGHT = 4; // heights of the chart
const LARGEST_ERROR = 1e200; // that the page can still draw
let timer = 0;

/** The largest stable rate. Absolute error has none, so take one whose steps are of a like size. */
export function limit() {
  const stable = 1 / curvatures(state.problem.sums, state.standardised)[1];
  return state.loss === "squared" ? stable : (stable * span(state.view.up)) / 10;
}

const rateStep = () => roundStep(limit() / 100);

/** @type {(share: number) => number} */
export const rateAt = (share) => onGrid(share * limit(), rateStep());

const isUnstable = () => state.loss === "squared" && state.rate >= limit();

export function startDescent() {
  followers.push(
    ({ scene }) => {
      if (!scene) return false;
      const [flattest, steepest] = curvatures(scene.problem.sums, false);
      return { standardised: !scene.dataset.rate && steepest > NARROW_VALLEY * flattest };
    },
    // A rate has units, so a change of data, loss or scaling needs another. Nothing else does.
    (changed) => {
      const own = state.loss === "squared" && !state.standardised && state.scene.dataset.rate;
      return Boolean(changed.loss || "standardised" in changed) && { rate: own || rateAt(0.6) };
    },
  );
  const showRate = slider("rate", (rate) => change({ rate }));
  byId("standardise").addEventListener("change", () => change({ standardised: input("standardise").checked }));
  byId("step").addEventListener("click", () => walk(1));
  byId("play").addEventListener("click", () => (timer ? pause() : play()));
  watch(["rate", "problem"], () => {
    showRate({ value: state.rate, range: [rateStep(), rateAt(1.4)], step: rateStep() });
    input("standardise").checked = state.standardised;
    const advice = `Stable below ${figure(limit(), 3)}.${isUnstable() ? " This rate is too large." : ""}`;
    say("rate-limit", state.loss === "squared" ? advice : "A smaller rate ends nearer the floor.");
    byId("rate-limit").classList.toggle("warning", isUnstable());
  });
  watch(["trail", "standardised", "parts", "everything"], ({ trail }) => {
    if (isShown("descent")) showGradient();
    if (trail?.length !== 0) return;
    pause();
    for (const id of ["descent-verdict", "descent-steps"]) say(id, "");
  });
}

/** The gradient that the next step will follow. */
function showGradient() {
  const { problem, loss, line, standardised } = state;
  const isFlat = loss === "squared" && reading().isBest;
  const [w, b] = gradient(problem, loss, line, standardised).map((value) => figure(isFlat ? 0 : value));
  const derivatives = [`∂J/∂w = ${w},`, `∂J/∂b = ${b}`].map((text) => text.replaceAll(" ", "\u00a0"));
  say("gradient", `${standardised ? "For standardised x: " : ""}${derivatives.join(" ")}`);
}

export function play() {
  pause();
  say("play", "Pause");
  const first = state.trail.length;
  const tick = () => {
    // The first steps are slow enough to follow. The long crawl along the valley is not.
    timer = setTimeout(tick, Math.max(16, 350 * 0.8 ** state.trail.length));
    walk(1 + (state.trail.length >> 5), first + MOST_STEPS);
  };
  tick();
}

function pause() {
  clearTimeout(timer);
  timer = 0;
  say("play", "Play");
}

/**
 * Takes so many steps, unless there is a verdict first, and then draws once.
 * @type {(count: number, last?: number) => void}
 */
function walk(count, last = Infinity) {
  const { problem, loss, rate, standardised } = state;
  const trail = state.trail.length ? [...state.trail] : [state.line];
  const here = () => trail[trail.length - 1];
  const steps = () => `${figure(trail.length - 1)} step${trail.length === 2 ? "" : "s"}`;
  let verdict = "";
  if (reading().isBest) {
    const warning = isUnstable() ? " From anywhere else, this rate would diverge." : "";
    verdict = `The line is on the floor already, so there is no way down.${warning} Move it, or reset.`;
  }
  for (let k = 0; k < count && !verdict; k++) {
    const line = descended(problem, loss, here(), rate, standardised);
    if (isUnstable() && isOutOfSight(line) && error(problem, loss, line) > error(problem, loss, trail[0])) {
      verdict = "It diverges: each step overshoots by more than the last. Lower the rate, then reset.";
      if (trail.length === 1 && error(problem, loss, line) < LARGEST_ERROR) trail.push(line);
      break;
    }
    trail.push(line);
    if (reading(line).isBest) verdict = `Reached the floor in ${steps()}.`;
    else if (trail.length > last) verdict = `Still short of the floor after ${steps()}.`;
    else if (loss === "absolute" && isHopping(trail)) {
      verdict = `After ${steps()} it only hops about, because absolute error stays steep right down to its floor. Lower the rate to get nearer.`;
    }
  }
  change({ line: here(), trail });
  if (verdict) pause();
  say("descent-verdict", verdict);
  say("descent-steps", verdict ? "" : `${steps()} so far.`);
}

/** @type {(line: Line) => boolean} */
function isOutOfSight(line) {
  const { problem, loss, view } = state;
  const target = best(problem, loss).line;
  return !view.across.every((x) => Math.abs(height(line, x) - height(target, x)) < OUT_OF_SIGHT * span(view.up));
}

/**
 * Whether the latest run of steps found no lower error than the run before it.
 * @type {(trail: Line[]) => boolean}
 */
function isHopping(trail) {
  if (trail.length % PATIENCE !== 1 || trail.length < 2 * PATIENCE) return false;
  const errors = trail.slice(-2 * PATIENCE).map((line) => error(state.problem, "absolute", line));
  return Math.min(...errors.slice(PATIENCE)) >= Math.min(...errors.slice(0, PATIENCE));
}
