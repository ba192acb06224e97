// The real client on an in-memory server, for the tests of an agent.
import { EventEmitter, once } from "node:events";

import { Webhook } from "standardwebhooks";

import { Sayso } from "./client.js";
import { parse, stringify } from "./json.js";
import { signatureHeaders } from "./transport.js";
import type {
  ApprovalRequest,
  Arguments,
  Call,
  Outcome,
  Submission,
  SubmittedCall,
} from "./types.js";

export type Decision =
  "approve" | "reject" | "expire" | { edit: Arguments } | { reject: string } | { ask: string };

/** Returns nothing to leave the call pending. */
export type Decide = (call: Call) => Decision | undefined;

/** Stands in for the server's reading of a framework's `pause`. */
export interface FakeFormat {
  calls(pause: unknown): SubmittedCall[];
  resume(calls: Call[], pause: unknown): unknown;
}

const AGENT = "fake";
const SECRET = `whsec_${btoa("a secret for tests and nothing else")}`;
const DAY_MS = 86_400_000;

export class FakeSayso extends Sayso {
  readonly #server: Server;

  constructor(decide: Decide = () => undefined, format?: FakeFormat) {
    const server = new Server(decide, format);
    const fetch = (url: string, init: RequestInit) => server.answer(new URL(url), init);
    super({ url: "http://sayso.invalid", agent: AGENT, secret: SECRET, retryMs: 0, fetch });
    this.#server = server;
  }

  /** All that was submitted, oldest first. */
  get requests(): ApprovalRequest[] {
    return [...this.#server.entries.values()].map((entry) => entry.request);
  }

  get outcomes(): (Outcome & { request: string; call: string })[] {
    return this.#server.outcomes;
  }

  /** Settles the calls that are still pending. */
  decide(id: string, decide: Decide): void {
    this.#server.decide(this.#server.find(id), decide);
  }

  /** The signed callback of a decided request, to pass to your handler. */
  callback(id: string): Request {
    const { request } = this.#server.find(id);
    if (request.status !== "decided") throw new Error(`${id} is not decided yet`);
    const body = stringify({
      type: "request.decided",
      timestamp: request.decided_at,
      data: request,
    });
    const headers = signatureHeaders(new Webhook(SECRET), `msg_${id}`, new Date(), body);
    return new Request("http://agent.invalid/", { method: "POST", headers, body });
  }
}

interface Entry {
  request: ApprovalRequest;
  key: string;
  body: string;
  pause: unknown;
  claimants: Map<string, string>;
  /** The claimant of a decision that approves nothing. */
  resumer?: string;
  /** It has no callback. */
  isPolled: boolean;
  /** It is polled, and the agent has read its decision. */
  isRead?: boolean;
}

class Refusal extends Error {
  constructor(
    readonly status: number,
    readonly code: string,
    detail: string,
  ) {
    super(detail);
  }
}

class Server {
  readonly entries = new Map<string, Entry>();
  readonly outcomes: FakeSayso["outcomes"] = [];
  readonly #decided = new EventEmitter().setMaxListeners(0);

  constructor(
    private readonly policy: Decide,
    private readonly format?: FakeFormat,
  ) {}

  async answer(url: URL, init: RequestInit): Promise<Response> {
    try {
      const reply = await this.#route(url, init);
      return reply ? new Response(stringify(reply)) : new Response(null, { status: 204 });
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      return Response.json({ code: error.code, detail: error.message }, { status: error.status });
    }
  }

  find(id: string): Entry {
    const entry = this.entries.get(id);
    if (!entry) throw new Refusal(404, "not_found", `There is no request ${id}.`);
    return entry;
  }

  decide(entry: Entry, decide: Decide): void {
    for (const call of entry.request.calls) {
      const decision = call.status === "pending" && decide(call);
      if (decision) apply(call, decision);
    }
    this.#close(entry);
  }

  async #route(url: URL, init: RequestInit): Promise<object | undefined> {
    const [route, id, action] = url.pathname.split("/").slice(4);
    const text = String(init.body ?? "{}");
    if (route === "cancel") return this.#cancelAll(parse(text) as Record<string, string>);
    if (!id) return this.#submit(String(new Headers(init.headers).get("webhook-id")), text);

    const entry = this.find(id);
    if (action === "claim") return this.#claim(entry, JSON.parse(text));
    if (action === "resume") return void this.#claimResume(entry, JSON.parse(text));
    if (action === "outcome") return void this.#report(entry, JSON.parse(text));
    if (action === "cancel") this.#cancel(entry);
    if (url.searchParams.has("wait") && entry.request.status === "pending") {
      await once(this.#decided, id, { signal: init.signal ?? undefined });
    }
    return read(entry);
  }

  #submit(key: string, body: string): ApprovalRequest {
    const known = [...this.entries.values()].find((entry) => entry.key === key);
    if (known?.body === body) return read(known);
    if (known) throw new Refusal(409, "key_reused", "This key came with other bytes.");

    const { calls: given, pause, ...context } = parse(body) as Submission;
    const calls = given ?? this.format?.calls(pause);
    if (!calls?.length) throw new Refusal(422, "invalid", "Send calls, or give the fake a format.");
    const request: ApprovalRequest = {
      ...context,
      id: `req_${this.entries.size + 1}`,
      agent: AGENT,
      status: "pending",
      created_at: new Date().toISOString(),
      expires_at: new Date(Date.now() + DAY_MS).toISOString(),
      decided_at: null,
      valid_until: null,
      stop: false,
      calls: calls.map(pendingCall),
      delivery: { status: "none" },
      notice: { status: "none" },
    };
    const isPolled = context.callback === false;
    const entry = { request, key, body, pause, isPolled, claimants: new Map() };
    this.entries.set(request.id, entry);
    this.decide(entry, this.policy);
    return read(entry);
  }

