// Building a pair, and enabling, disabling or plotting it.

import {h} from "preact";
import {call} from "page/api.js";
import {percent} from "page/format.js";
import {labelOf, narrowed, pairText, pathsOf, segmentsOf} from "page/names.js";
import {useQuery} from "page/query.js";
import {go} from "page/route.js";
import {useRun} from "page/run.js";
import {box, button, input, notes, picker, prose, text} from "page/ui.js";
import {withPlot} from "page/views/timeline.js";
import {Tree} from "page/views/tree.js";

const OTHER = "Another, by name…";

/** @param {Calls["cost"][1]} cost */
function forecast({share, is_floor}) {
  const figure = share < 0.0001 ? "under 0.01%" : percent(share, 2);
  const more = is_floor ? ", plus its events, which nobody has counted yet" : "";
  return h("p", null, "Predicted cost: ", h("b", null, figure), ` of the program's time${more}.`);
}

export function Measure() {
  const run = useRun();
  const {route, metrics, state, canChange, act} = run;
  const [metric, focus, by] = [
    route.get("metric") ?? "cpu",
    route.get("focus") ?? "",
    route.get("by"),
  ];
  const pair = pairText({metric, focus, by});
  const cost = useQuery("cost", canChange && metric ? {pair} : null, 5000);
  const set = (/** @type {import("page/route.js").Changes} */ changes) =>
    go(changes, {minor: true});

  const known = metrics.find((it) => it.name === metric);
  const isTyped = route.has("typed");
  /** @type {[string, string][]} */
  const names = metrics.filter((it) => !it.developer).map((it) => [it.name, it.name]);
  const pickMetric = (/** @type {string} */ name) =>
    set({metric: name === OTHER ? "" : name, typed: name === OTHER ? 1 : null, by: null});
  /** @type {[string, string][]} */
  const trees = (known?.reach ?? []).map(({tree}) => [tree, tree]);
  const chips = pathsOf(focus).map((path) => {
    const [{name}, [tree]] = [labelOf(path), segmentsOf(path)];
    const drop = () => set({focus: narrowed(focus, `/${tree}`) || null});
    const about = {class: "chip", title: path, "aria-label": `Take ${name} out of the focus`};
    return button([text("name", name), "×"], drop, about);
  });

  const collecting = new Set(state.pairs.filter((it) => it.collecting).map(pairText));
  const isOn = cost.data?.inputs.every((it) => collecting.has(it));
  const plot = () => go({plot: withPlot(run, pairText({metric, focus, by: null}))});
  const enable = async () => (await act(call("enable", {pair}))) && plot();
  return h(
    "aside",
    {class: "card panel", "aria-label": "Measure"},
    h("h2", null, canChange ? "Measure" : "Add a plot"),
    picker("Metric", isTyped ? OTHER : metric, [...names, [OTHER, OTHER]], pickMetric),
    isTyped && input("PAPI_TOT_INS, papi:EVENT or examon:PATH", metric, (it) => set({metric: it})),
    known && notes([known.description]),
    box("field", text("muted", "Focus"), box("row tight", chips.length ? chips : "Whole program")),
    canChange &&
      picker("Split by", by ?? "", [["", "nothing"], ...trees], (it) => set({by: it || null})),
    h(
      "div",
      {class: "cost", "aria-live": "polite"},
      cost.data
        ? forecast(cost.data)
        : cost.error && h("p", {class: "warning"}, prose(cost.error.message)),
    ),
    box(
      "row tight",
      canChange &&
        (isOn
          ? button("Disable", () => act(call("disable", {pair})))
          : button("Enable", enable, {class: "primary", disabled: !cost.data})),
      button("Plot", plot, {class: canChange ? "" : "primary", disabled: !metric}),
      isOn && text("chip live", "Collecting"),
    ),
    h(Tree, {focus, onFocus: (it) => set({focus: it || null})}),
  );
}
