// Every page of the console, filled with awkward text: accessible, within the screen, and inert.

import assert from "node:assert/strict";
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { after, test } from "node:test";

import axe from "axe-core";

import { launchBrowser } from "./support/browser.js";
import { assertShows, button, leadingOn, openPage, press } from "./support/console.js";
import { signedInPage, signInLink } from "./support/console.js";
import { IdentityProvider } from "./support/identity-provider.js";
import { ADA, Sayso } from "./support/sayso.js";

const POLICY = `
[defaults]
grants = ["1h"]

[[rules]]
name = "lookups"
verdict = "allow"
tools = ["lookup_*"]

[[rules]]
name = "deploys"
tools = ["deploy"]
when = "args.env == 'production'"
verdict = "ask"
surfaces = ["sso"]

[[people]]
email = "no-tier@example.com"
`;
const LONG = "unbroken".repeat(20);

/** Would leave an attribute, a text area or a block of text, and then plant an element. */
const tag = (field) => `"'></textarea></pre></title><img src=/x data-planted=${field}>`;
const markup = (field) => tag(field) + LONG;

const FIELDS = ["summary", "thread", "run", "parent_run", "tenant"];
const hostile = (effect, more) => ({
  ...Object.fromEntries(FIELDS.map((field) => [field, markup(field)])),
  requested_by: `"'onfocus='x'data-planted='requester'${LONG}@example.com`,
  state: markup("state"),
  calls: [
    {
      id: markup("id"),
      tool: markup("tool"),
      effect,
      reason: markup("reason"),
      annotations: { title: markup("annotation") },
      arguments: {
        // A call with a longer key is edited as JSON.
        [`"'></textarea><img src=/x data-planted=key>`]: markup("value"),
        amount: 40000,
        password: "correct horse",
        ...more,
      },
    },
  ],
});

const browser = await launchBrowser();
const provider = await IdentityProvider.listen();
const agent = createServer((_, response) => response.writeHead(410).end(markup("reply")));
await once(agent.listen(0, "127.0.0.1"), "listening");
const resumeUrl = `resume_url = "http://127.0.0.1:${agent.address().port}/"`;
const sayso = await Sayso.start(provider.config + POLICY, resumeUrl);
after(() => Promise.all([browser.close(), provider.close(), agent.close(), sayso.stop()]));

/** Calls `inspect` on each page, and on each state that only a form leads to. */
async function tour(t, options, inspect) {
  const stranger = await openPage(t, browser, sayso, options);
  for (const path of ["login", "login/sso", "login/spent", "x", await signInLink(sayso, ADA)]) {
    await stranger.goto(path);
    await inspect(stranger);
  }

  await inspect(await signedInPage(t, browser, sayso, "no-tier@example.com", options));

  const page = await signedInPage(t, browser, sayso, ADA, options);
  const mistake = encodeURIComponent(markup("mistake"));
  for (const path of [mistake, `grants?${mistake}=1`, `insights?since=${mistake}`]) {
    assert((await page.goto(path)).status() >= 400, path);
    await inspect(page);
  }
  const visit = async (path) => {
    assert.equal((await page.goto(path)).status(), 200, path);
    await page
      .locator("details")
      .evaluateAll((all) => all.slice(0, 8).forEach((it) => (it.open = true)));
    await inspect(page);
  };
  const [edited, granted] = [
    await sayso.submit(hostile("write")),
    await sayso.submit(hostile("read", { [markup("key")]: [markup("nested")] })),
  ];
  await sayso.ask("lookup_order", { order: 1 });
  await sayso.submit({ calls: [{ tool: "get_order", effect: "read", arguments: { order: 1 } }] });
  const deploy = await sayso.ask("deploy", { env: "production" });
  await visit(`requests/${deploy.id}`);
  await visit("./");

  await visit(`requests/${edited.id}`);
  await page.getByLabel("amount").fill("15000");
  await press(page, "Review the change");
  await inspect(page);
  await page.getByLabel("Comment").fill(markup("comment"));
  await press(page, "Save and approve");
  await inspect(page);

  await visit(`requests/${granted.id}`);
  await page.getByRole("combobox").selectOption({ index: 1 });
  await press(page, "Approve");
  await inspect(page);
  await press(page, "Yes, approve and grant");
  const sections = page.getByRole("navigation", { name: "Sections" }).getByRole("link");
  const paths = await sections.evaluateAll((links) => links.map((link) => link.href));
  assert(paths.length >= 5);
  for (const path of paths.slice(1)) await visit(path);
  await visit(`requests?tool=${encodeURIComponent(markup("filter"))}`);

  // Revoke the grant, or it would decide the next tour's calls.
  await page.goto("grants");
  await press(page, "Revoke");
  await inspect(page);
  await visit(`requests/${edited.id}`);
  await assertShows(page, "410");
  return page;
}

