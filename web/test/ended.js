// Reads what `live.js` left, from a server or from an exported file. The command line says what
// the figures are.

import assert from "node:assert/strict";
import {LINK, MARKUP, ask, inBrowser, openFinding, openView, readAfter, until} from "./browser.js";

/** @typedef {import("./browser.js").Page} Page */

const FOCUS = `/Region/User/${MARKUP.replace("/", "\\/")}`;
const show = (/** @type {string[]} */ ...words) => ask("show", ...words, "--from", "a");

/** After folds, each bucket is at its time with its rate, and a gap is a gap. @param {Page} page */
async function timeline(page) {
  const [pair, phase] = [`region_calls@${FOCUS}`, "<u>second</u>"];
  /** @type {Answer} */
  const {start, width, buckets} = show("region_calls", FOCUS, "--phase", phase);
  assert(width > 0.1);
  const route = new URLSearchParams([
    ["view", "timeline"],
    ["phase", phase],
    ["plot", pair],
    ["plot", "cpu"],
  ]);
  await page.goto(`${page.url().split("#")[0]}#${route}`);
  const [own, other] = [0, 1].map((at) => page.locator(".strip .reading").nth(at));
  await other.waitFor();
  assert.match(await own.innerText(), /^total .*, measured for /);
  await page.locator(".plot").first().focus();
  for (const [at, rate] of buckets.slice(0, -1).entries()) {
    const reading = await readAfter(page, "ArrowRight", own);
    const [from, to] = [at, at + 1].map((it) => (start + it * width).toFixed(2));
    const [times, value] = reading.split(": ");
    assert.equal(times, `${from} s to ${to} s`);
    if (rate === null) assert.equal(value, "no data");
    else assert(Math.abs(parseFloat(value) - rate) <= rate / 100, `${reading} is not ${rate}`);
    assert((await other.innerText()).startsWith(times), "the cursor is shared");
  }

  // The line is drawn where there is data, and nowhere else.
  const {end} = ask("phase", "list", "--from", "a").at(-1);
  const middles = buckets.slice(0, -1).map((_, at) => ((at + 0.5) * width) / (end - start));
  const drawn = await page
    .locator(".plot")
    .first()
    .evaluate((plot, middles) => {
      const [canvas, over] = /** @type {[HTMLCanvasElement, HTMLElement]} */ (
        ["canvas", ".u-over"].map((it) => plot.querySelector(it))
      );
      return middles.map((middle) => {
        const x = over.offsetLeft + middle * over.offsetWidth;
        const column = canvas.getContext("2d")?.getImageData(x, 0, 1, canvas.height).data ?? [];
        return [...column].some((blue, at) => at % 4 === 2 && blue > column[at - 2] + 100);
      });
    }, middles);
  assert.deepEqual(
    drawn,
    buckets.slice(0, -1).map((it) => it !== null),
  );

  const cells = page.getByRole("row").filter({hasText: phase}).locator(".figure");
  const times = [start, end, end - start].map((it) => `${it.toFixed(2)} s`);
  assert.deepEqual((await cells.allInnerTexts()).slice(0, 3), times);

  const area = await page.locator(".u-over").nth(1).boundingBox();
  assert(area);
  await page.mouse.move(area.x + area.width / 4, area.y + 20);
  await page.mouse.down();
  await page.mouse.move(area.x + area.width / 2, area.y + 20, {steps: 3});
  await page.mouse.up();
  await page.reload();
  await page.getByRole("button", {name: "Reset zoom"}).waitFor();
  const from = Number(new URLSearchParams(page.url().split("#")[1]).get("from"));
  assert(Math.abs(from - start - (end - start) / 4) < (end - start) / 100);
  await page.getByLabel("Phase", {exact: true}).selectOption("Whole run");
}

/** @param {Page} page */
async function table(page) {
  await openView(page, "Table");
  await page.getByLabel("Show").selectOption(`region_time by Machine@${FOCUS}`);
  const {measured} = show(`region_time by Machine@${FOCUS}`);
  await page.getByText(`measured for ${measured.toFixed(2)} s of `).waitFor();
  await page.getByLabel("Show").selectOption("exec_time by Machine");
  /** @type {string[]} */
  const names = show("exec_time", "--by", "Machine", "--depth", "3").rows.map(
    (/** @type {Row} */ it) => it.name,
  );
  const are = async (/** @type {string[]} */ expected) => {
    const cells = await page.locator("tbody td:first-child").allInnerTexts();
    return `${cells.map((it) => it.split(" ")[0])}` === `${expected}`;
  };
  assert(names.includes("thread-0") && names.includes("thread-1"));
  await until("the largest first", () => are(names));
  await page.getByRole("button", {name: "Total"}).press("Enter");
  await until("the smallest first", () => are([...names].reverse()));
  // A row has a plot, though its pair was never enabled.
  await page.getByRole("link", {name: "Plot thread-1"}).click();
  await page.getByText("Taken from the breakdown").first().waitFor();
}

await inBrowser(async (page) => {
  await page.goto(LINK);
  await openFinding(page);
  // It stays open when the consultant refines its focus.
  await page.goto(`${page.url().split("#")[0]}#finding=LoadImbalance@/Region/earlier`);
  await page.reload();
  await page.locator(".evidence").waitFor();
  const {measured} = show("region_calls", FOCUS);
  const remark = `measured for ${measured.toFixed(2)} s of `;
  await page.locator("dd", {hasText: remark}).first().waitFor();
  assert.equal(await page.getByRole("button", {name: "Start phase"}).count(), 0);
  await timeline(page);
  await table(page);

  await openView(page, "Heat map");
  // No sample may have hit thread 1, which only sleeps.
  await page.getByLabel("Show").selectOption("exec_time by Machine");
  await page.getByRole("application", {name: "exec_time of threads"}).focus();
  let reading = "";
  while (!reading.startsWith("thread-1")) reading = await readAfter(page, "ArrowDown");
  assert.match(reading, /^thread-1 \(marked:\d+, .*\), 0\.00 s to /);

  await openView(page, "Flame graph");
  await page
    .locator(".call", {hasText: /^main$/})
    .first()
    .click();
  await page.getByRole("button", {name: "Reset zoom"}).waitFor();

  await openView(page, "Durations");
  /** @type {Row} */
  const row = show("region_time", "--by", "Region").rows.find(
    (/** @type {Row} */ it) => it.resource === FOCUS,
  );
  const cells = page.getByRole("row").filter({hasText: MARKUP}).locator(".figure");
  await cells.first().waitFor();
  assert.equal(await cells.first().innerText(), `${row.percentiles?.count}`);

  await openView(page, "Traffic");
  await page.getByText("This job has no MPI ranks.").waitFor();
  await openView(page, "Search history");
  await page.locator(".test.true", {hasText: "Load imbalance"}).first().waitFor();
  await openView(page, "Health");
  await page
    .getByRole("row")
    .filter({hasText: `${ask("status", "--from", "a").daemons[0].pid}`})
    .getByText("left")
    .waitFor();

  await page.getByRole("button", {name: "Dark theme"}).click();
  await page.locator("html[data-theme=dark]").waitFor();
  assert.equal(await page.locator("img, u").count(), 0);
});
