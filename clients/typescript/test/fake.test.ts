import assert from "node:assert/strict";
import { test } from "node:test";

import type { Sayso, SaysoError } from "sayso";
import { FakeSayso } from "sayso/testing";

import { startSayso } from "./harness.js";

const server = await startSayso();

/** Uses every route, rightly and wrongly, and notes what came of each step. */
async function tour(sayso: Sayso): Promise<unknown[]> {
  const code = (step: Promise<unknown>) =>
    step.then(
      () => "ok",
      (error: SaysoError) => error.code,
    );
  const statuses = async (id: string) => (await sayso.get(id)).calls.map((call) => call.status);
  const submit = (tools: string[], context = {}, key?: string) =>
    sayso.submit({ calls: tools.map((tool) => ({ tool })), callback: false, ...context }, { key });

  const { id } = await submit(["get_a", "get_b", "get_c", "drop_d"], {}, "tour");
  const open = await submit(["get_a", "refund"], { thread: "t" });
  const child = await submit(["refund"], { run: "child", parent_run: "parent" });
  return [
    Object.keys(open).sort(),
    Object.keys(open.calls[1]!).sort(),
    (await submit(["get_a", "get_b", "get_c", "drop_d"], {}, "tour")).id === id,
    await code(submit(["get_a"], {}, "tour")),
    await code(submit([])),
    await code(sayso.get("req_unknown")),
    await code(sayso.claim(id, "0", { claimant: "first" })),
    await code(sayso.claim(id, "0", { claimant: "first" })),
    await code(sayso.claim(id, "0")),
    await code(sayso.claim(id, "3")),
    await code(sayso.claim(id, "9")),
    await code(sayso.claim(open.id, "0")),
    await code(sayso.report(id, "1", { status: "succeeded" })),
    await code(sayso.report(id, "1", { status: "succeeded" })),
    await code(sayso.report(id, "1", { status: "failed" })),
    await code(sayso.claim(id, "1")),
    (await sayso.cancel(id)).calls.map((call) => call.status),
    await code(sayso.claim(id, "2")),
    (await sayso.cancelAll({ thread: "t" })).map((cancelled) => cancelled === open.id),
    await statuses(open.id),
    (await sayso.cancelAll({ run: "parent" })).map((cancelled) => cancelled === child.id),
    await statuses(child.id),
  ];
}

test("the fake answers as the server does", async () => {
  const fake = new FakeSayso(({ tool }) => {
    if (tool !== "refund") return tool.startsWith("get_") ? "approve" : "reject";
  });
  assert.deepEqual(await tour(fake), await tour(server.client()));
});

test("the fake edits, rejects and expires gated calls, and records outcomes", async () => {
  const decisions = [{ edit: { amount: 250 } }, { reject: "Too much" }, "expire" as const];
  const sayso = new FakeSayso(() => decisions.shift());
  const refund = sayso.gate("issue_refund", ({ amount }: { amount: number }) => amount);
  assert.equal(await refund({ amount: 400 }), 250);
  await assert.rejects(refund({ amount: 400 }), /Too much/);
  await assert.rejects(refund({ amount: 400 }), { status: "expired" });
  assert.deepEqual(sayso.outcomes, [{ request: "req_1", call: "0", status: "succeeded" }]);
  assert.equal(sayso.requests.length, 3);
});

test("the fake holds a pause until the test decides, and signs its callback", async () => {
  const sayso = new FakeSayso(undefined, {
    calls: (pause) => [{ tool: String(pause) }],
    resume: (calls) => calls[0]!.status,
  });
  const request = await sayso.submit({ pause: "deploy" });
  const waiting = sayso.wait(request);
  sayso.decide(request.id, () => "approve");
  assert.equal((await waiting).resume, "approved");

  const resumes: unknown[] = [];
  const handler = sayso.handler(({ resume }) => resumes.push(resume));
  await handler(sayso.callback(request.id));
  await handler(sayso.callback(request.id));
  assert.deepEqual(resumes, ["approved"]);
});
