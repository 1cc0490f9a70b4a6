// Cells that are coloured by their value: the heat map and the traffic matrix.

import {h} from "preact";
import {useLayoutEffect, useRef, useState} from "preact/hooks";
import {fitted, hatch, useWidth} from "page/charts/paint.js";
import {useRun} from "page/run.js";
import {style} from "page/theme.js";
import {all, box, keys, legend, text} from "page/ui.js";

/**
 * @typedef {object} Cells
 * @property {string[]} rows their names
 * @property {(number | null)[][]} values by row and column; null is missing
 * @property {number} extent how many columns there are; the last may be a part of one
 * @property {{at: number, words: string}[]} ticks below, at a number of columns
 * @property {{at: number, words: string}[]} [borders] above, each with a line
 * @property {(value: number) => string} figure
 * @property {(row: number, column: number) => string} describe
 * @property {boolean} [square]
 */

const [LEFT, TOP, BOTTOM, RIGHT] = [132, 20, 24, 16];
const SHADES = 64;

/** Lightness alone orders them, so they hold for any colour vision. */
function shades() {
  const stops = ["low", "middle", "high"].map((it) => parseInt(style(`heat-${it}`).slice(1), 16));
  return Array.from({length: SHADES}, (_, at) => {
    const place = (2 * at) / (SHADES - 1);
    const [low, part] = place < 1 ? [0, place] : [1, place - 1];
    const mix = (/** @type {number} */ shift) =>
      ((stops[low] >> shift) & 255) * (1 - part) + ((stops[low + 1] >> shift) & 255) * part;
    return `rgb(${mix(16)} ${mix(8)} ${mix(0)})`;
  });
}

/**
 * @param {HTMLCanvasElement} canvas @param {Cells} cells
 * @param {{wide: number, tall: number, top: number}} size of a cell, and the largest value
 */
function draw(canvas, {rows, values, extent, ticks, borders, square}, {wide, tall, top}) {
  const [pixel, right, bottom] = [devicePixelRatio, LEFT + extent * wide, TOP + rows.length * tall];
  const snap = (/** @type {number} */ it) => Math.round(it * pixel);
  Object.assign(canvas, {width: snap(right + RIGHT), height: snap(bottom + BOTTOM)});
  Object.assign(canvas.style, {width: `${right + RIGHT}px`, height: `${bottom + BOTTOM}px`});
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  const [colours, missing, gap] = [shades(), hatch(pen, style("hatch")), tall >= 8 ? snap(1) : 0];
  values.forEach((row, r) => {
    const [y, below] = [snap(TOP + r * tall), snap(TOP + (r + 1) * tall)];
    row.forEach((value, c) => {
      const [x, next] = [snap(LEFT + c * wide), snap(Math.min(right, LEFT + (c + 1) * wide))];
      // Any amount at all differs from none.
      const shade = value !== null && value > 0 ? 3 + Math.round((value / top) * (SHADES - 4)) : 0;
      pen.fillStyle = value === null ? missing : colours[shade];
      pen.fillRect(x, y, next - x - (square ? gap : 0), below - y - gap);
    });
  });

  pen.scale(pixel, pixel);
  Object.assign(pen, {font: `11px ${style("font")}`, fillStyle: style("muted")});
  Object.assign(pen, {textBaseline: "middle", textAlign: "right"});
  for (let r = 0; r < rows.length; r += Math.ceil(15 / tall)) {
    pen.fillText(fitted(pen, rows[r], LEFT - 10), LEFT - 8, TOP + (r + 0.5) * tall);
  }
  pen.textAlign = "center";
  for (const {at, words} of ticks) pen.fillText(words, LEFT + at * wide, bottom + 13);
  pen.textAlign = "left";
  borders?.forEach(({at, words}, index) => {
    const room = ((borders[index + 1]?.at ?? extent) - at) * wide - 8;
    pen.fillText(fitted(pen, words, room), LEFT + at * wide + 5, TOP / 2);
    if (at > 0) pen.fillRect(LEFT + at * wide, 2, 1, bottom - 2);
  });
}

/** @param {{cells: Cells, label: string}} props */
export function Grid({cells, label}) {
  const {theme} = useRun();
  const {rows, values, extent, figure, describe, square} = cells;
  const [holder, width] = useWidth();
  const canvas = useRef(/** @type {HTMLCanvasElement | null} */ (null));
  const [picked, pick] = useState(/** @type {[number, number] | null} */ (null));

  const room = Math.max(width - LEFT - RIGHT, 1);
  const tall = square
    ? Math.min(160, Math.min(room, 600) / rows.length)
    : Math.max(2, Math.min(64, 560 / rows.length));
  const wide = square ? tall : room / extent;
  const top = values.reduce((most, row) => Math.max(most, ...row.map((it) => it ?? 0)), 0);
  useLayoutEffect(() => {
    if (canvas.current && width) draw(canvas.current, cells, {wide, tall, top});
  }, [cells, width, theme]);

  const has = (/** @type {[number, number]} */ [r, c]) => values[r]?.[c] !== undefined;
  const at = picked && has(picked) ? picked : null;
  /** @param {PointerEvent} event */
  const onPointerMove = ({offsetX, offsetY}) =>
    pick([Math.floor((offsetY - TOP) / tall), Math.floor((offsetX - LEFT) / wide)]);
  const move = (/** @type {number} */ down, /** @type {number} */ right) => () => {
    /** @type {[number, number]} */
    const next = at ? [at[0] + down, at[1] + right] : [0, 0];
    if (has(next)) pick(next);
  };
  const arrows = {ArrowUp: move(-1, 0), ArrowDown: move(1, 0)};
  const onKeyDown = keys({...arrows, ArrowLeft: move(0, -1), ArrowRight: move(0, 1)});
  const frame = at && {
    ...{left: `${LEFT + at[1] * wide}px`, top: `${TOP + at[0] * tall}px`},
    ...{width: `${Math.min(1, extent - at[1]) * wide}px`, height: `${tall}px`},
  };
  const hint = text("muted", "Point at a cell, or use the arrow keys.");
  const access = {tabIndex: 0, role: "application", "aria-label": label};
  return all(
    box(
      "row",
      h("p", {class: "reading grow", "aria-live": "polite"}, at ? describe(...at) : hint),
      box("legend", text("", "0", text("swatch ramp"), figure(top))),
      values.some((row) => row.includes(null)) && legend([["missing", "no data"]]),
    ),
    h(
      "div",
      {ref: holder, class: "cells", onKeyDown, ...access},
      h("canvas", {ref: canvas, onPointerMove, onPointerLeave: () => pick(null)}),
      frame && h("div", {class: "frame", style: frame}),
    ),
  );
}
