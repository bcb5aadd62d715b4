// Reads the data that came with the page, and starts each panel.

import { startDescent } from "./descent.js";
import { byId, html, input, say } from "./dom.js";
import { figure } from "./format.js";
import { startLesson } from "./lesson.js";
import { startPanel } from "./panel.js";
import { pasted, Refusal } from "./paste.js";
import { startPlane } from "./plane.js";
import { startPlot } from "./plot.js";
import { startPoints } from "./points.js";
import { change, isSample, show, state, watch } from "./state.js";
import { startSurface } from "./surface.js";
import { workingOf } from "./working.js";

/** @import {Best, Line, Loss, Sums} from "./arithmetic.js" */
/**
 * A term's points are (x, mean + slope × (x - centre) + residual), so the residuals come only once.
 * @typedef {{name: string, isDate: boolean, x: number[], sums: Sums, absolute: Best | null}} Term
 * @type {{formula: string, response: string, count: number, notes: string[], loss: Loss, terms: Term[],
 *   residuals: number[], weights: number[], space: import("./plane.js").Space | null, start: Line | null}}
 */
const given = JSON.parse(byId("data").textContent ?? "");
const isPartial = given.terms.length > 1;

/** @type {import("./state.js").Scene[]} */
const scenes = given.terms.map(({ name, isDate, x, sums, absolute }) => {
  const points = x.map((at, i) => ({
    x: at,
    y: sums.mean + sums.slopes[0] * (at - sums.centre[0]) + given.residuals[i],
    weight: given.weights[i] ?? 1,
  }));
  const rest = isPartial ? ", beyond the other terms" : "";
  const problem = { points, count: given.count, sums, absolute };
  return { xName: name + rest, yName: given.response + rest, isDate, problem, start: given.start ?? undefined };
});

function describe() {
  const { scene, problem } = state;
  const isGiven = scenes.includes(scene);
  const isWeighted = isGiven && given.weights.length > 0;
  const [count, drawn] = [problem.count, problem.points.length].map((n) => figure(n));
  const remarks = [
    isSample() &&
      `Showing a sample of ${drawn} of the ${count} rows, so the points cannot be edited. The best lines and the squared error come from all the rows.`,
    scene.isDate && "In the equation, x counts days since 1970-01-01.",
    isWeighted && "Each row's error is multiplied by its weight.",
    !problem.absolute && "With so many rows and terms, the page leaves out absolute error.",
    ...(isGiven ? given.notes : []),
  ];
  say("remarks", remarks.filter(Boolean).join(" "));
  say(
    "subject",
    isGiven && given.start
      ? "Eight made-up houses: size and price"
      : `${isGiven ? given.formula : "Your pasted data"}, on ${count} rows${isSample() ? `, of which ${drawn} are drawn` : ""}`,
  );
  const rows = isSample() ? `all ${count} rows` : "the points on screen";
  say("working-rows", isWeighted ? `${rows}, each scaled by the root of its weight` : rows);
  byId("term-picker").hidden = !(isGiven && isPartial);
  byId("plane-card").hidden = !(isGiven && given.space);
  byId("restore").hidden = isGiven;
}

function usePasted() {
  try {
    const { scene, dropped } = pasted(input("pasted").value);
    show(scene);
    say("paste-verdict", dropped ? `Left out ${figure(dropped)} row(s) with a missing value.` : "");
    byId("line-card").scrollIntoView({ block: "nearest" });
  } catch (fault) {
    if (!(fault instanceof Refusal)) throw fault;
    say("paste-verdict", fault.message);
  }
}

const showTerm = () => show(scenes[Number(input("term").value)]);

byId("term").append(...given.terms.map(({ name }, value) => html("option", { value }, name)));
byId("term").addEventListener("change", showTerm);
byId("restore").addEventListener("click", showTerm);
byId("use-pasted").addEventListener("click", usePasted);
for (const start of [startPlot, startPoints, startPanel, startSurface, startDescent]) start();
watch(({ problem }) => {
  if (!problem) return;
  byId("working").replaceChildren(...workingOf(problem.sums));
  describe();
});
if (given.start) startLesson(scenes[0]);
else byId("line-card").before(byId("plane-card"));
if (given.space) startPlane(given.space);
Object.assign(state, { loss: given.loss });
showTerm();
const resizes = new ResizeObserver(() => change({ view: state.view }));
for (const id of ["plot", "surface"]) resizes.observe(byId(id));
