// Least absolute error. Over slope and intercept it is made of flat pieces, which meet in corners:
// the lines through two points. The best lines are one corner, or a polygon between several.

import { height, leastSquares, lineThrough, residual, sum } from "./squares.js";

/** @import {Line, Point, Sums} from "./squares.js" */
/**
 * `ties` are the corners of the polygon of equally good lines, in order. A lone best line has none.
 * @typedef {{line: Line, floor: number, ties: Line[]}} Best
 */
/** @typedef {{pivot: Point, w: number}} Corner */

const NEGLIGIBLE = 1e-10; // as a share of the scatter of y, or of the total pull of the points

/**
 * Among equally good lines it takes the nearest to `preferred`, so that the choice holds still
 * while the points move.
 * @type {(points: Point[], sums: Sums, preferred?: Line) => Best}
 */
export function leastAbsolute(points, sums, preferred = leastSquares(sums)) {
  const scatter = Math.sqrt(sums.spread[0][0] / sums.weight);
  const near = NEGLIGIBLE * Math.hypot(Math.sqrt(sums.floor / sums.weight), sums.slopes[0] * scatter);
  /** @type {(corner: Corner) => number} */
  const error = (corner) => sum(points, (p) => p.weight * Math.abs(missed(corner, p)));
  const middle = median(points.map((p) => [residual(leastSquares(sums), p), p.weight]));
  let corner = turnedAbout(points[middle], points);
  for (;;) {
    const steepest = turnsAt(corner, points, near).reduce((a, b) => (b.rate < a.rate ? b : a));
    const next = turnedAbout(steepest.pivot, points);
    if (!(error(next) < error(corner) * (1 - 1e-14))) break;
    corner = next;
  }
  // In these coordinates, distance is the root mean square of the gap between two lines.
  /** @type {(line: Line) => number[]} */
  const place = (line) => [line.w * scatter, height(line, sums.centre[0])];
  const lines = tiedWith(corner, points, near, NEGLIGIBLE * sums.weight * scatter, scatter).map(({ pivot, w }) =>
    lineThrough(w, pivot.x, pivot.y),
  );
  const floor = error(corner);
  if (lines.length === 1) return { line: lines[0], floor, ties: [] };
  const [u, v] = [0, 1].map((j) => sum(lines, (line) => place(line)[j]) / lines.length);
  /** @type {(line: Line) => number} */
  const bearing = (line) => Math.atan2(place(line)[1] - v, place(line)[0] - u);
  const ties = lines.sort((a, b) => bearing(a) - bearing(b));
  const isTied = sum(points, (p) => p.weight * Math.abs(residual(preferred, p))) <= floor + near;
  return { line: isTied ? preferred : nearestOnEdge(ties, preferred, place), floor, ties };
}

/** @type {(corner: Corner, point: Point) => number} */
const missed = ({ pivot, w }, point) => point.y - pivot.y - w * (point.x - pivot.x);

/** @type {(a: Point, b: Point) => number} */
const slopeBetween = (a, b) => (b.y - a.y) / (b.x - a.x);

/**
 * The best slope through a pivot is a weighted median of the slopes to the other points.
 * @type {(pivot: Point, points: Point[]) => Corner}
 */
function turnedAbout(pivot, points) {
  const slopes = points
    .filter((p) => p.x !== pivot.x)
    .map((p) => [slopeBetween(pivot, p), p.weight * Math.abs(p.x - pivot.x)]);
  return { pivot, w: slopes.length ? slopes[median(slopes)][0] : 0 };
}

/**
 * The ways out of a corner: a turn either way about each point on the line, with the rate at which
 * it adds error. The points off the line pull, and those on it resist by their leverage.
 * @type {(corner: Corner, points: Point[], near: number) => {pivot: Point, way: number, rate: number}[]}
 */
