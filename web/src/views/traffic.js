// Bytes from each rank to each other.

import {h} from "preact";
import {useMemo} from "preact/hooks";
import {Grid} from "page/charts/grid.js";
import {amount} from "page/format.js";
import {rankOf} from "page/names.js";
import {useQuery} from "page/query.js";
import {breakdowns, useRun} from "page/run.js";
import {all, bars, box, card, empty, loaded, notes, text} from "page/ui.js";
import {partChip, uncollected} from "page/views/breakdown.js";

const PAIR = "msg_bytes_sent by Machine";
/** With more ranks than this, neighbours share a cell. */
const MOST_CELLS = 128;
/** An answer names this many peers of a rank, the largest. */
const PEERS_OF_A_ROW = 32;
const HEAVIEST = 12;

/** @param {Answer} answer @param {number} ranks */
function matrixOf({rows = []}, ranks) {
  const senders = rows.flatMap((row) => {
    const from = rankOf(row.resource);
    return from === undefined ? [] : [{from, peers: row.peers}];
  });
  const links = senders.flatMap(({from, peers}) =>
    peers.map((it) => ({from, to: rankOf(it.resource) ?? 0, bytes: it.amount})),
  );
  const size = links.reduce((most, it) => Math.max(most, it.from + 1, it.to + 1), ranks);
  const group = Math.ceil(size / MOST_CELLS);
  const extent = Math.ceil(size / group);
  const cellOf = (/** @type {number} */ rank) => Math.floor(rank / group);
  /** @type {(number | null)[][]} */
  const values = Array.from({length: extent}, () => Array(extent).fill(0));
  // What such a rank sent to the others is not known.
  const cut = senders.filter((it) => it.peers.length >= PEERS_OF_A_ROW);
  for (const {from} of cut) values[cellOf(from)].fill(null);
  // Nor is what a rank sent that was not measured.
  const heard = new Set(senders.map((it) => cellOf(it.from)));
  values.forEach((row, at) => size > ranks && !heard.has(at) && row.fill(null));
  for (const {from, to, bytes} of links) {
    values[cellOf(from)][cellOf(to)] = (values[cellOf(from)][cellOf(to)] ?? 0) + bytes;
  }

  const name = (/** @type {number} */ at) =>
    group > 1 ? `ranks ${at * group}–${Math.min(size, (at + 1) * group) - 1}` : `rank ${at}`;
  const every = Math.ceil(extent / 16);
  /** @type {import("page/charts/grid.js").Cells} */
  const cells = {
    ...{values, extent, square: true},
    rows: values.map((_, at) => `from ${name(at)}`),
    ticks: values.flatMap((_, at) =>
      at % every ? [] : {at: at + 0.5, words: `${extent > 8 ? "" : "to "}${at * group}`},
    ),
    figure: (value) => amount(value, "bytes"),
    describe: (from, to) =>
      `From ${name(from)} to ${name(to)}: ${amount(values[from][to], "bytes")}`,
  };
  const remarks = [
    "Rows send and columns receive. Collective calls have no single receiver, and are left out.",
    ...(group > 1 ? [`Each cell adds up ${group} by ${group} ranks.`] : []),
    ...(cut.length
      ? [`For ${cut.length} ranks, only the ${PEERS_OF_A_ROW} largest receivers are shown.`]
      : []),
  ];
  return {cells, remarks, heaviest: links.sort((a, b) => b.bytes - a.bytes).slice(0, HEAVIEST)};
}

/** @param {{answer: Answer, ranks: number}} props */
function Matrix({answer, ranks}) {
  const part = partChip(useRun(), answer);
  const {cells, remarks, heaviest} = useMemo(() => matrixOf(answer, ranks), [answer, ranks]);
  if (!heaviest.length) {
    const advice = "Collective calls have no single receiver. The table has their bytes.";
    return box(
      "card",
      part,
      empty("No rank has sent to another in this phase.", advice),
      notes(answer.notes),
    );
  }
  const each = heaviest.map(({from, to, bytes}) => {
    return {
      label: text("name", `rank ${from} → ${to}`),
      part: bytes / heaviest[0].bytes,
      figure: amount(bytes, "bytes"),
    };
  });
  const grid = all(
    h(Grid, {cells, label: "Bytes from rank to rank"}),
    notes([...remarks, ...answer.notes]),
  );
  return box("with-aside", card("Bytes sent", part, grid), card("Heaviest pairs", bars(each)));
}

export function Traffic() {
  const run = useRun();
  const {ranks} = run.state;
  const isHeld = breakdowns(run, ["Machine"]).includes(PAIR);
  const query = useQuery(
    "read",
    ranks && isHeld ? {pair: PAIR, phase: run.phase.name, depth: 2} : null,
    2000,
  );
  if (!ranks)
    return box(
      "card",
      empty(
        "This job has no MPI ranks.",
        "For one that has, this shows who sends how much to whom.",
      ),
    );
  return isHeld ? loaded(query, (answer) => h(Matrix, {answer, ranks})) : uncollected(run, PAIR);
}