async function seriousFindings(page) {
  await page.evaluate(axe.source);
  const { violations } = await page.evaluate(() => window.axe.run({ resultTypes: ["violations"] }));
  return violations
    .filter(({ impact }) => ["serious", "critical"].includes(impact))
    .map(({ id, nodes: [{ target, failureSummary }] }) => `${id}: ${target}: ${failureSummary}`);
}

const hasBrokenImage = (page) =>
  page.locator("img").evaluateAll((images) => images.some((image) => !image.naturalWidth));

const overflow = (page) => page.locator("html").evaluate((it) => it.scrollWidth - it.clientWidth);

for (const colorScheme of ["light", "dark"]) {
  for (const width of [1280, 390]) {
    test(`every page passes axe and fits the screen: ${colorScheme}, ${width} px`, async (t) => {
      const faults = [];

      await tour(t, { colorScheme, viewport: { width, height: 800 } }, async (page) => {
        const found = await seriousFindings(page);
        if (await hasBrokenImage(page)) found.push("an image is broken");
        if ((await overflow(page)) > 0) found.push("it scrolls sideways");
        faults.push(...found.map((fault) => `${page.url()}: ${fault}`));
      });

      assert.deepEqual(faults, []);
    });
  }
}

test("markup in every field stays text on every page", async (t) => {
  const page = await tour(t, {}, async (page) => {
    assert.equal(await page.locator("[data-planted]").count(), 0, page.url());
  });

  for (const field of [...FIELDS, "tool", "reason", "key", "value", "comment"]) {
    await assertShows(page, `<img src=/x data-planted=${field}>`);
  }
});

test("a download has the rows of the form as it is filled in, with no search first", async (t) => {
  await sayso.ask("lookup_invoice", { invoice: 7 });
  const page = await signedInPage(t, browser, sayso, ADA);
  await page.goto("audit?event=configured");
  await page.getByLabel("Event").selectOption("approved");
  await page.getByLabel("Tool").fill("lookup_invoice");

  const [download] = await Promise.all([
    page.waitForEvent("download"),
    button(page, "Download JSON Lines").click(),
  ]);

  const { event, tool } = JSON.parse(await readFile(await download.path(), "utf8"));
  assert.deepEqual([event, tool], ["approved", "lookup_invoice"]);
  await page.getByLabel("Since").fill("3M");
  await press(page, "Download CSV");
  await assertShows(page, "minutes or months");
  assert.equal(await page.getByLabel("Tool").inputValue(), "lookup_invoice");
});

test("a reload after Revoke, and a second click on Send again, do nothing more", async (t) => {
  const request = await sayso.ask("get_invoice", { invoice: 8 });
  const page = await signedInPage(t, browser, sayso, ADA);
  await page.goto(`requests/${request.id}`);
  await page.getByRole("combobox").selectOption({ index: 1 });
  await press(page, "Approve");
  await press(page, "Yes, approve and grant");

  await page.goto("grants");
  await press(page, "Revoke");
  await assertShows(page, "Revoked.");
  assert.equal((await page.reload()).status(), 200);
  assert.equal(await page.getByRole("alert").count(), 0);

  await page.goto("deliveries");
  const form = page.locator("form", { hasText: request.id });
  while (!(await form.count())) await page.reload();
  await form.evaluate((it) =>
    fetch(it.action, { method: "POST", body: new URLSearchParams(new FormData(it)) }),
  );
  await leadingOn(page, () => button(form, "Send again").click());
  await assertShows(page, "queued to be sent again");

  for (const event of ["revoked", "retried"]) {
    await page.goto(`audit?request=${request.id}&event=${event}`);
    assert.deepEqual(await page.locator(".audit-rows .who").allInnerTexts(), [ADA]);
  }
});
