// Numbers and dates as spreadsheets write them, in any locale. What cannot be read is NaN.

import { DAY } from "../kit/format.js";

/** @typedef {"." | ","} Mark */
/** @typedef {"day" | "month"} DateOrder which comes first, where the year does not */

const DATE = /^(\d{1,4})([-/.])(\d\d?)\2(\d{1,4})(?:[ T](\d\d?):(\d\d)(?::(\d\d))?)?$/;

/** @type {(cell: string) => boolean} */
export const isMissing = (cell) => /^(|na|#?n\/a|nan|null)$/i.test(cell);

/** @type {(cell: string) => boolean} */
export const isDate = (cell) => Boolean(cell.match(DATE)?.some((part, k) => (k === 1 || k === 4) && part.length === 4));

/**
 * Thousands may be grouped by the other mark, a space or an apostrophe, and in India by hundreds
 * above the first thousand. A currency sign or a percent sign is dropped.
 * @type {(cell: string, mark: Mark) => number}
 */
export function numberOf(cell, mark) {
  const text = cell.replaceAll("−", "-").replace(/^([-+]?)\p{Sc}\s?|\s?[\p{Sc}%]$/u, "$1");
  const group = `[${mark === "." ? "," : "."}\\s'’]`;
  const whole = `\\d+|[1-9]\\d{0,2}(?:${group}\\d{3})+|[1-9]\\d?(?:,\\d\\d)+${mark === "." ? "," : "(?!)"}\\d{3}`;
  const shape = new RegExp(`^[-+]?(?:(?:${whole})(?:[${mark}]\\d*)?|[${mark}]\\d+)(?:e[-+]?\\d+)?$`, "i");
  return shape.test(text) ? Number(text.replace(new RegExp(group, "g"), "").replace(",", ".")) : Number.NaN;
}

/**
 * Days since 1970-01-01.
 * @type {(cell: string, order: DateOrder) => number}
 */
export function daysOf(cell, order) {
  if (!isDate(cell)) return Number.NaN;
  const [, a, , b, c, hour = "0", minute = "00", second = "00"] = cell.match(DATE) ?? [];
  const parts = a.length === 4 ? [a, b, c] : order === "day" ? [c, b, a] : [c, a, b];
  const day = parts.map((part) => part.padStart(2, "0")).join("-");
  const moment = new Date(`${day}T${hour.padStart(2, "0")}:${minute}:${second}Z`);
  return moment.toJSON()?.startsWith(day) ? moment.getTime() / DAY : Number.NaN; // 31 February rolls over
}
