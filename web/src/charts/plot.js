// One pair over time. The cursor and the zoom belong to the caller, so that plots can share them.

import {h} from "preact";
import {useLayoutEffect, useRef, useState} from "preact/hooks";
import uPlot from "uplot";
import {HEADROOM, backdrop} from "page/charts/backdrop.js";
import {useWidth} from "page/charts/paint.js";
import {bucketAt, stateOf, steps} from "page/charts/steps.js";
import {amount, labelled, level, partly, round, seconds} from "page/format.js";
import {namedPhases, useRun} from "page/run.js";
import {style} from "page/theme.js";
import {keys} from "page/ui.js";

/**
 * @typedef {object} Props
 * @property {Answer} answer
 * @property {number | null} cursor a time
 * @property {(time: number | null) => void} onCursor
 * @property {Span | null} zoom
 * @property {(zoom: Span | null) => void} onZoom
 * @property {Span} [marked]
 */

/** @typedef {Props & {phases: Phase[], span: Span}} Scene */

const HEIGHT = 150;
const BYTE_STEPS = Array.from({length: 60}, (_, power) => 2 ** (power - 4));
/** @type {Record<string, string>} */
const REMARKS = {partial: " (partial)", provisional: " (still open)"};

/**
 * The value under the cursor, or else the total.
 * @param {Answer} answer @param {number | null} time @param {import("page/run.js").Run} run
 */
export function reading(answer, time, run) {
  const {start, width, buckets, total, unit, measured, max} = answer;
  const labels = answer.labels.length ? ` (${labelled(answer)})` : "";
  if (time === null || !buckets.length) {
    if (total === null) return "no data";
    const figures =
      answer.style === "counter"
        ? `total ${amount(total, unit)}, mean ${level(total / measured, answer)}`
        : `mean ${amount(total, unit)}`;
    return [figures + labels, partly(answer, run)].filter(Boolean).join(", ");
  }
  const at = bucketAt(answer, time);
  const [value, peak] = [level(buckets[at] ?? null, answer), level(max?.[at] ?? null, answer)];
  const more =
    (max && peak !== value ? `, peak ${peak}` : "") + (REMARKS[stateOf(answer, at)] ?? "");
  return `${seconds(start + at * width)} to ${seconds(start + (at + 1) * width)}: ${value}${more}${labels}`;
}

/** @param {() => Scene} scene @param {number} width @returns {uPlot.Options} */
function options(scene, width) {
  const grid = {stroke: style("grid"), width: 1};
  const axis = {stroke: style("muted"), font: `11px ${style("font")}`, ticks: {show: false}};
  const unseen = {stroke: "transparent", points: {show: false}};
  const hasPhases = scene().phases.length > 0;
  return {
    ...{width, height: HEIGHT, legend: {show: false}},
    padding: [hasPhases ? HEADROOM : 8, 14, 0, 0],
    cursor: {x: false, y: false, points: {show: false}, drag: {setScale: false, dist: 4}},
    scales: {
      x: {time: false, range: () => scene().zoom ?? scene().span},
      y: {range: (_, low, high) => [Math.min(0, low ?? 0), high > 0 ? high * 1.08 : 1]},
    },
    axes: [
      {
        ...axis,
        grid: {show: false},
        size: 24,
        space: 80,
        values: (_, at) => at.map((it) => `${it} s`),
      },
      {
        ...{...axis, grid, size: 78, space: 28},
        ...(scene().answer.unit === "bytes" && {incrs: BYTE_STEPS}),
        values: (_, at) => at.map((it) => (it ? round(level(it, scene().answer)) : "0")),
      },
    ],
    series: [
      {},
      {stroke: style("accent"), fill: style("area"), width: 1.5, points: {show: false}},
      unseen,
      unseen,
    ],
    bands: [{series: [2, 3], fill: style("area")}],
    hooks: {
      drawClear: [(plot) => backdrop(plot, scene())],
      setSelect: [
        (plot) => {
          const {left, width} = plot.select;
          plot.setSelect({left: 0, top: 0, width: 0, height: 0}, false);
          if (width > 0)
            scene().onZoom([plot.posToVal(left, "x"), plot.posToVal(left + width, "x")]);
        },
      ],
    },
  };
}

