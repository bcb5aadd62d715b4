// Which data are on the screen, what a reader should know of them, and the choice of a term.

import { byId, html, input, say } from "../kit/dom.js";
import { figure } from "../kit/format.js";
import { sceneOf } from "../scene.js";
import { isSample, show, state, watch } from "../state.js";

export function startAbout() {
  /** @type {import("../scene.js").Term[]} */
  let listed = [];
  byId("term").addEventListener("change", () => show(sceneOf(state.scene.dataset, Number(input("term").value))));
  watch(["scene"], () => {
    const { dataset, term } = state.scene;
    if (listed !== dataset.terms) {
      listed = dataset.terms;
      byId("term").replaceChildren(...listed.map(({ name }, value) => html("option", { value }, name)));
    }
    input("term").value = String(term);
    byId("term-picker").hidden = listed.length < 2;
    say("term-loss", dataset.loss);
  });
  watch(["problem"], () => {
    const { scene, problem } = state;
    const { subject, weights, notes, stands } = scene.dataset;
    const [count, drawn] = [problem.count, problem.points.length].map((n) => figure(n));
    const remarks = [
      isSample() &&
        `Showing a sample of ${drawn} of the ${count} rows${stands.includes(1) ? ", with the most extreme among them" : ""}, so the points cannot be edited. The best lines and the squared error come from all the rows.`,
      scene.isDate && "In the equation, x counts days since 1970-01-01.",
      weights.length &&
        "Each row's error is multiplied by its row weight, so a heavier row has a larger dot and a wider square.",
      !problem.absolute && "With so many rows and terms, the page leaves out absolute error.",
      ...notes,
    ];
    say("remarks", remarks.filter(Boolean).join(" "));
    say("subject", `${subject}, ${count} rows${isSample() ? `, of which ${drawn} are drawn` : ""}`);
  });
}
