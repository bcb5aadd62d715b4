// Samples that might have been drawn: the least-squares line taken as true, with new noise.

import { height, leastSquares, lineThrough, sum } from "./squares.js";

/** @import {Problem} from "./problem.js" */
/** @import {Line, Point} from "./squares.js" */

/**
 * The residual standard deviation. `freedom` is the number of rows less that of coefficients.
 * @type {(problem: Problem, freedom: number) => number}
 */
export const noiseOf = ({ sums }, freedom) => Math.sqrt(sums.floor / freedom);

/** @type {(problem: Problem, noise: number) => number} */
export const standardError = ({ sums }, noise) => noise / Math.sqrt(sums.spread[0][0]);

/** @type {(values: number[]) => number} */
export function deviation(values) {
  const mean = sum(values, (value) => value) / values.length;
  return Math.sqrt(sum(values, (value) => (value - mean) ** 2) / (values.length - 1));
}

/**
 * New values of y at the same x, and their least-squares line.
 * @type {(problem: Problem, noise: number, normal: () => number) => {points: Point[], line: Line}}
 */
export function drawnAgain({ points, sums }, noise, normal) {
  const [truth, [centre], [[spread]]] = [leastSquares(sums), sums.centre, sums.spread];
  const errors = points.map((p) => (noise * normal()) / Math.sqrt(p.weight));
  // The line needs only Σ e and Σ e (x - x̄). The rows that a large table keeps off the page add a
  // normal pair to them, whose covariance is noise² times those rows' own moments.
  const [own, across, far] = [sums.weight, 0, spread].map(
    (all, power) => all - sum(points, (p) => p.weight * (p.x - centre) ** power),
  );
  const root = Math.sqrt(own > 1e-9 * sums.weight ? own : 0);
  const [first, shared] = [normal(), root && across / root];
  const unseen = [root * first, shared * first + Math.sqrt(Math.max(root && far - shared ** 2, 0)) * normal()];
  const [lift, twist] = unseen.map(
    (part, power) => noise * part + sum(points, (p, i) => p.weight * errors[i] * (p.x - centre) ** power),
  );
  return {
    points: points.map((p, i) => ({ ...p, y: height(truth, p.x) + errors[i] })),
    line: lineThrough(truth.w + twist / spread, centre, sums.mean + lift / sums.weight),
  };
}

/**
 * Standard normal numbers, the same for the same seed, so that a whole class sees the same samples.
 * They are Box and Muller's transform of Park and Miller's generator.
 * @type {(seed: number) => () => number}
 */
export function normals(seed) {
  const modulus = 2 ** 31 - 1;
  let value = seed;
  const uniform = () => {
    value = (value * 48_271) % modulus;
    return value / modulus;
  };
  return () => Math.sqrt(-2 * Math.log(uniform())) * Math.cos(2 * Math.PI * uniform());
}
