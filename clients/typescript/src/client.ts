import { randomUUID } from "node:crypto";

import { Webhook, WebhookVerificationError } from "standardwebhooks";

import { kindOf, NotApprovedError, SaysoError } from "./errors.js";
import { isRecord, parse, requireData, restoreNumbers, schemaOf } from "./json.js";
import { runAndReport } from "./outcome.js";
import { type Resume, Resumer } from "./resume.js";
import { type Fetch, HOLD_SECONDS, Transport } from "./transport.js";
import type {
  ApprovalRequest,
  Claim,
  Context,
  Outcome,
  Submission,
  SubmittedCall,
} from "./types.js";

export interface SaysoOptions {
  /** Defaults to `SAYSO_URL`, then `http://127.0.0.1:8470`. */
  url?: string;
  /** Defaults to `SAYSO_AGENT`. */
  agent?: string;
  /** Defaults to `SAYSO_SECRET`. */
  secret?: string;
  /** How long to retry while sayso is away or busy. Defaults to 30,000. */
  retryMs?: number;
  /**
   * Records a request's id in your own store, and says whether it was new. Asked only about a
   * request that approves nothing, in place of the claim in sayso.
   */
  firstTime?: (requestId: string) => boolean | Promise<boolean>;
  fetch?: Fetch;
}

interface Abortable {
  signal?: AbortSignal;
}

interface SubmitOptions extends Abortable {
  /** The idempotency key: random by default. Give your own to be safe across a restart. */
  key?: string;
}

export type GateOptions = Context &
  Pick<SubmittedCall, "reason" | "effect" | "risk" | "annotations" | "schema"> &
  SubmitOptions;

/** One agent's connection to a sayso server. */
export class Sayso {
  readonly agent: string;
  readonly #webhook: Webhook;
  readonly #transport: Transport;
  readonly #resumer: Resumer;

