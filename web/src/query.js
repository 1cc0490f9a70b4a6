// Answers that keep themselves fresh while the run goes on.

import {createContext} from "preact";
import {useContext, useEffect, useState} from "preact/hooks";
import {call} from "page/api.js";
import {Failure} from "page/failure.js";

/** A question waits this many times as long as it took, so a large job's front end is left alone. */
const REST = 10;
const MOST_KEPT = 64;

/** Whether answers can change, and a number that rises when they are known to have. */
export const Pace = createContext({live: false, epoch: 0});

/**
 * The latest answers, which a view shows until it has new ones, or if the server has gone.
 * @type {Map<string, any>}
 */
const kept = new Map();

/** @param {string} key @param {unknown} data */
function keep(key, data) {
  kept.delete(key);
  if (data !== undefined) kept.set(key, data);
  if (kept.size > MOST_KEPT) kept.delete([...kept.keys()][0]);
}

/**
 * @template T
 * @typedef {{data?: T, error?: Failure}} Query
 */

/**
 * Neither field is set while it loads. Both are if the connection was lost after an answer.
 * @template {keyof Calls} Name
 * @param {Name} name
 * @param {Calls[Name][0] | null} args null asks nothing
 * @param {number} period the least milliseconds between two askings
 * @returns {Query<Calls[Name][1]>}
 */
export function useQuery(name, args, period = 1000) {
  const {live, epoch} = useContext(Pace);
  const key = JSON.stringify([name, args]);
  const [got, setGot] = useState(/** @type {Query<any> & {key?: string}} */ ({}));
  useEffect(() => {
    if (!args) return;
    let [isWanted, isFirst, timer] = [true, true, 0];
    const ask = async () => {
      const began = performance.now();
      let isOffline = false;
      if (isFirst || !document.hidden) {
        /** @type {Query<any>} */
        const outcome = await call(name, args).then(
          (data) => ({data}),
          (cause) => ({
            error: cause instanceof Failure ? cause : new Failure("refused", `${cause}`),
          }),
        );
        if (!isWanted) return;
        isOffline = outcome.error?.kind === "offline";
        const data = isOffline ? (kept.get(key) ?? shown) : outcome.data;
        keep(key, (shown = data));
        setGot({key, data, error: outcome.error});
      }
      isFirst = false;
      const rest = isOffline ? 2000 : Math.max(period, REST * (performance.now() - began));
      if (isOffline || (live && period < Infinity)) timer = window.setTimeout(ask, rest);
    };
    let shown = got.key === key ? got.data : undefined;
    ask();
    return () => {
      isWanted = false;
      clearTimeout(timer);
    };
  }, [key, live, epoch, period]);
  return got.key === key ? got : {data: kept.get(key)};
}
