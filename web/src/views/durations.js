// How long single regions, tasks, waits and calls last, and how large single messages are.

import {h} from "preact";
import {amount, count, round} from "page/format.js";
import {all, box, cell, empty, filter, legend, loaded, matcher, notes} from "page/ui.js";
import {resourceName, table, text, useFirst} from "page/ui.js";
import {useRun} from "page/run.js";
import {useBreakdown} from "page/views/breakdown.js";

const TALLIED = [
  "region_time",
  "omp_task_time",
  "sync_wait",
  "mpi_time",
  "msg_bytes_sent",
  "msg_bytes_recv",
];

/**
 * A logarithmic axis that holds `spreads`.
 * @param {Percentiles[]} spreads @param {number} base
 */
function axis(spreads, base) {
  const log = (/** @type {number} */ it) => Math.log(it) / Math.log(base);
  const values = spreads.flatMap((it) => [it.p50, it.max]).filter((it) => it > 0);
  const low = Math.floor(log(values.reduce((a, b) => Math.min(a, b), values[0] ?? 1)) - 1e-9);
  const high = Math.ceil(log(values.reduce((a, b) => Math.max(a, b), values[0] ?? 1)) + 1e-9);
  const powers = Array.from({length: high - low + 1}, (_, at) => base ** (low + at));
  const place = (/** @type {number} */ it) => (100 * Math.max(0, log(it) - low)) / (high - low);
  return {powers, place};
}

/** @param {{answer: Answer}} props */
function Ranges({answer}) {
  const matches = matcher(useRun().route);
  const tallied = (answer.rows ?? []).flatMap((row) => {
    const spread = row.percentiles ?? row.sizes;
    return spread ? [{row, spread}] : [];
  });
  const [shown, more] = useFirst(
    tallied.filter((it) => matches(it.row.resource)),
    50,
  );
  if (!shown.length) {
    const why = tallied.length
      ? "No row matches."
      : `No event of \`${answer.metric}\` has ended in this phase.`;
    return all(empty(why, tallied.length ? "" : "Try another pair above."), notes(answer.notes));
  }

  const unit = tallied[0].row.percentiles ? "s" : "bytes";
  const {powers, place} = axis(
    shown.map((it) => it.spread),
    unit === "s" ? 10 : 32,
  );
  /** @param {string} look @param {number} from */
  const mark = (look, from, to = from) =>
    h("span", {
      class: look,
      style: {left: `${place(from)}%`, width: `${place(to) - place(from)}%`},
    });
  const labels = powers
    .filter((_, at) => powers.length < 8 || at % 2 === 0)
    .map((it) => h("span", {style: {left: `${place(it)}%`}}, round(amount(it, unit))));
  const lines = shown.map(({row, spread: {count: number, p50, p90, p99, max}}) => {
    const rules = powers.map((it) => mark("rule", it));
    const range = [
      mark("to-max", p99, max),
      mark("to-99", p90, p99),
      mark("to-90", p50, p90),
      mark("median", p50),
    ];
    return h(
      "tr",
      {key: row.resource},
      cell("wide", resourceName(row.resource)),
      cell("ranges", box("range", rules, range)),
      cell("figure", count(number)),
      [p50, p90, p99, max].map((it) => cell("figure", amount(it, unit))),
    );
  });
  const scale = h("th", {class: "ranges"}, box("scale", labels));
  const headings = [
    "Name",
    scale,
    ">Count",
    ">Median",
    ">90%",
    ">99%",
    unit === "s" ? ">Longest" : ">Largest",
  ];
  return all(table(headings, lines), more, notes(answer.notes));
}

export function Durations() {
  const liked = ["region_time by Region", "sync_wait by SyncObject", "mpi_time by SyncObject"];
  if (useRun().state.ranks) liked.reverse();
  const suits = (/** @type {Pair} */ it) => TALLIED.includes(it.metric);
  const {run, query, pickers, lack} = useBreakdown(
    ["Region", "SyncObject", "Machine"],
    liked,
    suits,
  );
  const key = legend([
    ["median", "median"],
    ["to-90", "to 90%"],
    ["to-99", "to 99%"],
    ["to-max", "to the extreme"],
  ]);
  const tools = box("row toolbar", pickers, filter("Filter by name", run.route), text("grow"), key);
  return (
    lack ||
    box(
      "card",
      tools,
      loaded(query, (answer) => h(Ranges, {answer})),
    )
  );
}
