// The real AI SDK with a scripted model, paused and resumed through the real sayso.
import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { describe, test } from "node:test";

import * as ai from "ai";
import { MockLanguageModelV3 } from "ai/test";
import type { Sayso } from "sayso";
import { z } from "zod";

import { type Shop, supportAgent } from "../../../examples/frameworks/vercel-ai.js";
import { approveAll, rejectAll, startSayso } from "./harness.js";

const server = await startSayso("vercel-ai");
const REFUND = "refund 4192 40000";
const CLOSE = "close sam@example.com";

type Prompt = MockLanguageModelV3["doGenerateCalls"][number]["prompt"];

/** A model that calls both tools and then stops, and a shop that notes what really ran. */
function scripted(order = "4192") {
  const ran: string[] = [];
  const prompts: Prompt[] = [];
  const shop: Shop = {
    refund: async (order, amount) => (ran.push(`refund ${order} ${amount}`), "refunded"),
    closeAccount: async (email) => (ran.push(`close ${email}`), "closed"),
  };
  const calls = [
    { toolCallId: "a", toolName: "issue_refund", input: `{"order":${order},"amount":40000}` },
    { toolCallId: "b", toolName: "close_account", input: '{"email":"sam@example.com"}' },
  ].map((call) => ({ type: "tool-call" as const, ...call }));
  const usage = {
    inputTokens: { total: 1, noCache: 1, cacheRead: 0, cacheWrite: 0 },
    outputTokens: { total: 1, text: 1, reasoning: 0 },
  };
  const turn = (prompt: Prompt) => {
    const first = prompts.push(prompt) === 1;
    const unified = first ? ("tool-calls" as const) : ("stop" as const);
    return { content: first ? calls : [], finishReason: { unified, raw: undefined }, usage };
  };
  const model = new MockLanguageModelV3({
    doGenerate: async ({ prompt }) => ({ ...turn(prompt), warnings: [] }),
    async doStream({ prompt }) {
      const { content, ...finish } = turn(prompt);
      const chunks = [...content, { type: "finish" as const, ...finish }];
      return { stream: ai.simulateReadableStream({ chunks }) };
    },
  });
  /** What the model was last told about each call. */
  const told = () =>
    Object.fromEntries(
      prompts
        .at(-1)!
        .flatMap((message) => (message.role === "tool" ? message.content : []))
        .filter((part) => part.type === "tool-result")
        .map((part) => [part.toolName, JSON.stringify(part.output)]),
    );
  return { model, shop, ran, prompts, told };
}

/** The same agent as a chat application has it: UI messages, and signed approvals. */
function chatAgent(model: ai.LanguageModel, shop: Shop, sayso: Sayso) {
  const chats = new Map<string, ai.UIMessage[]>();
  const tools = {
    issue_refund: ai.tool({
      inputSchema: z.object({ order: z.number(), amount: z.number() }),
      needsApproval: true,
      execute: ({ order, amount }) => shop.refund(order, amount),
    }),
    close_account: ai.tool({
      inputSchema: z.object({ email: z.string() }),
      needsApproval: true,
      execute: ({ email }) => shop.closeAccount(email),
    }),
  };
  async function run(thread: string, originalMessages: ai.UIMessage[]) {
    const messages = await ai.convertToModelMessages(originalMessages);
    const experimental_toolApprovalSecret = "a secret that only this agent knows";
    const result = ai.streamText({ model, tools, messages, experimental_toolApprovalSecret });
    const stream = result.toUIMessageStream({
      originalMessages,
      generateMessageId: ai.generateId,
      async onFinish({ messages, responseMessage }) {
        chats.set(thread, messages);
        const parts = responseMessage.parts.filter(ai.isToolUIPart);
        if (parts.some((part) => part.state === "approval-requested")) {
          await sayso.submit({ pause: responseMessage, thread });
        }
      },
    });
    await stream.pipeTo(new WritableStream());
  }
  return {
    chats,
    send: (thread: string) =>
      run(thread, [{ id: "m1", role: "user", parts: [{ type: "text", text: "Refund me" }] }]),
    onDecision: sayso.handler<ai.UIMessage>(({ thread, resume }) =>
      run(thread!, [...chats.get(thread!)!.slice(0, -1), resume!]),
    ),
  };
}

