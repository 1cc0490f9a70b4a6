// What lies behind a plot's line: phases, a marked time, and the buckets that are not final.

import {doubts} from "page/charts/steps.js";
import {fitted, hatch} from "page/charts/paint.js";
import {style} from "page/theme.js";

/** The room above a plot for the names of phases, in CSS pixels. */
export const HEADROOM = 18;

/**
 * @param {import("uplot")} plot
 * @param {{answer: Answer, phases: Phase[], span: Span, marked?: Span}} scene
 */
export function backdrop(plot, {answer, phases, span, marked}) {
  const [pen, {left, top, width, height}, pixel] = [plot.ctx, plot.bbox, devicePixelRatio];
  const x = (/** @type {number} */ time) =>
    Math.round(Math.max(left, Math.min(left + width, plot.valToPos(time, "x", true))));
  /** @param {string | CanvasPattern} look @param {number} from @param {number} to */
  const fill = (look, from, to, y = top, tall = height) => {
    pen.fillStyle = look;
    pen.fillRect(x(from), y, x(to) - x(from), tall);
  };
  pen.save();
  Object.assign(pen, {font: `${11 * pixel}px ${style("font")}`, textAlign: "left"});
  pen.textBaseline = "middle";

  const [band, muted, above] = [style("band"), style("muted"), top - HEADROOM * pixel];
  phases.forEach(({name, start, end}, at) => {
    const [from, to] = [x(start), x(end ?? span[1])];
    if (to === from) return;
    if (at % 2) fill(band, start, end ?? span[1], above, top + height - above);
    pen.fillStyle = muted;
    pen.fillText(fitted(pen, name, to - from - 8 * pixel), from + 5 * pixel, (above + top) / 2);
  });
  if (marked) {
    // A bracket, since a tint would muddy the area under the line.
    fill(style("warn"), ...marked, top, 3 * pixel);
    for (const time of marked) pen.fillRect(x(time) - pixel / 2, top, pixel, height);
  }

  /** @type {Record<string, string | CanvasPattern>} */
  const looks = {
    missing: hatch(pen, style("hatch")),
    partial: hatch(pen, style("warn"), false),
    provisional: style("open"),
  };
  for (const {state, from, to} of doubts(answer, span)) fill(looks[state], from, to);
  pen.restore();
}
