// Deciding calls in the console, in Chromium.

import assert from "node:assert/strict";
import { text } from "node:stream/consumers";
import { after, test } from "node:test";

import { launchBrowser } from "./support/browser.js";
import { assertShows, button, follow, leadingOn, openPage, press } from "./support/console.js";
import { signedInPage, signInLink } from "./support/console.js";
import { ADA, MIA, Sayso } from "./support/sayso.js";

const POLICY = `
[tools.get_order]
effect = "read"

[tools.get_invoice]
effect = "read"

[[rules]]
name = "restarts"
tools = ["restart"]
verdict = "ask"
grants = ["1h"]
`;
const REFUND = { order: 4192, amount: 40000 };

const browser = await launchBrowser();
after(() => browser.close());

async function start(t) {
  const sayso = await Sayso.start(POLICY);
  t.after(() => sayso.stop());
  return sayso;
}

async function atRequest(t, sayso, email, request, options) {
  const page = await signedInPage(t, browser, sayso, email, options);
  await page.goto(`requests/${request.id}`);
  return page;
}

const statuses = (sayso, requests) =>
  Promise.all(requests.map(async (request) => (await sayso.call(request)).status));

const tick = (page, request) => page.locator(`[name=call][value^="${request.id}"]`);

/** Presses Tab until `target` has the focus, which must be visible at every stop. */
async function tabTo(page, target) {
  for (let presses = 0; presses < 40; presses++) {
    await page.keyboard.press("Tab");
    const outline = await page
      .locator(":focus")
      .evaluate((it) => getComputedStyle(it).outlineStyle);
    assert.notEqual(outline, "none");
    if (await target.evaluate((it) => it === document.activeElement)) return;
  }
  assert.fail(`Tab never reaches ${target}`);
}

for (const javaScriptEnabled of [true, false]) {
  test(`an approval from the inbox reaches the agent, scripts ${javaScriptEnabled ? "on" : "off"}`, async (t) => {
    const sayso = await start(t);
    const request = await sayso.ask("issue_refund", REFUND);
    const page = await signedInPage(t, browser, sayso, MIA, { javaScriptEnabled });

    await follow(page, "Start reviewing");
    await page.getByLabel("Comment").fill("Checked the order.");
    await press(page, "Approve");

    await assertShows(page, "You approved the call.");
    const { status, by, comment } = await sayso.call(request);
    assert.deepEqual([status, by, comment], ["approved", [MIA], "Checked the order."]);
  });
}

test("an edit shows its diff first, and the agent gets the edited call", async (t) => {
  const sayso = await start(t);
  const request = await sayso.ask("issue_refund", REFUND);
  const page = await atRequest(t, sayso, MIA, request);

  await page.getByText("Edit the arguments").click();
  await page.getByLabel("amount").fill("15000");
  await press(page, "Review the change");
  assert.deepEqual(await page.locator("del, ins").allInnerTexts(), ["40000", "15000"]);
  assert.equal((await sayso.call(request)).status, "pending");
  await press(page, "Save and approve");

  const call = await sayso.call(request);
  assert.deepEqual([call.status, call.arguments], ["approved", { ...REFUND, amount: 15000 }]);
});

for (const javaScriptEnabled of [true, false]) {
  const scripts = `scripts ${javaScriptEnabled ? "on" : "off"}`;

  test(`no way to approve drops a typed value, ${scripts}`, async (t) => {
    const sayso = await start(t);
    const page = await signedInPage(t, browser, sayso, MIA, { javaScriptEnabled });
    const summary = page.getByText("Edit the arguments");
    const ways = {
      button: () => press(page, "Approve"),
      "Enter in the field": () => leadingOn(page, () => page.keyboard.press("Enter")),
      "a closed form": () => summary.click().then(ways.button),
      grant: () => page.getByRole("combobox").selectOption({ index: 1 }).then(ways.button),
      "after Reveal": () => press(page, "Reveal").then(ways.button),
    };

    for (const [way, approve] of Object.entries(ways)) {
      const sent = { note: "two\nlines", amount: 40000, password: "made-up-4f9c2b" };
      const request = await sayso.ask("restart", sent);
      await page.goto(`requests/${request.id}`);
      await page.getByLabel("Comment").fill("Less shipping.");
      await summary.click();
      await page.getByLabel("amount").fill("25000");
      await approve();

      assert.equal((await sayso.call(request)).status, "pending", way);
      assert.equal(await page.locator("ins").innerText(), "25000", way);
      await press(page, "Save and approve");
      const call = await sayso.call(request);
      assert.deepEqual([call.arguments.amount, call.comment], [25000, "Less shipping."], way);
    }
  });

  test(`an untouched edit form approves the call as it is, ${scripts}`, async (t) => {
    const sayso = await start(t);
    const page = await signedInPage(t, browser, sayso, MIA, { javaScriptEnabled });
    for (const sent of [{ text: 'a\n<b> & "é"', none: null }, { to: [{ text: " \r\u200B" }] }]) {
      const request = await sayso.ask("send_email", sent);
      await page.goto(`requests/${request.id}`);
      await press(page, "Approve");
      const { status, edited } = await sayso.call(request);
      assert.deepEqual([status, edited], ["approved", false]);
    }
  });
}

