// Elements and input. Text only ever enters the page as text nodes.

/** @typedef {Record<string, string | number>} Attributes */

/** @type {(id: string) => HTMLElement} */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @type {(id: string) => HTMLInputElement} */
export const input = (id) => /** @type {HTMLInputElement} */ (byId(id));

/** @type {<E extends Element>(element: E, attributes: Attributes) => E} */
export function set(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  return element;
}

/** @type {(tag: string, attributes?: Attributes, ...children: (Node | string)[]) => HTMLElement} */
export function html(tag, attributes = {}, ...children) {
  const element = set(document.createElement(tag), attributes);
  element.append(...children);
  return element;
}

/** @type {(tag: string, attributes?: Attributes, ...children: (Node | string)[]) => SVGElement} */
export function svg(tag, attributes = {}, ...children) {
  const element = set(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes);
  element.append(...children);
  return element;
}

/**
 * Leaves an element alone if its text is the same, so that a screen reader does not repeat it.
 * @type {(id: string, text: string) => void}
 */
export function say(id, text) {
  if (byId(id).textContent !== text) byId(id).textContent = text;
}

/** @type {(rows: string[][], kind: string, header?: string[]) => HTMLElement} */
export function table(rows, kind, header) {
  /** @type {(cells: string[], tag: string) => HTMLElement} */
  const row = (cells, tag) => html("tr", {}, ...cells.map((cell) => html(tag, {}, cell)));
  return html(
    "table",
    { class: kind },
    ...(header ? [row(header, "th")] : []),
    ...rows.map((cells) => row(cells, "td")),
  );
}

/** @type {(corners: number[][]) => string} */
export const path = (corners) => corners.map(([x, y], i) => `${i ? "L" : "M"}${pixels(x)},${pixels(y)}`).join("");

/** @type {(from: number[], to: number[]) => string} */
export const segment = (from, to) => path([from, to]);

/** @type {(...corners: number[][]) => string} */
export const polygon = (...corners) => `${path(corners)}Z`;

/**
 * A dot at each place, for a stroke with round caps.
 * @type {(places: number[][]) => string}
 */
export const dots = (places) => places.map((at) => `${path([at])}h0`).join("");

/** @type {(value: number) => string} */
const pixels = (value) => clamp(value, [-1e5, 1e5]).toFixed(1);

/** @type {(value: number, range: number[]) => number} */
export const clamp = (value, [low, high]) => Math.min(Math.max(value, low), high);

/** @type {(event: MouseEvent, frame: Element) => number[]} */
export function place(event, frame) {
  const box = frame.getBoundingClientRect();
  return [event.clientX - box.left, event.clientY - box.top];
}

/**
 * Dragging by mouse, pen or finger. `begin` returns what to do with each later place, if anything.
 * @typedef {(at: number[]) => void} Mover
 * @type {(frame: HTMLElement, begin: (target: Element, at: number[], isFinger: boolean) => Mover | null) => void}
 */
export function onDrag(frame, begin) {
  frame.addEventListener("pointerdown", (down) => {
    const move = down.button
      ? null
      : begin(/** @type {Element} */ (down.target), place(down, frame), down.pointerType === "touch");
    if (!move) return;
    const drag = new AbortController();
    const options = { signal: drag.signal };
    addEventListener("pointermove", (e) => e.pointerId === down.pointerId && move(place(e, frame)), options);
    addEventListener("pointerup", () => drag.abort(), options);
    addEventListener("pointercancel", () => drag.abort(), options);
  });
  // Browsers ignore touch-action inside an SVG, and would scroll the page in place of a drag.
  frame.addEventListener(
    "touchstart",
    (event) => /** @type {Element} */ (event.target).closest(".grip") && event.preventDefault(),
    { passive: false },
  );
}

/** @type {Record<string, number[]>} */
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };

/**
 * Arrow keys as steps across and up; ten at a time with Shift.
 * @type {(element: HTMLElement | SVGElement, act: (across: number, up: number) => void) => void}
 */
export function onArrows(element, act) {
  element.addEventListener("keydown", (given) => {
    const event = /** @type {KeyboardEvent} */ (given);
    if (!(event.key in ARROWS) || event.altKey || event.metaKey) return;
    event.preventDefault();
    const [across, up] = ARROWS[event.key].map((step) => step * (event.shiftKey ? 10 : 1));
    act(across, up);
  });
}
