// Reads the run of `ring.c`, which has nothing but its messages, and whose daemon is marked as lost.

import assert from "node:assert/strict";
import {LINK, inBrowser, openView, readAfter} from "./browser.js";

await inBrowser(async (page) => {
  await page.goto(LINK);
  await page.getByText("There is no diagnosis.").waitFor();
  await openView(page, "Flame graph");
  await page.getByText("Run again with -e 'cpu by Calls'").waitFor();

  await openView(page, "Traffic");
  await page.getByText(/^Incomplete: the daemon on .* was lost at/).waitFor();
  await page.getByRole("application").focus();
  const walk = [
    ["ArrowRight", "From rank 0 to rank 0: 0 B"],
    ["ArrowRight", "From rank 0 to rank 1: 100 KiB"],
    ["ArrowRight", "From rank 0 to rank 2: 0 B"],
    ["ArrowDown", "From rank 1 to rank 2: 200 KiB"],
    ["ArrowDown", "From rank 2 to rank 2: 0 B"],
    ["ArrowLeft", "From rank 2 to rank 1: 0 B"],
    ["ArrowLeft", "From rank 2 to rank 0: 300 KiB"],
  ];
  for (const [key, expected] of walk) assert.equal(await readAfter(page, key), expected);
});
