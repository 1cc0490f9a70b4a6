// Whether the figures can be trusted: the daemons, their sources, and what is being collected.

import {h} from "preact";
import {count, counted, percent, seconds} from "page/format.js";
import {naturally, pairText} from "page/names.js";
import {useQuery} from "page/query.js";
import {useRun} from "page/run.js";
import {all, box, card, cell, empty, loaded, notes, table, text, useFirst} from "page/ui.js";

/** @type {Record<string, string>} */
const LOOKS = {
  connected: "live",
  active: "live",
  collecting: "live",
  degraded: "warn",
  unavailable: "warn",
  lost: "bad",
};

/** @param {string} state */
const chip = (state, words = state) => text(`chip ${LOOKS[state] ?? ""}`, words);

/** `0–3, 7`. @param {number[]} ranks in order */
function stretches(ranks) {
  const words = ranks.map((rank, at) => {
    if (ranks[at - 1] !== rank - 1) return `${at ? ", " : ""}${rank}`;
    return ranks[at + 1] === rank + 1 ? "" : `–${rank}`;
  });
  return words.join("");
}

/** @param {{daemons: Daemon[]}} props */
function Daemons({daemons}) {
  const trouble = (/** @type {Daemon} */ it) =>
    it.state === "lost"
      ? 2
      : Number(it.batches_lost > 0 || it.sources.some((its) => its.state === "degraded"));
  const worstFirst = [...daemons].sort(
    (a, b) => trouble(b) - trouble(a) || naturally(a.host, b.host),
  );
  const [shown, more] = useFirst(worstFirst, 20);
  const lines = shown.map(({host, pid, state, ranks, last_heard, batches, batches_lost}) =>
    h(
      "tr",
      null,
      cell("", host),
      cell("", chip(state)),
      cell("wide", text("name", stretches(ranks ?? []))),
      [pid, seconds(last_heard), count(batches), batches_lost].map((it) => cell("figure", it)),
    ),
  );
  return all(
    table(["Host", "State", "Ranks", ">Pid", ">Last heard", ">Batches", ">Lost"], lines),
    more,
  );
}

/** Each source over all daemons. @param {Daemon[]} daemons */
function sources(daemons) {
  const every = daemons.flatMap((it) => it.sources);
  const lines = [...new Set(every.map((it) => it.name))].map((name) => {
    const own = every.filter((it) => it.name === name);
    const states = [...new Set(own.map((it) => it.state))].map((state) => {
      const number = own.filter((it) => it.state === state).length;
      return chip(state, own.length > 1 ? `${state} on ${number}` : state);
    });
    const counts = [...new Set(own.flatMap((it) => Object.keys(it.counts)))].map(
      (key) => `${key} ${count(own.reduce((sum, it) => sum + (it.counts[key] ?? 0), 0))}`,
    );
    const details = [...new Set(own.map((it) => it.detail)), counts.join(", ")].filter(Boolean);
    return h(
      "tr",
      null,
      cell("", name),
      cell("", states),
      cell("wide wrap", notes(details.slice(0, 5))),
    );
  });
  return table(["Source", "State", "Remarks"], lines);
}

/** @param {{instances: Instance[]}} props */
function Pairs({instances}) {
  const rank = (/** @type {Instance} */ it) => (it.unavailable ? 2 : Number(it.collecting));
  const [shown, more] = useFirst(
    [...instances].sort((a, b) => rank(b) - rank(a)),
    20,
  );
  const lines = shown.map((it) =>
    h(
      "tr",
      null,
      cell(
        "wide wrap",
        h("span", {class: "name", title: pairText(it)}, pairText(it)),
        it.unavailable && notes([it.unavailable]),
      ),
      cell("", chip(["kept", "collecting", "unavailable"][rank(it)])),
      cell("figure", seconds(it.enabled.reduce((sum, [from, to]) => sum + to - from, 0))),
    ),
  );
  return all(table(["Pair", "State", ">Enabled for"], lines), more);
}

/** @param {NonNullable<Summary["cost"]>} cost */
function spending({observed, budget, in_bursts}) {
  const spent =
    observed === null ? "" : `Measuring has cost ${percent(observed)} of the program's time. `;
  const bursts = in_bursts ? " To keep to it, regions and waits are measured in bursts." : "";
  return notes([`${spent}The consultant's budget is ${percent(budget)}.${bursts}`]);
}

export function Health() {
  const {state} = useRun();
  const cost = useQuery("report", {phase: state.phases[0].name}, 5000).data?.cost;
  return loaded(useQuery("health", {}), ({daemons, instances}) =>
    box(
      "stack",
      card(
        counted(daemons.length, "daemon"),
        daemons.length ? h(Daemons, {daemons}) : empty("No daemon has joined."),
      ),
      box(
        "halves",
        card("Sources", daemons.length ? sources(daemons) : empty("They come with a daemon.")),
        card(
          counted(instances.length, "pair"),
          cost && spending(cost),
          instances.length ? h(Pairs, {instances}) : empty("Nothing is enabled."),
        ),
      ),
    ),
  );
}