/** @param {Scene} scene */
function keyboard({answer, cursor, onCursor, zoom, onZoom, span}) {
  const [from, to] = zoom ?? span;
  /** @param {number} start @param {number} length */
  const show = (start, length) => {
    const first = Math.max(span[0], Math.min(start, span[1] - length));
    onZoom(length < span[1] - span[0] ? [first, first + length] : null);
  };
  const scale = (/** @type {number} */ factor) => () => {
    const length = Math.max((to - from) * factor, answer.width);
    show((cursor ?? (from + to) / 2) - length / 2, length);
  };
  const move = (/** @type {number} */ way) => (/** @type {KeyboardEvent} */ event) => {
    if (event.shiftKey) return show(from + (way * (to - from)) / 4, to - from);
    const step = Math.max(answer.width, (to - from) / 200);
    const next = cursor === null ? (way > 0 ? from : to) + (way * step) / 2 : cursor + way * step;
    if (from <= next && next <= to) onCursor(next);
  };
  const zooms = {"+": scale(0.5), "=": scale(0.5), "-": scale(2), 0: () => onZoom(null)};
  return keys({ArrowLeft: move(-1), ArrowRight: move(1), Escape: () => onCursor(null), ...zooms});
}

/** The cursor and the zoom of a plot that shares neither. */
export function useOwnCursor() {
  const [cursor, onCursor] = useState(/** @type {number | null} */ (null));
  const [zoom, onZoom] = useState(/** @type {Span | null} */ (null));
  return {cursor, onCursor, zoom, onZoom};
}

/** @param {Props} props */
export function Plot(props) {
  const {state, phase, span, theme} = useRun();
  const {answer, cursor, onCursor, zoom, onZoom, marked} = props;
  const phases = phase.id < 0 ? namedPhases(state) : [];
  const scene = useRef(/** @type {Scene} */ ({}));
  scene.current = {...props, phases, span};
  const [holder, width] = useWidth();
  const made = useRef(/** @type {{plot: uPlot, line: HTMLElement} | null} */ (null));

  const shape = [width, theme, answer.unit, phases.length > 0];
  useLayoutEffect(() => {
    if (!width || !holder.current) return;
    const plot = new uPlot(
      options(() => scene.current, width),
      steps(answer, span[1]),
      holder.current,
    );
    const line = Object.assign(document.createElement("div"), {className: "cursor"});
    plot.over.append(line);
    plot.over.addEventListener("pointermove", (event) => {
      const x = event.clientX - plot.over.getBoundingClientRect().left;
      scene.current.onCursor(plot.posToVal(x, "x"));
    });
    plot.over.addEventListener("pointerleave", () => scene.current.onCursor(null));
    made.current = {plot, line};
    return () => plot.destroy();
  }, shape);
  useLayoutEffect(() => {
    made.current?.plot.setData(steps(answer, span[1]));
  }, [answer, `${[span, zoom, marked, phases.length]}`]);
  useLayoutEffect(() => {
    const [from, to] = zoom ?? span;
    const isShown = cursor !== null && from <= cursor && cursor <= to;
    const left = `${(((cursor ?? 0) - from) / (to - from)) * 100}%`;
    Object.assign(made.current?.line.style ?? {}, {left, display: isShown ? "" : "none"});
  });

  return h("div", {
    ...{ref: holder, class: "plot", style: {height: `${HEIGHT}px`}, tabIndex: 0},
    role: "application",
    "aria-label": `${answer.metric} over time. Arrows move the cursor; plus, minus and zero zoom.`,
    onKeyDown: keyboard(scene.current),
    onDblClick: () => onZoom(null),
    onBlur: () => onCursor(null),
  });
}
