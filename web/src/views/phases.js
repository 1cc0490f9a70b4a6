// The phase table.

import {h} from "preact";
import {percent, seconds} from "page/format.js";
import {href} from "page/route.js";
import {namedPhases, useRun} from "page/run.js";
import {bar, card, cell, table, useFirst} from "page/ui.js";

export function Phases() {
  const {state, phase} = useRun();
  const [shown, more] = useFirst(namedPhases(state), 20);
  const lines = shown.map(({id, name, start, end}) => {
    const length = Math.max(0, (end ?? state.elapsed) - start);
    const to = href({phase: name, from: null, to: null});
    const figures = [
      seconds(start),
      end === null ? "goes on" : seconds(end),
      seconds(length),
      percent(length / state.elapsed),
    ];
    return h(
      "tr",
      null,
      cell("wide", h("a", {class: "name", href: to}, id === phase.id ? h("b", null, name) : name)),
      cell("gauge", bar(length / state.elapsed)),
      figures.map((it) => cell("figure", it)),
    );
  });
  const headings = ["Name", "", ">From", ">To", ">Length", ">Share"];
  return lines.length ? card("Phases", table(headings, lines), more) : null;
}
