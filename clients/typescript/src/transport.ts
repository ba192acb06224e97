// Signed requests to the gateway. Every route is safe to repeat with the same id and bytes.
import { setTimeout as sleep } from "node:timers/promises";

import type { Webhook } from "standardwebhooks";

import { SaysoError } from "./errors.js";
import { isRecord, parse, stringify } from "./json.js";

export type Fetch = (url: string, init: RequestInit) => Promise<Response>;

export const HOLD_SECONDS = 30;
const WRITE_TIMEOUT_MS = 15_000;
const READ_TIMEOUT_MS = HOLD_SECONDS * 1000 + WRITE_TIMEOUT_MS;
const FIRST_PAUSE_MS = 200;
const LONGEST_PAUSE_MS = 5000;

interface Message {
  path: string;
  webhookId: string;
  /** Makes it a POST. */
  body?: object;
  signal?: AbortSignal;
  /** Retries go on until this time, if that is longer than usual. */
  until?: number;
}

export class Transport {
  // Private fields, so that logging a client prints no key.
  readonly #webhook: Webhook;

  constructor(
    private readonly base: string,
    webhook: Webhook,
    private readonly fetch: Fetch,
    private readonly retryMs: number,
  ) {
    this.#webhook = webhook;
  }

  async send<T>({ path, webhookId, body, signal, until = 0 }: Message): Promise<T> {
    const text = body && stringify(body);
    const deadline = Math.max(until, Date.now() + this.retryMs);
    for (let backoff = FIRST_PAUSE_MS; ; backoff = Math.min(backoff * 2, LONGEST_PAUSE_MS)) {
      signal?.throwIfAborted();
      const reply = await this.#try(path, webhookId, text, signal);
      if ("value" in reply) return reply.value as T;

      const { status } = reply.error;
      const transient = status === undefined || status === 408 || status === 429 || status >= 500;
      const pause = Math.max(reply.retryAfterMs ?? 0, backoff * (0.5 + Math.random() / 2));
      if (!transient || Date.now() + pause > deadline) throw reply.error;
      // If the sleep is aborted, the next iteration throws the signal's own reason.
      await sleep(pause, undefined, { signal }).catch(() => {});
    }
  }

  async #try(path: string, id: string, body?: string, signal?: AbortSignal): Promise<Reply> {
    const now = new Date();
    const headers = new Headers({
      "content-type": "application/json",
      ...signatureHeaders(this.#webhook, id, now, body ?? ""),
    });
    const controller = new AbortController();
    const abort = () => controller.abort();
    const timer = setTimeout(abort, body ? WRITE_TIMEOUT_MS : READ_TIMEOUT_MS);
    // A write in flight is not aborted, so that its caller learns the id of what to cancel.
    if (!body) signal?.addEventListener("abort", abort);
    try {
      const { fetch } = this;
      const response = await fetch(this.base + path, {
        method: body ? "POST" : "GET",
        headers,
        body,
        redirect: "manual",
        signal: controller.signal,
      });
      return read(response, await response.text());
    } catch (cause) {
      signal?.throwIfAborted();
      const message = `sayso did not answer at ${new URL(this.base).origin}`;
      return { error: new SaysoError("unreachable", message, undefined, { cause }) };
    } finally {
      clearTimeout(timer);
      signal?.removeEventListener("abort", abort);
    }
  }
}

export function signatureHeaders(webhook: Webhook, id: string, now: Date, body: string) {
  return {
    "webhook-id": id,
    "webhook-timestamp": String(Math.floor(now.getTime() / 1000)),
    "webhook-signature": webhook.sign(id, now, body),
  };
}

type Reply = { value: unknown } | { error: SaysoError; retryAfterMs?: number };

function read({ ok, status, headers }: Response, text: string): Reply {
  if (status === 204) return { value: undefined };
  const value = parseObject(text);
  if (ok && value) return { value };
  const error =
    typeof value?.code === "string"
      ? new SaysoError(value.code, String(value.detail), status)
      : new SaysoError("bad_reply", `The reply (HTTP ${status}) is not from sayso`, status);
  return { error, retryAfterMs: Number(headers.get("retry-after")) * 1000 || 0 };
}

function parseObject(text: string): Record<string, unknown> | undefined {
  try {
    const value = parse(text);
    return isRecord(value) ? value : undefined;
  } catch {
    return undefined;
  }
}
