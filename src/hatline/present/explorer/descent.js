// Gradient descent from wherever the line is.

import { best, curvatures, descended, error, height } from "./arithmetic.js";
import { span } from "./axes.js";
import { slider } from "./controls.js";
import { byId, input, say } from "./dom.js";
import { figure, onGrid, roundStep } from "./format.js";
import { change, state, watch } from "./state.js";

const MOST_STEPS = 5000;
let [rate, timer] = [0, 0];

const isStandardised = () => input("standardise").checked;

/** The largest stable rate. Absolute error has none, so take one whose steps are of a like size. */
function limit() {
  const stable = 1 / curvatures(state.problem.sums, isStandardised())[1];
  return state.loss === "squared" ? stable : (stable * span(state.view.up)) / 10;
}

export function startDescent() {
  const showRate = slider("rate", (value) => {
    rate = value;
    refresh();
  });
  function refresh(afresh = false) {
    const step = roundStep(limit() / 100);
    if (afresh) rate = onGrid(0.6 * limit(), step);
    showRate({ value: rate, range: [step, onGrid(1.4 * limit(), step)], step, best: Number.NaN });
    const hasLimit = state.loss === "squared";
    say("rate-limit", hasLimit ? `Stable below ${figure(limit(), 3)}.` : "A smaller rate ends nearer the floor.");
    byId("rate-limit").classList.toggle("warning", hasLimit && rate >= limit());
  }
  byId("standardise").addEventListener("change", () => refresh(true));
  byId("step").addEventListener("click", () => walk(1));
  byId("play").addEventListener("click", () => (timer ? pause() : play()));
  watch((changed) => {
    if (changed.scene) {
      const [flattest, steepest] = curvatures(state.problem.sums, false);
      input("standardise").checked = steepest > 200 * flattest; // or the walk would take thousands of steps
    }
    if (changed.problem || changed.loss) refresh(Boolean(changed.scene || changed.loss));
    if (changed.trail?.length !== 0) return;
    pause();
    for (const id of ["descent-verdict", "descent-steps"]) say(id, "");
  });
}

export function play() {
  pause();
  say("play", "Pause");
  const tick = () => {
    // The first steps are slow enough to follow. The long crawl along the valley is not.
    timer = setTimeout(tick, Math.max(16, 350 * 0.8 ** state.trail.length));
    walk(1 + (state.trail.length >> 6));
  };
  tick();
}

function pause() {
  clearTimeout(timer);
  timer = 0;
  say("play", "Play");
}

/**
 * Takes so many steps, unless it arrives or diverges first, and then draws once.
 * @type {(count: number) => void}
 */
function walk(count) {
  const { problem, loss, view } = state;
  const { line: target, floor } = best(problem, loss);
  const trail = state.trail.length ? [...state.trail] : [state.line];
  let verdict = "";
  const steps = () => `${trail.length - 1} step${trail.length > 2 ? "s" : ""}`;
  for (let k = 0; k < count && !verdict; k++) {
    const line = descended(problem, loss, trail[trail.length - 1], rate, isStandardised());
    const gap = Math.max(...view.across.map((x) => Math.abs(height(line, x) - height(target, x)))) / span(view.up);
    const hasArrived = gap < 2e-4 || error(problem, loss, line) <= floor;
    if (gap < 100) trail.push(hasArrived ? target : line);
    else verdict = "It diverges: each step overshoots by more than the last. Lower the rate, or reset.";
    if (hasArrived) verdict = `Reached the floor in ${steps()}.`;
    else if (trail.length % MOST_STEPS === 1) verdict ||= `Still short of the floor after ${steps()}.`;
  }
  change({ line: trail[trail.length - 1], trail });
  if (verdict) pause();
  say("descent-verdict", verdict);
  say("descent-steps", verdict ? "" : `${steps()} so far.`);
}
