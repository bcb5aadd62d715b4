// The ranges and steps that suit a scene.

import { best } from "./arithmetic/problem.js";
import { height } from "./arithmetic/squares.js";
import { between, rangeOf, span } from "./kit/axes.js";
import { roundStep } from "./kit/format.js";

/** @import {Problem} from "./arithmetic/problem.js" */
/** @import {Line} from "./arithmetic/squares.js" */
/**
 * @typedef {object} View
 * @property {number[]} across the range of x
 * @property {number[]} up the range of y
 * @property {number} pivot the x about which a change of slope turns the line
 * @property {number[]} slopes the range of the slope, on its slider and on the surface
 * @property {number[]} heights the same for the line's height at the pivot
 * @property {number} middle where the middle handle stands, as a share of `across`
 * @property {number} slopeStep
 * @property {number} xStep
 * @property {number} yStep
 */

/**
 * If x = 0 is far away, the pivot is the middle of the data, or else a change of slope would take
 * the line off the screen at once.
 * @type {(problem: Problem, start: Line | null) => View}
 */
export function viewOf(problem, start) {
  const { line } = best(problem, "squared");
  const xs = [problem.sums.centre[0], ...problem.points.map((point) => point.x)];
  const across = rangeOf(xs, 0.13);
  const ends = [Math.min(...xs), Math.max(...xs)].map((x) => height(line, x));
  const up = rangeOf([...ends, ...problem.points.map((point) => point.y)], 0.28);
  const steep = span(up) / span(across);
  const slopeStep = roundStep(steep / 50);
  const reach = slopeStep * Math.ceil((1.3 * steep) / slopeStep);
  const slope = slopeStep * Math.round(line.w / slopeStep / 2);
  const pivot = across[0] <= 0 && across[1] >= 0 ? 0 : problem.sums.centre[0];
  const level = height(line, pivot);
  /** @type {(share: number) => number} */
  const room = (share) => Math.min(...problem.points.map(({ x }) => Math.abs(x - between(share, [0, 1], across))));
  const shares = Array.from({ length: 41 }, (_, k) => 0.5 + (k % 2 ? -1 : 1) * Math.ceil(k / 2) * 0.005);
  const view = {
    across,
    up,
    pivot,
    slopes: [slope - reach, slope + reach],
    heights: [Math.min(up[0], level - 0.55 * span(up)), Math.max(level + 0.55 * span(up), up[0] + 0.6 * span(up))],
    middle: shares.reduce((a, b) => (room(b) > 1.01 * room(a) ? b : a)),
    slopeStep,
    xStep: roundStep(span(across) / 120),
    yStep: roundStep(span(up) / 250),
  };
  return reaching(view, problem, start ? [start] : []);
}

/**
 * The same view, or a wider one, whose sliders and surface reach the best lines and these others.
 * @type {(view: View, problem: Problem, others?: Line[]) => View}
 */
export function reaching(view, problem, others = []) {
  const { line, ties } = best(problem, "absolute");
  const lines = [best(problem, "squared").line, line, ...ties, ...others];
  /** @type {(range: number[], values: number[]) => number[]} */
  const widened = ([low, high], values) => {
    const [least, most] = [Math.min(...values), Math.max(...values)];
    const margin = 0.05 * (Math.max(high, most) - Math.min(low, least));
    if (low + margin <= least && most <= high - margin) return [low, high];
    return [Math.min(low, least - 3 * margin), Math.max(high, most + 3 * margin)];
  };
  const slopes = widened(
    view.slopes,
    lines.map((each) => each.w),
  );
  const heights = widened(
    view.heights,
    lines.map((each) => height(each, view.pivot)),
  );
  return span(slopes) === span(view.slopes) && span(heights) === span(view.heights)
    ? view
    : { ...view, slopes, heights };
}
