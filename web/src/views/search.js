// The search history graph: each hypothesis that was tested, and how it was narrowed down.

import {h} from "preact";
import {percent} from "page/format.js";
import {focusLabel} from "page/names.js";
import {useQuery} from "page/query.js";
import {go, href} from "page/route.js";
import {useRun} from "page/run.js";
import {box, button, empty, loaded, notes, text} from "page/ui.js";

/** @type {Record<string, string>} A shape for each verdict, beside its colour. */
const SIGNS = {true: "●", false: "○", unknown: "?"};
const ORDER = ["true", "unknown", "false"];

/** `LoadImbalance` is `Load imbalance`. @param {string} name */
const spaced = (name) =>
  name
    .replace(/(?<=.)[A-Z](?=[a-z])|(?<=[a-z])[A-Z]/g, " $&")
    .replace(/ [A-Z](?=[a-z])/g, (it) => it.toLowerCase());

/** @param {Test} test @param {Finding[]} findings @param {boolean} isThroughPart */
function node({hypothesis, focus, parent, verdict, active, share}, findings, isThroughPart) {
  const name = parent === null ? "Why is it slow?" : focus ? focusLabel(focus) : spaced(hypothesis);
  const number = findings.findIndex((it) => it.hypothesis === hypothesis && it.focus === focus) + 1;
  const to = href({view: "findings", phase: null, finding: `${hypothesis}@${focus}`});
  return h(
    "div",
    {
      class: `test ${verdict}${active ? "" : " resting"}`,
      title: `${hypothesis} ${focus}: ${verdict}`,
    },
    h("span", {class: "sign", role: "img", "aria-label": verdict}, SIGNS[verdict]),
    text("name", name),
    // One that is true through a part of it has only the share that no part explains.
    share !== null && !isThroughPart && text("muted", percent(share, 0)),
    number > 0 && h("a", {href: to}, `finding ${number}`),
  );
}

/** @param {Test[]} tests @param {Finding[]} findings @param {boolean} onlyTrue */
function graph(tests, findings, onlyTrue) {
  const places = [...tests.keys()].filter(
    (at) => !onlyTrue || tests[at].verdict === "true" || tests[at].parent === null,
  );
  places.sort((a, b) => ORDER.indexOf(tests[a].verdict) - ORDER.indexOf(tests[b].verdict));
  const raised = new Set(tests.filter((it) => it.verdict === "true").map((it) => it.parent));
  /** @param {number | null} parent @returns {Child} */
  const below = (parent) => {
    const own = places.filter((at) => tests[at].parent === parent);
    return (
      own.length > 0 &&
      h(
        "ul",
        null,
        own.map((at) =>
          h(
            "li",
            {key: at},
            node(tests[at], findings, !tests[at].focus && raised.has(at)),
            below(at),
          ),
        ),
      )
    );
  };
  return h("div", {class: "scroll graph", tabIndex: 0}, below(null));
}

export function Search() {
  const {route, state, phase} = useRun();
  const onlyTrue = route.has("true");
  return loaded(useQuery("report", {phase: state.phases[0].name}, 1500), ({search, findings}) => {
    if (!search?.length) {
      return box(
        "card",
        empty(
          "Nothing has been tested.",
          "The consultant has only just begun, or the run has `--no-consult`.",
        ),
      );
    }
    const choices = [
      button("All tests", () => go({true: null}), {"aria-pressed": !onlyTrue}),
      button("Only true", () => go({true: 1}), {"aria-pressed": onlyTrue}),
    ];
    const key = ORDER.map((it) => text(it, text("sign", SIGNS[it]), it));
    return box(
      "card",
      box(
        "row toolbar",
        h("div", {class: "segments", role: "group"}, choices),
        box("grow"),
        box("legend", key, text("", text("swatch resting"), "no longer tested")),
      ),
      graph(search, findings, onlyTrue),
      phase.id >= 0 && notes(["The graph is of the whole run."]),
    );
  });
}
