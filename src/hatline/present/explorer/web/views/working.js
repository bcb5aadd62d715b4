// The least-squares line written out: the table of deviations, and the normal equations.

import { bestIntercept, normalEquations, unlessRounding } from "../arithmetic/squares.js";
import { byId, html, say, table } from "../kit/dom.js";
import { figure } from "../kit/format.js";
import { isSample, state, watch } from "../state.js";
import { isShown } from "./parts.js";

/** @import {Sums} from "../arithmetic/squares.js" */

const MOST_TABULATED = 15; // rows

/** @type {(values: number[]) => string[]} */
const written = (values) => values.map((value) => figure(value, 6));

export function startWorking() {
  watch(["problem", "parts", "everything"], () => {
    if (!isShown("working")) return;
    const { problem, scene } = state;
    const rows = isSample() ? `all ${figure(problem.count)} rows` : "the points on screen";
    say("working-rows", scene.dataset.weights.length ? `${rows}, each product multiplied by its row weight` : rows);
    byId("deviations").replaceChildren(deviations());
    byId("working").replaceChildren(...workingOf(problem.sums));
  });
}

function deviations() {
  const { points, sums } = state.problem;
  const [[centre], [[spread]], isWeighted] = [sums.centre, sums.spread, state.scene.dataset.weights.length > 0];
  const rows = points.slice(0, points.length > MOST_TABULATED ? 4 : undefined).map(({ x, y, weight }) => {
    const [across, up] = [unlessRounding(x - centre, x), unlessRounding(y - sums.mean, y)];
    return written([x, y, across, up, weight * across * up, weight * across ** 2, ...(isWeighted ? [weight] : [])]);
  });
  if (rows.length < points.length) rows.push(rows[0].map(() => "⋮"));
  const [x, y, together, alone, weight] = written([centre, sums.mean, sums.slopes[0] * spread, spread, sums.weight]);
  rows.push([
    `x̄ = ${x}`,
    `ȳ = ${y}`,
    "",
    "",
    `Σ = ${together}`,
    `Σ = ${alone}`,
    ...(isWeighted ? [`Σ = ${weight}`] : []),
  ]);
  const header = ["x", "y", "x − x̄", "y − ȳ", "(x − x̄)(y − ȳ)", "(x − x̄)²", ...(isWeighted ? ["row weight"] : [])];
  return table(rows, "totalled", header);
}

/** @type {(sums: Sums) => HTMLElement[]} */
export function workingOf(sums) {
  const { left, right } = normalEquations(sums);
  const solution = [bestIntercept(sums, sums.slopes), ...sums.slopes];
  const unknowns = sums.slopes.length > 1 ? ["b", "w₁", "w₂"] : ["b", "w"];
  /** @type {(cells: string[]) => HTMLElement} */
  const column = (cells) =>
    table(
      cells.map((cell) => [cell]),
      "matrix",
    );
  return [
    html("div", {}, "XᵀX =", table(left.map(written), "matrix")),
    html("div", {}, "Xᵀy =", column(written(right))),
    html("div", {}, column(unknowns), "= (XᵀX)⁻¹ Xᵀy =", column(written(solution))),
  ];
}
