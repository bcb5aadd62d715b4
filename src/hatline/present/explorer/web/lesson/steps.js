// A lesson's steps. Their words are in the page; this turns them, and works their buttons and questions.

import { byId, html, input, say } from "../kit/dom.js";
import { change, state, watch } from "../state.js";
import { FIGURES } from "./figures.js";
import { apply, chartFor } from "./settings.js";

/** @typedef {{title: string, setup: import("./settings.js").Settings, buttons: import("./settings.js").Settings[]}} Step */

/** @type {(steps: Step[], datasets: Record<string, import("../scene.js").Dataset>) => void} */
export function startLesson(steps, datasets) {
  const lesson = byId("lesson");
  const leaves = [...lesson.querySelectorAll("article")];
  /** @type {(step: number) => void} */
  const turnTo = (step) => {
    Object.assign(state, { step, revealed: false, squares: true });
    apply(steps[step].setup, datasets);
    change({ step });
  };
  /** @type {(by: number) => void} */
  const turn = (by) => {
    turnTo(state.step + by);
    leaves[state.step].focus({ preventScroll: true });
    scrollTo({ top: 0 });
  };
  listSteps(steps);
  byId("lesson-back").addEventListener("click", () => turn(-1));
  byId("lesson-next").addEventListener("click", () => turn(1));
  byId("lesson-steps").addEventListener("change", () => turnTo(Number(input("lesson-steps").value)));
  lesson.addEventListener("click", ({ target }) => {
    const button = /** @type {Element} */ (target).closest("[data-button]");
    if (!button) return;
    const settings = steps[state.step].buttons[Number(button.getAttribute("data-button"))];
    apply(settings, datasets);
    byId(chartFor(settings)).scrollIntoView({ block: "nearest" });
  });
  lesson.addEventListener("change", ({ target }) => {
    const answer = /** @type {Element} */ (target).closest(".answer");
    const reply = answer?.querySelector("template")?.content.cloneNode(true);
    if (reply) answer?.closest("fieldset")?.querySelector(".feedback")?.replaceChildren(reply);
    if (reply) showFigures(leaves[state.step]);
  });
  // A figure that changes may rewrap the words. On a phone that would move the chart under the finger.
  byId("panels").addEventListener("pointerdown", () => lesson.style.setProperty("height", `${lesson.offsetHeight}px`));
  for (const name of ["pointerup", "pointercancel"])
    addEventListener(name, () => lesson.style.removeProperty("height"));
  watch(["step"], () => {
    const { step } = state;
    for (const leaf of leaves) leaf.hidden = leaf !== leaves[step];
    say("lesson-place", `${step + 1} of ${steps.length}`);
    lesson.style.setProperty("--progress", `${(100 * (step + 1)) / steps.length}%`);
    input("lesson-steps").value = String(step);
    input("lesson-back").disabled = step === 0;
    input("lesson-next").disabled = step === steps.length - 1;
  });
  watch([], () => showFigures(leaves[state.step]));
  lesson.hidden = false;
  turnTo(0);
}

/** @type {(steps: Step[]) => void} */
function listSteps(steps) {
  let group = byId("lesson-steps");
  steps.forEach(({ title, setup }, value) => {
    if (setup.chapter) group = byId("lesson-steps").appendChild(html("optgroup", { label: setup.chapter }));
    group.append(html("option", { value }, `${value + 1}. ${title}`));
  });
}

/** @type {(leaf: Element) => void} */
function showFigures(leaf) {
  for (const element of leaf.querySelectorAll("[data-figure]")) {
    const value = FIGURES[element.getAttribute("data-figure") ?? ""]();
    const followsSign = /[−+×·/] ?$/.test(element.previousSibling?.textContent ?? "");
    const text = followsSign && value.startsWith("−") ? `(${value})` : value;
    if (element.textContent !== text) element.textContent = text;
  }
}
