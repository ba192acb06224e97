// The gateway's JSON, under its own field names.

export type Arguments = Record<string, unknown>;

export interface SubmittedCall {
  tool: string;
  /** Defaults to the call's position. */
  id?: string;
  /** An object, or JSON text that holds one. */
  arguments?: object | string;
  reason?: string;
  effect?: "read" | "write" | "destructive";
  risk?: "low" | "medium" | "high" | "critical";
  annotations?: object;
  /** A JSON Schema that a person's edit must pass. */
  schema?: object;
  /** False if you would run your own arguments, whatever a person changed. */
  editable?: boolean;
}

export interface Context {
  summary?: string;
  thread?: string;
  run?: string;
  parent_run?: string;
  tenant?: string;
  /** The email address of the person the agent acts for, who may not approve. */
  requested_by?: string;
  /** Seconds. Can only shorten what policy allows. */
  expires_in?: number;
  /** Any JSON. Returned to the agent and never shown. */
  state?: unknown;
}

/** `pause` is a framework's own JSON, for an agent that has a `format`. */
export type Submission = Context & {
  callback?: boolean;
  /** For each call that has none of its own, such as those of a `pause`. */
  annotations?: object;
  /** By the id of such a call, the annotations to give it in place of those. */
  call_annotations?: Record<string, object>;
} & ({ calls: SubmittedCall[]; pause?: never } | { pause: unknown; calls?: never });

export interface Call extends SubmittedCall {
  id: string;
  /** Run the call with these: a person may have edited them. */
  arguments: Arguments;
  status: "pending" | "approved" | "rejected" | "expired" | "cancelled" | "withdrawn";
  revision: number;
  edited: boolean;
  via:
    | "person"
    | "policy"
    | "grant"
    | "observe"
    | "expiry"
    | "agent"
    | "admin"
    | "restore"
    | "stop"
    | null;
  by: string[];
  rules: string[];
  comment: string | null;
  /** Set if a reviewer sent the call back, as `rejected`. Answer it in a new call's `reason`. */
  question: string | null;
  /** A sentence for the model, once the call is settled. */
  message: string | null;
}

export interface ApprovalRequest<R = unknown> extends Context {
  id: string;
  agent: string;
  status: "pending" | "decided";
  created_at: string;
  expires_at: string;
  decided_at: string | null;
  valid_until: string | null;
  /** A reviewer ended the run. */
  stop: boolean;
  calls: Call[];
  /** What to hand back to the framework, once a `pause` is decided. */
  resume?: R;
  /** Why a freeze holds back an approval. The request is `pending` meanwhile. */
  frozen?: string;
  delivery: { status: "none" | "pending" | "delivered" | "failed" | "unknown"; error?: string };
  notice: { status: "none" | "pending" | "posted" | "failed"; error?: string };
}

export interface Claim {
  arguments: Arguments;
  /** Proof for the tool's own server. Absent unless the server has a `signing_key`. */
  receipt?: string;
}

export interface Outcome {
  status: "succeeded" | "failed" | "unknown";
  /** At most 2,000 characters. Audited, and posted in the card's thread. */
  detail?: string;
}
