// Which parts of the page are shown. A lesson brings each in when its step needs it.

import { byId, input } from "../kit/dom.js";
import { change, state, watch } from "../state.js";

/**
 * The keys of the state on which a chart's presence and size depend.
 * @type {(keyof import("../state.js").State)[]}
 */
export const LAYOUT = ["scene", "parts", "everything", "layout"];

/** @type {(part: string) => boolean} */
export function isShown(part) {
  const { space, along, terms } = state.scene.dataset;
  if ((part === "plane" && !space) || (part === "fit" && !along && terms.length < 2)) return false;
  return state.everything || state.parts.includes(part) || state.parts.includes("everything");
}

export function startParts() {
  const cards = [...byId("panels").children];
  byId("everything").addEventListener("change", () => change({ everything: input("everything").checked }));
  watch(["scene", "parts", "everything"], ({ parts }) => {
    for (const element of document.querySelectorAll("[data-part]")) {
      element.toggleAttribute("hidden", !element.getAttribute("data-part")?.split(" ").some(isShown));
    }
    if (!parts) return;
    for (const card of cards)
      card.classList.toggle("named-by-step", parts.includes(card.getAttribute("data-part") ?? ""));
    // A wide card that the step names stands next to the step's words, before the line.
    const leading = cards.filter((card) => card.matches(".wide.named-by-step"));
    byId("panels").append(...leading, ...cards.filter((card) => !leading.includes(card)));
  });
  const resizes = new ResizeObserver(() => change({ layout: state.layout + 1 }));
  for (const chart of document.querySelectorAll("svg")) resizes.observe(chart);
}
