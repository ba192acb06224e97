// Signing in, in Chromium, through a real OpenID Connect provider and by a link.

import assert from "node:assert/strict";
import { after, beforeEach, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

import { launchBrowser } from "./support/browser.js";
import { assertShows, button, follow, openPage, press } from "./support/console.js";
import { signedInPage, signInLink } from "./support/console.js";
import { IdentityProvider, newKey } from "./support/identity-provider.js";
import { ADA, MIA, Sayso } from "./support/sayso.js";

const SSO_RULE = `
[[rules]]
name = "deploys"
tools = ["deploy"]
verdict = "ask"
surfaces = ["sso"]
`;

const browser = await launchBrowser();
const provider = await IdentityProvider.listen();
const sayso = await Sayso.start(provider.config + SSO_RULE);
provider.admit(sayso);
beforeEach(() => void (provider.quirks = {}));
after(() => Promise.all([browser.close(), provider.close(), sayso.stop()]));

const secondsFromNow = (seconds) => Math.floor(Date.now() / 1000) + seconds;

async function atProvider(t, path = "./") {
  const page = await openPage(t, browser, sayso, { alsoReaches: provider.issuer });
  await page.goto(path);
  await follow(page, "single sign-on");
  return page;
}

async function prove(page, account) {
  await page.getByLabel("Account").fill(account);
  await press(page, "Prove it");
}

async function signIn(t, account, path) {
  const page = await atProvider(t, path);
  await prove(page, account);
  return page;
}

async function assertRefused(page, words) {
  assert.match(await page.getByRole("alert").innerText(), words);
  await page.goto("./");
  assert.equal(page.url(), `${sayso.url}/login`);
}

/** Starts a sign-in without a browser, and answers it with a code that was never issued. */
async function answerWithMadeUpCode({ url }) {
  const { headers } = await fetch(`${url}/login/sso`, { redirect: "manual" });
  const state = new URL(headers.get("location")).searchParams.get("state");
  const [cookie] = headers.get("set-cookie").split(";");
  return fetch(`${url}/login/sso/callback?code=made-up&state=${state}`, { headers: { cookie } });
}

/** A server and a provider that no other test uses. The provider is down. */
async function anotherPair(t, config = (provider) => provider.config) {
  const provider = await IdentityProvider.listen();
  const sayso = await Sayso.start(config(provider));
  t.after(() => Promise.all([provider.close(), sayso.stop()]));
  return { provider, sayso };
}

test("single sign-on leads to the page that was asked for, whatever the address's case", async (t) => {
  const page = await signIn(t, "Ada@Example.com", "requests?tool=a%26b&status=pending");

  assert.equal(page.url(), `${sayso.url}/requests?tool=a%26b&status=pending`);
  await assertShows(page, ADA);
});

test("a page on another site is never where a sign-in ends", async (t) => {
  const next = encodeURIComponent(`/${new URL(provider.issuer).host}`);

  const page = await signIn(t, ADA, `login?next=${next}`);

  assert.equal(page.url(), `${sayso.url}/`);
});

test("a sign-in is finished by a process that did not start it", async (t) => {
  const page = await atProvider(t);
  await sayso.restart();

  await prove(page, MIA);

  await assertShows(page, MIA);
});

test("the provider's answer works in no other browser, and only once", async (t) => {
  const page = await atProvider(t);
  const answer = page.waitForRequest(/\/login\/sso\/callback/);
  await prove(page, ADA);
  const callback = (await answer).url();
  const other = await atProvider(t);
  const asked = provider.seen.filter((path) => path === "/token").length;

  await other.goto(callback);
  await assertRefused(other, /Start again/);
  await press(page, "Sign out");
  await page.goto(callback);
  await assertRefused(page, /Start again/);
  assert.equal(provider.seen.filter((path) => path === "/token").length, asked);
});

test("a refusal at the provider is shown as text, and trying again keeps the page", async (t) => {
  const page = await atProvider(t, "grants");

  await press(page, "Refuse");
  await assertShows(page, "did not sign you in: No <b>thanks</b>");
  await follow(page, "single sign-on");
  await prove(page, ADA);

  assert.equal(page.url(), `${sayso.url}/grants`);
});

test("someone who is not listed is told so", async (t) => {
  await assertRefused(await signIn(t, "eve@example.com"), /eve@example.com has no access/);
});

test("an address that only lower-cases to a listed one is another address", async (t) => {
  await sayso.reload((config) => `${config}[[people]]\nemail = "kim@example.com"\ntier = "admin"`);
  provider.quirks = { userinfo: { email: "\u212Aim@example.com" } };

  await assertRefused(await signIn(t, "kelvin"), /has no access/);
});

const CLIENT = "sayso";
const SILENT = { email_verified: undefined };

for (const [name, quirks] of Object.entries({
  "the ID token": { userinfo: SILENT, idToken: { email: ADA, email_verified: true } },
  "Entra's claim": { userinfo: SILENT, idToken: { email: ADA, xms_edov: true } },
  "a token with a further audience": { idToken: { aud: [CLIENT, "a-project"], azp: CLIENT } },
  "userinfo, as a string": { userinfo: { email_verified: "true" } },
})) {
  test(`an address is verified by ${name}`, async (t) => {
    provider.quirks = quirks;
    await assertShows(await signIn(t, ADA), "Inbox");
  });
}

for (const [name, quirks] of Object.entries({
  "userinfo denies": { userinfo: { email_verified: false } },
  "the ID token denies": { idToken: { email: ADA, email_verified: false, xms_edov: true } },
  "Entra's claim denies": { idToken: { email: ADA, xms_edov: false } },
  "nothing confirms": { userinfo: SILENT, idToken: { email: ADA } },
  "is not the one confirmed": { userinfo: SILENT, idToken: { email_verified: true } },
})) {
  test(`an address that ${name} is refused`, async (t) => {
    provider.quirks = quirks;
    await assertRefused(await signIn(t, ADA), /no verified email/);
  });
}

for (const [name, quirks, cause] of [
  ["for another attempt", { idToken: { nonce: "other" } }, /nonce/i],
  ["for another client", { idToken: { aud: "other" } }, /audience/i],
  ["shared with another client", { idToken: { aud: [CLIENT, "other"] } }, /azp/],
  ["issued to another client", { idToken: { aud: [CLIENT, "other"], azp: "other" } }, /azp/],
  ["from another issuer", { idToken: { iss: "https://other.example" } }, /issuer/i],
  ["that has expired", { idToken: { exp: secondsFromNow(-60) } }, /expired/i],
  ["signed with another key", { key: newKey() }, /signature/i],
  ["about someone else than userinfo", { idToken: { sub: "other" } }, /subject/i],
]) {
  test(`an ID token ${name} is refused, and the log says why`, async (t) => {
    provider.quirks = quirks;
    const from = sayso.log.length;

    await assertRefused(await signIn(t, ADA), /did not confirm/);

    assert.match(sayso.log.slice(from), cause);
    assert(!sayso.log.includes(provider.secret) && !sayso.log.includes("eyJ"), sayso.log);
  });
}

for (const [name, authTime] of Object.entries({
  "six minutes ago": () => secondsFromNow(-360),
  "in an hour": () => secondsFromNow(3600),
  "at no stated time": () => undefined,
})) {
  test(`credentials shown ${name} are asked for again before an sso approval`, async (t) => {
    const request = await sayso.ask("deploy", { name });
    provider.quirks = { idToken: { auth_time: authTime() } };
    const page = await signIn(t, ADA, `requests/${request.id}`);
    assert.equal(await button(page, "Approve").count(), 0);

    await follow(page, "Sign in again");
    await prove(page, ADA);
    await assertShows(page, "did not say that you signed in just now");
    provider.quirks = {};
    await follow(page, "single sign-on");
    await prove(page, ADA);
    await press(page, "Approve");

    const { status, by } = await sayso.call(request);
    assert.deepEqual({ status, by }, { status: "approved", by: [ADA] });
  });
}

test("a link is not sso, and signing in again ends the session that it gave", async (t) => {
  const request = await sayso.ask("deploy", { by: "link" });
  const page = await signedInPage(t, browser, sayso, ADA, { alsoReaches: provider.issuer });
  const [{ name, value }] = await page.context().cookies();
  const withOldSession = { headers: { cookie: `${name}=${value}` }, redirect: "manual" };
  await page.goto(`requests/${request.id}`);
  assert.equal(await button(page, "Approve").count(), 0);
  assert.equal((await fetch(sayso.url, withOldSession)).status, 200);

  await follow(page, "Sign in again");
  await prove(page, ADA);

  assert.equal(await button(page, "Approve").count(), 1);
  assert.equal((await fetch(sayso.url, withOldSession)).status, 303);
});

test("a link signs in once, and opening it does not spend it", async (t) => {
  const page = await openPage(t, browser, sayso);
  const link = await signInLink(sayso, MIA);
  await page.goto(link);
  await page.reload();

  await press(page, "Sign in");
  await assertShows(page, "Inbox");
  await press(page, "Sign out");

  assert.equal((await page.goto(link)).status(), 410);
});

test("a second click on a link's button signs in, though the first reply was dropped", async (t) => {
  const page = await openPage(t, browser, sayso);
  const link = await signInLink(sayso, MIA);
  await page.goto(link);
  const body = new URLSearchParams({ nonce: await page.locator("[name=nonce]").inputValue() });
  assert.equal((await fetch(link, { method: "POST", body, redirect: "manual" })).status, 303);

  await press(page, "Sign in");

  await assertShows(page, MIA);
  await assertShows(page, "Inbox");
});

test("a single sign-on is in the audit log", async (t) => {
  const page = await signIn(t, MIA, "audit?event=signed_in");
  const newest = page.locator(".audit-rows details").first();

  await newest.locator("summary").click();

  assert.match(await newest.innerText(), /signed_in.*mia@example\.com.*method.*sso/s);
});

test("someone with no tier is told so, and can sign out", async (t) => {
  await sayso.reload((config) => `${config}\n[[people]]\nemail = "new@example.com"\n`);
  const page = await signIn(t, "new@example.com");
  await assertShows(page, "You have no tier");

  await press(page, "Sign out");

  await page.goto("./");
  assert.equal(page.url(), `${sayso.url}/login`);
});

test("a provider that is down harms only single sign-on, until it is back", async (t) => {
  const { provider, sayso } = await anotherPair(t);
  const start = () => fetch(`${sayso.url}/login/sso`, { redirect: "manual" });

  assert.match(await (await start()).text(), /cannot be reached/);
  assert.match((await sayso.run("doctor")).stdout, /FAILED {2}OpenID Connect discovery: .*503/);
  await assertShows(await signedInPage(t, browser, sayso, ADA), "Inbox");

  provider.admit(sayso);
  while ((await start()).status !== 303) await sleep(200);
  const { code, stdout } = await sayso.run("doctor");
  assert.equal(code, 0);
  assert(stdout.includes(`${sayso.url}/login/sso/callback`), stdout);
});

test("a flood of attempts does not become a flood at the provider", async (t) => {
  const { provider, sayso } = await anotherPair(t);
  provider.admit(sayso);

  const replies = await Promise.all(Array.from({ length: 200 }, () => answerWithMadeUpCode(sayso)));

  const count = (status) => replies.filter((reply) => reply.status === status).length;
  const asked = (path) => provider.seen.filter((seen) => seen.endsWith(path)).length;
  assert.equal(count(429) + count(502), 200);
  assert(count(429) > 0);
  assert.equal(asked("/token"), count(502));
  assert(asked("openid-configuration") < 10);
});

test("sso without [oidc] draws a warning, and a reload can add the provider", async (t) => {
  const { provider, sayso } = await anotherPair(t, () => SSO_RULE);
  provider.admit(sayso);
  const page = await openPage(t, browser, sayso, { alsoReaches: provider.issuer });
  assert.match((await sayso.run("check")).stderr, /line 7: .*there is no \[oidc\]/);
  assert.equal((await page.goto("login/sso")).status(), 404);

  await sayso.reload((config) => provider.config + config);
  await page.reload();
  await prove(page, ADA);

  await assertShows(page, "Inbox");
  assert.doesNotMatch((await sayso.run("check")).stderr, /oidc/);
});

test("doctor names the issuer that the provider goes by", async (t) => {
  const withSlash = ({ config, issuer }) => config.replace(issuer, `${issuer}/`);
  const { provider, sayso } = await anotherPair(t, withSlash);
  provider.admit(sayso);

  const { code, stdout } = await sayso.run("doctor");

  assert.equal(code, 1);
  assert(stdout.includes(`\`${provider.issuer}\``), stdout);
});
