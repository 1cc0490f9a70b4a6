// The modules that need no browser.

import assert from "node:assert/strict";
import {test} from "node:test";
import {doubts, steps} from "../src/charts/steps.js";
import {amount, level, round, ticks} from "../src/format.js";
import {narrowed, pairOf, pairText, parentOf, pathsOf, segmentsOf} from "../src/names.js";

test("any name survives a path, a focus and a pair", () => {
  const letters = [..."ab/\\,*@ <"];
  let seed = 1;
  const draw = (/** @type {number} */ below) => (seed = (seed * 48271) % 2147483647) % below;
  const name = () =>
    Array.from({length: 1 + draw(5)}, () => letters[draw(letters.length)]).join("");
  const escaped = (/** @type {string} */ it) => it.replace(/[/\\*]|,$|^ | $/g, "\\$&");
  for (let round = 0; round < 2000; round++) {
    const [binary, own, region] = [name(), name(), name()];
    const [above, other] = [`/Code/${escaped(binary)}`, `/Region/User/${escaped(region)}`];
    const path = `${above}/${escaped(own)}`;
    assert.deepEqual(segmentsOf(path), ["Code", binary, own]);
    assert.equal(parentOf(path), above);
    const pair = {metric: "cpu", by: "Machine", focus: narrowed(`${above},${other}`, path)};
    assert.deepEqual(pathsOf(pair.focus), [path, other]);
    assert.deepEqual(pairOf(pairText(pair)), pair);
  }
});

test("figures have three digits and their unit", () => {
  const amounts = [
    amount(0.00125, "s"),
    amount(0.9999, "s"),
    amount(3.5 * 2 ** 20, "bytes"),
    amount(18300, "J"),
    amount(null, "s"),
  ];
  assert.deepEqual(amounts, ["1.25 ms", "1.00 s", "3.50 MiB", "18.3 kJ", "no data"]);
  const rates = ["s", "J", "bytes"].map((unit) => level(1.984, {unit, style: "counter"}));
  assert.deepEqual(rates, ["1.98 s/s", "1.98 W", "1.98 B/s"]);
  assert.deepEqual(["0.500 s/s", "1.00 ms", "100 B", "1.05k/s"].map(round), [
    "0.5 s/s",
    "1 ms",
    "100 B",
    "1.05k/s",
  ]);
  assert.deepEqual(ticks([0.05, 0.71], 4), [0.2, 0.4, 0.6]);
});

test("a bucket is drawn over its own time, and what is not final is marked", () => {
  const answer = /** @type {Answer} */ ({
    ...{start: 10, width: 2, buckets: [1, null, 3, 4, 5]},
    states: ["final", "missing", "final", "partial", "provisional"],
    coverage: [0.5, null, 0.5, 1, 0.5],
  });
  const [times, values] = steps(answer, 19);
  assert.deepEqual(times, [10, 12, 12, 14, 14, 16, 16, 18, 18, 19]);
  assert.deepEqual(values, [1, 1, null, null, 3, 3, 4, 4, 5, 5]);
  assert.deepEqual(doubts(answer, [8, 21]), [
    {state: "missing", from: 8, to: 10},
    {state: "missing", from: 12, to: 14},
    {state: "partial", from: 14, to: 18},
    {state: "provisional", from: 18, to: 21},
  ]);
});
