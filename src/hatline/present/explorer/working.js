// The normal equations and their solution, written out.

import { bestIntercept, normalEquations } from "./arithmetic.js";
import { html } from "./dom.js";
import { figure } from "./format.js";

/** @type {(sums: import("./arithmetic.js").Sums) => HTMLElement[]} */
export function workingOf(sums) {
  const { A, b } = normalEquations(sums);
  const solution = [bestIntercept(sums, sums.slopes), ...sums.slopes];
  if (Math.abs(solution[0]) < 1e-13 * Math.abs(sums.mean)) solution[0] = 0;
  const unknowns = sums.slopes.length > 1 ? ["b", "w₁", "w₂"] : ["b", "w"];
  /** @type {(values: number[]) => string[]} */
  const written = (values) => values.map((value) => figure(value, 6));
  /** @type {(cells: string[]) => HTMLElement} */
  const column = (cells) => matrix(cells.map((cell) => [cell]));
  return [
    html("div", {}, "XᵀX =", matrix(A.map(written))),
    html("div", {}, "Xᵀy =", column(written(b))),
    html("div", {}, column(unknowns), "= (XᵀX)⁻¹ Xᵀy =", column(written(solution))),
  ];
}

/** @type {(rows: string[][]) => HTMLElement} */
const matrix = (rows) =>
  html("table", { class: "matrix" }, ...rows.map((row) => html("tr", {}, ...row.map((cell) => html("td", {}, cell)))));
