// Resuming an agent at most once, however often and wherever its callback arrives.
import { randomUUID } from "node:crypto";

import type { Sayso } from "./client.js";
import { kindOf, SaysoError } from "./errors.js";
import type { ApprovalRequest, Call, Claim } from "./types.js";

/** `claims` holds each approved call's claim, by call id. */
export type Resume<R> = (request: ApprovalRequest<R>, claims: Map<string, Claim>) => unknown;

const REMEMBERED_REQUESTS = 10_000;

interface Attempt {
  claimant: string;
  resumed: boolean;
}

export class Resumer {
  /**
   * A claimant lasts until its request resumes. So when sayso goes away between two claims, a later
   * delivery to this process takes up the ones already won.
   */
  readonly #attempts = new Map<string, Attempt>();

  constructor(
    private readonly sayso: Sayso,
    private readonly claimResume: (requestId: string, claimant: string) => Promise<void>,
    private readonly firstTime?: (requestId: string) => boolean | Promise<boolean>,
  ) {}

  async once<R>(request: ApprovalRequest<R>, resume: Resume<R>): Promise<boolean> {
    if (request.status !== "decided") throw new Error(`${request.id} is not decided yet`);
    const attempt = this.#attempt(request.id);
    if (attempt.resumed) return false;

    const approved = request.calls.filter((call) => call.status === "approved");
    const claims = await this.#claimAll(request.id, approved, attempt.claimant);
    if (!claims) return false;
    if (!approved.length && !(await this.#isFirst(request.id, attempt.claimant))) return false;
    // Overlapping deliveries to this process share a claimant, so both can get this far.
    if (attempt.resumed) return false;
    attempt.resumed = true;

    try {
      await resume(request, claims);
      return true;
    } catch (error) {
      const detail = `The agent threw ${kindOf(error)} while resuming. The tool may have run.`;
      await Promise.allSettled(
        approved.map(({ id }) => this.sayso.report(request.id, id, { status: "failed", detail })),
      );
      throw error;
    }
  }

  /** For a request that has no approved call to claim. */
  async #isFirst(id: string, claimant: string): Promise<boolean> {
    if (this.firstTime) return this.firstTime(id);
    try {
      await this.claimResume(id, claimant);
    } catch (error) {
      if (!(error instanceof SaysoError)) throw error;
      if (error.code === "already_claimed") return false;
      // An older server has no such route. No gated tool can run, so memory is enough.
      if (error.status !== 404) throw error;
    }
    return true;
  }

  /** In order, so that the first call settles a race and workers never split a request. */
  async #claimAll(id: string, calls: Call[], claimant: string) {
    const claims = new Map<string, Claim>();
    for (const call of calls) {
      try {
        claims.set(call.id, await this.sayso.claim(id, call.id, { claimant }));
      } catch (error) {
        if (!claims.size && error instanceof SaysoError && error.code === "already_claimed") return;
        throw error;
      }
    }
    return claims;
  }

  #attempt(id: string): Attempt {
    const attempt = this.#attempts.get(id) ?? { claimant: randomUUID(), resumed: false };
    this.#attempts.set(id, attempt);
    if (this.#attempts.size > REMEMBERED_REQUESTS) {
      this.#attempts.delete(this.#attempts.keys().next().value as string);
    }
    return attempt;
  }
}