function turnsAt(corner, points, near) {
  const on = points.filter((p) => Math.abs(missed(corner, p)) <= near).sort((a, b) => a.x - b.x);
  /** @type {(point: Point) => number} */
  const pull = (p) => (Math.abs(missed(corner, p)) <= near ? 0 : p.weight * Math.sign(missed(corner, p)));
  const [start, lift] = [on[0].x, sum(points, pull)];
  const twist = sum(points, (p) => pull(p) * (p.x - start));
  let [resistance, excessOnLeft] = [sum(on, (p) => p.weight * (p.x - start)), -sum(on, (p) => p.weight)];
  return on.flatMap((pivot, i) => {
    if (i) resistance += excessOnLeft * (pivot.x - on[i - 1].x);
    excessOnLeft += 2 * pivot.weight;
    if (i && pivot.x === on[i - 1].x) return [];
    return [1, -1].map((way) => ({ pivot, way, rate: resistance - way * (twist - lift * (pivot.x - start)) }));
  });
}

/**
 * Every corner that is as good as this best one. A turn that costs nothing leads to the next.
 * @type {(first: Corner, points: Point[], near: number, flat: number, scatter: number) => Corner[]}
 */
function tiedWith(first, points, near, flat, scatter) {
  const found = [first];
  for (const corner of found) {
    for (const { pivot, way } of turnsAt(corner, points, near).filter((turn) => turn.rate <= flat)) {
      const ahead = points.filter(
        (p) => Math.abs(missed(corner, p)) > near && way * missed(corner, p) * (p.x - pivot.x) > 0,
      );
      if (!ahead.length) continue;
      const w = way * ahead.reduce((least, p) => Math.min(least, way * slopeBetween(pivot, p)), Infinity);
      const isKnown = found.some((other) => Math.hypot((other.w - w) * scatter, missed(other, pivot)) <= near);
      if (!isKnown) found.push({ pivot, w });
    }
  }
  return found;
}

/** @type {(corners: Line[], target: Line, place: (line: Line) => number[]) => Line} */
function nearestOnEdge(corners, target, place) {
  /** @type {(a: Line, b: Line) => number[]} */
  const gap = (a, b) => place(b).map((value, j) => value - place(a)[j]);
  const candidates = corners.map((from, i) => {
    const to = corners[(i + 1) % corners.length];
    const [edge, toTarget] = [gap(from, to), gap(from, target)];
    const along = Math.min(Math.max(sum(edge, (d, j) => d * toTarget[j]) / sum(edge, (d) => d * d), 0), 1);
    return { w: from.w + along * (to.w - from.w), b: from.b + along * (to.b - from.b) };
  });
  return candidates.reduce((a, b) => (Math.hypot(...gap(b, target)) < Math.hypot(...gap(a, target)) ? b : a));
}

/**
 * The index of the weighted median of [value, weight] pairs.
 * @type {(pairs: number[][]) => number}
 */
function median(pairs) {
  const order = [...pairs.keys()].sort((i, j) => pairs[i][0] - pairs[j][0]);
  let left = sum(pairs, (pair) => pair[1]) / 2;
  for (const index of order) {
    left -= pairs[index][1];
    if (left <= 0) return index;
  }
  return order[order.length - 1];
}

/**
 * Σ sign(r) × term over all the rows, from a sample. The signs of the best fit's residuals sum to
 * nothing against each column, so taking them off leaves the sample to estimate only a difference.
 * With the residual as the term, that is the error above the floor.
 * @template {{weight: number, stands?: number}} P
 * @param {P[]} points
 * @param {(point: P) => number} missedBy the residual of the fit in question
 * @param {((point: P) => number) | null} missedByBest null if the points are all the rows
 * @param {(point: P) => number} term
 */
export function pulled(points, missedBy, missedByBest, term) {
  let total = 0;
  for (const p of points) {
    const pull = Math.sign(missedBy(p)) - (missedByBest ? Math.sign(missedByBest(p)) : 0);
    total += p.weight * (p.stands ?? 1) * pull * term(p);
  }
  return total;
}
