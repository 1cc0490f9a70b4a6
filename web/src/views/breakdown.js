// What the views of one breakdown share: choosing it, and saying why there is none.

import {call} from "page/api.js";
import {partly} from "page/format.js";
import {pairOf} from "page/names.js";
import {useQuery} from "page/query.js";
import {breakdowns, chosenPair, levelsOf, useRun} from "page/run.js";
import {box, button, empty, levelPicker, pairPicker, text} from "page/ui.js";

/** @typedef {import("page/run.js").Run} Run */

/** A view's place while `pair` is not collected. @param {Run} run @param {string} pair */
export function uncollected({canChange, act, phase}, pair) {
  const canEnable = canChange && phase.end === null;
  const enable = button(`Enable ${pair}`, () => act(call("enable", {pair})), {class: "primary"});
  const what = `\`${pair}\` was not collected${phase.id < 0 ? "" : " in this phase"}.`;
  return box(
    "card centred",
    empty(what, canEnable ? "" : `Run again with \`-e '${pair}'\`.`),
    canEnable && enable,
  );
}

/** Marks an answer that missed a part of the phase. @param {Run} run @param {Answer} [answer] */
export function partChip(run, answer) {
  const words = answer && partly(answer, run);
  return words && text("chip warn", words);
}

/**
 * The breakdown that the URL names, or the first of `liked` that there is.
 * @param {string[]} trees @param {string[]} liked
 * @param {(pair: Pair) => boolean} suits
 */
export function useBreakdown(trees, liked, suits = () => true) {
  const run = useRun();
  const offered = breakdowns(run, trees).filter((it) => suits(pairOf(it)));
  const pair = chosenPair(run, offered, liked);
  const choice = levelsOf(run, pairOf(pair ?? ""), run.route.get("depth"));
  const query = useQuery("read", pair ? {pair, phase: run.phase.name, depth: choice.depth} : null);
  return {
    ...{run, query, ...choice},
    pickers: pair && [pairPicker(pair, offered), levelPicker(choice), partChip(run, query.data)],
    lack: !pair && uncollected(run, liked[0]),
  };
}
