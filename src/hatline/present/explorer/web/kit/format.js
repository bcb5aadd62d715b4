// Numbers and dates as people read them.

export const DAY = 86_400_000;

// Making a formatter is slow, so there is one for each number of significant digits, or 0 for all.
const PLAIN = Array.from(
  { length: 16 },
  (_, digits) =>
    new Intl.NumberFormat("en-US", digits ? { maximumSignificantDigits: digits } : { maximumFractionDigits: 0 }),
);

/** @type {(value: number, digits?: number) => string} */
export function figure(value, digits = 4) {
  const size = Math.abs(value);
  const isPlain = size === 0 || (size >= 1e-4 && size < 1e12);
  const text = isPlain
    ? PLAIN[size >= 10 ** digits ? 0 : digits].format(value)
    : value.toExponential(digits - 1).replace(/\.?0*e\+?/, "e");
  return text === "-0" ? "0" : text.replaceAll("-", "−");
}

/**
 * With enough digits to tell it from a number a `step` away.
 * @type {(value: number, step: number) => string}
 */
export function precise(value, step) {
  if (Math.abs(value) < 1e-6 * step) return "0";
  const digits = Math.ceil(Math.log10(Math.abs(value) / step)) + 1;
  return figure(value, Math.min(Math.max(digits, 4), 15));
}

/** @type {(days: number, length?: number) => string} */
export const date = (days, length = 10) =>
  new Date(Math.round(days * DAY)).toISOString().slice(0, length).replace("T", " ");

/**
 * The least 1, 2 or 5 times a power of ten that is at least this.
 * @type {(size: number) => number}
 */
export function roundStep(size) {
  const power = 10 ** Math.floor(Math.log10(size));
  return power * ([1, 2, 5].find((m) => m * power >= size * (1 - 1e-9)) ?? 10);
}

/** @type {(value: number, step: number) => number} */
export const onGrid = (value, step) => Number((Math.round(value / step) * step).toPrecision(15));

/** @type {(range: number[], most: number, isDate?: boolean) => {at: number, label: string}[]} */
export function ticks([low, high], most, isDate = false) {
  const gap = (high - low) / most;
  if (isDate && gap > 20) {
    const months = [1, 2, 3, 6].find((m) => m * 30.4 >= gap) ?? 12 * roundStep(Math.max(gap / 365, 1));
    return multiples([low / 30.437 - 1, high / 30.437 + 1], months)
      .map((month) => Date.UTC(1970, month) / DAY)
      .filter((at) => low <= at && at <= high)
      .map((at) => ({ at, label: date(at, months < 12 ? 7 : 4) }));
  }
  if (isDate && gap < 0.5) {
    const seconds = [1, 10, 60, 300, 900, 3600, 10_800, 21_600].find((s) => s >= gap * 86_400) ?? 43_200;
    const label = (/** @type {number} */ at) => date(at, seconds < 60 ? 19 : 16).slice(seconds < 60 ? 11 : 5);
    return multiples([low, high], seconds / 86_400).map((at) => ({ at, label: label(at) }));
  }
  const step = roundStep(isDate ? Math.max(gap, 1) : gap);
  return multiples([low, high], step).map((at) => ({ at, label: isDate ? date(at) : tickLabel(at, step) }));
}

/** @type {(value: number, step: number) => string} */
export function tickLabel(value, step) {
  const unit = step >= 1e12 ? -1 : [1e9, 1e6, 1e3].findIndex((size) => step >= (size > 1e3 ? size / 2 : 1e4));
  if (unit < 0 || !value) return precise(value, step).replace(/^(−?\d),(\d{3})$/, "$1$2");
  const size = 1e9 / 1e3 ** unit;
  return precise(value / size, step / size) + "BMk"[unit];
}

/** @type {(range: number[], step: number) => number[]} */
function multiples([low, high], step) {
  const first = Math.ceil(low / step - 1e-9);
  const length = Math.min(Math.floor(high / step + 1e-9) - first + 1, 40);
  return Array.from({ length }, (_, k) => (first + k) * step);
}
