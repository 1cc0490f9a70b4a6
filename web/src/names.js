// The text of pairs, foci and paths.

/** Orders `rank-2` before `rank-10`. */
export const naturally = new Intl.Collator("en", {numeric: true}).compare;

/** `METRIC[ by TREE][@FOCUS]`. @param {Pair} pair */
export function pairText({metric, focus, by}) {
  return metric + (by ? ` by ${by}` : "") + (focus ? `@${focus}` : "");
}

/** @param {string} text @returns {Pair} */
export function pairOf(text) {
  const [, metric, by, focus] = /^([^@]*?)(?: by (\w+))?(?:@(.*))?$/s.exec(text) ?? [];
  return {metric, by: by ?? null, focus: focus ?? ""};
}

/** A comma separates paths only where a slash follows it. @param {string} focus */
export function pathsOf(focus) {
  return [...(focus.match(/\/(?:\\.|,(?!\/)|[^,\\])*/gs) ?? [])];
}

/** The tree and then each name, unescaped. @param {string} path */
export function segmentsOf(path) {
  if (!path.includes("\\")) return path.slice(1).split("/");
  return [...(path.match(/(?:\\.|[^/\\])+/gs) ?? [])].map((it) => it.replace(/\\(.)/gs, "$1"));
}

/** The path above, or "" for a tree's root. @param {string} path */
export function parentOf(path) {
  if (!path.includes("\\")) return path.slice(0, path.lastIndexOf("/"));
  return [...(path.match(/\/(?:\\.|[^/\\])*/gs) ?? [])].slice(0, -1).join("");
}

/** `focus` with `path` as its path in that tree. @param {string} focus @param {string} path */
export function narrowed(focus, path) {
  const [tree, ...below] = segmentsOf(path);
  const others = pathsOf(focus).filter((it) => segmentsOf(it)[0] !== tree);
  return [...others, ...(below.length ? [path] : [])].sort().join(",");
}

/**
 * What people call a resource, and where it is.
 * @param {string} path
 * @returns {{name: string, where: string}}
 */
export function labelOf(path) {
  const [tree, ...names] = segmentsOf(path);
  const parts = names.filter((name) => name !== "*");
  // A thread goes with its rank, and a communicator with its call.
  const isOfRank = tree === "Machine" && names.length === 3 && names[1].startsWith("rank-");
  if (tree === "SyncObject" && names[0] === "Message" && names.length > 2) {
    return {name: `${names[1]} in ${names[2]}`, where: names.slice(3).join(" ")};
  }
  const own = parts.splice(isOfRank ? -2 : -1);
  return {name: own.join(" ") || tree, where: parts.reverse().join(", ")};
}

/** A focus in few words. @param {string} focus */
export function focusLabel(focus) {
  const names = pathsOf(focus).map((path) => labelOf(path).name);
  return names.join(", ") || "whole program";
}

/** A pair in few words. @param {string} text */
export function pairLabel(text) {
  const {metric, by, focus} = pairOf(text);
  return metric + (by ? ` by ${by}` : "") + (focus ? ` in ${focusLabel(focus)}` : "");
}

/** The rank of a process or a thread, if it has one. @param {string} path */
export function rankOf(path) {
  const found = /^rank-(\d+)(:|$)/.exec(segmentsOf(path)[2] ?? "");
  return found ? Number(found[1]) : undefined;
}

/**
 * The rows of a breakdown by Machine that do the job's work: no launcher, and no `[exited]`.
 * @template {{resource: string}} T
 * @param {T[]} rows
 */
export function workers(rows) {
  const ranks = rows.filter((it) => rankOf(it.resource) !== undefined);
  return (ranks.length ? ranks : rows).filter((it) => !it.resource.endsWith("]"));
}
