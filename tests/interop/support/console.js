// A person's browser at the console.

import assert from "node:assert/strict";

/** A new browser profile. Its test fails on a script error, a CSP violation or a stray request. */
export async function openPage(t, browser, sayso, { alsoReaches, ...options } = {}) {
  const context = await browser.newContext({ baseURL: `${sayso.url}/`, ...options });
  const faults = [];
  await context.exposeFunction("reportViolation", (words) => faults.push(words));
  await context.addInitScript(() =>
    addEventListener("securitypolicyviolation", ({ violatedDirective, blockedURI }) =>
      window.reportViolation(`${violatedDirective} blocked ${blockedURI}`),
    ),
  );
  context.on("weberror", (fault) => faults.push(fault.error().message));
  context.on("request", (request) => {
    const { origin } = new URL(request.url());
    if (![sayso.url, alsoReaches].includes(origin)) faults.push(`a request to ${request.url()}`);
  });
  t.after(async () => {
    await context.close();
    assert.deepEqual(faults, []);
  });
  return context.newPage();
}

export async function signInLink(sayso, email) {
  const { code, stdout, stderr } = await sayso.run("login", email);
  assert.equal(code, 0, stderr);
  return stdout.trim();
}

export async function signedInPage(t, browser, sayso, email, options) {
  const page = await openPage(t, browser, sayso, options);
  await page.goto(await signInLink(sayso, email));
  await press(page, "Sign in");
  return page;
}

export const button = (within, name) => within.getByRole("button", { name, exact: true });

/** Does something that leads to a new page, and waits for that. */
export async function leadingOn(page, act) {
  await Promise.all([page.waitForEvent("load", { timeout: 60_000 }), act()]);
}

export const press = (page, name) => leadingOn(page, () => button(page, name).click());

export const follow = (page, name, options) =>
  leadingOn(page, () => page.getByRole("link", { name, ...options }).click());

/** A request's audit rows after `requested`, each as its event and the person who caused it. */
export async function audited(page, request) {
  const reply = await page.request.get(`audit/export/jsonl?request=${request.id}`);
  assert(reply.ok(), await reply.text());
  const rows = (await reply.text())
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  const words = ({ event, actor, detail }) =>
    [event, actor, detail.question && "with a question"].filter(Boolean).join(" ");
  return rows.filter((row) => row.event !== "requested").map(words);
}

export async function assertShows(page, words) {
  const text = await page.locator("body").innerText();
  assert(text.includes(words), `${page.url()} lacks "${words}":\n${text}`);
}