  #close({ request, pause }: Entry): void {
    if (request.calls.some((call) => call.status === "pending")) return;
    request.status = "decided";
    request.decided_at ??= new Date().toISOString();
    request.valid_until ??= new Date(Date.now() + DAY_MS).toISOString();
    if (pause !== undefined) request.resume = this.format?.resume(request.calls, pause);
    this.#decided.emit(request.id);
  }

  #cancel(entry: Entry): void {
    for (const call of entry.request.calls) {
      const unspent = call.status === "approved" && !entry.claimants.has(call.id);
      if (call.status === "pending") settle(call, "cancelled", "agent");
      else if (unspent) settle(call, "withdrawn", "agent");
    }
    this.#close(entry);
  }

  #cancelAll({ thread, run }: Record<string, string>): object {
    const runs = new Set([run]);
    const cancelled = [];
    for (const [id, entry] of this.entries) {
      const { request } = entry;
      const inRun = [request.run, request.parent_run].some((name) => name && runs.has(name));
      if (inRun) runs.add(request.run);
      const isUnread = entry.isPolled && !entry.isRead;
      const hasApproval = request.calls.some(
        (call) => call.status === "approved" && !entry.claimants.has(call.id),
      );
      const isOpen = request.status === "pending" || (isUnread && hasApproval);
      if (isOpen && (thread ? request.thread === thread : inRun)) {
        this.#cancel(entry);
        cancelled.push(id);
      }
    }
    return { cancelled };
  }

  #claim(entry: Entry, { call, claimant }: { call: string; claimant: string }): object {
    const approved = approvedCall(entry.request, call);
    if (entry.request.status === "pending") {
      throw new Refusal(409, "not_approved", "Other calls are still pending.");
    }
    if ((entry.claimants.get(call) ?? claimant) !== claimant) {
      throw new Refusal(409, "already_claimed", "Another claimant was first.");
    }
    entry.claimants.set(call, claimant);
    return { arguments: approved.arguments };
  }

  #claimResume(entry: Entry, { claimant }: { claimant: string }): void {
    if (entry.request.calls.some(({ status }) => status === "pending" || status === "approved")) {
      throw new Refusal(422, "invalid", "A call is pending or approved.");
    }
    if ((entry.resumer ??= claimant) !== claimant) {
      throw new Refusal(409, "already_claimed", "Another claimant was first.");
    }
  }

  #report({ request, claimants }: Entry, outcome: Outcome & { call: string }): void {
    approvedCall(request, outcome.call);
    const known = this.outcomes.find((it) => it.request === request.id && it.call === outcome.call);
    if (!known) this.outcomes.push({ request: request.id, ...outcome });
    else if (known.status === "unknown" && outcome.status !== "unknown") {
      Object.assign(known, { detail: undefined }, outcome);
    } else if (known.status !== outcome.status || known.detail !== outcome.detail) {
      throw new Refusal(409, "outcome_reported", "The call has a different outcome.");
    }
    // An outcome spends the approval, as a claim does.
    if (!claimants.has(outcome.call)) claimants.set(outcome.call, "");
  }
}

function read(entry: Entry): ApprovalRequest {
  entry.isRead = entry.isPolled && entry.request.status === "decided";
  return entry.request;
}

function pendingCall(call: SubmittedCall, position: number): Call {
  const given = typeof call.arguments === "string" ? parse(call.arguments) : call.arguments;
  return {
    ...call,
    id: call.id ?? String(position),
    arguments: (given ?? {}) as Arguments,
    status: "pending",
    revision: 1,
    edited: false,
    via: null,
    by: [],
    rules: [],
    comment: null,
    question: null,
    message: null,
  };
}

function approvedCall(request: ApprovalRequest, id: string): Call {
  const call = request.calls.find((call) => call.id === id);
  if (!call) throw new Refusal(409, "unknown_call", `There is no call ${id}.`);
  if (call.status !== "approved") throw new Refusal(409, "not_approved", `It is ${call.status}.`);
  return call;
}

function apply(call: Call, decision: Decision): void {
  if (decision === "expire") return settle(call, "expired", "expiry");
  if (typeof decision === "object" && "edit" in decision) {
    Object.assign(call, { arguments: decision.edit, edited: true, revision: 2 });
  } else if (typeof decision === "object" && "ask" in decision) {
    Object.assign(call, { comment: decision.ask, question: decision.ask });
  } else if (typeof decision === "object") {
    call.comment = decision.reject;
  }
  call.by = ["approver@example.com"];
  settle(call, decision === "approve" || call.edited ? "approved" : "rejected", "person");
}

function settle(call: Call, status: Call["status"], via: Call["via"]): void {
  const verdict = status === "approved" ? "may run" : "was not run";
  const comment = call.comment ? ` Comment: "${call.comment}"` : "";
  const question = ` Question: "${call.question}" Answer the question and ask again.`;
  const remark = call.question ? question : comment;
  const message = `The tool ${call.tool} ${verdict}: the call is ${status}.${remark}`;
  Object.assign(call, { status, via, message });
}
