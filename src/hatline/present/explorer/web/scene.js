// The data that the page draws, from what scenes.py sent or from pasted points.

import { leastAbsolute } from "./arithmetic/absolute.js";
import { withoutRounding } from "./arithmetic/squares.js";

/** @import {Loss, Problem} from "./arithmetic/problem.js" */
/** @import {Line, Point, Sums} from "./arithmetic/squares.js" */
/**
 * One predictor's values, or what the other terms leave of them. In that case there is no `y`:
 * it is coefficient × x + residual, so that the residuals come only once.
 * @typedef {object} Term
 * @property {string} name
 * @property {boolean} isDate whether x is days since 1970-01-01
 * @property {number[]} x
 * @property {number[] | null} y
 * @property {number} coefficient
 * @property {Sums} sums
 * @property {{line: Line, floor: number} | null} absolute
 * @property {Line | null} start
 */
/**
 * Two predictors.
 * @typedef {object} Space
 * @property {string[]} names of x₁, x₂ and y
 * @property {boolean[]} dates
 * @property {number[][]} points
 * @property {Sums} sums
 * @property {{coefficients: number[], floor: number} | null} absolute the intercept comes first
 * @property {number[] | null} start
 */
/**
 * The one column that all the terms are made from, with the fitted curve along it.
 * @typedef {{name: string, isDate: boolean, x: number[], y: number[], path: number[][]}} Along
 */
/**
 * @typedef {object} Dataset
 * @property {string} subject
 * @property {string} noun what a row is called
 * @property {string} response
 * @property {number} count of rows
 * @property {number} spent the count less the residual degrees of freedom
 * @property {string[]} notes
 * @property {Loss} loss
 * @property {number | null} rate of the fit's own descent
 * @property {[string, number | null][]} coefficients
 * @property {Term[]} terms
 * @property {number[]} residuals
 * @property {number[]} weights none if the rows count equally
 * @property {number[]} stands how many rows each stands for; none if all are here
 * @property {Space | null} space
 * @property {Along | null} along
 */
/**
 * @typedef {object} Scene
 * @property {Dataset} dataset
 * @property {number} term its place among the dataset's
 * @property {string} xName
 * @property {string} yName
 * @property {boolean} isDate
 * @property {Problem} problem
 * @property {Line | null} start
 */

/** @type {(dataset: Dataset, x: number[], y: number[]) => Point[]} */
export const pointsOf = ({ weights, stands }, x, y) =>
  x.map((at, i) => ({ x: at, y: y[i], weight: weights[i] ?? 1, stands: stands[i] }));

/** @type {(dataset: Dataset, index?: number) => Scene} */
export function sceneOf(dataset, index = 0) {
  const { name, isDate, x, y, coefficient, start, ...term } = dataset.terms[index];
  const points = pointsOf(dataset, x, y ?? x.map((at, i) => coefficient * at + dataset.residuals[i]));
  const sums = withoutRounding(term.sums);
  const absolute = dataset.stands.length
    ? term.absolute && { ...term.absolute, ties: [] }
    : leastAbsolute(points, sums, term.absolute?.line);
  const rest = y ? "" : ", beyond the other terms";
  const problem = { points, count: dataset.count, sums, absolute };
  return { dataset, term: index, xName: name + rest, yName: dataset.response + rest, isDate, problem, start };
}

/** @type {(names: string[], isDate: boolean, problem: Problem) => Scene} */
export function pastedScene([xName, yName], isDate, problem) {
  const none = { notes: [], coefficients: [], terms: [], residuals: [], weights: [], stands: [] };
  const dataset = { ...none, subject: "Your pasted data", noun: "example", response: yName, count: problem.count };
  return {
    dataset: { ...dataset, spent: 2, loss: "squared", rate: null, space: null, along: null },
    ...{ term: 0, xName, yName, isDate, problem, start: null },
  };
}
