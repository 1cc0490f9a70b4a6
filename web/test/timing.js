// For `benches/web.py`: opens the page in a new browser, uses each view, and prints the times.

import {LINK, launch} from "./browser.js";

/** @typedef {{shown: number, blocked: number}} Times in milliseconds */

/** A step: its name, what to click or type into, any text, and what it must bring. */
const STEPS = [
  ["open a finding", "article button", null, ".evidence .bars, .evidence .plot canvas"],
  ["timeline and tree", "nav a[href*=timeline]", null, ".tree li, .plot canvas"],
  ["search the tree", "[type=search]", "step_9999", ".tree li:only-child"],
  ["heat map", "nav a[href*=heat]", null, ".cells canvas[width]"],
  ["table of functions", "nav a[href*=table]", null, "tbody tr"],
  ["sort it by name", "th button", null, "th:first-child[aria-sort]"],
  ["filter it", "[type=search]", "step_9999", "tbody tr:only-child"],
  ["flame graph", "nav a[href*=flame]", null, ".call + .call"],
  ["zoom into it", ".call:nth-child(4)", null, ".toolbar button"],
  ["traffic matrix", "nav a[href*=traffic]", null, ".cells canvas[width]"],
  ["health", "nav a[href*=health]", null, "tbody tr"],
];

/** Runs in the page, so that no time of the driver's is counted. */
function instrument() {
  let blocked = 0;
  const longest = (/** @type {PerformanceEntry[]} */ tasks) =>
    (blocked = Math.max(blocked, ...tasks.map((it) => it.duration)));
  const observer = new PerformanceObserver((list) => longest(list.getEntries()));
  observer.observe({type: "longtask", buffered: true});
  /** @param {string} selectors @param {number} since @returns {Promise<Times>} */
  const painted = async (selectors, since) => {
    blocked = 0;
    do await new Promise(requestAnimationFrame);
    while (!selectors.split(", ").every((it) => document.querySelector(it)));
    await new Promise((resume) => setTimeout(resume));
    return {shown: performance.now() - since, blocked: longest(observer.takeRecords())};
  };
  Object.assign(window, {painted, first: painted("article, aside .bars", 0)});
}

const browser = await launch();
try {
  const page = await browser.newPage({viewport: {width: 1400, height: 900}});
  await page.addInitScript(instrument);
  await page.goto(LINK);
  /** @type {Record<string, unknown>} */
  const times = {"first paint, with the findings": await page.evaluate("first")};
  for (const [name, ...step] of STEPS) {
    times[`${name}`] = await page.evaluate(([target, typed, brings]) => {
      const [since, element] = [
        performance.now(),
        /** @type {HTMLInputElement} */ (document.querySelector(`${target}`)),
      ];
      if (typed) Object.assign(element, {value: typed}).dispatchEvent(new Event("input"));
      else element.click();
      return /** @type {any} */ (window).painted(brings, since);
    }, step);
  }
  console.log(JSON.stringify(times));
} finally {
  await browser.close();
}
