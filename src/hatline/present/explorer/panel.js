// What surrounds the main chart: the equation, the sliders, the switches and the meter.

import { best, bestIntercept, error, height, lineThrough } from "./arithmetic.js";
import { span } from "./axes.js";
import { equation, showEquation, showMeter, slider } from "./controls.js";
import { byId, input, say } from "./dom.js";
import { precise } from "./format.js";
import { change, isSample, state, watch } from "./state.js";

/** @import {Line, Loss} from "./arithmetic.js" */

/** @type {Loss[]} */
const LOSSES = ["squared", "absolute"];

/** @type {(line: Line) => string} */
function written({ w, b }) {
  const { slopeStep, yStep, pivot } = state.view;
  const finest = pivot ? Math.min(slopeStep, yStep / Math.abs(pivot)) : slopeStep;
  return equation([`${precise(w, finest)}x`, precise(b, yStep)]);
}

export function startPanel() {
  const showSlope = slider("slope", (w) => {
    change({ line: lineThrough(w, state.view.pivot, height(state.line, state.view.pivot)) });
  });
  const showIntercept = slider("intercept", (b) => change({ line: { w: state.line.w, b } }));
  input("show-squares").addEventListener("change", () => change({ squares: input("show-squares").checked }));
  input("reveal").addEventListener("change", () => change({ revealed: input("reveal").checked }));
  for (const loss of LOSSES) byId(`loss-${loss}`).addEventListener("change", () => change({ loss, revealed: true }));

  watch(() => {
    const { line, view, problem, loss, squares, revealed } = state;
    const target = best(problem, loss);
    const lift = view.pivot * line.w;
    showSlope({ value: line.w, range: view.slopes, step: view.slopeStep, best: target.line.w });
    showIntercept({
      value: line.b,
      range: view.heights.map((level) => level - lift),
      step: view.yStep,
      best: target.line.b + view.pivot * (target.line.w - line.w),
    });
    showEquation("equation", written(line));
    const flat = { w: 0, b: bestIntercept(problem.sums, [0]) + span(view.up) / 3 };
    showMeter(
      "meter",
      error(problem, loss, line),
      target.floor,
      error(problem, loss, flat),
      loss === "squared" ? 2 : 1,
    );
    say("meter-name", `${loss === "absolute" && isSample() ? "Estimated" : "Total"} ${loss} error`);
    input(`loss-${loss}`).checked = true;
    input("loss-absolute").disabled = !problem.absolute;
    input("show-squares").checked = squares;
    input("show-squares").disabled = loss !== "squared";
    input("reveal").checked = revealed;
    byId("key-square").hidden = !squares || loss !== "squared";
    for (const each of LOSSES) {
      byId(`key-${each}`).hidden = !revealed || (each === "absolute" && !problem.absolute);
      say(`key-${each}-line`, written(best(problem, each).line));
    }
  });
}
