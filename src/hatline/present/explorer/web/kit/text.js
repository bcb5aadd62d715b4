// Fitting labels to the room that a chart has for them.

const MOST_LINES = 3;
const ruler = /** @type {CanvasRenderingContext2D} */ (document.createElement("canvas").getContext("2d"));
ruler.font = "12px system-ui, sans-serif"; // as in page.css

/** @type {(text: string) => number} */
export const textWidth = (text) => ruler.measureText(text).width;

/**
 * Lines no wider than this, broken after a space or an underscore where there is one.
 * What does not fit in the last ends in an ellipsis.
 * @type {(text: string, width: number, most?: number) => string[]}
 */
export function wrapped(text, width, most = MOST_LINES) {
  if (textWidth(text) <= width || width <= 0) return [text];
  const letters = [...text];
  const fitting = Math.max(
    letters.findIndex((_, i) => textWidth(`${letters.slice(0, i + 1).join("")}…`) > width),
    1,
  );
  const head = letters.slice(0, fitting).join("");
  if (most === 1) return [`${head}…`];
  const line = head.match(/^.{4,}[ _]/u)?.[0] ?? head;
  return [line, ...wrapped(text.slice(line.length), width, most - 1)];
}
