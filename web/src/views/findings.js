// The answer: how well the job runs, and what holds it back.

import {h} from "preact";
import {Plot, reading, useOwnCursor} from "page/charts/plot.js";
import {amount, labelled, partly, percent, seconds} from "page/format.js";
import {pairLabel, pairText} from "page/names.js";
import {useQuery} from "page/query.js";
import {go, href} from "page/route.js";
import {useRun} from "page/run.js";
import {
  all,
  bar,
  bars,
  box,
  button,
  card,
  empty,
  loaded,
  notes,
  prose,
  text,
  warnings,
} from "page/ui.js";
import {Evidence} from "page/views/evidence.js";
import {plotLink, plotted} from "page/views/timeline.js";

/** @typedef {import("page/run.js").Run} Run */

/** @type {[keyof Factors, string, string][]} */
const FACTORS = [
  ["parallel", "Parallel efficiency", "of the time is useful work"],
  ["load_balance", "Load balance", "mean work over the largest"],
  ["communication", "Communication", "largest work over the time"],
];
/** The POP centre counts less than this as worth a look. */
const GOOD = 0.8;

/** @param {{total?: number | null, measured: number, labels: string[]}} figure @param {Run} run */
const remarks = (figure, run) => [labelled(figure), partly(figure, run)].filter(Boolean);

/** Its number changes as the search goes on. @param {Finding} finding */
const idOf = ({hypothesis, focus}) => `${hypothesis}@${focus}`;

/** @param {string} name @param {string} figure @param {...Child} more */
const tile = (name, figure, ...more) =>
  box("card tile", h("h2", null, name), text("large", figure), ...more);

/** @param {Summary} report @param {Run} run */
function tiles({efficiency, elapsed, energy, cost}, run) {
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
        text("muted", [`mean ${amount(energy.watts, "W")}`, ...remarks(energy, run)].join(", ")),
      ),
  );
}

/** @param {{finding: Finding, number: number, isOpen: boolean}} props */
function Item({finding, number, isOpen}) {
  const {name, saving, period, symptom, cause, advice} = finding;
  const toggle = () => go({finding: isOpen ? null : idOf(finding)});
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

/** @param {Summary} report @param {Run} run */
function aside({functions, totals, unavailable, notes: caveats}, run) {
  const hottest = functions.map(({function: name, binary, resource, share}) => {
    const to = href({
      view: "table",
      pair: "cpu by Code",
      ...(binary && {depth: 3, within: resource}),
    });
    // An address alone says nothing.
    const where = name.startsWith("[") && binary && text("muted", ` ${binary}`);
    const label = h("a", {class: "name", href: to, title: resource}, name, where);
    return {label, part: share / functions[0].share, figure: percent(share)};
  });
  const isZero = (/** @type {Total} */ it) => it.total === 0 && !remarks(it, run).length;
  const figures = totals
    .filter((it) => !isZero(it))
    .map((it) => {
      const name = pairLabel(pairText(it)) + (it.peak === null ? "" : ", mean");
      const remark = remarks(it, run).join(", ");
      return all(
        h("dt", {title: name}, name),
        h("dd", null, amount(it.total, it.unit)),
        remark && h("dd", {class: "remark muted"}, remark),
      );
    });
  const zeros = totals.filter(isZero).map((it) => pairLabel(pairText(it)));
  const lacking = unavailable.map((it) => `\`${pairText(it)}\`: ${it.reason}`);
  return h(
    "aside",
    {class: "stack"},
    hottest.length > 0 && card("Hottest functions", bars(hottest), notes(caveats)),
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
    box("row toolbar", title, text("reading", reading(answer, own.cursor, run))),
    h(Plot, {answer, ...own}),
  );
}

export function Findings() {
  const run = useRun();
  const [glanced] = plotted(run);
  return loaded(useQuery("report", {phase: run.phase.name}, 1500), (report) => {
    const {findings, verdict, search} = report;
    const wanted = run.route.get("finding");
    // The consultant refines a finding as it goes, so one of the same kind stands in.
    const open =
      findings.find((it) => idOf(it) === wanted) ??
      findings.find((it) => wanted?.startsWith(`${it.hypothesis}@`));
    const items = findings.map((finding, at) =>
      h(Item, {key: idOf(finding), finding, number: at + 1, isOpen: finding === open}),
    );
    const unsearched = empty(
      "There is no diagnosis.",
      "The consultant has not reported yet, or the run has `--no-consult`. The other views show what was collected.",
    );
    return box(
      "stack",
      warnings(report.warnings),
      tiles(report, run),
      box(
        "with-aside",
        box(
          "stack",
          !search && box("card", unsearched),
          verdict && h("p", {class: "card verdict"}, verdict),
          items,
          glanced && h(Glance, {key: "glance", pair: glanced}),
        ),
        aside(report, run),
      ),
    );
  });
}
