// The small parts that views are made of. Every name becomes a text node.

import {Fragment, h} from "preact";
import {useState} from "preact/hooks";
import {counted} from "page/format.js";
import {labelOf, pairLabel} from "page/names.js";
import {go} from "page/route.js";

/** @param {string} classes @param {...Child} children */
export const box = (classes, ...children) => h("div", {class: classes}, ...children);

/** @param {string} classes @param {...Child} children */
export const text = (classes, ...children) => h("span", {class: classes}, ...children);

/** @param {...Child} children */
export const all = (...children) => h(Fragment, null, ...children);

/** @param {Child} label @param {() => void} onClick @param {object} more */
export const button = (label, onClick, more = {}) =>
  h("button", {type: "button", onClick, ...more}, label);

/** @param {string} title @param {...Child} children */
export const card = (title, ...children) =>
  h("section", {class: "card"}, h("h2", null, title), ...children);

/** A sentence of the front end's, in which backquotes mark code. @param {string} sentence */
export const prose = (sentence) =>
  sentence.split("`").map((part, at) => (at % 2 ? h("code", null, part) : part));

/** @param {string[]} sentences */
export const notes = (sentences) => sentences.map((it) => h("p", {class: "note"}, prose(it)));

/** @param {string[]} sentences */
export const warnings = (sentences) => sentences.map((it) => h("p", {class: "warning"}, prose(it)));

/** Why there is nothing to see, and what to do about it. @param {string} what */
export const empty = (what, advice = "") =>
  box("empty", h("p", null, prose(what)), advice && notes([advice]));

/**
 * What `show` makes of an answer, or why there is none.
 * @template T
 * @param {import("page/query.js").Query<T>} query
 * @param {(data: T) => Child} show
 */
export function loaded({data, error}, show) {
  if (data !== undefined) return show(data);
  if (error) return empty(error.message);
  return h("div", {class: "empty loading", role: "status"}, "Loading…");
}

/** @param {string} path */
export function resourceName(path) {
  const {name, where} = labelOf(path);
  return h("span", {class: "name", title: path}, name, where && text("muted", ` ${where}`));
}

/** @param {number} part 0 to 1 */
export function bar(part, classes = "") {
  const width = `${Math.max(0, Math.min(1, part || 0)) * 100}%`;
  return text(`bar ${classes}`, h("span", {style: {width}}));
}

/** @param {{label: Child, part: number, figure: string}[]} rows */
export function bars(rows) {
  const cells = rows.flatMap((it) => [it.label, bar(it.part), text("figure", it.figure)]);
  return box("bars", ...cells);
}

/**
 * @param {string} label
 * @param {string} value
 * @param {[string, string][]} options each one's value and words
 * @param {(value: string) => void} onPick
 */
export function picker(label, value, options, onPick) {
  const known = options.some(([it]) => it === value) ? options : [[value, value], ...options];
  /** @param {Event} event */
  const onChange = (event) => onPick(/** @type {HTMLSelectElement} */ (event.target).value);
  const choices = known.map(([it, words]) => h("option", {key: it, value: it}, words));
  const select = h("select", {value, onChange, "aria-label": label}, choices);
  return h("label", {class: "field"}, text("muted", label), select);
}

/** Chooses the pair that a view shows. @param {string} pair @param {string[]} offered */
export function pairPicker(pair, offered) {
  /** @type {[string, string][]} */
  const options = offered.map((it) => [it, pairLabel(it)]);
  return picker("Show", pair, options, (it) => go({pair: it, depth: null, within: null}));
}

/** @param {{levels: string[], depth: number | undefined}} choice */
export function levelPicker({levels, depth}) {
  const each = levels.map((name, at) =>
    button(name, () => go({depth: at + 1, within: null}), {"aria-pressed": depth === at + 1}),
  );
  return levels.length > 1 && h("div", {class: "segments", role: "group"}, each);
}

/** @param {string} label @param {string} value @param {(value: string) => void} onType */
export function input(label, value, onType, more = {}) {
  /** @param {Event} event */
  const onInput = (event) => onType(/** @type {HTMLInputElement} */ (event.target).value);
  const words = {placeholder: label, "aria-label": label, autocomplete: "off"};
  return h("input", {value, onInput, spellcheck: false, ...words, ...more});
}

/** A search box whose text is kept in the URL. @param {string} label @param {URLSearchParams} route */
export function filter(label, route) {
  const onType = (/** @type {string} */ q) => go({q: q || null}, {minor: true});
  return input(label, route.get("q") ?? "", onType, {type: "search"});
}

/** Whether a name has every word in the search box, in any case. @param {URLSearchParams} route */
export function matcher(route) {
  const words = (route.get("q") ?? "").toLowerCase().split(/\s+/).filter(Boolean);
  return (/** @type {string} */ name) => words.every((word) => name.toLowerCase().includes(word));
}

/** @param {() => void} submit @param {...Child} children */
export function form(submit, ...children) {
  /** @param {Event} event */
  const onSubmit = (event) => {
    event.preventDefault();
    submit();
  };
  return h("form", {class: "row", onSubmit}, ...children);
}

/** A heading that begins with `>` is of figures. @param {Child[]} headings @param {Child} rows */
export function table(headings, rows) {
  const cells = headings.map((it) =>
    typeof it === "string"
      ? h("th", {class: it.startsWith(">") ? "figure" : ""}, it.replace(">", ""))
      : it,
  );
  const head = h("thead", null, h("tr", null, cells));
  return box("scroll", h("table", null, head, h("tbody", null, rows)));
}

/** @param {string} classes @param {...Child} children */
export const cell = (classes, ...children) => h("td", {class: classes}, ...children);

/**
 * The first rows, and a button that shows more.
 * @template T
 * @param {T[]} rows @param {number} step
 * @returns {[T[], Child]}
 */
export function useFirst(rows, step) {
  const [most, setMost] = useState(step);
  const more = button("Show more", () => setMost(most + 2 * step));
  const rest = box("row more", text("muted", `${most} of ${counted(rows.length, "row")}`), more);
  return [rows.slice(0, most), rows.length > most && rest];
}

/**
 * A handler of the keys in `actions`, which leaves the browser's shortcuts alone.
 * @param {Record<string, (event: KeyboardEvent) => void>} actions
 */
export const keys = (actions) => (/** @type {KeyboardEvent} */ event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || !Object.hasOwn(actions, event.key)) return;
  event.preventDefault();
  actions[event.key](event);
};

/** @param {[string, string][]} entries each one's class and words */
export const legend = (entries) =>
  box("legend", ...entries.map(([look, words]) => text("", text(`swatch ${look}`), words)));
