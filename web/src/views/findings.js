// The answer: how well the job runs, and what holds it back.

import {h} from "preact";
import {Plot, reading, useOwnCursor} from "page/charts/plot.js";
import {amount, labelled, percent, seconds} from "page/format.js";
import {pairLabel, pairText} from "page/names.js";
import {useQuery} from "page/query.js";
import {go, href} from "page/route.js";
import {useRun} from "page/run.js";
import {all, bar, bars, box, button, card, empty, loaded, notes, prose, text} from "page/ui.js";
import {Evidence} from "page/views/evidence.js";
import {plotLink, plotted} from "page/views/timeline.js";

/** @type {[keyof Factors, string, string][]} */
const FACTORS = [
  ["parallel", "Parallel efficiency", "of the time is useful work"],
  ["load_balance", "Load balance", "mean work over the largest"],
  ["communication", "Communication", "largest work over the time"],
];
/** The POP centre counts less than this as worth a look. */
const GOOD = 0.8;

/** @param {string} name @param {string} figure @param {...Child} more */
const tile = (name, figure, ...more) =>
  box("card tile", h("h2", null, name), text("large", figure), ...more);

/** @param {Summary} report */
function tiles({efficiency, elapsed, energy, cost}) {
  const {mpi, openmp} = efficiency;
  const factors = FACTORS.map(([key, name, meaning]) => {
    const value = efficiency[key] ?? (mpi && openmp ? null : (mpi ?? openmp)?.[key]);
    if (value == null) return null;
    const parts =
      mpi && openmp && `MPI ${mpi[key]?.toFixed(2)} × OpenMP ${openmp[key]?.toFixed(2)}`;
    const meter = bar(value, value < GOOD ? "poor" : "");
    return tile(name, value.toFixed(2), meter, text("muted", parts || meaning));
  });
  const reason = `There are none: ${efficiency.reason ?? "their inputs are missing"}.`;
  // Starting up would be most of it.
  const observed = elapsed >= 1 ? cost?.observed : null;
  return box(
    "tiles",
    factors.some(Boolean)
      ? factors
      : box("card tile", h("h2", null, "Efficiencies"), notes([reason])),
    tile(
      "Elapsed",
      seconds(elapsed),
      observed != null && text("muted", `measuring cost ${percent(observed)}`),
    ),
    energy &&
      tile(
        "Energy",
        amount(energy.joules, "J"),
        text("muted", `mean ${amount(energy.watts, "W")}, whole node`),
      ),
  );
}

/** @param {{finding: Finding, number: number}} props */
function Item({finding, number}) {
  const {hypothesis, focus, name, saving, period, symptom, cause, advice} = finding;
  // Its number changes as the search goes on.
  const id = `${hypothesis}@${focus}`;
  const isOpen = useRun().route.get("finding") === id;
  const toggle = () => go({finding: isOpen ? null : id});
  const gain = saving !== null && saving < 0.005 ? "little" : `about ${percent(saving ?? 0, 0)}`;
  const head = [
    text("number", number),
    text("title", name),
    saving !== null && text("chip warn", `${gain} to gain`),
    text("muted grow", period),
    text("opener", isOpen ? "Hide evidence" : "Show evidence"),
  ];
  const onClick = () => isOpen || getSelection()?.toString() || toggle();
  return h(
    "article",
    {class: `card finding${isOpen ? "" : " closed"}`},
    h("h2", null, button(head, toggle, {"aria-expanded": isOpen})),
    h(
      "div",
      {class: "words", onClick},
      h("p", null, symptom, " ", cause),
      advice && h("p", {class: "advice"}, prose(advice)),
    ),
    isOpen && h(Evidence, {finding}),
  );
}

/** @param {Summary} report */
function aside({functions, totals, unavailable, notes: remarks}) {
  const hottest = functions.map(({function: name, binary, resource, share}) => {
    const to = href({
      view: "table",
      pair: "cpu by Code",
      ...(binary && {depth: 3, within: resource}),
    });
    const label = h("a", {class: "name", href: to, title: resource}, name);
    return {label, part: share / functions[0].share, figure: percent(share)};
  });
  const figures = totals
    .filter((it) => it.total !== 0)
    .map((it) => {
      const name = pairLabel(pairText(it)) + (it.peak === null ? "" : ", mean");
      const labels = it.labels.length ? ` (${labelled(it)})` : "";
      return all(h("dt", {title: name}, name + labels), h("dd", null, amount(it.total, it.unit)));
    });
  const zeros = totals.filter((it) => it.total === 0).map((it) => pairLabel(pairText(it)));
  const lacking = unavailable.map((it) => `\`${pairText(it)}\`: ${it.reason}`);
  return h(
    "aside",
    {class: "stack"},
    hottest.length > 0 && card("Hottest functions", bars(hottest), notes(remarks)),
    totals.length > 0 &&
      card(
        "Totals",
        h("dl", null, figures),
        notes(zeros.length ? [`Zero: ${zeros.join(", ")}.`] : []),
      ),
    lacking.length > 0 && card("Not measured", notes(lacking)),
  );
}

/** The run at a glance. @param {{pair: string}} props */
function Glance({pair}) {
  const [run, own] = [useRun(), useOwnCursor()];
  const {data: answer} = useQuery("read", {pair, phase: run.phase.name});
  if (!answer?.buckets.length) return null;
  const title = h(
    "h2",
    {class: "name grow"},
    h("a", {href: plotLink(run, pair)}, pairLabel(pair)),
    " over time",
  );
  return box(
    "card",
    box("row toolbar", title, text("reading", reading(answer, own.cursor))),
    h(Plot, {answer, ...own}),
  );
}

export function Findings() {
  const run = useRun();
  const [glanced] = plotted(run);
  return loaded(useQuery("report", {phase: run.phase.name}, 1500), (report) => {
    const {findings, verdict, search, warnings} = report;
    const items = findings.map((finding, at) =>
      h(Item, {key: finding.hypothesis + finding.focus, finding, number: at + 1}),
    );
    const unsearched = empty(
      "There is no diagnosis.",
      "The consultant has not reported yet, or the run has `--no-consult`. The other views show what was collected.",
    );
    return box(
      "stack",
      warnings.map((it) => h("p", {class: "warning"}, prose(it))),
      tiles(report),
      box(
        "with-aside",
        box(
          "stack",
          !search && box("card", unsearched),
          verdict && h("p", {class: "card verdict"}, verdict),
          items,
          glanced && h(Glance, {key: "glance", pair: glanced}),
        ),
        aside(report),
      ),
    );
  });
}
