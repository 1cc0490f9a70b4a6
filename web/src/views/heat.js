// Ranks or threads by time.

import {h} from "preact";
import {useMemo} from "preact/hooks";
import {Grid} from "page/charts/grid.js";
import {bucketAt, doubts} from "page/charts/steps.js";
import {level, seconds, ticks} from "page/format.js";
import {labelOf, naturally, rankOf, segmentsOf} from "page/names.js";
import {namedPhases, useRun} from "page/run.js";
import {all, box, empty, loaded, notes} from "page/ui.js";
import {useBreakdown} from "page/views/breakdown.js";

/** Ranks in their order, and then the rest by name. @param {Row} a @param {Row} b */
const inOrder = (a, b) =>
  (rankOf(a.resource) ?? 2 ** 32) - (rankOf(b.resource) ?? 2 ** 32) ||
  naturally(a.resource, b.resource);

/** Threads of several processes can have one name, and then go with their process. @param {Row[]} rows */
function namesOf(rows) {
  const names = rows.map((row) => labelOf(row.resource).name);
  if (new Set(names).size === names.length) return names;
  return rows.map((row) => segmentsOf(row.resource).slice(1).slice(-2).join(" "));
}

/**
 * @param {Answer} answer @param {Span} span @param {Phase[]} phases
 * @returns {import("page/charts/grid.js").Cells | undefined}
 */
function cellsOf(answer, [start, end], phases) {
  const rows = (answer.rows ?? []).filter((row) => row.buckets.length).sort(inOrder);
  if (!rows.length) return;
  const {width} = rows[0];
  const extent = (end - start) / width;
  const middles = Array.from({length: Math.ceil(extent)}, (_, at) => start + (at + 0.5) * width);
  const values = rows.map((row) => middles.map((time) => row.buckets[bucketAt(row, time)] ?? null));
  const partial = doubts(answer, [start, end]).filter((it) => it.state === "partial");
  return {
    rows: namesOf(rows),
    ...{values, extent},
    ticks: ticks([start, end], 10).map((time) => ({
      at: (time - start) / width,
      words: `${time} s`,
    })),
    borders: phases.map((it) => ({at: (it.start - start) / width, words: it.name})),
    figure: (value) => level(value, answer),
    describe(row, column) {
      const {name, where} = labelOf(rows[row].resource);
      const [from, to] = [start + column * width, Math.min(end, start + (column + 1) * width)];
      const remark = partial.some((it) => it.from < to && from < it.to) ? " (partial)" : "";
      const value = level(values[row][column], answer) + remark;
      return `${name}${where && ` (${where})`}, ${seconds(from)} to ${seconds(to)}: ${value}`;
    },
  };
}

/** @param {{answer: Answer, noun: string}} props */
function HeatMap({answer, noun}) {
  const {span, state, phase} = useRun();
  const phases = phase.id < 0 ? namedPhases(state) : [];
  const cells = useMemo(() => cellsOf(answer, span, phases), [answer]);
  if (!cells)
    return all(empty(`No ${noun} have any \`${answer.metric}\` yet.`), notes(answer.notes));
  const [shown, count] = [cells.rows.length, answer.row_count ?? 0];
  const cut = `These are the ${shown} of ${count} ${noun} that keep a course over time: the largest and the outliers. The table has every total.`;
  return all(
    shown < count && h("p", {class: "muted"}, cut),
    h(Grid, {cells, label: `${answer.metric} of ${noun} over time`}),
    notes([...answer.spread, ...answer.notes]),
  );
}

export function Heat() {
  const liked = ["cpu_work by Machine", "cpu by Machine"];
  const {query, pickers, lack, levels, depth = 3, run} = useBreakdown(["Machine"], liked);
  const noun = levels[depth - 1]?.toLowerCase() ?? "rows";
  const about = run.metrics.find((it) => it.name === query.data?.metric)?.description;
  const map = loaded(query, (answer) => h(HeatMap, {answer, noun}));
  return lack || box("card", box("row toolbar", pickers, h("span", {class: "muted"}, about)), map);
}
