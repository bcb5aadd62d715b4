// Sliders that can land exactly on the best value, and the meter of total error.

import { byId, clamp, input, onArrows, say, set } from "./dom.js";
import { figure, onGrid, precise } from "./format.js";

/**
 * A step along the grid, which stops at the best value if it would reach or pass it.
 * @type {(value: number, steps: number, step: number, best: number) => number}
 */
export function stepped(value, steps, step, best) {
  const next = onGrid(value + steps * step, step);
  const isThere = Math.abs(value - best) < 1e-6 * step;
  return !isThere && (best - value) * (next - best) >= 0 ? best : next;
}

/** @typedef {{value: number, range: number[], step: number, best?: number, text?: string}} Setting */

/**
 * Returns the function that shows a setting.
 * @type {(id: string, change: (value: number) => void) => (setting: Setting) => void}
 */
export function slider(id, change) {
  const element = input(id);
  let [now, isHeld] = [{ value: 0, range: [0, 1], step: 1, best: Number.NaN }, false];
  for (const name of ["pointerdown", "change", "keydown", "blur"]) {
    element.addEventListener(name, () => {
      isHeld = name === "pointerdown";
    });
  }
  element.addEventListener("input", () => {
    const [value, reach] = [element.valueAsNumber, now.range[1] - now.range[0]];
    const isBest = Math.abs(value - now.best) <= reach * (isHeld ? 0.008 : 1e-9);
    change(isBest ? now.best : isHeld ? onGrid(value, now.step) : value);
  });
  onArrows(element, (across, up) => {
    const next = stepped(now.value, across + up, now.step, now.best);
    change(clamp(next, [Number(element.min), Number(element.max)]));
  });
  return (setting) => {
    now = { best: Number.NaN, ...setting };
    const { value, range, step, text = precise(value, step) } = setting;
    set(element, { min: Math.min(range[0], value), max: Math.max(range[1], value), "aria-valuetext": text });
    element.value = String(value);
    say(`${id}-value`, text);
  };
}

/**
 * @typedef {object} Reading
 * @property {number} total
 * @property {number} floor
 * @property {number} full the error that fills the meter
 * @property {boolean} isBest
 * @property {(value: number) => string} shown with enough digits to tell the total from the floor
 */

/** @type {(total: number, floor: number, full: number, loss: string) => Reading} */
export function readingOf(total, floor, full, loss) {
  const noise = full * (loss === "squared" ? 1e-14 : 1e-7); // the error of a line that is off by rounding alone
  const isBest = total - floor <= 1e-10 * floor + noise;
  const digits = isBest ? 4 : Math.min(Math.max(4, Math.ceil(Math.log10(total / (total - floor))) + 1), 11);
  return { total, floor, full, isBest, shown: (value) => (value < noise ? "0" : figure(value, digits)) };
}

/**
 * The bar grows with the root of the error, so that the floor stays in sight.
 * @type {(id: string, reading: Reading, hasFloor?: boolean) => void}
 */
export function showMeter(id, { total, floor, full, isBest, shown }, hasFloor = true) {
  /** @type {(value: number) => string} */
  const share = (value) => `${100 * Math.min(Math.sqrt(value / full), 1)}%`;
  const meter = set(byId(id), {
    "aria-valuenow": Number(total.toPrecision(12)),
    "aria-valuemin": 0,
    "aria-valuemax": Math.max(full, total) * (1 + 1e-9),
    "aria-valuetext": hasFloor ? `${shown(total)}; the floor is ${shown(floor)}` : shown(total),
  });
  meter.style.setProperty("--total", share(total));
  meter.style.setProperty("--floor", share(hasFloor || isBest ? floor : 0));
  meter.closest(".card")?.classList.toggle("solved", isBest);
  say(`${id}-total`, shown(total));
  say(`${id}-floor`, `floor ${shown(floor)}`);
  byId(`${id}-floor`).hidden = !hasFloor;
  byId(`${id}-verdict`).dataset.hint = hasFloor ? "Shrink the red to reach the floor." : "Less is better.";
  say(`${id}-verdict`, isBest ? "On the floor. Nothing does better." : "");
}

/** @type {(terms: string[]) => string} */
export const equation = (terms) => `ŷ = ${terms.join(" + ").replaceAll("+ −", "− ")}`;

/**
 * The type shrinks with the length, so that the equation stays on one line.
 * @type {(id: string, text: string) => void}
 */
export function showEquation(id, text) {
  say(id, text);
  byId(id).style.setProperty("--length", String(text.length));
}
