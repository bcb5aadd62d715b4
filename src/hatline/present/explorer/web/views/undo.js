// Undo. All that one press or drag does to the line and the points is taken back together.

import { byId, input } from "../kit/dom.js";
import { change, state, watch } from "../state.js";

/** @type {Partial<import("../state.js").State>[]} */
const history = [];

export function startUndo() {
  /** @type {(typeof history)[0] | null} how things stood when the present gesture began */
  let before = null;
  const begin = () => {
    const { problem, view, line, selected } = state;
    before = { problem, view, line, selected };
  };
  const undo = () => {
    before = null;
    change(history.pop() ?? {});
  };
  // Assistive technology clicks and changes without a pointer or a key.
  for (const name of ["pointerdown", "keydown", "click", "change"]) addEventListener(name, begin, true);
  byId("undo").addEventListener("click", undo);
  addEventListener("keydown", (event) => {
    const isUndo = (event.ctrlKey || event.metaKey) && !event.shiftKey && event.key === "z";
    if (!isUndo || event.target instanceof HTMLTextAreaElement) return;
    event.preventDefault();
    undo();
  });
  watch(["problem", "line"], (changed) => {
    if (changed.scene) history.length = 0;
    else if (before) history.push(before);
    before = null;
    input("undo").disabled = !history.length;
  });
}
