// What the browser tests and the benchmark share. `tests/web` starts the runs and these scripts.

import assert from "node:assert/strict";
import {execFileSync} from "node:child_process";
import {existsSync} from "node:fs";
import {delimiter, join} from "node:path";
import {chromium} from "playwright-core";

/** @typedef {import("playwright-core").Page} Page */

/** Far longer than anything takes, so that a loaded machine fails no test. */
const PATIENCE_MS = 60_000;

export const LINK = process.env.PAGE ?? "";
/** The page without its token. */
export const BARE = LINK.split("#")[0];
/** The name of the user region in `marked.c`. */
export const MARKUP = "<img src=x onerror=document.title='hit'></script>";

/** The one that `CHROMIUM` names, or the one on the path. */
export function launch() {
  const candidates = (process.env.PATH ?? "").split(delimiter).map((it) => join(it, "chromium"));
  const executablePath = process.env.CHROMIUM ?? candidates.find((it) => existsSync(it));
  assert(executablePath, "install chromium, or set CHROMIUM");
  // It looks up no name, and so reaches nothing but this host.
  const args = [
    "--disable-gpu",
    "--disable-quic",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
  ];
  return chromium.launch({executablePath, args});
}

/**
 * Runs `steps` in a new browser. An error in the page, a breach of its policy or a request to
 * anywhere else fails the test.
 * @param {(page: Page) => Promise<void>} steps
 */
export async function inBrowser(steps) {
  const browser = await launch();
  const page = await browser.newPage({viewport: {width: 1400, height: 900}});
  page.setDefaultTimeout(PATIENCE_MS);
  /** @type {string[]} */
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.stack ?? error.message));
  page.on(
    "console",
    (it) =>
      it.type() !== "error" || /Failed to load resource/.test(it.text()) || faults.push(it.text()),
  );
  page.on(
    "request",
    (it) => it.url().startsWith(BARE) || it.url().startsWith("data:") || faults.push(it.url()),
  );
  try {
    await steps(page);
    assert.deepEqual(faults, []);
  } catch (error) {
    console.error(page.url(), faults, await page.locator("body").innerText());
    throw error;
  } finally {
    await browser.close();
  }
}

/** What a command of `paradyn-fe` says with `--json`. @param {...string} words */
export function ask(...words) {
  const options = {encoding: /** @type {const} */ ("utf8"), timeout: PATIENCE_MS};
  return JSON.parse(execFileSync(process.env.FRONT_END ?? "", [...words, "--json"], options));
}

/** Repeats `attempt` until it is true. @param {string} what @param {() => Promise<unknown>} attempt */
export async function until(what, attempt) {
  const deadline = Date.now() + PATIENCE_MS;
  while (!(await attempt())) {
    assert(Date.now() < deadline, `gave up waiting for ${what}`);
    await new Promise((resume) => setTimeout(resume, 100));
  }
}

/** @param {Page} page @param {string} name */
export async function openView(page, name) {
  await page.getByRole("navigation").getByRole("link", {name}).click();
  await page.locator("nav [aria-current]", {hasText: name}).waitFor();
}

/** Presses a key, and returns the reading that it brings. @param {Page} page @param {string} key */
export async function readAfter(page, key, reading = page.locator(".reading").first()) {
  const before = await reading.innerText();
  await page.keyboard.press(key);
  await until(`a reading after ${before}`, async () => (await reading.innerText()) !== before);
  return reading.innerText();
}

/** Opens the finding of `marked.c`, and checks its time, threads and source. @param {Page} page */
export async function openFinding(page) {
  await openView(page, "Findings");
  const finding = page
    .locator("article", {hasText: "Load imbalance"})
    .filter({hasText: "marked.c:12"})
    .first();
  await finding.getByRole("button").click();
  await finding
    .locator("mark", {hasText: "12#pragma omp parallel num_threads(2) // the <b>region</b>"})
    .waitFor();
  await finding.locator(".plot canvas").waitFor();
  await finding.getByText(/^from [\d.]+ s to [\d.]+ s, found at/).waitFor();
  await finding.locator("section", {hasText: /^(Waited for|Arrived last)thread-1/}).waitFor();
}
