// The fit that was asked for: its coefficients and, where it has one predictor, its curve.

import { rangeOf } from "../kit/axes.js";
import { byId, clamp, path, say, set, table } from "../kit/dom.js";
import { figure } from "../kit/format.js";
import { axesAround, marks } from "../kit/scatter.js";
import { pointsOf } from "../scene.js";
import { state, watch } from "../state.js";
import { isShown, LAYOUT } from "./parts.js";

export function startFit() {
  watch(LAYOUT, () => {
    if (!isShown("fit")) return;
    const { dataset } = state.scene;
    const { along, coefficients, loss, response } = dataset;
    say("fit-loss", loss);
    const rows = coefficients.map(([name, value]) => [name, value === null ? "not estimated" : figure(value, 6)]);
    byId("fit-coefficients").replaceChildren(table(rows, "named", ["term", "coefficient"]));
    byId("fit-figure").hidden = !along;
    if (!along) return;
    const points = pointsOf(dataset, along.x, along.y);
    const names = { xName: along.name, yName: response, isDate: along.isDate };
    // The chart makes room for the curve, but does not follow it to a pole.
    const reach = rangeOf(along.y, 0.5);
    const heights = along.path.map(([, y]) => clamp(y, reach));
    const axes = axesAround(byId("fit-chart"), points, names, heights);
    byId("fit-points").replaceChildren(...marks(axes, points));
    set(byId("fit-curve"), { d: path(along.path.map(([x, y]) => axes.place({ x, y }))) });
  });
}
