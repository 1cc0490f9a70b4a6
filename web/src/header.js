// The run's name and state, its phases, and the theme.

import {h} from "preact";
import {useState} from "preact/hooks";
import {call} from "page/api.js";
import {seconds} from "page/format.js";
import {go} from "page/route.js";
import {namedPhases, useRun} from "page/run.js";
import {isSaved} from "page/saved.js";
import {box, button, form, input, picker, text} from "page/ui.js";

/** @param {State} state @param {boolean} isOffline @returns {[string, string]} a class and words */
function condition({live, complete, exit_status}, isOffline) {
  if (isOffline) return ["bad", "Disconnected"];
  if (live) return isSaved ? ["warn", "Saved while running"] : ["live", "Running"];
  if (exit_status) return ["warn", `Exit status ${exit_status}`];
  return complete ? ["", "Ended"] : ["warn", "Incomplete"];
}

/** @param {{isOffline: boolean, toggleTheme: () => void, children?: Child}} props */
export function Header({isOffline, toggleTheme, children}) {
  const {state, phase, theme, canChange, act} = useRun();
  const [name, setName] = useState("");
  const [look, words] = condition(state, isOffline);
  const command = state.command.join(" ");

  /** @type {[string, string][]} */
  const phases = [state.phases[0], ...namedPhases(state)].map((it) => [
    it.name,
    it.id < 0 ? "Whole run" : it.name,
  ]);
  const pick = (/** @type {string} */ it) =>
    go({phase: it === state.phases[0].name ? null : it, from: null, to: null});
  const start = async () => {
    const chosen = name.trim() || `phase-${state.phases.length - 1}`;
    if (await act(call("phase", {name: chosen}))) setName("");
  };
  const other = `${theme === "dark" ? "Light" : "Dark"} theme`;
  const top = box(
    "row",
    h("h1", null, state.name),
    text(`chip ${look}`, words),
    text("muted facts", `${seconds(state.elapsed)}${state.place}`),
    h("code", {class: "command muted", title: command}, command),
    phases.length > 1 && picker("Phase", phase.name, phases, pick),
    canChange && form(start, input("Next phase", name, setName), h("button", null, "Start phase")),
    button(text("half"), toggleTheme, {"aria-label": other, title: other}),
  );
  return h("header", null, top, children);
}
