// The real sayso binary, with a person who decides and a server that receives callbacks.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { buffer } from "node:stream/consumers";
import { after } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

import { type ApprovalRequest, Sayso, type SaysoOptions } from "sayso";

const BINARY = process.env.SAYSO_TEST_BINARY ?? resolve("../../target/debug/sayso");
const PATIENCE_MS = 30_000;

export const secret = `whsec_${randomBytes(32).toString("base64")}`;
const token = randomBytes(32).toString("hex");

export async function eventually<T>(look: () => T | undefined | Promise<T | undefined>) {
  for (const deadline = Date.now() + PATIENCE_MS; Date.now() < deadline; await sleep(20)) {
    const found = await look();
    if (found) return found;
  }
  assert.fail(`never true: ${look}`);
}

/** Starts sayso for the tests of one file. Its agent is `support`. */
export async function startSayso(format = "") {
  const callbacks: Request[] = [];
  const bodies: string[] = [];
  // Answers 503, so that each callback stays owed and sayso itself sends it again.
  const receiver = createServer(async (request, response) => {
    const [headers, body] = [request.headers as Record<string, string>, await buffer(request)];
    callbacks.push(new Request("http://agent.invalid/", { method: "POST", headers, body }));
    bodies.push(body.toString());
    response.writeHead(503).end();
  }).listen(0, "127.0.0.1");
  await once(receiver, "listening");

  const folder = await mkdtemp(join(tmpdir(), "sayso-"));
  const launch = async (listen: string, extra = "") => {
    const resumeUrl = `http://127.0.0.1:${(receiver.address() as AddressInfo).port}/`;
    await writeFile(join(folder, "sayso.toml"), config(listen, resumeUrl, format) + extra);
    const env = { SAYSO_LOG: "error" };
    const child = spawn(BINARY, ["serve"], {
      cwd: folder,
      env,
      stdio: ["ignore", "pipe", "inherit"],
    });
    await once(child, "spawn");
    for await (const line of createInterface(child.stdout)) {
      return { child, url: line.replace("sayso is listening on ", "") };
    }
    assert.fail("sayso did not start");
  };
  receiver.unref();
  let running = await launch("127.0.0.1:0");
  const { url } = running;
  const kill = async () => {
    running.child.kill("SIGKILL");
    await once(running.child, "exit");
  };
  after(async () => {
    await kill();
    receiver.close();
    await rm(folder, { recursive: true });
  });

  async function admin<T>(path: string, body?: string): Promise<T> {
    const headers = { authorization: `Bearer ${token}`, "content-type": "application/json" };
    const method = body ? "POST" : "GET";
    const reply = await fetch(`${url}/admin/v1${path}`, { method, headers, body });
    assert.ok(reply.ok, await reply.clone().text());
    return (await reply.json()) as T;
  }
  const list = async (query: string) =>
    (await admin<{ items: ApprovalRequest[] }>(`/requests?${query}`)).items;

  return {
    url,
    list,
    client: (options?: SaysoOptions) => new Sayso({ url, agent: "support", secret, ...options }),
    pending: (thread: string) =>
      eventually(async () => (await list(`status=pending&thread=${thread}`))[0]),
    /** Takes JSON text too, for digits that `JSON.stringify` cannot write. */
    decide: (id: string, body: object | string) =>
      admin(`/requests/${id}/decisions`, typeof body === "string" ? body : JSON.stringify(body)),
    cancel: (id: string) => admin(`/requests/${id}/cancel`, "{}"),
    /** The audit rows' details for one kind of event. */
    async audit(id: string, event: string) {
      type Rows = { items: { detail: Record<string, unknown> }[] };
      const { items } = await admin<Rows>(`/audit?request=${id}&event=${event}`);
      return items.map((row) => row.detail);
    },
    /** A request's first callback, or a later one. */
    callback: (id: string, index = 0) =>
      eventually(() => callbacks.filter((_, at) => bodies[at]!.includes(id))[index]?.clone()),
    /** Kills sayso and starts it again, with more configuration. */
    async restart(extra = "") {
      await kill();
      running = await launch(new URL(url).host, extra);
    },
  };
}

export const approveAll = { rest: { action: "approve" } };
export const rejectAll = { rest: { action: "reject", comment: "Not today" } };

function config(listen: string, resumeUrl: string, format: string): string {
  return `
listen = "${listen}"
signing_key = "whsk_${secret.slice("whsec_".length)}"

[agents.support]
secret = "${secret}"
resume_url = "${resumeUrl}"
${format && `format = "${format}"`}

[[people]]
email = "mia@example.com"
tier = "admin"

[tokens.mia]
token = "${token}"
scopes = ["read", "decide", "manage"]
person = "mia@example.com"

[[rules]]
name = "lookups"
tools = ["get_*"]
verdict = "allow"

[[rules]]
name = "no-drops"
tools = ["drop_*"]
verdict = "deny"
`;
}
