import assert from "node:assert/strict";
import { once } from "node:events";
import { test } from "node:test";

import { type GateOptions, LosslessNumber } from "sayso";
import { FakeSayso } from "sayso/testing";

import { approveAll, eventually, rejectAll, startSayso } from "./harness.js";

const server = await startSayso();

function gated(tool: string, options: GateOptions = {}, sayso = server.client()) {
  const runs: object[] = [];
  return { runs, call: sayso.gate(tool, (args: object) => runs.push(args), options) };
}

test("it runs with the edited arguments, keeps their types and reports success", async () => {
  const refund = server.client().gate(
    "issue_refund",
    (args: { order: bigint; amount: bigint }, thread: string) => ({ ...args, thread }),
    (_, thread) => ({ thread, reason: "Arrived broken" }),
  );
  const result = refund({ order: 9007199254740993n, amount: 400n }, "edit");
  const { id, calls } = await server.pending("edit");
  assert.equal(calls[0]!.reason, "Arrived broken");
  const edit = '{"action":"edit","arguments":{"order":9007199254740993,"amount":250}}';
  await server.decide(id, `{"decisions":{"0":${edit}}}`);

  assert.deepEqual(await result, { order: 9007199254740993n, amount: 250n, thread: "edit" });
  const [executed] = await server.audit(id, "executed");
  assert.deepEqual([executed!.status, executed!.claimed], ["succeeded", true]);
});

test("a change to the arguments after asking does not reach the function", async () => {
  const { runs, call } = gated("issue_refund", { thread: "mutated" });
  const args = { amount: 1 };
  const result = call(args);
  const { id } = await server.pending("mutated");
  args.amount = 1_000_000;
  await server.decide(id, approveAll);
  await result;
  assert.deepEqual(runs, [{ amount: 1 }]);
});

test("a rejection throws a sentence for the model", async () => {
  const { runs, call } = gated("issue_refund", { thread: "no" });
  const expected = {
    name: "NotApprovedError",
    status: "rejected",
    question: null,
    message: /not run.*Not today/,
  };
  const refused = assert.rejects(call({}), expected);
  await server.decide((await server.pending("no")).id, rejectAll);
  await refused;
  assert.deepEqual(runs, []);
});

test("a question throws, from the server and from the fake", async () => {
  const question = "Why the full amount?";
  const message = /not run.*Question: "Why the full amount\?" Answer the question and ask again/;
  const expected = { name: "NotApprovedError", status: "rejected", question, message };
  const real = gated("issue_refund", { thread: "why" });
  const fake = gated("issue_refund", {}, new FakeSayso(() => ({ ask: question })));

  const refused = assert.rejects(real.call({}), expected);
  const { id } = await server.pending("why");
  await server.decide(id, { rest: { action: "ask", comment: question } });

  await refused;
  await assert.rejects(fake.call({}), expected);
  assert.deepEqual([...real.runs, ...fake.runs], []);
});

test("a denial, an expiry, an outage and a failed claim run nothing", async () => {
  const failingAt = (path: string) =>
    server.client({
      retryMs: 0,
      fetch: (url, init) => (url.endsWith(path) ? Promise.reject(new Error()) : fetch(url, init)),
    });
  const cases = [
    [gated("drop_table"), { status: "rejected" }],
    [gated("issue_refund", { expires_in: 1 }), { status: "expired" }],
    [gated("get_order", {}, failingAt("/requests")), { code: "unreachable" }],
    [gated("get_order", {}, failingAt("/claim")), { code: "unreachable" }],
  ] as const;
  for (const [{ runs, call }, error] of cases) {
    await assert.rejects(call({}), error);
    assert.deepEqual(runs, []);
  }
});

test("an abort cancels the request", async () => {
  const controller = new AbortController();
  const { runs, call } = gated("issue_refund", { thread: "gone", signal: controller.signal });
  const result = call({});
  const { id } = await server.pending("gone");
  controller.abort();
  await assert.rejects(result, { name: "AbortError" });
  assert.equal((await server.client().get(id)).calls[0]!.status, "cancelled");
  assert.deepEqual(runs, []);
});

test("one key runs once", async () => {
  const { runs, call } = gated("get_order", { key: "job-7" });
  await call({});
  await assert.rejects(call({}), { code: "already_claimed" });
  assert.equal(runs.length, 1);
});