test("a grant passes the same call until it is revoked", async (t) => {
  const sayso = await start(t);
  const again = async () => (await sayso.ask("restart", { host: "web-1" })).calls[0];
  const page = await atRequest(t, sayso, MIA, await sayso.ask("restart", { host: "web-1" }));

  await page.getByRole("combobox").selectOption({ index: 1 });
  await press(page, "Approve");
  await press(page, "Yes, approve and grant");
  assert.equal((await again()).via, "grant");

  await follow(page, "Grants");
  await press(page, "Revoke");
  assert.equal((await again()).status, "pending");
});

test("bulk review decides the ticked reads, and offers no tick for a write", async (t) => {
  const sayso = await start(t);
  const requests = [await sayso.ask("issue_refund", REFUND)];
  for (const order of [1, 2, 3]) requests.push(await sayso.ask("get_order", { order }));
  const page = await signedInPage(t, browser, sayso, MIA);
  assert.equal(await tick(page, requests[0]).count(), 0);

  await page.getByLabel("Tick all").check();
  await tick(page, requests[2]).uncheck();
  await press(page, "Approve ticked");

  await assertShows(page, "You approved 2 calls.");
  assert.deepEqual(await statuses(sayso, requests), ["pending", "approved", "pending", "approved"]);
});

test("ticks span tools, and only a button decides them", async (t) => {
  const sayso = await start(t);
  const requests = [];
  for (const tool of ["get_order", "get_order", "get_invoice"]) {
    requests.push(await sayso.ask(tool, { number: requests.length }));
  }
  const page = await signedInPage(t, browser, sayso, MIA);
  const posts = [];
  page.on("request", (request) => request.method() === "POST" && posts.push(request));

  await tick(page, requests[0]).check();
  await page.keyboard.press("Enter");
  for (const key of "jjxr") await page.keyboard.press(key);
  await assertShows(page, "2 ticked");
  await leadingOn(page, () => page.keyboard.press("Enter"));

  await assertShows(page, "You rejected 2 calls.");
  assert.equal(posts.length, 1);
  assert.deepEqual(await statuses(sayso, requests), ["rejected", "pending", "rejected"]);
});

test("Enter on a tick box decides nothing without scripts", async (t) => {
  const sayso = await start(t);
  const request = await sayso.ask("get_order", { number: 1 });
  const page = await signedInPage(t, browser, sayso, MIA, { javaScriptEnabled: false });

  await tick(page, request).check();
  await page.keyboard.press("Enter");
  await press(page, "Reject ticked");

  assert.deepEqual(await statuses(sayso, [request]), ["rejected"]);
});

test("a search from the keyboard leads to one customer's call", async (t) => {
  const sayso = await start(t);
  await sayso.ask("issue_refund", { ...REFUND, customer: "Kim Ames" });
  const wanted = await sayso.ask("issue_refund", { ...REFUND, customer: "Raja Roy" });
  const page = await signedInPage(t, browser, sayso, MIA);

  await page.keyboard.type("/raja");
  await leadingOn(page, () => page.keyboard.press("Enter"));
  await assertShows(page, "1 call that matches waits for you");
  await page.keyboard.press("j");
  await leadingOn(page, () => page.keyboard.press("Enter"));
  await press(page, "Approve");

  await assertShows(page, "Nothing else that matches your filter waits for you");
  assert.equal((await sayso.call(wanted)).status, "approved");
});

