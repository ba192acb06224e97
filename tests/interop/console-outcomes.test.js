// What a page says happened, against the audit log, in Chromium.

import assert from "node:assert/strict";
import { after, test } from "node:test";

import { launchBrowser } from "./support/browser.js";
import { assertShows, audited, leadingOn, press, signedInPage } from "./support/console.js";
import { ADA, MIA, Sayso } from "./support/sayso.js";

const POLICY = `
[tools.wipe]
effect = "destructive"

[[rules]]
name = "payouts"
tools = ["payout"]
verdict = "ask"
quorum = 2

[[rules]]
name = "restarts"
tools = ["restart"]
verdict = "ask"
grants = ["1h"]
`;
const ARGUMENTS = { order: 4192, amount: 40000 };

const browser = await launchBrowser();
after(() => browser.close());

const inCall = (page, position, name) =>
  leadingOn(page, () =>
    page.locator(`#call-${position}`).getByRole("button", { name, exact: true }).click(),
  );

/** Each outcome: how it comes about, what the page says, and the rows that follow `requested`. */
const OUTCOMES = {
  approved: {
    act: (page) => press(page, "Approve"),
    message: /^You approved the call\./,
    shows: `approved by ${MIA}`,
    rows: [`approved ${MIA}`],
  },
  "approved, though destructive": {
    tools: ["wipe"],
    async act(page, { rows }) {
      await press(page, "Approve");
      await assertShows(page, "Approve a destructive call?");
      assert.deepEqual(await rows(), []);
      await press(page, "Yes, approve");
    },
    message: /^You approved the call\./,
    shows: `approved by ${MIA}`,
    rows: [`approved ${MIA}`],
  },
  "part-voted": {
    tools: ["payout"],
    act: (page) => press(page, "Approve"),
    message: /^You voted for the call\. Your approval is counted, and that call needs more\./,
    shows: "It waits for someone else",
    rows: [`voted ${MIA}`],
  },
  edited: {
    async act(page) {
      await page.getByText("Edit the arguments").click();
      await page.getByLabel("amount").fill("15000");
      await press(page, "Review the change");
      await press(page, "Save and approve");
    },
    message: /^You edited and approved the call\./,
    shows: `Edited by ${MIA}`,
    rows: [`edited ${MIA}`, `approved ${MIA}`],
  },
  granted: {
    tools: ["restart"],
    async act(page, { rows }) {
      await page.getByRole("combobox").selectOption({ index: 1 });
      await press(page, "Approve");
      await assertShows(page, "Give a standing approval?");
      assert.deepEqual(await rows(), []);
      await press(page, "Yes, approve and grant");
    },
    message: /^You approved the call\. Your standing approval covers this exact call for 1h\./,
    shows: `approved by ${MIA}`,
    rows: [`granted ${MIA}`, `approved ${MIA}`],
  },
  rejected: {
    act: (page) => press(page, "Reject"),
    message: /^You rejected the call\./,
    shows: `rejected by ${MIA}`,
    rows: [`rejected ${MIA}`],
  },
  asked: {
    async act(page) {
      await page.getByLabel("Comment").fill("Why the full amount?");
      await press(page, "Ask back");
    },
    message: /^You asked back about the call\./,
    shows: "Why the full amount?",
    rows: [`rejected ${MIA} with a question`],
  },
  stopped: {
    tools: ["refund", "deploy"],
    async act(page, { rows }) {
      await inCall(page, 0, "Reject and stop the run");
      await assertShows(page, 'This rejects "refund" and "deploy".');
      assert.deepEqual(await rows(), []);
      await press(page, "Yes, stop the run");
    },
    message: /^You stopped the run\. That rejected "refund" and "deploy"\./,
    shows: "The run was stopped",
    rows: [`rejected ${MIA}`, `rejected ${MIA}`],
  },
  withdrawn: {
    tools: ["refund", "deploy"],
    async act(page) {
      await inCall(page, 0, "Approve");
      await press(page, "Reject and stop the run");
      await assertShows(page, 'It withdraws the approval of "refund".');
      await press(page, "Yes, stop the run");
    },
    message: /That rejected "deploy", and withdrew the approval of "refund"\./,
    shows: "withdrawn because a reviewer stopped the run",
    rows: [`approved ${MIA}`, `rejected ${MIA}`, `withdrawn ${MIA}`],
  },
  expired: {
    async act(page, { sayso }) {
      sayso.advance(120);
      await press(page, "Approve");
    },
    message: /^Nothing changed: this call expired before anyone approved it\./,
    shows: "Expired",
    rows: ["expired", `refused ${MIA}`],
  },
};

for (const javaScriptEnabled of [true, false]) {
  for (const [name, outcome] of Object.entries(OUTCOMES)) {
    test(`the page and the audit log agree: ${name}, scripts ${javaScriptEnabled ? "on" : "off"}`, async (t) => {
      const sayso = await Sayso.start(POLICY);
      t.after(() => sayso.stop());
      const calls = (outcome.tools ?? ["refund"]).map((tool) => ({ tool, arguments: ARGUMENTS }));
      const request = await sayso.submit({ calls, expires_in: 120 });
      const page = await signedInPage(t, browser, sayso, MIA, { javaScriptEnabled });
      const rows = () => audited(page, request);
      await page.goto(`requests/${request.id}`);

      await outcome.act(page, { sayso, rows });

      assert.match(await page.locator("main > .notice").first().innerText(), outcome.message);
      const text = await page.locator("main").innerText();
      assert(text.toLowerCase().includes(outcome.shows.toLowerCase()), text);
      assert.deepEqual(await rows(), outcome.rows);
      const hasApproval = outcome.rows.some((row) => /^(approved|voted)/.test(row));
      if (!hasApproval) assert.doesNotMatch(text, /(you|\.com) approved|approved by/i);
    });
  }
}

test("a rejection keeps the earlier vote on the page, and only that one", async (t) => {
  const sayso = await Sayso.start(POLICY);
  t.after(() => sayso.stop());
  const request = await sayso.ask("payout", ARGUMENTS);
  let page;
  for (const [who, button] of [
    [ADA, "Approve"],
    [MIA, "Reject"],
  ]) {
    page = await signedInPage(t, browser, sayso, who);
    await page.goto(`requests/${request.id}`);
    await press(page, button);
  }

  const text = await page.locator("#call-0").innerText();
  assert.deepEqual(text.match(/\S+(?= approved)/g), [ADA], text);
  assert.deepEqual(await audited(page, request), [`voted ${ADA}`, `rejected ${MIA}`]);
});