let threads = 0;

for (const [shape, makeAgent] of Object.entries({ parts: supportAgent, "UI message": chatAgent })) {
  async function paused(expires_in?: number) {
    const script = scripted();
    const sayso = server.client();
    const submit = sayso.submit.bind(sayso);
    sayso.submit = (submission) => submit({ ...submission, expires_in });
    const agent = makeAgent(script.model, script.shop, sayso);
    const thread = `chat-${++threads}`;
    await agent.send(thread, { role: "user", content: "Refund me" });

    const { id, calls } = (await server.list(`thread=${thread}`))[0]!;
    assert.deepEqual(
      calls.map((call) => [call.tool, call.arguments]),
      [
        ["issue_refund", { order: 4192, amount: 40000 }],
        ["close_account", { email: "sam@example.com" }],
      ],
    );
    assert.deepEqual(script.ran, []);
    const deliver = async (index = 0, to = agent) =>
      assert.equal((await to.onDecision(await server.callback(id, index))).status, 204);
    return { ...script, agent, thread, id, calls, deliver };
  }

  describe(`a pause as ${shape}`, { concurrency: true }, () => {
    test("runs both approved tools once, though the callback comes twice", async () => {
      const { model, shop, agent, thread, id, deliver, ran, prompts } = await paused();
      const other = makeAgent(model, shop, server.client());
      other.chats.set(thread, agent.chats.get(thread) as never);
      await server.decide(id, approveAll);
      await deliver();
      await deliver(1);
      await deliver(1, other);
      assert.deepEqual(ran.toSorted(), [CLOSE, REFUND]);
      assert.equal(prompts.length, 2);
    });

    test("runs the approved tool, and tells the model why not the other", async () => {
      const { id, calls, deliver, ran, told } = await paused();
      await server.decide(id, {
        decisions: { [calls[0]!.id]: { action: "approve" } },
        ...rejectAll,
      });
      await deliver();
      assert.deepEqual(ran, [REFUND]);
      assert.match(told().issue_refund!, /refunded/);
      assert.match(told().close_account!, /was not run.*Not today/);
    });

    test("runs nothing when it expires, and asks the model once", async () => {
      const { deliver, ran, told, prompts } = await paused(1);
      await deliver();
      await deliver();
      assert.deepEqual(ran, []);
      assert.equal(prompts.length, 2);
      assert.match(told().issue_refund!, /was not run.*expired/);
      assert.match(told().close_account!, /was not run.*expired/);
    });

    test("takes no edit, which the SDK could not carry", async () => {
      const { id, calls } = await paused();
      const edit = { action: "edit", arguments: { order: 4192, amount: 1 } };
      await assert.rejects(server.decide(id, { decisions: { [calls[0]!.id]: edit } }), /edit/i);
    });
  });
}

test("the example's history keeps the results, so the next message runs nothing again", async () => {
  const { model, shop, ran, told } = scripted();
  const agent = supportAgent(model, shop, server.client());
  await agent.send("later", { role: "user", content: "Refund me" });
  const { id } = await server.pending("later");
  await server.decide(id, approveAll);
  await agent.onDecision(await server.callback(id));
  await agent.send("later", { role: "user", content: "Thanks" });
  assert.equal(ran.length, 2);
  assert.match(told().issue_refund!, /refunded/);
});

test("an id that the SDK has rounded is never shown for approval", async () => {
  const { model, shop } = scripted("9007199254740993");
  const agent = supportAgent(model, shop, server.client());
  await assert.rejects(agent.send("big", { role: "user", content: "Go" }), /"order" is past 2\^53/);
  assert.deepEqual(await server.list("thread=big"), []);
});

test("the manual shows the example as it is", async () => {
  const example = await readFile("../../examples/frameworks/vercel-ai.ts", "utf8");
  const page = await readFile("../../docs/frameworks/vercel-ai.md", "utf8");
  assert.ok(page.includes("```ts\n" + example + "```\n"));
});
