// From buckets to what a plot draws. Each bucket is a level stretch from its own start to its own
// end, so a fold or a gap moves nothing in time.

/** A bucket with less of it measured is marked, unless the measuring begins or ends in it. */
const WHOLE = 0.9;

/**
 * The times, means, and a gauge's highest and lowest levels, with two points a bucket.
 * @param {Answer} answer
 * @param {number} end of the phase so far, which the last bucket reaches past
 * @returns {import("uplot").AlignedData}
 */
export function steps({start, width, buckets, min, max}, end) {
  const times = buckets.flatMap((_, at) => {
    const from = start + at * width;
    return [from, Math.max(from, Math.min(start + (at + 1) * width, end))];
  });
  const twice = (/** @type {(number | null)[] | undefined} */ values) =>
    buckets.flatMap((_, at) => Array(2).fill(values?.[at] ?? null));
  return [times, twice(buckets), twice(max), twice(min)];
}

/**
 * How bucket number `at` stands: `final`, `missing`, `partial` or `provisional`.
 * @param {Answer} answer @param {number} at
 */
export function stateOf({buckets, states, coverage}, at) {
  if ((buckets[at] ?? null) === null) return "missing";
  if (states[at] !== "final" || (coverage[at] ?? 1) >= WHOLE) return states[at];
  const has = (/** @type {number | null} */ it) => it !== null;
  return at === buckets.findIndex(has) || at === buckets.findLastIndex(has) ? "final" : "partial";
}

/**
 * The stretches of `span` whose buckets are not final.
 * @param {Answer} answer @param {Span} span
 */
export function doubts(answer, [first, last]) {
  const {start, width, buckets} = answer;
  /** @type {{state: string, from: number, to: number}[]} */
  const found = [];
  /** @param {string} state @param {number} from @param {number} to */
  const add = (state, from, to) => {
    const before = found.at(-1);
    if (state === "final" || to <= from) return;
    if (before?.state === state && before.to === from) before.to = to;
    else found.push({state, from, to});
  };
  add("missing", first, start);
  buckets.forEach((_, at) =>
    add(stateOf(answer, at), start + at * width, start + (at + 1) * width),
  );
  // What follows an open bucket is on its way.
  const after = found.at(-1)?.state === "provisional" ? "provisional" : "missing";
  add(after, Math.max(first, start + buckets.length * width), last);
  return found;
}

/** The number of the bucket that holds `time`. @param {Series} series @param {number} time */
export const bucketAt = ({start, width}, time) => Math.floor((time - start) / width);
