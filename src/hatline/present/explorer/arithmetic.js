// All the regression that the page does. It knows nothing of the screen.

/** @typedef {{x: number, y: number, weight: number}} Point */
/** @typedef {{w: number, b: number}} Line */
/** @typedef {"squared" | "absolute"} Loss */
/**
 * The moments of all the rows, about their means.
 * @typedef {object} Sums
 * @property {number} weight the count, or the total weight
 * @property {number[]} centre the mean of each predictor
 * @property {number} mean of the response
 * @property {number[][]} spread Σ (x - centre)(x - centre)ᵀ
 * @property {number[]} slopes of least squares
 * @property {number} floor the least sum of squares
 */
/** @typedef {{line: Line, floor: number}} Best */
/**
 * `points` are all the rows, or a sample of them. `absolute` is null if it is not known.
 * @typedef {{points: Point[], count: number, sums: Sums, absolute: Best | null}} Problem
 */

/** @type {<T>(items: T[], term: (item: T, index: number) => number) => number} */
export const sum = (items, term) => items.reduce((total, item, i) => total + term(item, i), 0);

/** @type {(line: Line, x: number) => number} */
export const height = (line, x) => line.w * x + line.b;

/** @type {(line: Line, point: Point) => number} */
export const residual = (line, point) => point.y - height(line, point.x);

/** @type {(w: number, x: number, y: number) => Line} */
export const lineThrough = (w, x, y) => ({ w, b: y - w * x });

/** @type {(points: Point[]) => Problem} */
export function problemOf(points) {
  const sums = sumsOf(points);
  return { points, count: points.length, sums, absolute: leastAbsolute(points, sums) };
}

/** @type {(points: Point[]) => Sums} */
function sumsOf(points) {
  const weight = sum(points, (p) => p.weight);
  const [first] = points;
  const centre = first.x + sum(points, (p) => p.weight * (p.x - first.x)) / weight;
  const mean = first.y + sum(points, (p) => p.weight * (p.y - first.y)) / weight;
  const spread = sum(points, (p) => p.weight * (p.x - centre) ** 2);
  const slope = spread && sum(points, (p) => p.weight * (p.x - centre) * (p.y - mean)) / spread;
  const floor = sum(points, (p) => p.weight * (p.y - mean - slope * (p.x - centre)) ** 2);
  return { weight, centre: [centre], mean, spread: [[spread]], slopes: [slope], floor };
}

/** @type {(sums: Sums, slopes: number[]) => number} */
export const bestIntercept = (sums, slopes) => sums.mean - sum(slopes, (w, j) => w * sums.centre[j]);

/**
 * The floor, plus what it costs to miss the means, plus what it costs to have other slopes.
 * @type {(sums: Sums, slopes: number[], intercept: number) => number}
 */
export function squaredError(sums, slopes, intercept) {
  const off = slopes.map((w, j) => w - sums.slopes[j]);
  const tilt = sum(off, (a, j) => sum(off, (c, k) => a * c * sums.spread[j][k]));
  return sums.floor + sums.weight * (intercept - bestIntercept(sums, slopes)) ** 2 + tilt;
}

/** @type {(problem: Problem, loss: Loss) => Best} */
export function best({ sums, absolute }, loss) {
  if (loss === "absolute" && absolute) return absolute;
  return { line: { w: sums.slopes[0], b: bestIntercept(sums, sums.slopes) }, floor: sums.floor };
}

/** @type {(problem: Problem, loss: Loss, line: Line) => number} */
export function error(problem, loss, line) {
  if (loss === "squared") return squaredError(problem.sums, [line.w], line.b);
  const base = problem.count > problem.points.length ? best(problem, loss).floor : 0;
  return base + pulled(problem, line, (point) => residual(line, point));
}

/**
 * Σ sign(r) × term. Over all the rows, the best line's own signs sum to nothing against 1 and x,
 * so taking them off leaves a sample to estimate only the excess over the floor.
 * @type {(problem: Problem, line: Line, term: (point: Point) => number) => number}
 */
