// Reading a call in Chromium: what its page shows, and what it says happened.

import assert from "node:assert/strict";
import { after, test } from "node:test";

import axe from "axe-core";

import { CALLS, FORMATS } from "./pictures/calls.js";
import { launchBrowser } from "./support/browser.js";
import { signedInPage } from "./support/console.js";
import { ADA, MIA, Sayso } from "./support/sayso.js";
import { admin, requestIn, STATE_SETTINGS, STATES } from "./support/states.js";

const browser = await launchBrowser();
const sayso = await Sayso.start(FORMATS + STATE_SETTINGS);
after(() => Promise.all([browser.close(), sayso.stop()]));

async function open(page, call, state = "waiting") {
  const request = await requestIn(state, sayso, call);
  await page.goto(`requests/${request.id}`);
  return request;
}

const reader = (t, options) => signedInPage(t, browser, sayso, MIA, options);
const PHONE = { viewport: { width: 390, height: 800 } };

/** For each state: the outcome, who is shown as approving, and each audit row with its sentence. */
const TOLD = {
  waiting: [null, [], []],
  "part-voted": [null, [ADA], [[`voted person ${ADA}`, `Approval from ${ADA}, with more needed`]]],
  approved: [
    `was approved by ${ADA} and ${MIA}`,
    [ADA, MIA],
    [
      [`voted person ${ADA}`, `Approval from ${ADA}, with more needed`],
      [`approved person ${MIA}`, `Approved by ${ADA} and ${MIA}`],
    ],
  ],
  edited: [
    `was approved by ${ADA}`,
    [ADA],
    [
      [`edited person ${ADA}`, `Edited by ${ADA}`],
      [`approved person ${ADA}`, `Approved by ${ADA}`],
    ],
  ],
  granted: [
    `was approved by a standing grant from ${ADA}`,
    [],
    [[`approved grant ${ADA}`, `Passed by a standing approval from ${ADA}`]],
  ],
  rejected: [
    `was rejected by ${MIA}`,
    [ADA],
    [
      [`voted person ${ADA}`, `Approval from ${ADA}, with more needed`],
      [`rejected person ${MIA}`, `Rejected by ${MIA}`],
    ],
  ],
  "sent-back": [
    `was sent back by ${ADA} with a question`,
    [],
    [[`rejected person ${ADA}`, `Sent back by ${ADA} with a question`]],
  ],
  "asked-again": [null, [], []],
  stopped: [
    `was rejected because ${ADA} stopped the run`,
    [],
    [[`rejected stop ${ADA}`, `Rejected because ${ADA} stopped the run`]],
  ],
  expired: ["expired before anyone approved it", [], [["expired expiry", "Expired"]]],
  withdrawn: [
    `was approved by ${ADA}, then withdrawn because the request was cancelled`,
    [ADA],
    [
      [`approved person ${ADA}`, `Approved by ${ADA}`],
      [`withdrawn admin ${MIA}`, "Approval withdrawn because the request was cancelled"],
    ],
  ],
};

for (const state of STATES) {
  test(`the page says what the audit log holds: ${state}`, async (t) => {
    const [outcome, approvers, events] = TOLD[state];
    const page = await reader(t);

    const { id } = await open(page, CALLS.refund, state);

    const { items } = await admin(sayso, ADA, `audit?request=${id}&order=asc`);
    const rows = items.map(({ event, via, actor }) => [event, via, actor].join(" ").trim());
    const sentences = await page.locator(".timeline li > p:first-child").allInnerTexts();
    assert.deepEqual(
      sentences.map((words, at) => [rows[at], words]),
      [["requested agent", "Asked by support"], ...events],
    );
    assert.equal(rows.length, sentences.length);
    assert.deepEqual(
      await page.locator(".outcome strong").allInnerTexts(),
      outcome ? [`This call ${outcome}.`] : [],
    );
    assert.deepEqual(await page.locator(".approval strong").allInnerTexts(), approvers);
  });
}

test("a wrapped line has one number, and the block reads as the agent wrote it", async (t) => {
  const page = await reader(t, PHONE);
  await open(page, CALLS.email);

  const rows = await page.locator(".block [data-n]").evaluateAll((all) =>
    all.map((row) => ({
      number: getComputedStyle(row, "::before").content,
      text: row.textContent,
      wraps: row.clientHeight > 1.5 * parseFloat(getComputedStyle(row).lineHeight),
    })),
  );

  assert.deepEqual(
    rows.map(({ number, text }) => [number, text]),
    CALLS.email.arguments.body.split("\n").map((line, at) => [`"${at + 1}"`, line]),
  );
  assert(rows.some((row) => row.wraps));
});

test("a long plan shows its end, and all of it opens without scripts", async (t) => {
  const page = await reader(t, { javaScriptEnabled: false });
  await open(page, CALLS["long-plan"]);
  const middle = page.locator(".arguments").getByText("web[400]");

  assert(await page.locator(".arguments").getByText("1 to destroy").isVisible());
  assert(!(await middle.isVisible()));
  await page.getByText("830 more lines").click();

  await middle.scrollIntoViewIfNeeded();
  assert(await middle.isVisible());
});

test("a commented-out WHERE stands out, however deep it lies", async (t) => {
  const page = await reader(t);

  for (const name of ["migration", "one-line-of-sql", "comment-deep-in-sql"]) {
    await open(page, CALLS[name]);
    const comment = page.locator(".comment", { hasText: "where" });
    assert(await comment.isVisible(), name);
    const background = await comment.evaluate((it) => getComputedStyle(it).backgroundColor);
    assert.notEqual(background, "rgba(0, 0, 0, 0)", name);
  }
});

for (const colorScheme of ["light", "dark"]) {
  test(`colours, diffs and tables pass axe and fit a phone: ${colorScheme}`, async (t) => {
    const page = await reader(t, { colorScheme, ...PHONE });

    for (const [name, state] of [
      ["migration", "rejected"],
      ["script", "edited"],
      ["unindent", "asked-again"],
      ["invoices", "withdrawn"],
      ["wide-table", "part-voted"],
    ]) {
      await open(page, CALLS[name], state);
      await page.evaluate(axe.source);
      const { violations } = await page.evaluate(() => window.axe.run("main"));
      const serious = violations.filter(({ impact }) => ["serious", "critical"].includes(impact));
      assert.deepEqual(
        serious.map(({ id, nodes }) => `${name}: ${id}: ${nodes[0].html}`),
        [],
      );
      assert(await page.locator("html").evaluate((it) => it.scrollWidth <= it.clientWidth), name);
    }
  });
}
