// Two pasted columns as a scene.

import { problemOf } from "./arithmetic.js";
import { DAY } from "./format.js";
import { canFit } from "./state.js";

const [MOST_ROWS, MOST_DRAWN] = [100_000, 1000];
const LARGEST_POWER = 60; // of ten
const MISSING = /^(|na|n\/a|nan|null)$/i;
const ISO_DATE = /^(\d{4}-\d\d-\d\d)(?:[ T](\d\d:\d\d(?::\d\d)?))?$/;

export class Refusal extends Error {}

/** @type {(text: string) => {scene: import("./state.js").Scene, dropped: number}} */
export function pasted(text) {
  const lines = text.split(/\r\n?|\n/);
  const filled = lines.filter((line) => line.trim());
  if (filled.length > MOST_ROWS)
    throw new Refusal("That is over 100,000 rows. Save them, and run: hatline explore FILE");
  const separator = ["\t", ";", "|", ","].find((mark) => filled[0]?.includes(mark)) ?? /\s+/;
  const rows = lines
    .map((line, index) => ({ number: index + 1, cells: cellsOf(line, separator) }))
    .filter(({ cells }) => cells.some(Boolean));
  const odd = rows.find(({ cells }) => cells.length !== 2);
  if (odd) throw new Refusal(`Line ${odd.number} has ${odd.cells.length} cell(s). Paste two columns: x, then y.`);
  const hasHeader = rows[0]?.cells.some((cell) => /^[^\d+\-−.,]/.test(cell) && !MISSING.test(cell));
  const [xName, yName] = (hasHeader && rows.shift()?.cells) || ["x", "y"];
  const whole = rows.filter(({ cells }) => !cells.some((cell) => MISSING.test(cell)));
  const isDate = ISO_DATE.test(whole[0]?.cells[0]);
  // Only a comma that cannot be grouping thousands shows that commas are decimal marks.
  const commaIsDecimal = whole.some(({ cells }) => cells.some((c) => /^[-−+]?(\d+,(\d\d?|\d{4,})|0,\d+)$/.test(c)));
  const commaGroups = whole.some(({ cells }) => cells.some((c) => /,\d{3}[,.]\d/.test(c)));
  const points = whole.map(({ number, cells }) => {
    const [x, y] = cells.map((cell, j) => {
      const value =
        isDate && !j ? daysOf(cell) : numberOf(commaGroups ? ungrouped(cell) : cell, commaIsDecimal && !commaGroups);
      if (!Number.isNaN(value)) return value;
      throw new Refusal(
        `Line ${number}: "${cell}" is unclear. Write numbers like 1234.5, without units or thousands marks, and dates in x like 2024-03-31.`,
      );
    });
    return { x, y, weight: 1 };
  });
  if (!canFit(points)) throw new Refusal("A line needs two rows at least, with different values of x.");
  const sizes = [points.map((p) => p.x), points.map((p) => p.y)].map((all) =>
    all.reduce((a, b) => Math.max(a, Math.abs(b)), 0),
  );
  if (sizes.some((size) => size && Math.abs(Math.log10(size)) > LARGEST_POWER))
    throw new Refusal("These numbers are too large or small for the page to square. Rescale the columns.");
  const problem = problemOf(points);
  // The golden ratio spreads the sample evenly, and keeps out of step with any period in the rows.
  problem.points = points.filter((_, i) => (i * 0.6180339887498949) % 1 < MOST_DRAWN / points.length);
  return { scene: { xName, yName, isDate, problem }, dropped: rows.length - whole.length };
}

/** @type {(line: string, separator: string | RegExp) => string[]} */
function cellsOf(line, separator) {
  const cells = (separator instanceof RegExp ? line.trim() : line).split(separator);
  while (cells.length > 2 && !cells[cells.length - 1].trim()) cells.pop();
  return cells.map((cell) => cell.trim().replace(/^"(.*)"$/, "$1"));
}

/** @type {(cell: string) => string} */
const ungrouped = (cell) => cell.replace(/,(?=\d{3}\b)/g, "");

/** @type {(cell: string, commaIsDecimal: boolean) => number} */
function numberOf(cell, commaIsDecimal) {
  const text = cell.replace("−", "-");
  const shape = commaIsDecimal ? /^[-+]?(\d+,?\d*|,\d+)(e[-+]?\d+)?$/i : /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i;
  return shape.test(text) ? Number(text.replace(",", ".")) : Number.NaN;
}

/** @type {(cell: string) => number} */
function daysOf(cell) {
  const [, day, time = "00:00"] = cell.match(ISO_DATE) ?? [];
  const moment = new Date(`${day}T${time}Z`);
  return moment.toJSON()?.startsWith(day) ? moment.getTime() / DAY : Number.NaN; // 31 February rolls over
}
