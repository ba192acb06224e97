import type { ApprovalRequest, Call } from "./types.js";

/** sayso refused, could not be reached, or did not sign a callback. */
export class SaysoError extends Error {
  override name = "SaysoError";

  constructor(
    /** One of the gateway's codes, or `unreachable` or `bad_reply`. */
    readonly code: string,
    message: string,
    /** The HTTP status, if there was a reply. */
    readonly status?: number,
    options?: ErrorOptions,
  ) {
    super(message, options);
  }
}

/** A gated function did not run. The message is written for the model. */
export class NotApprovedError extends Error {
  override name = "NotApprovedError";
  readonly status: Call["status"];
  /** A reviewer ended the run. */
  readonly stop: boolean;
  /** What a reviewer wants to know, if they sent the call back. The message includes it. */
  readonly question: string | null;
  readonly requestId: string;

  // The error keeps no arguments, because errors end up in logs.
  constructor(request: ApprovalRequest, call: Call) {
    super(call.message ?? `The tool ${call.tool} was not run: the call is ${call.status}.`);
    this.status = call.status;
    this.stop = request.stop;
    this.question = call.question;
    this.requestId = request.id;
  }
}

/** An error's kind without its message, which may hold what a chat channel should not see. */
export function kindOf(error: unknown): string {
  return error instanceof Error ? error.name : "an error";
}
