// Two pasted columns as points, with an account of how they were read.

import { figure } from "../kit/format.js";
import { daysOf, isDate, isMissing, numberOf } from "./cells.js";

/** @import {DateOrder, Mark} from "./cells.js" */
/**
 * The user's choices. One that is empty is worked out from the text.
 * @typedef {{separator: string, mark: string, header: string, dates: string}} Choices
 */
/** @typedef {{number: number, cells: string[]}} Row */

const MOST_ROWS = 100_000;
/** @type {Record<string, string>} */
const SEPARATORS = { tabs: "\t", semicolons: ";", bars: "|", commas: ",", spaces: " " };
/** @type {Mark[]} */
const MARKS = [".", ","];

export class Refusal extends Error {}

/** @type {(text: string, choices: Choices) => {names: string[], values: number[][], isDated: boolean, how: string[], doubt: string}} */
export function readTable(text, choices) {
  const lines = text.split(/\r\n?|\n/);
  const filled = lines.filter((line) => line.trim());
  if (filled.length > MOST_ROWS)
    throw new Refusal("That is over 100,000 rows. Save them, and run: hatline explore FILE");
  if (filled.length < 2) throw new Refusal("A line needs two rows at least, with different values of x.");
  const separator = choices.separator || separatorOf(filled);
  const rows = lines
    .map((line, index) => ({ number: index + 1, cells: cellsOf(line, SEPARATORS[separator]) }))
    .filter(({ cells }) => cells.some(Boolean));
  const odd = rows.find(({ cells }) => cells.length !== 2);
  if (odd) {
    const count = `${odd.cells.length} cell${odd.cells.length > 1 ? "s" : ""}`;
    throw new Refusal(`Line ${odd.number} has ${count}, parted by ${separator}. Paste two columns: x, then y.`);
  }
  /** @type {(cell: string) => boolean} */
  const isValue = (cell) => isDate(cell) || MARKS.some((mark) => !Number.isNaN(numberOf(cell, mark)));
  const hasHeader = choices.header ? choices.header === "yes" : !rows[0]?.cells.some(isValue);
  const names = (hasHeader && rows.shift()?.cells.map((name, j) => name || "xy"[j])) || ["x", "y"];
  const whole = rows.filter(({ cells }) => !cells.some(isMissing));
  const isDated = isDate(whole[0]?.cells[0] ?? "");
  const columns = [0, 1].map((j) => whole.map(({ cells }) => cells[j]));
  const order = /** @type {DateOrder} */ (choices.dates || (isDated && orderOf(columns[0])));
  const { mark, doubt } = choices.mark
    ? { mark: /** @type {Mark} */ (choices.mark), doubt: "" }
    : markOf(columns.slice(Number(isDated)));
  const values = whole.map(({ number, cells }) =>
    cells.map((cell, j) => {
      const value = isDated && !j ? daysOf(cell, order) : numberOf(cell, mark);
      if (!Number.isNaN(value)) return value;
      const kind = isDated && !j ? "a date" : `a number like 1234${mark}5`;
      const remedy =
        number === rows[0].number && !hasHeader
          ? "say below that the first line is a header"
          : "change below how the text is read";
      throw new Refusal(`Line ${number}: "${cell}" is not ${kind}. Correct it, or ${remedy}.`);
    }),
  );
  const how = [
    `columns parted by ${separator}`,
    hasHeader ? `the header "${names[0]}" and "${names[1]}"` : "no header",
    `a decimal ${mark === "." ? "point" : "comma"}`,
    ...(isDated ? [`dates with the ${/^\d{4}/.test(columns[0][0]) ? "year" : order} first`] : []),
    ...(whole.length < rows.length ? [`leaving out ${figure(rows.length - whole.length)} with a missing value`] : []),
  ];
  return { names, values, isDated, how, doubt };
}

/** @type {(lines: string[]) => string} */
function separatorOf(lines) {
  // The first mark that parts every line in two. A comma may be a decimal mark, so it comes late.
  const some = lines.slice(0, 100);
  const known = Object.keys(SEPARATORS);
  const found = known.find((name) => some.every((line) => cellsOf(line, SEPARATORS[name]).length === 2));
  const likeliest = found ?? known.find((name) => lines[0].includes(SEPARATORS[name]));
  if (!likeliest) throw new Refusal("That is one column. Paste two: x, then y.");
  const decimals = lines.map((line) => line.trim().match(/^[-−+]?\d+,(\d+)$/)?.[1].length ?? 0);
  if (likeliest === "commas" && decimals.every((digits) => digits && (digits <= 2 || digits === decimals[0]))) {
    throw new Refusal(
      `"${lines[0].trim()}" may be one number or two. If it is one, paste a second column. If it is two, choose commas below.`,
    );
  }
  return likeliest;
}

/** @type {(line: string, separator: string) => string[]} */
function cellsOf(line, separator) {
  const outsideQuotes = new RegExp(`[${separator}]${separator === " " ? "+" : ""}(?=[^"]*(?:"[^"]*"[^"]*)*$)`);
  const cells = (separator === " " ? line.trim() : line).split(separator === "\t" ? separator : outsideQuotes);
  while (cells.length > 2 && !cells[cells.length - 1].trim()) cells.pop();
  return cells.map((cell) => cell.trim().replace(/^"(.*)"$/, "$1"));
}

/** @type {(cells: string[]) => DateOrder} */
function orderOf(cells) {
  const [day, month] = /** @type {DateOrder[]} */ (["day", "month"]).map((order) =>
    cells.map((cell) => daysOf(cell, order)),
  );
  if (unread(day) !== unread(month)) return unread(day) < unread(month) ? "day" : "month";
  const unclear = cells.find((_, i) => Math.abs(day[i] - month[i]) > 0);
  if (!unclear) return "day";
  throw new Refusal(`"${unclear}" may have the day or the month first. Choose below.`);
}

/** @type {(values: number[]) => number} */
const unread = (values) => values.filter(Number.isNaN).length;

/**
 * The decimal mark that reads more cells. If both read all, as they do 1.150, it is the one that
 * keeps each column's sizes closer together, or else the browser's own, and the doubt is told.
 * @type {(columns: string[][]) => {mark: Mark, doubt: string}}
 */
function markOf(columns) {
  const [point, comma] = MARKS.map((mark) => columns.map((cells) => cells.map((cell) => numberOf(cell, mark))));
  const [byPoint, byComma] = [point.flat(), comma.flat()];
  const unclear = byPoint.findIndex((value, i) => Math.abs(value - byComma[i]) > 0);
  if (unclear < 0 || unread(byPoint) !== unread(byComma))
    return { mark: unread(byComma) < unread(byPoint) ? "," : ".", doubt: "" };
  const [a, b] = [point, comma].map((reading) => reading.reduce((total, column) => total + decades(column), 0));
  const isComma = Math.abs(a - b) > 0.5 ? b < a : (1.5).toLocaleString().includes(",");
  const [taken, other] = (isComma ? [byComma, byPoint] : [byPoint, byComma]).map((values) => values[unclear]);
  const doubt = `"${columns.flat()[unclear]}" was read as ${taken}. If it means ${other}, change the decimal mark below.`;
  return { mark: isComma ? "," : ".", doubt };
}

/**
 * How many powers of ten lie between the least size and the greatest.
 * @type {(values: number[]) => number}
 */
function decades(values) {
  const powers = Float64Array.from(values.filter(Boolean), (value) => Math.log10(Math.abs(value))).sort();
  return powers.length && powers[powers.length - 1] - powers[0];
}
