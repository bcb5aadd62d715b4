// Reads the data that came with the page, and starts each view.

import { byId } from "./kit/dom.js";
import { apply } from "./lesson/settings.js";
import { startLesson } from "./lesson/steps.js";
import { startAbout } from "./views/about.js";
import { startCurve } from "./views/curve.js";
import { startDescent } from "./views/descent.js";
import { startFit } from "./views/fit.js";
import { startPanel } from "./views/panel.js";
import { startParts } from "./views/parts.js";
import { startPaste } from "./views/paste.js";
import { startPlane } from "./views/plane.js";
import { startPlot } from "./views/plot.js";
import { startPoints } from "./views/points.js";
import { startSamples } from "./views/samples.js";
import { startSurface } from "./views/surface.js";
import { startUndo } from "./views/undo.js";
import { startWorking } from "./views/working.js";

/** @type {{datasets: Record<string, import("./scene.js").Dataset>, steps: import("./lesson/steps.js").Step[]}} */
const { datasets, steps } = JSON.parse(byId("data").textContent ?? "");

// The parts come first, because a chart cannot be measured while it is hidden.
for (const start of [startParts, startAbout, startPanel, startPlot, startPoints, startUndo, startSurface]) start();
for (const start of [startDescent, startWorking, startPaste, startFit, startPlane, startCurve, startSamples]) start();
if (steps.length) startLesson(steps, datasets);
else apply({ data: "own", show: ["everything", "fit", "plane"] }, datasets);
