// Pairs over time, with one cursor and one zoom, beside the panel that adds more.

import {h} from "preact";
import {useState} from "preact/hooks";
import {Plot, reading} from "page/charts/plot.js";
import {amount, round, seconds} from "page/format.js";
import {focusLabel, pairOf, pairText} from "page/names.js";
import {useQuery} from "page/query.js";
import {go, href} from "page/route.js";
import {useRun} from "page/run.js";
import {all, box, button, empty, legend, loaded, notes, text} from "page/ui.js";
import {Measure} from "page/views/measure.js";
import {Phases} from "page/views/phases.js";

/** @typedef {import("page/run.js").Run} Run */

const USUAL = ["cpu", "mpi_time", "sync_wait", "energy", "rss", "io_bytes"];
/** A run with more pairs than this has the default ones, which are not all worth a plot. */
const MOST_AT_FIRST = 6;

/** The pairs in the URL, or else those that tell most. @param {Run} run */
export function plotted({route, state}) {
  if (route.has("plot")) return route.getAll("plot").filter(Boolean);
  const held = [...new Set(state.pairs.map((it) => pairText({...it, by: null})))];
  if (held.length <= MOST_AT_FIRST) return held;
  const isSpecial = (/** @type {Pair} */ it) =>
    !it.by && (it.focus || /^papi|^examon/i.test(it.metric));
  const asked = state.pairs.filter(isSpecial).map(pairText);
  const usual = USUAL.filter(
    (it) => held.includes(it) && it !== (state.ranks ? "sync_wait" : "mpi_time"),
  );
  return [...asked, ...usual, ...(usual.length ? [] : held)].slice(0, MOST_AT_FIRST);
}

/** The plots with `pair` at their top. @param {Run} run @param {string} pair */
export const withPlot = (run, pair) => [pair, ...plotted(run).filter((it) => it !== pair)];

/** @param {Run} run @param {string} pair */
export const plotLink = (run, pair) => href({view: "timeline", plot: withPlot(run, pair)});

/** @param {{pair: string} & Omit<import("page/charts/plot.js").Props, "answer">} props */
function Strip({pair, ...shared}) {
  const run = useRun();
  const query = useQuery("read", {pair, phase: run.phase.name}, 500);
  const {metric, focus} = pairOf(pair);
  const others = plotted(run).filter((it) => it !== pair);
  const remove = () => go({plot: others.length ? others : ""});
  const about = run.metrics.find((it) => it.name === metric)?.description;
  const width = query.data?.width && `${round(amount(query.data.width, "s"))} buckets`;
  return h(
    "section",
    {class: "strip", "aria-label": pair},
    box(
      "row single",
      h("h2", {title: about}, metric),
      h("span", {class: "name muted grow", title: focus}, focus ? focusLabel(focus) : about),
      query.data && text("reading", reading(query.data, shared.cursor, run)),
      width ? text("muted width", width) : null,
      button("×", remove, {class: "plain", "aria-label": `Remove the plot of ${pair}`}),
    ),
    loaded(query, (answer) => all(h(Plot, {answer, ...shared}), notes(answer.notes))),
  );
}

export function Timeline() {
  const run = useRun();
  const [cursor, onCursor] = useState(/** @type {number | null} */ (null));
  const [from, to] = ["from", "to"].map((key) => parseFloat(run.route.get(key) ?? ""));
  /** @type {Span | null} */
  const zoom = from < to && Number.isFinite(to - from) ? [from, to] : null;
  const onZoom = (/** @type {Span | null} */ span) =>
    go({from: span?.[0].toFixed(3) ?? null, to: span?.[1].toFixed(3) ?? null}, {minor: true});

  const strips = plotted(run).map((pair) =>
    h(Strip, {key: pair, pair, cursor, onCursor, zoom, onZoom}),
  );
  const tools = box(
    "row toolbar",
    text("muted", zoom ? `${seconds(from)} to ${seconds(to)}` : "Drag across a plot to zoom."),
    zoom && button("Reset zoom", () => onZoom(null)),
    box("grow"),
    legend([
      ["missing", "no data"],
      ["partial", "partial"],
      ["provisional", "still open"],
    ]),
  );
  const nothing = empty(
    "Nothing is plotted.",
    "Choose a metric and a part of the program on the left.",
  );
  return box(
    "with-panel",
    h(Measure, null),
    box("stack", box("card", strips.length ? [tools, strips] : nothing), h(Phases, null)),
  );
}
