// The call tree of a phase. Callers are above, and a frame is as wide as its time.

import {h} from "preact";
import {useLayoutEffect, useMemo, useState} from "preact/hooks";
import {useWidth} from "page/charts/paint.js";
import {amount, percent} from "page/format.js";
import {parentOf} from "page/names.js";
import {go} from "page/route.js";
import {useRun} from "page/run.js";
import {
  all,
  box,
  button,
  empty,
  filter,
  keys,
  legend,
  loaded,
  matcher,
  notes,
  text,
} from "page/ui.js";
import {useBreakdown} from "page/views/breakdown.js";

/**
 * @typedef {object} Frame
 * @property {string} path
 * @property {string} name
 * @property {string} binary
 * @property {number} total
 * @property {Frame} [caller]
 * @property {Frame[]} callees the largest first
 */

/** @typedef {{frame: Frame, left: number, width: number, depth: number}} Placed */

const ROOT = "/Calls";
const ROW = 22;
/** A narrower frame is left out until it is zoomed into, in pixels. */
const NARROWEST = 2;
const HUES = 4;

/** Every frame by its path. @param {Answer} answer */
function framesOf({rows = [], total}) {
  /** @type {Map<string, Frame>} */
  const frames = new Map([
    [ROOT, {path: ROOT, name: "all", binary: "", total: total ?? 0, callees: []}],
  ]);
  for (const row of rows) {
    const [, name, binary = ""] = /^(.*?)(?: \(([^()]*)\))?$/s.exec(row.name ?? "") ?? [];
    frames.set(row.resource, {
      path: row.resource,
      name,
      binary,
      total: row.total ?? 0,
      callees: [],
    });
  }
  for (const frame of frames.values()) {
    frame.caller = frames.get(parentOf(frame.path));
    frame.caller?.callees.push(frame);
  }
  return frames;
}

/** @param {Frame} frame */
const inCallees = (frame) => frame.callees.reduce((sum, it) => sum + it.total, 0);

/** `top` at full width, with its callers and callees. @param {Frame} top @param {number} room */
function layOut(top, room) {
  /** @type {Frame[]} */
  const above = [];
  for (let frame = top.caller; frame; frame = frame.caller) above.unshift(frame);
  /** @type {Placed[]} */
  const placed = above.map((frame, depth) => ({frame, left: 0, width: room, depth}));
  /** @param {Placed} own */
  const place = (own) => {
    placed.push(own);
    // Samples can add up to a little more than an exact total.
    const scale = own.width / Math.max(own.frame.total, inCallees(own.frame));
    let left = own.left;
    for (const frame of own.frame.callees) {
      const width = frame.total * scale;
      if (width >= NARROWEST) place({frame, left, width, depth: own.depth + 1});
      left += width;
    }
  };
  place({frame: top, left: 0, width: room, depth: above.length});
  return placed;
}

/** The binaries that get a colour: those with the most time of their own. @param {Iterable<Frame>} frames */
function mainBinaries(frames) {
  /** @type {Map<string, number>} */
  const own = new Map();
  for (const it of frames) own.set(it.binary, (own.get(it.binary) ?? 0) + it.total - inCallees(it));
  own.delete("");
  return [...own]
    .sort((a, b) => b[1] - a[1])
    .slice(0, HUES)
    .map(([name]) => name);
}

