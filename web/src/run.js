// What every view knows of the run.

import {createContext} from "preact";
import {useContext} from "preact/hooks";
import {pairText} from "page/names.js";

/**
 * @typedef {object} Run
 * @property {State} state
 * @property {Metric[]} metrics
 * @property {Phase} phase the one that is looked at
 * @property {Span} span its start and end, so far
 * @property {URLSearchParams} route
 * @property {string} theme
 * @property {boolean} canChange whether the run goes on, and can be reached
 * @property {(action: Promise<string>) => Promise<boolean>} act tells how a change came out
 */

export const RunContext = createContext(/** @type {Run} */ ({}));

export const useRun = () => useContext(RunContext);

/** None until there are two: the first is the whole run. @param {State} state */
export const namedPhases = ({phases}) => (phases.length > 2 ? phases.slice(1) : []);

/**
 * The breakdowns that have data in the phase, by any of `trees`.
 * @param {Run} run @param {string[]} trees
 */
export function breakdowns({state, phase, metrics}, trees) {
  const hidden = new Set(metrics.filter((it) => it.developer).map((it) => it.name));
  const held = state.pairs.filter((it) => it.phases.includes(phase.id) && !hidden.has(it.metric));
  return held.filter((it) => trees.includes(it.by ?? "")).map(pairText);
}

/**
 * The pair in the URL, or else the first of `liked` that is `offered`, or else any.
 * @param {Run} run @param {string[]} offered @param {string[]} liked
 * @returns {string | undefined}
 */
export function chosenPair({route}, offered, liked) {
  return route.get("pair") ?? liked.find((it) => offered.includes(it)) ?? offered[0];
}

/** @type {Record<string, string[]>} */
const LEVELS = {
  Code: ["Binaries", "Functions", "Lines"],
  Machine: ["Hosts", "Processes", "Threads"],
};

/**
 * The levels at which a breakdown has rows, and the depth of the `wanted` or the usual one.
 * @param {Run} run @param {Pair} pair @param {string | null} wanted
 * @returns {{levels: string[], depth: number | undefined}}
 */
export function levelsOf({state, metrics}, {metric, by}, wanted) {
  const reach = metrics.find((it) => it.name === metric)?.reach.find((it) => it.tree === by);
  const names = (LEVELS[by ?? ""] ?? []).slice(0, reach?.depth);
  const levels = names.map((name) => (name === "Processes" && state.ranks ? "Ranks" : name));
  const usual = by === "Code" || (state.ranks ?? 0) > 1 ? 2 : 3;
  const depth = [1, 2, 3].find((it) => `${it}` === wanted) ?? usual;
  return {levels, depth: Math.min(depth, levels.length) || undefined};
}