  constructor(options: SaysoOptions = {}) {
    const {
      url = process.env.SAYSO_URL || "http://127.0.0.1:8470",
      agent = process.env.SAYSO_AGENT,
      secret = process.env.SAYSO_SECRET,
      retryMs = 30_000,
      fetch = (url, init) => globalThis.fetch(url, init),
    } = options;
    if (!/^https?:\/\//i.test(url) || !URL.canParse(url)) {
      throw new TypeError("The `url` option, or SAYSO_URL, must be an http or https address");
    }
    if (!agent) throw new TypeError("Set SAYSO_AGENT, or pass the `agent` option");
    if (!secret) throw new TypeError("Set SAYSO_SECRET, or pass the `secret` option");
    if (!/^whsec_[A-Za-z0-9+/]+=*$/.test(secret.trim())) {
      throw new TypeError("The agent's secret must be whsec_ followed by base64");
    }
    this.agent = agent;
    this.#webhook = new Webhook(secret);
    const base = new URL(`v1/agents/${encodeURIComponent(agent)}`, url.replace(/\/?$/, "/"));
    this.#transport = new Transport(base.href, this.#webhook, fetch, retryMs);
    this.#resumer = new Resumer(
      this,
      (id, claimant) => this.#post(id, "resume", { claimant }),
      options.firstTime,
    );
  }

  /** Returns at once. The request may already be decided, by policy. */
  async submit<R = unknown>(
    submission: Submission,
    { key = randomUUID(), signal }: SubmitOptions = {},
  ): Promise<ApprovalRequest<R>> {
    if (!/^[!-~]+$/.test(key) || /[:.]/.test(key)) {
      throw new TypeError("A key must be printable ASCII, without spaces, `:` or `.`");
    }
    return this.#transport.send({ path: "/requests", webhookId: key, body: submission, signal });
  }

  get<R = unknown>(id: string, { signal }: Abortable = {}): Promise<ApprovalRequest<R>> {
    return this.#transport.send({ path: pathOf(id), webhookId: `get:${id}`, signal });
  }

  /** Waits for the decision, through any outage that ends before the request expires. */
  async wait<R = unknown>(
    request: string | ApprovalRequest<R>,
    { signal }: Abortable = {},
  ): Promise<ApprovalRequest<R>> {
    let latest = typeof request === "string" ? await this.get<R>(request, { signal }) : request;
    while (latest.status === "pending") {
      latest = await this.#transport.send({
        path: `${pathOf(latest.id)}?wait=${HOLD_SECONDS}`,
        webhookId: `get:${latest.id}`,
        signal,
        until: Date.parse(latest.expires_at),
      });
    }
    return latest;
  }

  /** Submits without a callback, and waits. An abort also cancels the request. */
  async ask<R = unknown>(
    submission: Submission,
    options: SubmitOptions = {},
  ): Promise<ApprovalRequest<R>> {
    const request = await this.submit<R>({ ...submission, callback: false }, options);
    try {
      const decided = await this.wait(request, options);
      options.signal?.throwIfAborted();
      return decided;
    } catch (error) {
      // Should the cancel fail, the request expires, and nobody is left to act on it.
      if (options.signal?.aborted) await this.cancel(request.id).catch(() => {});
      throw error;
    }
  }

  cancel(id: string): Promise<ApprovalRequest> {
    return this.#post(id, "cancel", {});
  }

  /** Cancels a thread, or a run with its sub-agents' runs. Returns the requests' ids. */
  async cancelAll(scope: { thread: string } | { run: string }): Promise<string[]> {
    const message = { path: "/cancel", webhookId: "cancel", body: scope };
    return (await this.#transport.send<{ cancelled: string[] }>(message)).cancelled;
  }

  /** Takes the one right to run an approved call, or throws. */
  claim(id: string, call: string, options: { claimant?: string } = {}): Promise<Claim> {
    return this.#post(id, "claim", { call, claimant: options.claimant ?? randomUUID() });
  }

  report(id: string, call: string, outcome: Outcome): Promise<void> {
    return this.#post(id, "outcome", { call, ...outcome });
  }

  /** Checks a callback's signature and age, and returns its request. Needs the raw body. */
  verify<R = unknown>(
    body: string | Uint8Array,
    headers: Headers | Record<string, string | string[] | undefined>,
  ): ApprovalRequest<R> {
    if (typeof body !== "string" && !ArrayBuffer.isView(body)) {
      throw new TypeError("Pass the callback's raw body, before any JSON parser reads it");
    }
    const plain = Symbol.iterator in headers ? Object.fromEntries(headers) : headers;
    try {
      this.#webhook.verify(body, plain as Record<string, string>, { jsonParse: false });
    } catch (error) {
      if (!(error instanceof WebhookVerificationError)) throw error;
      throw new SaysoError("bad_signature", error.message);
    }
    const event = parse(typeof body === "string" ? body : new TextDecoder().decode(body));
    // Check the type and agent, since other messages may be signed with the same secret.
    const data = isRecord(event) && event.type === "request.decided" ? event.data : undefined;
    if (!isRecord(data) || data.agent !== this.agent) {
      throw new SaysoError("bad_signature", `This is not a callback for ${this.agent}`);
    }
    return data as unknown as ApprovalRequest<R>;
  }

  /** Claims every approved call, then calls `resume`. For a repeat it returns false instead. */
  resumeOnce<R>(request: ApprovalRequest<R>, resume: Resume<R>): Promise<boolean> {
    return this.#resumer.once(request, resume);
  }

  /** A route for `resume_url`, made of `verify` and `resumeOnce`. */
  handler<R = unknown>(resume: Resume<R>): (callback: Request) => Promise<Response> {
    return async (callback) => {
      let request: ApprovalRequest<R>;
      try {
        request = this.verify(new Uint8Array(await callback.arrayBuffer()), callback.headers);
      } catch (error) {
        if (!(error instanceof SaysoError)) throw error;
        return new Response(error.message, { status: 401 });
      }
      await this.resumeOnce(request, resume);
      return new Response(null, { status: 204 });
    };
  }

  /**
   * Wraps `run` so that each call asks first, and runs once with the approved arguments. Only the
   * first parameter is reviewed. Anything but a claimed approval throws. A generator's outcome is
   * reported when it ends.
   */
  gate<A extends object, Rest extends unknown[], T>(
    tool: string,
    run: (args: A, ...rest: Rest) => T,
    options: GateOptions | NoInfer<(args: A, ...rest: Rest) => GateOptions> = {},
  ): (args: A, ...rest: Rest) => Promise<Awaited<T>> {
    return async (args, ...rest): Promise<Awaited<T>> => {
      if (!isRecord(args)) throw new TypeError(`${tool} must take an object of arguments`);
      requireData(args, "arguments");
      const { reason, effect, risk, annotations, schema, key, signal, ...context } =
        typeof options === "function" ? options(args, ...rest) : options;
      const calls = [
        {
          tool,
          arguments: args,
          reason,
          effect,
          risk,
          annotations,
          schema: schema ?? schemaOf(args),
        },
      ];
      const request = await this.ask({ ...context, calls }, { key, signal });
      const call = request.calls?.[0];
      if (!call) throw new SaysoError("bad_reply", "The reply holds no call");
      if (call.status !== "approved") throw new NotApprovedError(request, call);

      const claim = await this.claim(request.id, call.id);
      // A lost report must not look like a failed tool, which a model would call again.
      const report = (outcome: Outcome) =>
        this.report(request.id, call.id, outcome).catch((error: Error) =>
          process.emitWarning(`The outcome of ${request.id} was not reported: ${error.message}`),
        );
      let approved: A;
      try {
        signal?.throwIfAborted();
        approved = restoreNumbers(claim.arguments, args, "arguments") as A;
      } catch (error) {
        await report({ status: "failed", detail: `Not run, because of ${kindOf(error)}.` });
        throw error;
      }
      return runAndReport(() => run(approved, ...rest), report);
    };
  }

  #post<T>(id: string, action: string, body: object): Promise<T> {
    const path = `${pathOf(id)}/${action}`;
    return this.#transport.send({ path, webhookId: `${action}:${id}`, body });
  }
}

function pathOf(id: string): string {
  return `/requests/${encodeURIComponent(id)}`;
}
