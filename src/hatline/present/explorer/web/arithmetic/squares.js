// Lines, and least squares from the moments. Nothing in this folder knows of the screen.

/**
 * @typedef {object} Point
 * @property {number} x
 * @property {number} y
 * @property {number} weight the row's own, by which its error is multiplied
 * @property {number} [stands] how many rows it stands for in a sample
 */
/** @typedef {{w: number, b: number}} Line */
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

const ROUNDING = 1e-14; // some tens of float64 roundings

/** @type {<T>(items: T[], term: (item: T, index: number) => number) => number} */
export const sum = (items, term) => items.reduce((total, item, i) => total + term(item, i), 0);

/**
 * Exactly 0, if the value is only what rounding leaves of terms of this size.
 * @type {(value: number, size: number) => number}
 */
export const unlessRounding = (value, size) => (Math.abs(value) <= ROUNDING * Math.abs(size) ? 0 : value);

/** @type {(line: Line, x: number) => number} */
export const height = (line, x) => line.w * x + line.b;

/** @type {(line: Line, point: Point) => number} */
export const residual = (line, point) => point.y - height(line, point.x);

/** @type {(w: number, x: number, y: number) => Line} */
export const lineThrough = (w, x, y) => ({ w, b: unlessRounding(y - w * x, y) });

/** @type {(points: Point[]) => Sums} */
export function sumsOf(points) {
  const weight = sum(points, (p) => p.weight);
  const [first] = points;
  const centre = first.x + sum(points, (p) => p.weight * (p.x - first.x)) / weight;
  const mean = first.y + sum(points, (p) => p.weight * (p.y - first.y)) / weight;
  const spread = sum(points, (p) => p.weight * (p.x - centre) ** 2);
  const slope = spread && sum(points, (p) => p.weight * (p.x - centre) * (p.y - mean)) / spread;
  const floor = sum(points, (p) => p.weight * (p.y - mean - slope * (p.x - centre)) ** 2);
  return withoutRounding({ weight, centre: [centre], mean, spread: [[spread]], slopes: [slope], floor });
}

/**
 * A slope is 0 if it moves the predictions by no more than the rounding of y.
 * @type {(sums: Sums) => Sums}
 */
export function withoutRounding(sums) {
  const size = Math.sqrt(sums.floor + sum(sums.slopes, (w, j) => w * w * sums.spread[j][j]));
  return { ...sums, slopes: sums.slopes.map((w, j) => unlessRounding(w, size / Math.sqrt(sums.spread[j][j]))) };
}

/** @type {(sums: Sums, slopes: number[]) => number} */
export const bestIntercept = (sums, slopes) =>
  unlessRounding(sums.mean - sum(slopes, (w, j) => w * sums.centre[j]), sums.mean);

/** @type {(sums: Sums) => Line} */
export const leastSquares = (sums) => ({ w: sums.slopes[0], b: bestIntercept(sums, sums.slopes) });

/**
 * The floor, plus what it costs to miss the means, plus what it costs to have other slopes.
 * @type {(sums: Sums, slopes: number[], intercept: number) => number}
 */
export function squaredError(sums, slopes, intercept) {
  const off = slopes.map((w, j) => w - sums.slopes[j]);
  const tilt = sum(off, (a, j) => sum(off, (c, k) => a * c * sums.spread[j][k]));
  return sums.floor + sums.weight * (intercept - bestIntercept(sums, slopes)) ** 2 + tilt;
}

/**
 * XᵀX and Xᵀy, where X has a column of ones first.
 * @type {(sums: Sums) => {left: number[][], right: number[]}}
 */
export function normalEquations({ weight, centre, mean, spread, slopes }) {
  const means = [1, ...centre];
  const about = [means.map(() => 0), ...spread.map((row) => [0, ...row])];
  /** @type {(ofMeans: number, ofDeviations: number) => number} */
  const added = (ofMeans, ofDeviations) => unlessRounding(ofMeans + ofDeviations, ofMeans);
  return {
    left: means.map((a, j) => means.map((c, k) => added(weight * a * c, about[j][k]))),
    right: means.map((a, j) =>
      added(
        weight * a * mean,
        sum(slopes, (w, k) => about[j][k + 1] * w),
      ),
    ),
  };
}

/**
 * The eigenvalues of XᵀX, smaller first. Descent on squared error is stable below 1 / the larger.
 * @type {(sums: Sums, standardised: boolean) => number[]}
 */
export function curvatures(sums, standardised) {
  if (standardised) return [sums.weight, sums.weight];
  const [[a, b], [, c]] = normalEquations(sums).left;
  const larger = (a + c) / 2 + Math.hypot((a - c) / 2, b);
  return [(sums.weight * sums.spread[0][0]) / larger, larger];
}
