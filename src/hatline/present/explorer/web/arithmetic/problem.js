// A line's error under either loss, and the ways down it.

import { leastAbsolute, pulled } from "./absolute.js";
import { bestIntercept, height, leastSquares, lineThrough, residual, squaredError, sumsOf } from "./squares.js";

/** @import {Best} from "./absolute.js" */
/** @import {Line, Point, Sums} from "./squares.js" */
/** @typedef {"squared" | "absolute"} Loss */
/**
 * @typedef {object} Problem
 * @property {Point[]} points all the rows, or a sample of them
 * @property {number} count of all the rows
 * @property {Sums} sums
 * @property {Best | null} absolute null if it is not known
 */

/** @type {(points: Point[], preferred?: Line) => Problem} */
export function problemOf(points, preferred) {
  const sums = sumsOf(points);
  return { points, count: points.length, sums, absolute: leastAbsolute(points, sums, preferred) };
}

/** @type {(problem: Problem) => boolean} */
export const isSampled = (problem) => problem.count > problem.points.length;

/** @type {(problem: Problem, loss: Loss) => Best} */
export function best({ sums, absolute }, loss) {
  return loss === "absolute" && absolute ? absolute : { line: leastSquares(sums), floor: sums.floor, ties: [] };
}

/** @type {(problem: Problem, loss: Loss, line: Line) => number} */
export function error(problem, loss, line) {
  if (loss === "squared") return squaredError(problem.sums, [line.w], line.b);
  const base = isSampled(problem) ? best(problem, loss).floor : 0;
  return base + pulledBy(problem, line, (point) => residual(line, point));
}

/** @type {(problem: Problem, line: Line, term: (point: Point) => number) => number} */
function pulledBy(problem, line, term) {
  const anchor = isSampled(problem) ? best(problem, "absolute").line : null;
  return pulled(problem.points, (p) => residual(line, p), anchor && ((p) => residual(anchor, p)), term);
}

/**
 * The origin and the unit of x: 0 and 1, or its mean and standard deviation.
 * @type {(problem: Problem, standardised: boolean) => number[]}
 */
const scaleOf = ({ sums }, standardised) =>
  standardised ? [sums.centre[0], Math.sqrt(sums.spread[0][0] / sums.weight)] : [0, 1];

/**
 * The error's derivatives by the weight and by the bias, for x as it is or standardised.
 * @type {(problem: Problem, loss: Loss, line: Line, standardised: boolean) => number[]}
 */
export function gradient(problem, loss, line, standardised) {
  const [origin, unit] = scaleOf(problem, standardised);
  if (loss === "absolute") {
    return [-pulledBy(problem, line, (p) => p.x - origin) / unit, -pulledBy(problem, line, () => 1)];
  }
  const { weight, centre, spread, slopes } = problem.sums;
  const byBias = 2 * weight * (line.b - bestIntercept(problem.sums, [line.w]));
  return [(2 * spread[0][0] * (line.w - slopes[0]) + byBias * (centre[0] - origin)) / unit, byBias];
}

/**
 * One step against the gradient.
 * @type {(problem: Problem, loss: Loss, line: Line, rate: number, standardised: boolean) => Line}
 */
export function descended(problem, loss, line, rate, standardised) {
  const [origin, unit] = scaleOf(problem, standardised);
  const [byWeight, byBias] = gradient(problem, loss, line, standardised);
  return lineThrough(line.w - (rate * byWeight) / unit, origin, height(line, origin) - rate * byBias);
}

/**
 * For each level, the lines around the best one whose error is that much above the floor.
 * @type {(problem: Problem, loss: Loss, reach: number, levels: number[]) => Line[][]}
 */
export function contours(problem, loss, reach, levels) {
  const { line, floor } = best(problem, loss);
  const { weight, centre, spread } = problem.sums;
  const tilt = Math.sqrt(weight / spread[0][0]);
  const power = loss === "squared" ? 0.5 : 1; // makes the excess close to linear along a ray
  const radii = [0, ...Array.from({ length: 12 }, (_, k) => reach * 1.7 ** (k - 9))];
  const rays = Array.from({ length: 72 }, (_, k) => {
    const [across, up] = [Math.cos((k * Math.PI) / 36) * tilt, Math.sin((k * Math.PI) / 36)];
    /** @type {(radius: number) => Line} */
    const at = (r) => lineThrough(line.w + r * across, centre[0], height(line, centre[0]) + r * up);
    const excess = radii.map((r) => Math.max(error(problem, loss, at(r)) - floor, 0) ** power);
    return levels.map((level) => {
      const found = excess.findIndex((value) => value >= level ** power);
      const i = found > 0 ? found : radii.length - 1;
      const share = (level ** power - excess[i - 1]) / (excess[i] - excess[i - 1] || 1);
      return at(radii[i - 1] + share * (radii[i] - radii[i - 1]));
    });
  });
  return levels.map((_, k) => rays.map((ray) => ray[k]));
}
