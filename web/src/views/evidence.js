// What a finding rests on: when, who and where.

import {h} from "preact";
import {Plot, reading, useOwnCursor} from "page/charts/plot.js";
import {amount, percent, seconds} from "page/format.js";
import {naturally, pairLabel, pairOf, pairText, workers} from "page/names.js";
import {useQuery} from "page/query.js";
import {href} from "page/route.js";
import {levelsOf, useRun} from "page/run.js";
import {all, bars, box, legend, loaded, notes, resourceName, text} from "page/ui.js";
import {partChip} from "page/views/breakdown.js";
import {Source} from "page/views/source.js";
import {plotLink} from "page/views/timeline.js";

/** Of more threads or ranks than this, the largest and the smallest are shown. */
const MOST_BARS = 8;

/** @param {string} title @param {Child} about @param {...Child} children */
const part = (title, about, ...children) =>
  h("section", null, box("row", h("h3", null, title), about), ...children);

/** @param {Answer} answer */
function split({rows = [], unit, spread}) {
  const real = workers(rows);
  const ends = [...real.slice(0, MOST_BARS / 2), ...real.slice(-MOST_BARS / 2)];
  const isCut = real.length > MOST_BARS;
  const shown = isCut ? ends : real.sort((a, b) => naturally(a.resource, b.resource));
  const top = Math.max(...shown.map((row) => row.total ?? 0));
  const each = shown.map(({resource, total}) => {
    return {label: resourceName(resource), part: (total ?? 0) / top, figure: amount(total, unit)};
  });
  return all(bars(each), isCut && notes(["The largest and the smallest.", ...spread.slice(0, 1)]));
}

/** @param {Answer} answer */
function culprits({culprits, charge}) {
  const each = culprits.map(({resource, share}) => {
    return {label: resourceName(resource), part: share, figure: percent(share, 0)};
  });
  return each.length > 0 && part(charge[0].toUpperCase() + charge.slice(1), null, bars(each));
}

/** @param {{finding: Finding}} props */
export function Evidence({finding}) {
  const run = useRun();
  const {course, from, to, found_at, places, evidence} = finding;
  const own = useOwnCursor();
  const phase = run.phase.name;
  const {depth = 3, levels} = levelsOf(run, pairOf(finding.split), null);
  const overTime = useQuery("read", {pair: course, phase});
  const byMachine = useQuery("read", {pair: finding.split, phase, depth}, 2000);

  const when = part(
    "When",
    all(
      h("a", {class: "name grow", href: plotLink(run, course)}, pairLabel(course)),
      overTime.data && text("reading", reading(overTime.data, own.cursor, run)),
    ),
    loaded(overTime, (answer) => h(Plot, {answer, ...own, marked: [from, to]})),
    legend([["marked", `from ${seconds(from)} to ${seconds(to)}, found at ${seconds(found_at)}`]]),
  );
  const heat = h(
    "a",
    {href: href({view: "heat", pair: finding.split})},
    pairOf(finding.split).metric,
  );
  const scope = text("muted", "all ", heat, run.phase.id < 0 ? " in the run" : " in the phase");
  const who = part(
    levels[depth - 1] ?? "Threads",
    all(scope, partChip(run, byMachine.data)),
    loaded(byMachine, split),
  );
  const links = evidence.map((it) => {
    const pair = pairText(it);
    const view = it.by === "Calls" ? "flame" : "table";
    const to = it.by ? href({view, pair}) : plotLink(run, pair);
    return h("a", {class: "chip", href: to, title: pair}, pairLabel(pair));
  });
  return box(
    "evidence",
    when,
    box("halves", who, overTime.data && culprits(overTime.data)),
    places.length > 0 && part("Source", null, h(Source, {places})),
    links.length > 0 && part("It rests on", null, box("row tight", links)),
  );
}