/** @param {{answer: Answer}} props */
function Graph({answer}) {
  const {route} = useRun();
  const [holder, room] = useWidth();
  const [pointed, point] = useState("");
  const frames = useMemo(() => framesOf(answer), [answer]);
  const binaries = useMemo(() => mainBinaries(frames.values()), [frames]);
  const root = /** @type {Frame} */ (frames.get(ROOT));
  const top = frames.get(route.get("within") ?? "") ?? root;
  const placed = useMemo(() => layOut(top, room), [top, room]);
  const zoom = (/** @type {Frame} */ it) => go({within: it === root ? null : it.path});

  const sought = route.get("q")?.trim();
  const boxes = useMemo(() => {
    const matches = matcher(route);
    return placed.map(({frame, left, width, depth}) => {
      const look = frame.binary ? `hue-${binaries.indexOf(frame.binary)}` : "state";
      const found = sought ? (matches(frame.name) ? "found" : "faded") : "";
      const style = {left: `${left}px`, top: `${depth * ROW}px`, width: `${width}px`};
      const events = {onClick: () => zoom(frame), onPointerEnter: () => point(frame.path)};
      return h("div", {class: `call ${look} ${found}`, style, ...events}, width > 28 && frame.name);
    });
  }, [placed, sought]);

  const at = placed.find((it) => it.frame.path === pointed);
  const beside = placed.filter((it) => it.depth === at?.depth);
  const move = (/** @type {(from: Placed) => Frame | undefined} */ next) => () => {
    const to = at ? next(at) : top;
    if (placed.some((it) => it.frame === to)) point(to?.path ?? "");
  };
  const onKeyDown = keys({
    ArrowUp: move((it) => it.frame.caller),
    ArrowDown: move((it) => placed.find((below) => below.frame.caller === it.frame)?.frame),
    ArrowLeft: move((it) => beside[beside.indexOf(it) - 1]?.frame),
    ArrowRight: move((it) => beside[beside.indexOf(it) + 1]?.frame),
    Enter: () => at && zoom(at.frame),
    Escape: () => zoom(root),
  });
  useLayoutEffect(() => {
    if (holder.current?.matches(":focus-visible"))
      holder.current.lastElementChild?.scrollIntoView({block: "nearest"});
  }, [pointed]);

  /** @param {Frame} frame */
  const describe = (frame) => {
    const [whole, own] = [frame.total, Math.max(0, frame.total - inCallees(frame))];
    const figures = `${amount(whole, answer.unit)}, ${percent(Math.min(1, whole / root.total))} of all; ${amount(own, answer.unit)} in itself`;
    return [h("b", null, frame.name), text("muted", ` ${frame.binary} `), figures];
  };
  const hint = text("muted", "Click a frame to zoom in, or use the arrow keys and Enter.");
  const height = `${ROW * (1 + placed.reduce((most, it) => Math.max(most, it.depth), 0))}px`;
  const frame = at && {
    left: `${at.left}px`,
    top: `${at.depth * ROW}px`,
    width: `${at.width}px`,
    height: `${ROW - 1}px`,
  };
  const access = {tabIndex: 0, role: "application", "aria-label": "Flame graph"};
  const hasOthers = placed.some((it) => it.frame.binary && !binaries.includes(it.frame.binary));
  return all(
    box(
      "row single",
      h("p", {class: "reading name grow", "aria-live": "polite"}, at ? describe(at.frame) : hint),
      legend([
        ...binaries
          .filter((name) => placed.some((it) => it.frame.binary === name))
          .map((name) => /** @type {[string, string]} */ ([`hue-${binaries.indexOf(name)}`, name])),
        .../** @type {[string, string][]} */ (hasOthers ? [["hue--1", "other binaries"]] : []),
        ["state", "not a function"],
      ]),
    ),
    h(
      "div",
      {ref: holder, class: "flame", style: {height}, onKeyDown, ...access},
      boxes,
      frame && h("div", {class: "frame", style: frame}),
    ),
  );
}

export function Flame() {
  const {run, query, pickers, lack} = useBreakdown(["Calls"], ["cpu by Calls"]);
  const reset = run.route.has("within") && button("Reset zoom", () => go({within: null}));
  const graph = loaded(query, (answer) => {
    const [shown, count] = [answer.rows?.length ?? 0, answer.row_count ?? 0];
    const cut = shown < count ? [`These are the largest ${shown} of ${count} frames.`] : [];
    const body = shown ? h(Graph, {answer}) : empty("No stack has been sampled in this phase.");
    return all(body, notes([...cut, ...answer.notes]));
  });
  return (
    lack ||
    box("card", box("row toolbar", pickers, filter("Highlight by name", run.route), reset), graph)
  );
}
