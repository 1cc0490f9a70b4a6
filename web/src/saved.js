// The answers in an exported file. Each is packed by itself, and unpacked when it is looked at.

import {Failure} from "page/failure.js";
import {pairOf, pairText, pathsOf, segmentsOf} from "page/names.js";

const holder = document.getElementById("saved");
/** @type {Record<string, string>} Gzip in Base64, by the call and its arguments. */
const packed = JSON.parse(holder?.textContent ?? "{}");

export const isSaved = holder !== null;

/** @param {string} name @param {Record<string, any>} args */
async function unpack(name, {pair, phase, depth, place}) {
  const text = packed[JSON.stringify([name, pair ?? place ?? null, phase ?? null, depth ?? null])];
  if (text === undefined) return undefined;
  const bytes = new Blob([Uint8Array.from(atob(text), (c) => c.charCodeAt(0))]);
  return new Response(bytes.stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

/**
 * A pair that was never enabled, from its row in a breakdown.
 * @param {Record<string, any>} args
 * @returns {Promise<{answer: Answer} | undefined>}
 */
async function fromRow({pair, phase}) {
  const {metric, focus, by} = pairOf(pair);
  const paths = by ? [] : pathsOf(focus);
  for (const path of paths) {
    const [tree, ...below] = segmentsOf(path);
    const rest = paths.filter((other) => other !== path).join(",");
    const wider = {pair: pairText({metric, focus: rest, by: tree}), phase};
    const found =
      (await unpack("read", {...wider, depth: below.length})) ?? (await unpack("read", wider));
    /** @type {Answer | undefined} */
    const whole = found?.answer;
    const row = whole?.rows?.find((it) => it.resource === path);
    if (!whole || !row) continue;
    // A row's bucket spans several of the whole's.
    const ratio = row.width / whole.width;
    const states = row.buckets.map((_, at) => {
      const within = whole.states.slice(Math.floor(at * ratio), Math.ceil((at + 1) * ratio));
      return ["partial", "provisional"].find((state) => within.includes(state)) ?? "final";
    });
    const notes = [...whole.notes, `Taken from the breakdown \`${wider.pair}\`.`];
    const bare = {coverage: [], min: undefined, max: undefined, rows: undefined, by: null};
    return {answer: {...whole, ...row, ...bare, focus, states, notes}};
  }
}

/** @param {string} name @param {Record<string, any>} args */
export async function savedAnswer(name, args) {
  const found = (await unpack(name, args)) ?? (name === "read" ? await fromRow(args) : undefined);
  if (found?.answer) return found.answer;
  const what = args.pair ? `\`${args.pair}\` for this phase` : "that";
  throw new Failure("absent", found?.error ?? `This file does not hold ${what}.`);
}
