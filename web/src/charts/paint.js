// What the canvases share.

import {useLayoutEffect, useRef, useState} from "preact/hooks";

/**
 * Stripes, which tell a state apart without colour.
 * @param {CanvasRenderingContext2D} pen @param {string} colour @param {boolean} rising
 */
export function hatch(pen, colour, rising = true) {
  const size = Math.round(7 * devicePixelRatio);
  const tile = Object.assign(document.createElement("canvas"), {width: size, height: size});
  const own = /** @type {CanvasRenderingContext2D} */ (tile.getContext("2d"));
  Object.assign(own, {strokeStyle: colour, lineWidth: devicePixelRatio});
  for (const shift of [-size, 0, size]) {
    own.moveTo(shift, rising ? size : 0);
    own.lineTo(shift + size, rising ? 0 : size);
  }
  own.stroke();
  return pen.createPattern(tile, "repeat") ?? colour;
}

/**
 * As much of `words` as fits in `room`.
 * @param {CanvasRenderingContext2D} pen @param {string} words @param {number} room
 */
export function fitted(pen, words, room) {
  const width = pen.measureText(words).width;
  if (width <= room) return words;
  const length = Math.floor((words.length * room) / width) - 2;
  return length > 0 ? `${words.slice(0, length)}…` : "";
}

/** @returns {[import("preact").RefObject<HTMLDivElement>, number]} an element and its width */
export function useWidth() {
  const holder = useRef(/** @type {HTMLDivElement | null} */ (null));
  const [width, setWidth] = useState(0);
  useLayoutEffect(() => {
    const element = /** @type {HTMLDivElement} */ (holder.current);
    const observer = new ResizeObserver(() => setWidth(element.clientWidth));
    setWidth(element.clientWidth);
    observer.observe(element);
    return () => observer.disconnect();
  }, []);
  return [holder, width];
}
