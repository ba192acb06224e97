import assert from "node:assert/strict";
import { test } from "node:test";
import { inspect } from "node:util";

import { LosslessNumber, Sayso } from "sayso";

import { approveAll, secret, startSayso } from "./harness.js";

const server = await startSayso();
const sayso = server.client();
const calls = [{ tool: "issue_refund", arguments: { order: 4192 } }];

test("a call is submitted, awaited, claimed with a receipt and reported", async () => {
  const { id, status } = await sayso.submit({ calls, callback: false });
  assert.equal(status, "pending");
  const waiting = sayso.wait(id);
  await server.decide(id, approveAll);
  assert.deepEqual((await waiting).calls[0]!.by, ["mia@example.com"]);

  const claim = await sayso.claim(id, "0");
  assert.deepEqual(claim.arguments, { order: 4192 });
  assert.equal(claim.receipt!.split(".").length, 3);
  await sayso.report(id, "0", { status: "succeeded", detail: "Refunded" });
  assert.equal((await server.audit(id, "executed"))[0]!.detail, "Refunded");
});

test("every digit of a number survives both directions", async () => {
  const exact = {
    id: 9007199254740993n,
    huge: -18446744073709551617n,
    rate: new LosslessNumber("0.1234567890123456789012"),
    plain: [0.1 + 0.2, Number.MAX_SAFE_INTEGER],
  };
  const request = await sayso.submit({
    calls: [
      { tool: "get_order", arguments: exact },
      { tool: "get_order", arguments: '{"id":9007199254740993}' },
    ],
  });
  assert.deepEqual(request.calls[0]!.arguments, exact);
  assert.deepEqual(request.calls[1]!.arguments, { id: 9007199254740993n });
  const callback = await server.callback(request.id);
  assert.deepEqual(
    sayso.verify(await callback.text(), callback.headers).calls[0]!.arguments,
    exact,
  );
});

test("a number that may be rounded already, or that JSON lacks, is refused by name", async () => {
  for (const order of [2 ** 53, -(2 ** 60), NaN, Infinity]) {
    const submission = { calls: [{ tool: "get_order", arguments: { nested: [{ order }] } }] };
    await assert.rejects(sayso.submit(submission), { name: "RangeError", message: /^"order" is/ });
  }
});

test("a lost reply and a proxy's error are retried, and make one request", async () => {
  let tries = 0;
  const flaky = server.client({
    async fetch(url, init) {
      const reply = await fetch(url, init);
      if (++tries === 1) throw new TypeError("connection reset");
      return tries === 2 ? new Response("<h1>Bad Gateway</h1>", { status: 502 }) : reply;
    },
  });
  const { id } = await flaky.submit({ calls, thread: "flaky" });
  assert.equal(tries, 3);
  assert.deepEqual(
    (await server.list("thread=flaky")).map((request) => request.id),
    [id],
  );
});

test("a refusal is not retried, nor is a Retry-After beyond the client's patience", async () => {
  const busy = { status: 429, headers: { "retry-after": "3600" } };
  const replies = {
    invalid: fetch,
    rate_limited: async () => Response.json({ code: "rate_limited", detail: "Slow down." }, busy),
    bad_reply: async () => new Response("<h1>Sign in</h1>"),
  };
  for (const [code, reply] of Object.entries(replies)) {
    let tries = 0;
    const client = server.client({ fetch: (url, init) => (tries++, reply(url, init)) });
    await assert.rejects(client.submit({ calls: [] }), { name: "SaysoError", code });
    assert.equal(tries, 1);
  }
});

test("a wait outlasts a restart of the server", async () => {
  const request = await sayso.submit({ calls, callback: false });
  const waiting = server.client({ retryMs: 0 }).wait(request);
  await server.restart();
  await server.decide(request.id, approveAll);
  assert.equal((await waiting).calls[0]!.status, "approved");
});

test("an aborted wait throws the signal's reason and leaves the request open", async () => {
  const request = await sayso.submit({ calls });
  const controller = new AbortController();
  const waiting = sayso.wait(request, { signal: controller.signal });
  controller.abort(new Error("The user left"));
  await assert.rejects(waiting, /The user left/);
  assert.equal((await sayso.get(request.id)).status, "pending");
});

test("an abort while the submission is in flight still cancels it", async () => {
  const controller = new AbortController();
  const client = server.client({ fetch: (url, init) => (controller.abort(), fetch(url, init)) });
  const asking = client.ask({ calls, thread: "hasty" }, { signal: controller.signal });
  await assert.rejects(asking, { name: "AbortError" });
  assert.equal((await server.list("thread=hasty"))[0]!.calls[0]!.status, "cancelled");
});

test("bad settings are named, and the secret is never printed", async () => {
  assert.throws(() => new Sayso({ agent: "", secret }), /SAYSO_AGENT/);
  assert.throws(() => server.client({ secret: "" }), /SAYSO_SECRET/);
  assert.throws(() => server.client({ secret: "hunter2" }), /whsec_ followed by base64$/);
  assert.throws(() => server.client({ url: "localhost:8470" }), /SAYSO_URL/);
  await assert.rejects(sayso.submit({ calls }, { key: "run:7" }), /A key must be/);
  await assert.rejects(server.client({ agent: "nobody" }).submit({ calls }), { status: 401 });
  assert.equal(inspect(sayso, { depth: null }), "Sayso { agent: 'support' }");

  const untidy = server.client({ url: `${server.url}/`, secret: `${secret}\r\n` });
  assert.equal((await untidy.submit({ calls })).status, "pending");
});
