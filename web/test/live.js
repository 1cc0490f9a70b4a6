// Steers the live run of `marked.c`, and ends it.

import assert from "node:assert/strict";
import {writeFileSync} from "node:fs";
import {BARE, LINK, MARKUP, ask, inBrowser, openFinding, openView, until} from "./browser.js";

const FOCUS = `/Region/User/${MARKUP.replace("/", "\\/")}`;
const instance = () =>
  ask("status").instances.find(
    (/** @type {Instance} */ it) => it.metric === "region_calls" && it.focus === FOCUS && !it.by,
  );

await inBrowser(async (page) => {
  const button = (/** @type {string} */ name) => page.getByRole("button", {name, exact: true});

  // Without the token there is no data.
  await page.goto(BARE);
  await page.getByText("This page needs its token").waitFor();
  assert.doesNotMatch(await page.locator("body").innerText(), /marked/);
  await page.goto(LINK);
  await page.getByText("Running", {exact: true}).waitFor();
  assert.doesNotMatch(page.url(), /token/);

  // A pair is built from the tree. One that makes no sense is refused with the reason.
  await openView(page, "Timeline");
  // The first root is Code, which may be empty for long.
  for (const key of ["ArrowDown", "Enter"]) await page.getByRole("tree").press(key);
  await page.getByRole("treeitem", {expanded: true}).waitFor();
  await page.getByLabel("Search resources").fill("ONERROR user");
  await page.getByRole("treeitem").filter({hasText: MARKUP}).click();
  await page.getByLabel("Metric").selectOption("rss");
  await page.getByText("has no meaning in /Region").waitFor();
  await page.getByLabel("Metric").selectOption("region_calls");
  await page.getByText(/Predicted cost: .*\d%/).waitFor();
  assert.equal(instance(), undefined);
  await button("Enable").click();
  await button("Disable").waitFor();
  assert(instance().collecting);

  // Buckets arrive.
  const strip = page.getByRole("region", {name: `region_calls@${FOCUS}`});
  const total = async () => parseFloat((await strip.getByText(/^total/).innerText()).slice(6));
  const first = await total();
  await until("more calls", async () => (await total()) > first);

  // A phase starts at the finest width, and folds.
  await page.getByLabel("Next phase").fill("<u>second</u>");
  await button("Start phase").click();
  await page.getByLabel("Phase", {exact: true}).selectOption("<u>second</u>");
  assert.equal(ask("phase", "list").at(-1).name, "<u>second</u>");
  const widths = new Set();
  await until("a fold", async () => {
    const width = await strip.getByText(/ buckets$/).innerText();
    return widths.add(width).size > 1 && width !== "100 ms buckets";
  });

  // A breakdown that begins late and a gap of whole buckets, for `ended.js` to find.
  ask("enable", `region_time by Machine@${FOCUS}`);
  await button("Disable").click();
  await button("Enable").waitFor();
  assert(!instance().collecting);
  const {width} = ask("show", "region_calls", FOCUS, "--phase", "current");
  await page.waitForTimeout(4000 * width + 500);
  await button("Enable").click();
  await button("Disable").waitFor();

  await page.getByLabel("Phase", {exact: true}).selectOption("Whole run");
  await openFinding(page);
  assert.equal(await page.locator("img, u, mark b").count(), 0);

  // The page ends with the job, and keeps what it showed.
  writeFileSync("enough", "");
  await page.getByRole("alert").getByText("paradyn-fe web --from").waitFor();
  await page.getByText("Disconnected").waitFor();
  assert(
    await page
      .getByText("Parallel efficiency")
      .or(page.getByText("Efficiencies"))
      .first()
      .isVisible(),
  );
  assert.equal(await button("Start phase").count(), 0);
});
