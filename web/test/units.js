// The modules that need no browser.

import assert from "node:assert/strict";
import {test} from "node:test";
import {doubts, steps} from "../src/charts/steps.js";
import {amount, level, partly, round, ticks} from "../src/format.js";
import {narrowed, pairOf, pairText, parentOf, pathsOf, segmentsOf, workers} from "../src/names.js";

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

test("a total that missed a part of its phase says so", () => {
  const of = (/** @type {number} */ measured, /** @type {number | null} */ end) =>
    partly({total: 0, measured}, {phase: {id: 1, name: "a", start: 2, end}, span: [2, 12]});
  assert.deepEqual(
    [of(9.9, 12), of(9, 12), of(9, null), of(4, null)],
    ["", "measured for 9.00 s of 10.00 s", "", "measured for 4.00 s of 10.00 s"],
  );
});

test("a launcher is not the smallest rank", () => {
  const of = (/** @type {string[]} */ ...names) =>
    workers(names.map((name) => ({name, resource: `/Machine/n1/${name}`}))).map((it) => it.name);
  assert.deepEqual(of("rank-1", "mpirun:7", "rank-0", "[exited]"), ["rank-1", "rank-0"]);
  assert.deepEqual(of("app:7/thread-0", "app:7/[exited]"), ["app:7/thread-0"]);
});
