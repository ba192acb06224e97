// Working through many calls in Chromium: keys, double clicks, and text that must not be lost.

import assert from "node:assert/strict";
import { after, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

import { launchBrowser } from "./support/browser.js";
import { assertShows, audited, button, follow, leadingOn, press } from "./support/console.js";
import { signedInPage } from "./support/console.js";
import { MIA, Sayso } from "./support/sayso.js";

const REFUND = { order: 4192, amount: 40000 };

const browser = await launchBrowser();
after(() => browser.close());

/** Submits each list of calls as a request, and opens the first. */
async function start(t, batches, options) {
  const sayso = await Sayso.start('[tools.wipe]\neffect = "destructive"');
  t.after(() => sayso.stop());
  const requests = [];
  for (const calls of batches) requests.push(await sayso.submit({ calls }));
  const page = await signedInPage(t, browser, sayso, MIA, options);
  await page.goto(`requests/${requests[0].id}`);
  const rows = () => Promise.all(requests.map((request) => audited(page, request)));
  return { sayso, requests, page, rows };
}

const call = (tool = "refund", args = REFUND) => ({ tool, arguments: args });
const refunds = (count) => Array.from({ length: count }, () => [call()]);

/** Types the keys, of which the last leads to a new page. */
async function keys(page, ...names) {
  for (const name of names.slice(0, -1)) await page.keyboard.press(name);
  await leadingOn(page, () => page.keyboard.press(names.at(-1)));
}

test("each call takes two keys and one page load, in the order in which they came", async (t) => {
  const { page, rows } = await start(t, [...refunds(9), [call(), call(), call()]]);
  let loads = 0;
  page.on("load", () => loads++);
  const letters = [..."araararraara"];

  for (const letter of letters) await keys(page, letter, "Enter");

  await assertShows(page, "Nothing else waits for you.");
  assert.equal(loads, letters.length);
  const expected = letters.map((letter) => `${letter === "a" ? "approved" : "rejected"} ${MIA}`);
  assert.deepEqual((await rows()).flat(), expected);
});

test("the keys skip, comment, ask back, edit and confirm", async (t) => {
  const { sayso, requests, page, rows } = await start(t, [...refunds(2), [call("wipe")]]);

  await keys(page, "n");
  await page.keyboard.type("cWhy are a and r not keys here?");
  await keys(page, "Escape", "q", "Enter");
  await keys(page, "a", "Enter");
  await keys(page, "a", "Enter");
  await keys(page, "e", "End", "7", "Home", "Delete", "Enter");
  await keys(page, "a", "Enter");

  assert.deepEqual(await rows(), [
    [`edited ${MIA}`, `approved ${MIA}`],
    [`rejected ${MIA} with a question`],
    [`approved ${MIA}`],
  ]);
  assert.equal((await sayso.call(requests[0])).arguments.order, 1927);
  assert.equal((await sayso.call(requests[1])).question, "Why are a and r not keys here?");
});

test("words typed outside a field, and a held Enter, decide nothing", async (t) => {
  const { page, rows } = await start(t, refunds(1));

  for (const words of ["a bad order at last\n", "this is for maria\n"]) {
    await page.keyboard.type(words);
    await page.reload();
  }
  await page.keyboard.down("Enter");
  await page.keyboard.press("a");
  await page.keyboard.down("Enter");
  await page.keyboard.up("Enter");
  await page.reload();

  assert.deepEqual(await rows(), [[]]);
});

for (const javaScriptEnabled of [true, false]) {
  const scripts = `scripts ${javaScriptEnabled ? "on" : "off"}`;

  for (const pause of [0, 200]) {
    test(`two clicks ${pause} ms apart approve one call, ${scripts}`, async (t) => {
      const { requests, page, rows } = await start(t, refunds(3), { javaScriptEnabled });
      // From the second call on, each page has its buttons in the same place.
      await press(page, "Approve");
      await button(page, "Approve").hover();

      for (const wait of [pause, 0]) {
        await page.mouse.down();
        await page.mouse.up();
        await sleep(wait);
      }

      // The second click may abort the first one's navigation, on which `waitForURL` throws.
      await page.getByText(requests[2].id).waitFor();
      assert.deepEqual(await rows(), [[`approved ${MIA}`], [`approved ${MIA}`], []]);
    });
  }

  test(`a comment survives Reveal, a reload, a refusal and Edit, ${scripts}`, async (t) => {
    const sent = { amount: 40000, password: "made-up-4f9c2b" };
    const { page, rows } = await start(t, [[call("refund", sent)]], { javaScriptEnabled });
    const [comment, amount] = [page.getByLabel("Comment"), page.getByLabel("amount")];
    await comment.fill("Less\nshipping.");

    await press(page, "Reveal");
    await assertShows(page, sent.password);
    await page.reload();
    await page.getByText("Edit the arguments").click();
    await amount.fill("25,000");
    await press(page, "Review the change");
    await assertShows(page, "expected a number");
    await amount.fill("25000");
    await press(page, "Review the change");
    await press(page, "Back to editing");
    assert.equal(await amount.inputValue(), "25000");
    await press(page, "Review the change");
    await press(page, "Discard the edit");
    await page.reload();

    assert.equal(await amount.inputValue(), "40000");
    assert.equal(await comment.inputValue(), "Less\nshipping.");
    assert.deepEqual(await rows(), [[`revealed ${MIA}`]]);
  });

  test(`a text is edited in a text box, and keeps its other bytes, ${scripts}`, async (t) => {
    const body = "\nDear Sam,\r\n\tyour refund is 400 EUR.\nRegards \r\n";
    const sent = { to: ["sam@example.com"], body, footer: "a\r\nb\n" };
    const { sayso, requests, page } = await start(t, [[call("email", sent)]], {
      javaScriptEnabled,
    });
    await page.getByText("Edit the arguments").click();
    const box = page.getByRole("textbox", { name: /^body/ });

    await box.fill((await box.inputValue()).replace("400", "250"));
    await press(page, "Review the change");
    assert.deepEqual(await page.locator("del, ins").allInnerTexts(), ["400", "250"]);
    await press(page, "Save and approve");

    const { arguments: approved } = await sayso.call(requests[0]);
    assert.deepEqual(approved, { ...sent, body: body.replace("400", "250") });
  });
}

test("a comment and an edit survive deciding a sibling, but not signing out", async (t) => {
  const { page } = await start(t, [[call(), call()]]);
  const [first, second] = [page.locator("#call-0"), page.locator("#call-1")];
  await second.getByLabel("Comment").fill("Too much.");
  await second.getByText("Edit the arguments").click();
  await second.getByLabel("amount").fill("25000");

  await leadingOn(page, () => button(first, "Approve").click());

  assert.equal(await second.getByLabel("Comment").inputValue(), "Too much.");
  assert.equal(await second.getByRole("textbox", { name: "amount" }).inputValue(), "25000");
  await press(page, "Sign out");
  assert.equal(await page.evaluate(() => sessionStorage.length), 0);
});

test("an outage is announced, and a comment outlasts it", async (t) => {
  const { sayso, requests, page } = await start(t, refunds(1));
  await page.getByLabel("Comment").fill("Checked the order.");
  const outage = page.getByText("sayso cannot be reached");

  await sayso.restart(async () => {
    await outage.waitFor();
    await button(page, "Approve").click();
    await assertShows(page, "Nothing was sent");
  });
  await outage.waitFor({ state: "detached" });
  await page.reload();
  await press(page, "Approve");

  assert.equal((await sayso.call(requests[0])).comment, "Checked the order.");
});

test("on a phone each call is one tap, on buttons that fit the screen", async (t) => {
  const phone = { viewport: { width: 360, height: 740 }, hasTouch: true, isMobile: true };
  const { page, rows } = await start(t, refunds(3), phone);
  for (const control of await page.locator(".decisions > *").all()) {
    const { x, width, height } = await control.boundingBox();
    assert(height >= 44 && x >= 0 && x + width <= 360, await control.innerText());
  }

  await follow(page, "Skip", { exact: true });
  for (const name of ["Approve", "Reject"]) await leadingOn(page, () => button(page, name).tap());

  assert.deepEqual(await rows(), [[], [`approved ${MIA}`], [`rejected ${MIA}`]]);
});