function pulled(problem, line, term) {
  const { points, count } = problem;
  const anchor = count > points.length ? best(problem, "absolute").line : null;
  let total = 0;
  for (const p of points) {
    const pull = Math.sign(residual(line, p)) - (anchor ? Math.sign(residual(anchor, p)) : 0);
    total += p.weight * pull * term(p);
  }
  return (total * count) / points.length;
}

/**
 * The best line passes through two points. Turn it about each point on it until none helps.
 * @type {(points: Point[], sums: Sums) => Best}
 */
function leastAbsolute(points, sums) {
  const size = Math.sqrt((sums.floor + sums.slopes[0] ** 2 * sums.spread[0][0]) / sums.weight);
  const middle = median(points.map((p) => [p.y - sums.slopes[0] * (p.x - sums.centre[0]), p.weight]));
  let found = turnedAbout(points[middle], points);
  for (let improved = true; improved && found.floor > 1e-12 * size; ) {
    const { pivot, line, floor } = found;
    const on = points.filter((p) => Math.abs(p.y - pivot.y - line.w * (p.x - pivot.x)) <= 1e-10 * size);
    improved = [...new Map(on.map((p) => [p.x, p])).values()].some((point) => {
      const turned = turnedAbout(point, points);
      if (turned.floor < floor * (1 - 1e-13)) found = turned;
      return found === turned;
    });
  }
  return { line: found.line, floor: found.floor };
}

/**
 * The best slope through a pivot is a weighted median of the slopes to the other points.
 * @type {(pivot: Point, points: Point[]) => Best & {pivot: Point}}
 */
function turnedAbout(pivot, points) {
  const slopes = points
    .filter((p) => p.x !== pivot.x)
    .map((p) => [(p.y - pivot.y) / (p.x - pivot.x), p.weight * Math.abs(p.x - pivot.x)]);
  const w = slopes.length ? slopes[median(slopes)][0] : 0;
  const floor = sum(points, (p) => p.weight * Math.abs(p.y - pivot.y - w * (p.x - pivot.x)));
  return { pivot, line: lineThrough(w, pivot.x, pivot.y), floor };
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
 * One step against the gradient, for x as it is or standardised.
 * @type {(problem: Problem, loss: Loss, line: Line, rate: number, standardised: boolean) => Line}
 */
export function descended(problem, loss, line, rate, standardised) {
  const { weight, centre, spread, slopes } = problem.sums;
  const [origin, variance] = standardised ? [centre[0], spread[0][0] / weight || 1] : [0, 1];
  let byHeight = 2 * weight * (line.b - bestIntercept(problem.sums, [line.w]));
  let bySlope = 2 * spread[0][0] * (line.w - slopes[0]) + byHeight * (centre[0] - origin);
  if (loss === "absolute") {
    byHeight = -pulled(problem, line, () => 1);
    bySlope = -pulled(problem, line, (point) => point.x - origin);
  }
  const w = line.w - (rate * bySlope) / variance;
  return lineThrough(w, origin, height(line, origin) - rate * byHeight);
}

/**
 * XᵀX and Xᵀy, where X has a column of ones first.
 * @type {(sums: Sums) => {A: number[][], b: number[]}}
 */
export function normalEquations({ weight, centre, mean, spread, slopes }) {
  const means = [1, ...centre];
  const about = [means.map(() => 0), ...spread.map((row) => [0, ...row])];
  return {
    A: means.map((a, j) => means.map((c, k) => weight * a * c + about[j][k])),
    b: means.map((a, j) => weight * a * mean + sum(slopes, (w, k) => about[j][k + 1] * w)),
  };
}

/**
 * The eigenvalues of XᵀX, smaller first. Descent on squared error is stable below 1 / the larger.
 * @type {(sums: Sums, standardised: boolean) => number[]}
 */
export function curvatures(sums, standardised) {
  if (standardised) return [sums.weight, sums.weight];
  const [[a, b], [, c]] = normalEquations(sums).A;
  const larger = (a + c) / 2 + Math.hypot((a - c) / 2, b);
  return [(sums.weight * sums.spread[0][0]) / larger, larger];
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
