// Polynomials by least squares or ridge, learnt from some points and judged on the others.

import { sum } from "./squares.js";

/** @import {Point} from "./squares.js" */
/** @typedef {(x: number) => number} Curve */
/** @typedef {{training: Point[], heldOut: Point[]}} Split */

/**
 * So many training points, evenly spaced in the order of x. They include both ends, so that no
 * held-out point asks a curve to extrapolate.
 * @type {(points: Point[], count: number) => Split}
 */
export function split(points, count) {
  const order = [...points].sort((a, b) => a.x - b.x);
  const chosen = new Set(Array.from({ length: count }, (_, k) => Math.round((k * (order.length - 1)) / (count - 1))));
  return { training: order.filter((_, i) => chosen.has(i)), heldOut: order.filter((_, i) => !chosen.has(i)) };
}

/** @type {(points: Point[], term: (point: Point) => number) => number} */
const mean = (points, term) => sum(points, (p) => p.weight * term(p)) / sum(points, (p) => p.weight);

/** @type {(points: Point[], curve: Curve) => number} */
export const meanSquaredError = (points, curve) => mean(points, (p) => (p.y - curve(p.x)) ** 2);

/**
 * The least mean squared error + ridge × Σ w². The features are the powers of x scaled to [-1, 1],
 * each standardised, so this is hatline's `ridge` on those powers. The points are in order of x.
 * @type {(points: Point[], degree: number, ridge: number) => {curve: Curve, weights: number[]}}
 */
export function polynomial(points, degree, ridge) {
  const [low, high, total] = [points[0].x, points[points.length - 1].x, sum(points, (p) => p.weight)];
  const features = Array.from({ length: degree }, (_, k) => {
    /** @type {Curve} */
    const power = (x) => ((2 * (x - low)) / (high - low) - 1) ** (k + 1);
    const centre = mean(points, (p) => power(p.x));
    const scale = Math.sqrt(mean(points, (p) => (power(p.x) - centre) ** 2));
    return (/** @type {number} */ x) => (power(x) - centre) / scale;
  });
  const level = mean(points, (p) => p.y);
  // The penalty is a further row for each feature, which asks its weight to be 0.
  /** @type {(value: (point: Point) => number, own: number) => number[]} */
  const column = (value, own) => [
    ...points.map((p) => Math.sqrt(p.weight / total) * value(p)),
    ...features.map((_, k) => (k === own ? Math.sqrt(ridge) : 0)),
  ];
  const weights = solve(
    features.map((feature, k) => column((p) => feature(p.x), k)),
    column((p) => p.y - level, -1),
  );
  return { curve: (x) => level + sum(features, (feature, k) => weights[k] * feature(x)), weights };
}

const ALIASED = 1e-10; // what the earlier columns may leave of a column of length 1 that adds nothing

/**
 * Least squares by modified Gram-Schmidt, which keeps the digits that XᵀX would lose on high powers.
 * @type {(columns: number[][], target: number[]) => number[]}
 */
function solve(columns, target) {
  const rest = [...columns, target];
  const shares = columns.map((_, j) => {
    const own = rest[j];
    const square = sum(own, (value) => value * value);
    return rest.map((other, k) => {
      if (k <= j || !(square > ALIASED ** 2)) return 0;
      const share = sum(own, (value, i) => value * other[i]) / square;
      rest[k] = other.map((value, i) => value - share * own[i]);
      return share;
    });
  });
  const weights = columns.map(() => 0);
  for (let j = columns.length - 1; j >= 0; j--) {
    weights[j] = shares[j][columns.length] - sum(weights, (w, k) => shares[j][k] * w);
  }
  return weights;
}
