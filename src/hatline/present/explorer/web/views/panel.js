// What surrounds the main chart: the equation, the sliders, the switches, the legend and the meter.

import { best } from "../arithmetic/problem.js";
import { height, lineThrough } from "../arithmetic/squares.js";
import { equation, showEquation, showMeter, slider } from "../kit/controls.js";
import { byId, input, say } from "../kit/dom.js";
import { precise } from "../kit/format.js";
import { change, isSample, reading, state, watch } from "../state.js";
import { isShown } from "./parts.js";

/** @import {Loss} from "../arithmetic/problem.js" */
/** @import {Line} from "../arithmetic/squares.js" */

/** @type {Loss[]} */
export const LOSSES = ["squared", "absolute"];

/**
 * The slope and the intercept, to the digits that the view can tell apart.
 * @type {(line: Line) => string[]}
 */
export function numbersOf({ w, b }) {
  const { slopeStep, yStep, pivot } = state.view;
  return [precise(w, pivot ? Math.min(slopeStep, yStep / Math.abs(pivot)) : slopeStep), precise(b, yStep)];
}

/** @type {(line: Line) => string} */
export const written = (line) => equation(numbersOf(line).map((number, j) => (j ? number : `${number}x`)));

/** @type {(loss: Loss) => boolean} */
export const isRevealed = (loss) =>
  state.revealed && (loss === state.loss || isShown("loss")) && (loss === "squared" || Boolean(state.problem.absolute));

export const hasSquares = () => state.squares && state.loss === "squared" && isShown("squares");

export function startPanel() {
  const showSlope = slider("slope", (w) => {
    change({ line: lineThrough(w, state.view.pivot, height(state.line, state.view.pivot)) });
  });
  const showIntercept = slider("intercept", (b) => change({ line: { w: state.line.w, b } }));
  input("show-squares").addEventListener("change", () => change({ squares: input("show-squares").checked }));
  input("reveal").addEventListener("change", () => change({ revealed: input("reveal").checked }));
  for (const loss of LOSSES) byId(`loss-${loss}`).addEventListener("change", () => change({ loss, revealed: true }));

  watch(["line", "problem", "view", "loss", "squares", "revealed", "parts", "everything"], () => {
    const { line, view, problem, loss, squares, revealed } = state;
    const target = best(problem, loss).line;
    const lift = view.pivot * line.w;
    showSlope({ value: line.w, range: view.slopes, step: view.slopeStep, best: target.w });
    showIntercept({
      value: line.b,
      range: view.heights.map((level) => level - lift),
      step: view.yStep,
      best: target.b + view.pivot * (target.w - line.w),
    });
    showEquation("equation", written(line));
    showMeter("meter", reading(), isShown("floor"));
    say("meter-name", `${loss === "absolute" && isSample() ? "Estimated" : "Total"} ${loss} error`);
    input(`loss-${loss}`).checked = true;
    input("loss-absolute").disabled = !problem.absolute;
    input("show-squares").checked = squares;
    input("show-squares").disabled = loss !== "squared";
    input("reveal").checked = revealed;
    showLegend();
  });
}

function showLegend() {
  const { problem, scene } = state;
  const isWeighted = scene.dataset.weights.length > 0;
  say("key-point", scene.dataset.noun + (isWeighted ? ", sized by its row weight" : ""));
  say("key-square-name", isWeighted ? "its square × row weight" : "its square");
  byId("key-square").hidden = !hasSquares();
  for (const loss of LOSSES) {
    byId(`key-${loss}`).hidden = !isRevealed(loss);
    say(`key-${loss}-line`, written(best(problem, loss).line));
  }
  byId("key-ties").hidden = !isRevealed("absolute") || !problem.absolute?.ties.length;
}
