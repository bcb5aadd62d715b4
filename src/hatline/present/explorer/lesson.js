// The guided lesson. Its words are in the page; this turns its leaves and works its buttons.

import { best } from "./arithmetic.js";
import { play } from "./descent.js";
import { byId, input, say } from "./dom.js";
import { addOutlier } from "./points.js";
import { change, show, state } from "./state.js";

/** @type {(houses: import("./state.js").Scene) => void} */
export function startLesson(houses) {
  const lesson = byId("lesson");
  const leaves = [...lesson.querySelectorAll("article")];
  /** @type {(id: string) => void} */
  const goTo = (id) => byId(id).scrollIntoView({ block: "nearest" });
  /** @type {(changed: Partial<import("./state.js").State>, id?: string) => void} */
  const restart = (changed, id = "line-card") => {
    show(houses);
    change({ loss: "squared", revealed: false, ...changed });
    goTo(id);
  };
  /** @type {Record<string, () => void>} */
  const actions = {
    flat: () => restart({ line: { w: 0, b: 12 }, squares: false }),
    squares: () => restart({ squares: true }),
    outlier: () => {
      restart({ revealed: true });
      addOutlier();
    },
    best: () => restart({ line: best(houses.problem, "squared").line }),
    descend: () => {
      restart({}, "surface-card");
      play();
    },
    plane: () => goTo("plane-card"),
  };
  let open = 0;
  /** @type {(index: number) => void} */
  const turnTo = (index) => {
    open = index;
    for (const leaf of leaves) leaf.hidden = leaf !== leaves[index];
    say("lesson-place", `${index + 1} of ${leaves.length}`);
    lesson.style.setProperty("--progress", `${(100 * (index + 1)) / leaves.length}%`);
    input("lesson-back").disabled = index === 0;
    input("lesson-next").disabled = index === leaves.length - 1;
  };
  /** @type {(by: number) => void} */
  const turn = (by) => {
    turnTo(open + by);
    if (state.scene !== houses) show(houses);
    leaves[open].focus({ preventScroll: true });
  };
  byId("lesson-back").addEventListener("click", () => turn(-1));
  byId("lesson-next").addEventListener("click", () => turn(1));
  lesson.addEventListener("click", ({ target }) => {
    const element = /** @type {HTMLElement} */ (target);
    const { action, feedback, correct } = element.dataset;
    if (action) actions[action]();
    const reply = element.closest("fieldset")?.querySelector(".feedback");
    if (!feedback || !reply) return;
    reply.textContent = feedback;
    reply.classList.toggle("correct", correct !== undefined);
  });
  lesson.hidden = false;
  turnTo(0);
}
