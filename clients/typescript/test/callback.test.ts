import assert from "node:assert/strict";
import { test } from "node:test";

import type { SaysoOptions } from "sayso";
import { Webhook } from "standardwebhooks";

import { approveAll, rejectAll, secret, startSayso } from "./harness.js";

const server = await startSayso();

async function decided(decision: object, second = "close_account") {
  const { id } = await server
    .client()
    .submit({ calls: [{ tool: "issue_refund" }, { tool: second }] });
  await server.decide(id, decision);
  return { id, callback: await server.callback(id) };
}

/** One process of an agent. It notes the calls that it held claims for at each resume. */
function worker(resumes: string[][], options?: SaysoOptions) {
  return server.client(options).handler((_, claims) => resumes.push([...claims.keys()]));
}

test("copies that race to several workers resume once, with every call", async () => {
  const { callback } = await decided(approveAll);
  const resumes: string[][] = [];
  const workers = [worker(resumes), worker(resumes), worker(resumes)];
  const replies = await Promise.all([...workers, ...workers].map((to) => to(callback.clone())));
  assert.deepEqual(resumes, [["0", "1"]]);
  assert.deepEqual(new Set(replies.map((reply) => reply.status)), new Set([204]));
});

test("after a worker dies in a resume, sayso's next try resumes nothing", async () => {
  const { id, callback } = await decided(approveAll);
  await new Promise((started) => {
    void server.client().handler(() => new Promise(() => started(null)))(callback);
  });
  const resumes: string[][] = [];
  assert.equal((await worker(resumes)(await server.callback(id, 1))).status, 204);
  assert.deepEqual(resumes, []);
});

test("a resume that throws is reported, and not repeated", async () => {
  const { id, callback } = await decided(approveAll);
  const handler = server.client().handler(() => Promise.reject(new Error("The model is down")));
  await assert.rejects(handler(callback.clone()), /model is down/);
  assert.equal((await handler(callback)).status, 204);
  const outcomes = await server.audit(id, "executed");
  assert.deepEqual(
    outcomes.map((outcome) => outcome.status),
    ["failed", "failed"],
  );
});

test("an outage between two claims loses nothing", async () => {
  const { callback } = await decided(approveAll);
  const resumes: string[][] = [];
  let sent = 0;
  const handler = worker(resumes, {
    retryMs: 0,
    fetch: (url, init) => (++sent === 2 ? Promise.reject(new Error()) : fetch(url, init)),
  });
  await assert.rejects(handler(callback.clone()), { code: "unreachable" });
  assert.deepEqual(resumes, []);
  await handler(callback);
  assert.deepEqual(resumes, [["0", "1"]]);
});

test("a refusal that races to several workers resumes once", async () => {
  const { callback } = await decided(rejectAll);
  const resumes: string[][] = [];
  const workers = [worker(resumes), worker(resumes), worker(resumes)];
  await Promise.all([...workers, ...workers].map((to) => to(callback.clone())));
  assert.deepEqual(resumes, [[]]);
});

test("a refusal resumes once in a process when the server is too old to claim it", async () => {
  const { callback } = await decided(rejectAll);
  const resumes: string[][] = [];
  const handler = worker(resumes, { fetch: (url, init) => fetch(`${String(url)}-unknown`, init) });
  await Promise.all([handler(callback.clone()), handler(callback.clone())]);
  assert.deepEqual(resumes, [[]]);
});

test("firstTime decides which worker resumes a refusal", async () => {
  const { callback } = await decided(rejectAll);
  const seen = new Set<string>();
  const firstTime = async (id: string) => seen.size < seen.add(id).size;
  const shared: string[][] = [];
  await Promise.all([1, 2].map(() => worker(shared, { firstTime })(callback.clone())));
  assert.deepEqual([shared, seen.size], [[[]], 1]);
});

test("an approval that was withdrawn resumes nothing, and its replacement does", async () => {
  const { id, callback } = await decided(approveAll);
  await server.cancel(id);
  const resumes: string[][] = [];
  const handler = worker(resumes);
  await assert.rejects(handler(callback.clone()), { code: "not_approved" });

  const stale = callback.headers.get("webhook-id");
  let next = callback;
  for (let index = 1; next.headers.get("webhook-id") === stale; index++) {
    next = await server.callback(id, index);
  }
  await handler(next);
  assert.deepEqual(resumes, [[]]);
});

test("a call that policy has since denied holds back the whole resume", async () => {
  const { callback } = await decided(approveAll, "wipe_disk");
  await server.restart('[[rules]]\nname = "no-wipes"\ntools = ["wipe_*"]\nverdict = "deny"');
  const resumes: string[][] = [];
  await assert.rejects(worker(resumes)(callback), /a later policy denied it/);
  assert.deepEqual(resumes, []);
});

test("a changed, old, unsigned or foreign message gets 401", async () => {
  const { callback } = await decided(rejectAll);
  const genuine = await callback.text();
  const signed = (body: string, at = new Date()) => ({
    body,
    headers: {
      "webhook-id": "msg_1",
      "webhook-timestamp": String(Math.floor(at.getTime() / 1000)),
      "webhook-signature": new Webhook(secret).sign("msg_1", at, body),
    },
  });
  const resumes: string[][] = [];
  for (const message of [
    { body: genuine.replaceAll("rejected", "approved"), headers: callback.headers },
    { body: genuine },
    signed(genuine, new Date(Date.now() - 600_000)),
    signed(genuine.replace('"agent":"support"', '"agent":"billing"')),
    signed('{"calls":[{"tool":"issue_refund"}]}'),
  ]) {
    const reply = await worker(resumes)(new Request(callback.url, { method: "POST", ...message }));
    assert.equal(reply.status, 401);
  }
  assert.deepEqual(resumes, []);

  const { headers } = signed(genuine);
  assert.equal(server.client().verify(Buffer.from(genuine), headers).status, "decided");
  assert.throws(() => server.client().verify(JSON.parse(genuine), headers), /raw body/);
});
