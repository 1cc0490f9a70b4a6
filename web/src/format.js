// Figures for people, as the command line writes them.

/** From this up, three digits round to one. */
const ROUNDS_UP = 0.9995;
const SINGULAR = new Map([
  ["events", "event"],
  ["processes", "process"],
  ["threads", "thread"],
]);
const PREFIXED = ["J", "J s", "W", "FLOP/s"];

/** @param {number} value */
function digits(value) {
  if (Number.isInteger(value)) return `${value}`;
  const decimals = Math.max(0, 2 - Math.floor(Math.log10(Math.abs(value) / ROUNDS_UP)));
  return decimals > 6 ? value.toExponential(2) : value.toFixed(decimals);
}

/** @param {number} value @param {number} step @param {string[]} prefixes */
function scaled(value, step, prefixes) {
  let index = 0;
  for (; Math.abs(value) >= step * ROUNDS_UP && index + 1 < prefixes.length; index++) value /= step;
  return digits(value) + prefixes[index];
}

/** `12.3k`. @param {number} value */
export const count = (value) => scaled(value, 1000, ["", "k", "M", "G", "T"]);

/** `1.25 s`, `3.50 MiB`, `12.3k events`. @param {number | null} value @param {string} unit */
export function amount(value, unit) {
  if (value === null) return "no data";
  if (unit === "s") {
    return value ? scaled(value * 1e9, 1000, [" ns", " µs", " ms", " s"]) : "0 s";
  }
  if (unit === "bytes") return scaled(value, 1024, [" B", " KiB", " MiB", " GiB", " TiB"]);
  if (PREFIXED.includes(unit))
    return scaled(value, 1000, [" ", " k", " M", " G", " T", " P"]) + unit;
  return `${count(value)} ${(value === 1 && SINGULAR.get(unit)) || unit}`;
}

/**
 * One bucket's value: a rate for a counter, otherwise a level.
 * @param {number | null} value @param {{unit: string, style: string}} metric
 */
export function level(value, {unit, style}) {
  if (value === null || style !== "counter") return amount(value, unit);
  if (unit === "s") return `${digits(value)} s/s`;
  if (unit === "events") return `${count(value)}/s`;
  return unit === "J" ? amount(value, "W") : `${amount(value, unit)}/s`;
}

/** Without the zeros that say nothing on an axis. @param {string} text */
export const round = (text) => text.replace(/(\.\d*?[1-9])0+(?!\d)|\.0+(?!\d)/, "$1");

/** A time since the start. @param {number} time */
export const seconds = (time) => `${time.toFixed(time < 1000 ? 2 : 1)} s`;

/**
 * What must stand beside a total that missed a part of its phase, if it did.
 * @param {{total?: number | null, measured: number}} figure
 * @param {{phase: Phase, span: Span}} run
 */
export function partly({total, measured}, {phase, span: [from, to]}) {
  // Live data is up to a reading and a tick behind.
  const negligible = phase.end === null ? 2.5 : 0.25;
  if (total === null || to - from - measured <= negligible) return "";
  return `measured for ${seconds(measured)} of ${seconds(to - from)}`;
}

/** @param {number} share */
export const percent = (share, decimals = 1) => `${(share * 100).toFixed(decimals)}%`;

/** `1,024 ranks`. @param {number} number @param {string} noun */
export function counted(number, noun) {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}

/** What must stand beside a figure, if anything. @param {{labels: string[]}} answer */
export const labelled = ({labels}) => labels.join(", ").replaceAll("_", " ");

/** Round times within `span`, at most about `most` of them. @param {Span} span @param {number} most */
export function ticks([from, to], most) {
  const least = (to - from) / most;
  const power = 10 ** Math.floor(Math.log10(least));
  const step = [1, 2, 5, 10].map((it) => it * power).find((it) => it >= least);
  if (!step) return [];
  const first = Math.ceil(from / step);
  const length = Math.floor(to / step) - first + 1;
  return Array.from({length}, (_, at) => Number(((first + at) * step).toPrecision(12)));
}
