// More features: a polynomial of rising degree, its error on points that it has not seen, and ridge.

import { meanSquaredError, polynomial, split } from "../arithmetic/curves.js";
import { Axes } from "../kit/axes.js";
import { equation, showEquation, slider } from "../kit/controls.js";
import { byId, clamp, dots, path, say, segment, set } from "../kit/dom.js";
import { figure } from "../kit/format.js";
import { axesAround, marks, trace } from "../kit/scatter.js";
import { pointsOf } from "../scene.js";
import { change, followers, state, watch } from "../state.js";
import { isShown, LAYOUT } from "./parts.js";

export const HIGHEST_DEGREE = 9;
const FEWEST_POINTS = 5; // three to bend a curve through, and two to judge it
const NO_RIDGE = -8; // the left end of the ridge's slider, which holds its logarithm

/** The column that the terms are made from, if there is one, or else the points on the main chart. */
function material() {
  const { scene, problem } = state;
  const { along } = scene.dataset;
  const points = along ? pointsOf(scene.dataset, along.x, along.y) : problem.points;
  const names = along ? { xName: along.name, yName: scene.dataset.response, isDate: along.isDate } : scene;
  // A row that stands only for itself was put in the sample for being extreme, and is no fair test.
  return { points: points.filter((point) => point.stands !== 1), names };
}

/** The curve of each degree that the training points allow, with its two errors. */
export function curves() {
  const { points } = material();
  const { training, heldOut } = split(points, clamp(state.training, [3, points.length - 2]));
  const highest = Math.min(HIGHEST_DEGREE, new Set(training.map((point) => point.x)).size - 1);
  if (points.length < FEWEST_POINTS || highest < 1) return null;
  const level = meanSquaredError(points, () => points[0].y);
  const all = Array.from({ length: highest }, (_, k) => {
    const fit = polynomial(training, k + 1, state.ridge);
    const errors = [training, heldOut].map((some) => meanSquaredError(some, fit.curve));
    return { ...fit, degree: k + 1, errors: errors.map((value) => (value < 1e-18 * level ? 0 : value)) };
  });
  const best = all.reduce((a, b) => (b.errors[1] < a.errors[1] ? b : a));
  return { training, heldOut, all, best, chosen: all[Math.min(state.degree, highest) - 1] };
}

export function startCurve() {
  followers.push(
    ({ scene }) => scene && { degree: 1, ridge: 0, training: Math.min(10, Math.ceil(0.7 * material().points.length)) },
  );
  const showDegree = slider("degree", (degree) => change({ degree: Math.round(degree) }));
  const showTraining = slider("training", (training) => change({ training: Math.round(training) }));
  const showRidge = slider("ridge", (power) => change({ ridge: power > NO_RIDGE ? 10 ** power : 0 }));
  watch(["problem", "degree", "ridge", "training", ...LAYOUT], () => {
    if (!isShown("curve")) return;
    const found = curves();
    [byId("curve-body").hidden, byId("curve-lacking").hidden] = [!found, Boolean(found)];
    if (!found) return;
    const { training, heldOut, all, chosen } = found;
    const most = Math.min(training.length + heldOut.length - 2, 200);
    showDegree({ value: chosen.degree, range: [1, all.length], step: 1 });
    showTraining({ value: training.length, range: [3, most], step: 1 });
    const power = state.ridge ? Math.log10(state.ridge) : NO_RIDGE;
    showRidge({ value: power, range: [NO_RIDGE, 2], step: 0.25, text: figure(state.ridge, 2) });
    showEquation("curve-equation", written(chosen.degree));
    say("training-error", figure(chosen.errors[0]));
    say("held-out-error", figure(chosen.errors[1]));
    say("largest-weight", figure(Math.max(...chosen.weights.map(Math.abs))));
    const isJudged = isShown("held-out");
    const points = [...training, ...(isJudged ? heldOut : [])];
    const axes = axesAround(
      byId("curve-chart"),
      points,
      material().names,
      heldOut.map((point) => point.y),
    );
    byId("curve-points").replaceChildren(
      ...marks(axes, points, (i) => (i < training.length ? "dot" : "held-out")).reverse(),
    );
    set(byId("curve"), { d: trace(axes, chosen.curve, [training[0].x, training[training.length - 1].x]) });
    if (isJudged)
      drawErrors(
        all.map((fit) => fit.errors),
        chosen.degree,
      );
  });
}

/** @type {(degree: number) => string} */
function written(degree) {
  const terms = Array.from({ length: degree }, (_, k) => `w${"₁₂₃₄₅₆₇₈₉"[k]}x${k ? "¹²³⁴⁵⁶⁷⁸⁹"[k] : ""}`);
  return equation([...(degree > 3 ? [terms[0], terms[1], "…", terms[degree - 1]] : terms), "b"]);
}

/**
 * Both errors by degree, on a scale of powers of ten. An error of 0 is drawn on the bottom edge.
 * @type {(errors: number[][], degree: number) => void}
 */
function drawErrors(errors, degree) {
  const powers = errors.flat().filter(Boolean).map(Math.log10);
  const [low, high] = powers.length ? [Math.floor(Math.min(...powers) - 0.3), Math.ceil(Math.max(...powers))] : [-1, 0];
  const decades = Array.from({ length: high - low + 1 }, (_, k) => high - k).filter(
    (_, k) => k % Math.ceil((high - low) / 5) === 0,
  );
  const axes = new Axes(
    byId("errors-chart"),
    {
      name: "degree",
      range: [0.6, errors.length + 0.4],
      ticks: errors.map((_, k) => ({ at: k + 1, label: `${k + 1}` })),
    },
    {
      name: "mean squared error",
      range: [low, high],
      ticks: decades.map((at) => ({ at, label: at > low || errors.flat().every(Boolean) ? figure(10 ** at) : "0" })),
    },
  );
  ["training", "held-out"].forEach((name, j) => {
    const places = errors.map((pair, k) => axes.place({ x: k + 1, y: Math.max(Math.log10(pair[j]), low) }));
    set(byId(`${name}-path`), { d: path(places) });
    set(byId(`${name}-dots`), { d: dots(places) });
  });
  set(byId("degree-mark"), { d: segment([axes.x(degree), axes.top], [axes.x(degree), axes.bottom]) });
}
