// A breakdown as a table that can be sorted, searched and drilled into.

import {h} from "preact";
import {useMemo} from "preact/hooks";
import {amount, count, labelled, percent} from "page/format.js";
import {labelOf, narrowed, naturally, pairText, parentOf} from "page/names.js";
import {go, href} from "page/route.js";
import {useRun} from "page/run.js";
import {all, bar, box, button, cell, empty, filter, loaded, matcher} from "page/ui.js";
import {notes, resourceName, table, text, useFirst} from "page/ui.js";
import {useBreakdown} from "page/views/breakdown.js";
import {Source} from "page/views/source.js";
import {plotLink} from "page/views/timeline.js";

/** @typedef {{id: string, name: string, value: (row: Row) => number | null, words: (value: number) => string}} Column */

/** A row's course on a scale of its own, with gaps where data is missing. @param {Row} row */
function sparkline({buckets}) {
  const top = Math.max(...buckets.map((it) => it ?? 0)) || 1;
  const d = buckets.map((it, at) => (it === null ? "" : `M${at} 16v${-1 - (15 * it) / top}h1V16z`));
  const shape = {class: "spark", viewBox: `0 0 ${buckets.length} 16`, preserveAspectRatio: "none"};
  return h("svg", shape, h("path", {d: d.join("")}));
}

/** The columns of figures that any row has. @param {Answer} answer @returns {Column[]} */
function columnsOf({rows = [], unit, style}) {
  const spread = (/** @type {Row} */ row) => row.percentiles ?? row.sizes;
  const one = (/** @type {number} */ it) =>
    amount(it, rows.some((row) => row.percentiles) ? "s" : "bytes");
  /** @type {Column[]} */
  const columns = [
    {
      id: "total",
      name: style === "counter" ? "Total" : "Mean",
      value: (row) => row.total,
      words: (it) => amount(it, unit),
    },
    {id: "share", name: "Share", value: (row) => row.share, words: (it) => percent(it)},
    {id: "count", name: "Count", value: (row) => spread(row)?.count ?? null, words: count},
    {id: "median", name: "Median", value: (row) => spread(row)?.p50 ?? null, words: one},
    {id: "p99", name: "99%", value: (row) => spread(row)?.p99 ?? null, words: one},
  ];
  return columns.filter((it, at) => at === 0 || rows.some((row) => it.value(row) !== null));
}

/** @param {Row[]} rows @param {Column | undefined} column none is by name @param {number} way */
function sorted(rows, column, way) {
  if (column) {
    const value = (/** @type {Row} */ row) => column.value(row) ?? way * Number.MAX_VALUE;
    // Equal rows turn round with the rest.
    return (way > 0 ? rows.reverse() : rows).sort((a, b) => way * (value(a) - value(b)));
  }
  const named = rows.map((row) => ({row, name: labelOf(row.resource).name}));
  return named.sort((a, b) => way * naturally(a.name, b.name)).map((it) => it.row);
}

/** @param {{answer: Answer, depth: number | undefined, deepest: number}} props */
function Rows({answer, depth, deepest}) {
  const run = useRun();
  const {route} = run;
  const {metric, focus, by, rows: every = [], row_count = 0} = answer;
  const [within, line] = [route.get("within"), route.get("line")];
  const [sort, isReversed] = [route.get("sort") ?? "total", route.has("reversed")];
  const way = (sort === "name") === isReversed ? -1 : 1;
  const columns = useMemo(() => columnsOf(answer), [answer]);
  const rows = useMemo(() => {
    const matches = matcher(route);
    const wanted = every.filter(
      (it) => it.resource.startsWith(within ? `${within}/` : "") && matches(it.resource),
    );
    return sorted(
      wanted,
      columns.find((it) => it.id === sort),
      way,
    );
  }, [answer, within, route.get("q"), sort, way]);
  const [shown, more] = useFirst(rows, 50);
  if (!rows.length) {
    const why = every.length ? "No row matches." : `Nothing has any \`${metric}\` at this level.`;
    return all(
      empty(why, by === "Code" && depth === 3 ? "Lines need a build with `-g`." : ""),
      notes(answer.notes),
    );
  }

  /** @param {{id: string, name: string}} column */
  const heading = ({id, name}) => {
    const order = id !== sort ? undefined : way > 0 ? "ascending" : "descending";
    const pick = () =>
      go({sort: id, reversed: id === sort && !isReversed ? 1 : null}, {minor: true});
    return h("th", {class: id === "name" ? "" : "figure", "aria-sort": order}, button(name, pick));
  };
  const other = (/** @type {Row} */ row) => row.peers[0] ?? row.culprits[0];
  const hasOthers = shown.some(other);
  const top = rows.reduce((most, row) => Math.max(most, row.total ?? 0), 0);
  /** @param {Row} row */
  const linked = ({resource, name}) => {
    const label = resourceName(resource);
    if (!depth || name?.startsWith("[")) return label;
    if (depth < deepest)
      return h("a", {href: href({depth: depth + 1, within: resource, q: null})}, label);
    return by === "Code"
      ? h("a", {href: href({line: line === resource ? null : resource})}, label)
      : label;
  };
  const lines = shown.map((row) => {
    const {resource, name} = row;
    const figures = columns.map(({value, words}, at) => {
      const figure = value(row);
      return cell("figure", figure !== null ? words(figure) : at === 0 && "no data");
    });
    const plot = plotLink(run, pairText({metric, focus: narrowed(focus, resource), by: null}));
    const course = h(
      "a",
      {href: plot, "aria-label": `Plot ${name}`, title: "Plot it"},
      sparkline(row),
    );
    const blamed =
      other(row) && `${labelOf(other(row).resource).name} ${percent(other(row).share, 0)}`;
    const source = line === resource && name && h(Source, {places: [name]});
    return all(
      h(
        "tr",
        null,
        cell("wide", linked(row)),
        cell("gauge", bar((row.total ?? 0) / top)),
        figures,
        hasOthers && cell("", blamed),
        cell("", row.buckets.length > 0 && course),
      ),
      source && h("tr", null, h("td", {colSpan: 9, class: "wide"}, source)),
    );
  });
  const charge = answer.charge[0].toUpperCase() + answer.charge.slice(1);
  const headings = [
    heading({id: "name", name: "Name"}),
    "",
    ...columns.map(heading),
    hasOthers && charge,
    "Over time",
  ];
  const cut =
    row_count > every.length ? [`These are the largest ${every.length} of ${row_count} rows.`] : [];
  return all(table(headings, lines), more, notes([...answer.spread, ...cut, ...answer.notes]));
}

export function Table() {
  const trees = ["Code", "Machine", "Region", "SyncObject"];
  const {run, query, pickers, lack, depth, levels} = useBreakdown(trees, ["cpu by Code"]);
  const [within, whole] = [run.route.get("within"), query.data];
  const up = () =>
    go({
      depth: (depth ?? 2) - 1,
      within: parentOf(parentOf(within ?? "")) ? parentOf(within ?? "") : null,
    });
  const tools = box(
    "row toolbar",
    pickers,
    filter("Filter by name", run.route),
    within && button([text("name", `in ${labelOf(within).name}`), "×"], up, {class: "chip"}),
    box("grow"),
    whole && text("muted", `All: ${amount(whole.total, whole.unit)} ${labelled(whole)}`),
  );
  const rows = loaded(query, (answer) => h(Rows, {answer, depth, deepest: levels.length}));
  return lack || box("card", tools, rows);
}
