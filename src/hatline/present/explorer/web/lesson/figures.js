// What a lesson writes as {{name}}. Each is kept true of what is on the screen. lessons.py lists the names.

import { best } from "../arithmetic/problem.js";
import { residual, sum, unlessRounding } from "../arithmetic/squares.js";
import { figure } from "../kit/format.js";
import { reading, state } from "../state.js";
import { curves } from "../views/curve.js";
import { limit } from "../views/descent.js";
import { numbersOf, written } from "../views/panel.js";
import { uncertainty } from "../views/samples.js";

/** @type {(value: number | undefined, digits?: number) => string} */
const known = (value, digits = 4) => (Number.isFinite(value) ? figure(Number(value), digits) : "–");

const sums = () => state.problem.sums;
const bestLine = () => best(state.problem, state.loss).line;

/** @type {Record<string, () => string>} */
export const FIGURES = {
  x: () => state.scene.xName,
  y: () => state.scene.yName,
  x1: () => state.scene.dataset.space?.names[0] ?? "x₁",
  x2: () => state.scene.dataset.space?.names[1] ?? "x₂",
  example: () => state.scene.dataset.noun,
  examples: () => `${state.scene.dataset.noun}s`,
  count: () => figure(state.problem.count),
  w: () => numbersOf(state.line)[0],
  b: () => numbersOf(state.line)[1],
  line: () => written(state.line),
  cost: () => reading().shown(reading().total),
  floor: () => reading().shown(reading().floor),
  "residual sum": () => {
    const { weight, mean, centre } = sums();
    const size = sum([mean, state.line.b, state.line.w * centre[0]], Math.abs);
    return figure(weight * unlessRounding(residual(state.line, { x: centre[0], y: mean, weight }), size));
  },
  "best w": () => numbersOf(bestLine())[0],
  "best b": () => numbersOf(bestLine())[1],
  "squared w": () => numbersOf(best(state.problem, "squared").line)[0],
  "squared b": () => numbersOf(best(state.problem, "squared").line)[1],
  "absolute w": () => (state.problem.absolute ? numbersOf(state.problem.absolute.line)[0] : "–"),
  "mean x": () => figure(sums().centre[0], 6),
  "mean y": () => figure(sums().mean, 6),
  "sum xy": () => figure(sums().slopes[0] * sums().spread[0][0], 6),
  "sum xx": () => figure(sums().spread[0][0], 6),
  rate: () => figure(state.rate),
  "stable rate": () => (state.loss === "squared" ? figure(limit(), 3) : "–"),
  degree: () => known(curves()?.chosen.degree),
  "best degree": () => known(curves()?.best.degree),
  ridge: () => figure(state.ridge, 2),
  "training count": () => known(curves()?.training.length),
  "held-out count": () => known(curves()?.heldOut.length),
  "training error": () => known(curves()?.chosen.errors[0]),
  "held-out error": () => known(curves()?.chosen.errors[1]),
  samples: () => figure(state.samples.length),
  spread: () => known(uncertainty().spread || undefined, 3),
  "standard error": () => known(uncertainty().error, 3),
};
