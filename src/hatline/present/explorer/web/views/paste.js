// The box for the user's own two columns.

import { problemOf } from "../arithmetic/problem.js";
import { residual } from "../arithmetic/squares.js";
import { byId, input, say, table } from "../kit/dom.js";
import { date, figure } from "../kit/format.js";
import { Refusal, readTable } from "../paste/table.js";
import { pastedScene } from "../scene.js";
import { canFit, show, state, watch } from "../state.js";

/** @import {Problem} from "../arithmetic/problem.js" */
/** @import {Point} from "../arithmetic/squares.js" */

const [MOST_DRAWN, EXTREMES] = [1000, 5];
const LARGEST_POWER = 60; // of ten
const CHOICES = ["separator", "mark", "header", "dates"];

export function startPaste() {
  /** @type {import("../scene.js").Scene} */
  let first;
  byId("use-pasted").addEventListener("click", usePasted);
  byId("paste-choices").addEventListener("change", usePasted);
  // Choices made for one text must not decide how the next is read.
  byId("pasted").addEventListener("paste", () => {
    for (const name of CHOICES) input(`paste-${name}`).value = "";
  });
  byId("restore").addEventListener("click", () => show(first));
  watch(["scene"], () => {
    const isPasted = !state.scene.dataset.terms.length;
    if (!isPasted) first = state.scene;
    for (const id of ["restore", "paste-reading"]) byId(id).hidden = !isPasted;
  });
}

function usePasted() {
  byId("paste-choices").hidden = false;
  const [separator, mark, header, dates] = CHOICES.map((name) => input(`paste-${name}`).value);
  try {
    const { names, values, isDated, how, doubt } = readTable(input("pasted").value, { separator, mark, header, dates });
    show(pastedScene(names, isDated, sampled(checked(values))));
    say("paste-how", `Read ${figure(values.length)} rows: ${how.join(", ")}.`);
    const rows = values.slice(0, 3).map(([x, y]) => [isDated ? date(x) : String(x), String(y)]);
    byId("paste-rows").replaceChildren(table(values.length > 3 ? [...rows, ["⋮", "⋮"]] : rows, "", names));
    say("paste-verdict", doubt);
  } catch (fault) {
    if (!(fault instanceof Refusal)) throw fault;
    byId("paste-reading").hidden = true;
    say("paste-verdict", fault.message);
  }
}

/** @type {(values: number[][]) => Point[]} */
function checked(values) {
  const points = values.map(([x, y]) => ({ x, y, weight: 1 }));
  if (!canFit(points)) throw new Refusal("A line needs two rows at least, with different values of x.");
  const sizes = [0, 1].map((j) => values.reduce((most, row) => Math.max(most, Math.abs(row[j])), 0));
  if (sizes.some((size) => size && Math.abs(Math.log10(size)) > LARGEST_POWER)) {
    throw new Refusal("These numbers are too large or small for the page to square. Rescale the columns.");
  }
  return points;
}

/**
 * The fit of all the points. Of many, it keeps an even sample, and those that lie furthest out.
 * @type {(points: Point[]) => Problem}
 */
function sampled(points) {
  const problem = problemOf(points);
  if (points.length <= MOST_DRAWN) return problem;
  /** @type {((point: Point) => number)[]} */
  const distances = [(p) => p.x - problem.sums.centre[0], (p) => residual(problem.absolute?.line ?? { w: 0, b: 0 }, p)];
  const extreme = new Set(
    distances.flatMap((by) => [...points].sort((p, q) => Math.abs(by(q)) - Math.abs(by(p))).slice(0, EXTREMES)),
  );
  // The golden ratio spreads the sample evenly, and keeps out of step with any period in the rows.
  const share = (MOST_DRAWN - 2 * extreme.size) / points.length;
  const even = points.filter((p, i) => !extreme.has(p) && (i * 0.6180339887498949) % 1 < share);
  const stands = (points.length - extreme.size) / even.length;
  return {
    ...problem,
    points: [...even.map((p) => ({ ...p, stands })), ...[...extreme].map((p) => ({ ...p, stands: 1 }))],
  };
}