test("an empty inbox promises no updates while the server is down", async (t) => {
  const sayso = await start(t);
  const page = await signedInPage(t, browser, sayso, MIA);
  const promise = page.getByText("it shows here by itself");
  await promise.waitFor();

  await sayso.restart(async () => {
    await page.getByText("sayso cannot be reached").waitFor();
    assert.equal(await promise.isVisible(), false);
  });

  await promise.waitFor();
});

test("the inbox updates by itself, keeps ticks and focus, and ticks nothing new", async (t) => {
  const sayso = await start(t);
  const page = await signedInPage(t, browser, sayso, MIA);
  await assertShows(page, "Nothing waits for you");

  const first = await sayso.ask("get_order", { order: 1 });
  await page.getByLabel("Tick all").check();
  await button(page, "Approve ticked").focus();
  const second = await sayso.ask("get_order", { order: 2 });
  await tick(page, second).waitFor();

  assert.match(await page.title(), /^\(2\)/);
  await leadingOn(page, () => page.keyboard.press("Enter"));
  assert.deepEqual(await statuses(sayso, [first, second]), ["approved", "pending"]);
});

test("whoever loses a race is told who won, and changes nothing", async (t) => {
  const sayso = await start(t);
  const request = await sayso.ask("issue_refund", REFUND);
  const [winner, loser] = await Promise.all(
    [ADA, MIA].map((who) => atRequest(t, sayso, who, request)),
  );

  await press(winner, "Reject");
  await loser.getByText("This request has changed").waitFor();
  await press(loser, "Approve");

  assert.match(await loser.getByRole("alert").innerText(), /rejected by ada@example.com/);
  const { status, by } = await sayso.call(request);
  assert.deepEqual([status, by], ["rejected", [ADA]]);
});

test("an audit search downloads exactly the rows that it matched", async (t) => {
  const sayso = await start(t);
  const small = await sayso.ask("issue_refund", { order: 1, amount: 500 });
  const large = await sayso.ask("issue_refund", REFUND);
  const page = await signedInPage(t, browser, sayso, ADA);
  for (const { id } of [small, large]) {
    await page.goto(`requests/${id}`);
    await press(page, "Approve");
  }
  const download = async (name) => {
    const control = button(page, `Download ${name}`);
    const [file] = await Promise.all([page.waitForEvent("download"), control.click()]);
    return (await text(await file.createReadStream())).trim().split("\n");
  };

  await follow(page, "Audit");
  await page.getByRole("combobox", { name: "Event" }).selectOption("approved");
  await page.getByLabel("When").fill("args.amount > 10000");
  await press(page, "Search");

  const rows = (await download("JSON Lines")).map((line) => JSON.parse(line));
  assert.deepEqual(
    rows.map((row) => [row.event, row.request]),
    [["approved", large.id]],
  );
  const [, row, ...others] = await download("CSV");
  assert(row.includes(large.id) && row.includes(ADA), row);
  assert.deepEqual(others, []);
});

test("the keyboard alone signs in, reviews in bulk, edits and approves", async (t) => {
  const sayso = await start(t);
  const lookup = await sayso.ask("get_order", { order: 1 });
  const refund = await sayso.ask("issue_refund", REFUND);
  const page = await openPage(t, browser, sayso);
  const enter = async (target) => {
    if (target) await tabTo(page, target);
    await leadingOn(page, () => page.keyboard.press("Enter"));
  };

  await page.goto(await signInLink(sayso, MIA));
  await page.locator("button:focus").waitFor();
  await enter();
  await tabTo(page, page.getByText("Skip to the content"));
  await page.keyboard.press("Enter");
  await page.locator("main:focus").waitFor();
  await tabTo(page, tick(page, lookup));
  await page.keyboard.press("Space");
  await tabTo(page, button(page, "Approve ticked"));
  await enter();
  await enter(page.getByRole("link", { name: "Start reviewing" }));
  await tabTo(page, page.getByText("Edit the arguments"));
  await page.keyboard.press("Enter");
  await tabTo(page, page.getByLabel("amount"));
  await page.keyboard.type("15000");
  await enter();
  await enter(button(page, "Save and approve"));

  assert.deepEqual(await statuses(sayso, [lookup, refund]), ["approved", "approved"]);
  assert.equal((await sayso.call(refund)).arguments.amount, 15000);
});
