// Two predictors: the sliders, the meter and the working of a plane. box.js draws it.

import { pulled } from "../arithmetic/absolute.js";
import { bestIntercept, squaredError, sum, withoutRounding } from "../arithmetic/squares.js";
import { rangeOf, span } from "../kit/axes.js";
import { equation, readingOf, showEquation, showMeter, slider } from "../kit/controls.js";
import { byId, clamp, onArrows, onDrag, say } from "../kit/dom.js";
import { onGrid, precise, roundStep } from "../kit/format.js";
import { change, followers, state, watch } from "../state.js";
import { drawBox } from "./box.js";
import { isShown, LAYOUT } from "./parts.js";
import { workingOf } from "./working.js";

/** @import {Space} from "../scene.js" */

const chart = byId("space");
const spaceNow = () => /** @type {Space} */ (state.scene.dataset.space);

/** @type {(plane: number[], x: number[]) => number} */
const heightOf = ([b, w1, w2], x) => b + w1 * x[0] + w2 * x[1];

/** The ranges and steps that suit the data, and the best plane under the fit's own loss. */
function frameOf({ points, sums: given, absolute } = spaceNow()) {
  const sums = withoutRounding(given);
  const ranges = [...sums.centre, sums.mean].map((mean, j) =>
    rangeOf([mean, ...points.map((p) => p[j])], j < 2 ? 0.04 : 0.2),
  );
  return {
    sums,
    ranges,
    pivots: sums.centre.map((mean, j) => (Math.abs(mean) > 1.5 * span(ranges[j]) ? mean : 0)),
    yStep: roundStep(span(ranges[2]) / 250),
    best: absolute?.coefficients ?? [bestIntercept(sums, sums.slopes), ...sums.slopes],
  };
}

/** @type {(plane: number[]) => number} */
function errorOf(plane) {
  const { weights, stands } = state.scene.dataset;
  const { points, sums, absolute } = spaceNow();
  if (!absolute) return squaredError(sums, plane.slice(1), plane[0]);
  const rows = points.map((at, i) => ({ at, weight: weights[i] ?? 1, stands: stands[i] }));
  /** @type {(by: number[]) => (row: {at: number[]}) => number} */
  const missed = (by) => (row) => row.at[2] - heightOf(by, row.at);
  const anchor = stands.length ? missed(absolute.coefficients) : null;
  return (anchor ? absolute.floor : 0) + pulled(rows, missed(plane), anchor, missed(plane));
}

export function startPlane() {
  followers.push(({ scene }) => {
    const space = scene?.dataset.space ?? undefined;
    return space && { plane: space.start ?? [onGrid(space.sums.mean, frameOf(space).yStep), 0, 0] };
  });
  const showIntercept = slider("plane-intercept", (b) => change({ plane: [b, ...state.plane.slice(1)] }));
  const showSlopes = [1, 2].map((j) =>
    slider(`plane-slope-${j}`, (w) => {
      const plane = [...state.plane];
      [plane[0], plane[j]] = [plane[0] - (w - plane[j]) * frameOf().pivots[j - 1], w];
      change({ plane });
    }),
  );
  byId("plane-best").addEventListener("click", () => change({ plane: frameOf().best }));
  /** @type {(turn: number, tilt: number) => void} */
  const look = (turn, tilt) => change({ angles: [turn, clamp(tilt, [-0.3, 1.4])] });
  onDrag(chart, (_, [x0, y0]) => {
    const [turn, tilt] = state.angles;
    return ([x, y]) => look(turn + (x - x0) / 120, tilt + (y - y0) / 160);
  });
  onArrows(chart, (across, up) => look(state.angles[0] + across / 10, state.angles[1] - up / 10));

  watch(LAYOUT, () => isShown("plane") && describe());
  watch(["plane", "angles", ...LAYOUT], () => {
    if (!isShown("plane")) return;
    const [{ plane, angles }, space, { sums, ranges, pivots, yStep, best }] = [state, spaceNow(), frameOf()];
    const [intercept, ...slopes] = plane;
    const terms = slopes.map((w, j) => {
      const reach = span(ranges[2]) / span(ranges[j]);
      const [step, target] = [roundStep(reach / 100), best[j + 1]];
      showSlopes[j]({
        value: w,
        range: [Math.min(target, 0) - reach / 2, Math.max(target, 0) + reach / 2],
        step,
        best: target,
      });
      return `${precise(w, pivots[j] ? Math.min(step, yStep / Math.abs(pivots[j])) : step)}x${"₁₂"[j]}`;
    });
    const lift = sum(pivots, (at, j) => at * slopes[j]);
    const levels = [heightOf(best, pivots) - lift, sums.mean - lift];
    const range = [Math.min(...levels) - span(ranges[2]) / 2, Math.max(...levels) + span(ranges[2]) / 2];
    showIntercept({ value: intercept, range, step: yStep, best: levels[0] });
    showEquation("plane-equation", equation([...terms, precise(intercept, yStep)]));
    const full = errorOf([sums.mean + span(ranges[2]) / 3, 0, 0]);
    showMeter(
      "plane-meter",
      readingOf(errorOf(plane), space.absolute?.floor ?? sums.floor, full, state.scene.dataset.loss),
    );
    drawBox(chart, space, state.scene.dataset.weights, ranges, angles, (x) => heightOf(plane, x));
  });
}

function describe() {
  const [{ loss, stands }, { names }] = [state.scene.dataset, spaceNow()];
  say("plane-names", `x₁ is ${names[0]}, x₂ is ${names[1]}, and y is ${names[2]}. Drag the box to turn it.`);
  say("plane-meter-name", `${loss === "absolute" && stands.length ? "Estimated" : "Total"} ${loss} error`);
  byId("plane-solution").hidden = loss !== "squared";
  byId("plane-working").replaceChildren(...workingOf(frameOf().sums));
}
