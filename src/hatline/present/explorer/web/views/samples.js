// Drawing the sample again and again. The spread of the slopes is the standard error.

import { deviation, drawnAgain, noiseOf, normals, standardError } from "../arithmetic/sampling.js";
import { height, leastSquares } from "../arithmetic/squares.js";
import { Axes, between } from "../kit/axes.js";
import { byId, input, polygon, say, set, svg } from "../kit/dom.js";
import { figure } from "../kit/format.js";
import { axesAround, marks, trace } from "../kit/scatter.js";
import { change, followers, state, watch } from "../state.js";
import { isShown, LAYOUT } from "./parts.js";

const [MOST_SAMPLES, MOST_LINES] = [10_000, 200];
const [BINS, REACH] = [24, 4]; // the histogram spans so many standard errors on each side
const SEED = 20_240_229;
let normal = normals(SEED);

/** The noise about the line, and the slope's standard error. NaN if the rows leave no residual. */
export function uncertainty() {
  const { problem, scene } = state;
  const freedom = problem.count - scene.dataset.spent;
  const isPerfect =
    problem.sums.floor < 1e-20 * problem.sums.slopes[0] ** 2 * problem.sums.spread[0][0] || !problem.sums.floor;
  const noise = freedom > 0 && !isPerfect ? noiseOf(problem, freedom) : Number.NaN;
  return { noise, error: standardError(problem, noise), spread: deviation(state.samples.map((line) => line.w)) };
}

/** @type {(count: number) => void} */
export function drawSamples(count) {
  const { noise } = uncertainty();
  if (!state.samples.length) normal = normals(SEED);
  const length = noise ? Math.min(count, MOST_SAMPLES - state.samples.length) : 0;
  let { sample } = state;
  const lines = Array.from({ length }, () => {
    const { points, line } = drawnAgain(state.problem, noise, normal);
    sample = points;
    return line;
  });
  change({ samples: [...state.samples, ...lines], sample });
}

export function startSamples() {
  followers.push(({ problem }) => problem && { samples: [], sample: [] });
  byId("draw-one").addEventListener("click", () => drawSamples(1));
  byId("draw-many").addEventListener("click", () => drawSamples(100));
  byId("draw-none").addEventListener("click", () => change({ samples: [], sample: [] }));
  watch(["samples", ...LAYOUT], () => {
    if (!isShown("samples")) return;
    const { noise, error, spread } = uncertainty();
    [byId("samples-body").hidden, byId("samples-lacking").hidden] = [!noise, Boolean(noise)];
    if (!noise) return;
    say("sample-count", figure(state.samples.length));
    say("sample-spread", spread ? figure(spread, 3) : "–");
    say("standard-error", figure(error, 3));
    for (const id of ["draw-one", "draw-many"]) input(id).disabled = state.samples.length >= MOST_SAMPLES;
    drawLines();
    drawHistogram(error);
  });
}

function drawLines() {
  const { problem, scene, samples, sample } = state;
  const axes = axesAround(byId("samples-chart"), problem.points, scene);
  /** @type {(line: import("../arithmetic/squares.js").Line) => string} */
  const drawn = (line) => trace(axes, (x) => height(line, x), axes.across, 1);
  byId("sample-points").replaceChildren(...marks(axes, sample.length ? sample : problem.points));
  byId("sample-lines").replaceChildren(...samples.slice(-MOST_LINES).map((line) => svg("path", { d: drawn(line) })));
  set(byId("true-line"), { d: drawn(leastSquares(problem.sums)) });
  say("key-sample", sample.length ? "the latest sample" : "the data");
}

/** @type {(error: number) => void} */
function drawHistogram(error) {
  const [slope] = state.problem.sums.slopes;
  const range = [slope - REACH * error, slope + REACH * error];
  const counts = Array(BINS).fill(0);
  for (const { w } of state.samples) {
    const bin = Math.floor(between(w, range, [0, BINS]));
    if (bin in counts) counts[bin]++;
  }
  const up = { name: "samples", range: [0, 1.1 * Math.max(...counts, 6)] };
  const axes = new Axes(byId("slopes-chart"), { name: "weight w (slope)", range }, up);
  /** @type {(from: number, to: number, y: number) => string} */
  const bar = (from, to, y) =>
    polygon(
      ...[
        [from, 0],
        [from, y],
        [to, y],
        [to, 0],
      ].map(([x, y]) => axes.place({ x, y })),
    );
  const edges = Array.from({ length: BINS + 1 }, (_, k) => between(k, [0, BINS], range));
  set(byId("slope-bars"), { d: counts.map((count, k) => (count ? bar(edges[k], edges[k + 1], count) : "")).join("") });
  set(byId("one-error"), { d: bar(slope - error, slope + error, up.range[1]) });
}