test("a failure is reported without its message, and thrown again", async () => {
  const fail = () => Promise.reject(new RangeError("password hunter2"));
  const call = server.client().gate("get_order", fail, { thread: "fails" });
  await assert.rejects(call({}), /hunter2/);
  const [executed] = await server.audit((await server.list("thread=fails"))[0]!.id, "executed");
  assert.deepEqual([executed!.status, executed!.detail], ["failed", "The tool threw RangeError."]);
});

test("a lost report warns, and does not hide the result", async () => {
  const sayso = server.client({
    retryMs: 0,
    fetch: (url, init) =>
      url.endsWith("/outcome") ? Promise.reject(new Error()) : fetch(url, init),
  });
  const warned = once(process, "warning");
  assert.equal(await gated("get_order", {}, sayso).call({}), 1);
  assert.match(String(await warned), /was not reported/);
});

test("arguments that an approver could not see are refused", async () => {
  const { runs, call } = gated("get_order");
  await assert.rejects(call({ to: [new Map()] }), /arguments\.to\.0 is not JSON data/);
  await assert.rejects(call({ at: new Date() }), /arguments\.at is not JSON data/);
  await assert.rejects(call([1]), /must take an object/);
  assert.deepEqual(runs, []);
});

const outcomeIn = (thread: string) =>
  eventually(async () => {
    const [row] = await server.audit((await server.list(`thread=${thread}`))[0]!.id, "executed");
    return row && [row.status, row.detail];
  });

function* pages({ fails }: { fails: boolean }) {
  yield 1;
  if (fails) throw new RangeError("no second page");
  yield 2;
}

async function* asyncPages(args: { fails: boolean }) {
  yield* pages(args);
}

const generators: Record<string, (args: { fails: boolean }) => unknown> = {
  sync: pages,
  async: asyncPages,
  bound: asyncPages.bind(null),
  promised: async (args) => asyncPages(args),
};

for (const [kind, run] of Object.entries(generators)) {
  test(`a generator is reported as it ends: ${kind}`, async () => {
    async function read(thread: string, fails: boolean, most = Infinity) {
      const call = server.client().gate("get_pages", run, { thread });
      const items = [];
      for await (const item of (await call({ fails })) as AsyncIterable<number>) {
        if (items.push(item) === most) break;
      }
      return items;
    }

    assert.deepEqual(await read(`${kind}-ends`, false), [1, 2]);
    assert.deepEqual(await outcomeIn(`${kind}-ends`), ["succeeded", null]);
    await assert.rejects(read(`${kind}-throws`, true), /no second page/);
    assert.deepEqual(await outcomeIn(`${kind}-throws`), ["failed", "The tool threw RangeError."]);
    assert.deepEqual(await read(`${kind}-left`, false, 1), [1]);
    assert.match(String(await outcomeIn(`${kind}-left`)), /^failed,The caller stopped reading/);
  });
}

const edit = (json: string) => `{"decisions":{"0":{"action":"edit","arguments":${json}}}}`;

test("an edit must keep the arguments and their types, and numbers keep theirs", async () => {
  const { runs, call } = gated("issue_refund", { thread: "types" });
  const [price, fee] = [new LosslessNumber("19.90"), new LosslessNumber("1.50")];
  const result = call({ price, fee, ids: [1n], note: undefined });
  const { id } = await server.pending("types");
  for (const bad of [
    '{"price":"5","fee":1.50,"ids":[1]}',
    '{"price":5,"ids":[1]}',
    '{"price":5,"fee":1.50,"ids":[1],"dry_run":true}',
  ]) {
    await assert.rejects(server.decide(id, edit(bad)), /schema/);
  }
  await server.decide(id, edit('{"price":5.25,"fee":1.50,"ids":[1,2]}'));
  await result;
  assert.deepEqual(runs, [{ price: new LosslessNumber("5.25"), fee, ids: [1n, 2n] }]);
});

test("an edit that a number cannot hold runs nothing", async () => {
  const { runs, call } = gated("issue_refund", { thread: "huge" });
  const refused = assert.rejects(call({ order: 1 }), /arguments\.order was edited/);
  await server.decide((await server.pending("huge")).id, edit('{"order":9007199254740993}'));
  await refused;
  assert.deepEqual(runs, []);
  assert.deepEqual(await outcomeIn("huge"), ["failed", "Not run, because of RangeError."]);
});

test("a submission refuses what JSON would leave empty", async () => {
  const calls = [{ tool: "send_email", arguments: { to: new Set(["sam@example.com"]) } }];
  await assert.rejects(server.client().submit({ calls }), /"to" is a Map or a Set/);
});
