import { generateText, type LanguageModel, type ModelMessage, stepCountIs, tool } from "ai";
import { Sayso } from "sayso";
import { z } from "zod";

export interface Shop {
  refund(order: number, amount: number): Promise<string>;
  closeAccount(email: string): Promise<string>;
}

export function supportAgent(model: LanguageModel, shop: Shop, sayso = new Sayso()) {
  const chats = new Map<string, ModelMessage[]>(); // In production, your database.
  const tools = {
    issue_refund: tool({
      inputSchema: z.object({ order: z.number(), amount: z.number() }),
      needsApproval: true,
      execute: ({ order, amount }) => shop.refund(order, amount),
    }),
    close_account: tool({
      inputSchema: z.object({ email: z.string() }),
      needsApproval: true,
      execute: ({ email }) => shop.closeAccount(email),
    }),
  };

  async function send(thread: string, message: ModelMessage): Promise<void> {
    const messages = [...(chats.get(thread) ?? []), message];
    const result = await generateText({ model, tools, messages, stopWhen: stepCountIs(10) });
    chats.set(thread, [...messages, ...result.response.messages]);
    if (result.content.some((part) => part.type === "tool-approval-request")) {
      await sayso.submit({ pause: result.content, thread });
    }
  }

  // Serve this at the agent's resume_url. It takes a Request and returns a Response.
  const onDecision = sayso.handler<ModelMessage>(async ({ thread, resume, stop }) => {
    if (thread && resume && !stop) await send(thread, resume);
  });

  return { chats, send, onDecision };
}
