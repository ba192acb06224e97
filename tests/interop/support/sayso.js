// The real binary, with one agent that submits to it.

import assert from "node:assert/strict";
import { execFile, spawn } from "node:child_process";
import { createHmac, randomBytes, randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";

import { ROOT } from "./inputs.js";

const BINARY = process.env.SAYSO_TEST_BINARY ?? join(ROOT, "target/debug/sayso");
const KEY = randomBytes(32);

export const ADA = "ada@example.com";
export const MIA = "mia@example.com";

const AGENT = `[agents.support]\nsecret = "whsec_${KEY.toString("base64")}"`;
const PEOPLE = `
[[people]]
email = "${ADA}"
tier = "admin"

[[people]]
email = "${MIA}"
tier = "manager"
`;

export class Sayso {
  #folder = mkdtempSync(join(tmpdir(), "sayso-"));
  #process;
  #config;
  #agent;
  #secondsAhead = 0;
  url = "http://127.0.0.1:0";
  log = "";

  static async start(config, agentSettings = "") {
    const sayso = new Sayso();
    sayso.#agent = `${AGENT}\n${agentSettings}`;
    sayso.#write(config);
    sayso.advance(0);
    await sayso.#serve();
    // From here on it keeps the port that it was given.
    sayso.#write(config);
    return sayso;
  }

  #write(config) {
    this.#config = config;
    const listen = `listen = "${new URL(this.url).host}"`;
    writeFileSync(
      join(this.#folder, "sayso.toml"),
      [listen, config, this.#agent, PEOPLE].join("\n"),
    );
  }

  async #serve() {
    const env = { SAYSO_TEST_CLOCK: join(this.#folder, "clock") };
    this.#process = spawn(BINARY, ["serve"], { cwd: this.#folder, env });
    this.#process.stderr.on("data", (text) => (this.log += text));
    const lines = createInterface(this.#process.stdout);
    const [line] = await Promise.race([once(lines, "line"), once(this.#process, "close")]);
    assert.match(String(line), /is listening/, this.log);
    [this.url] = line.match(/http:\/\/[\d.]+:\d+/);
  }

  async #kill() {
    if (this.#process.kill("SIGKILL")) await once(this.#process, "close");
  }

  /** Moves the clock of a debug build. The agent's signatures hold for five minutes of that. */
  advance(seconds) {
    this.#secondsAhead += seconds;
    const clock = join(this.#folder, "clock");
    writeFileSync(`${clock}.new`, String(this.#secondsAhead * 1e6));
    renameSync(`${clock}.new`, clock);
  }

  async restart(whileDown) {
    await this.#kill();
    await whileDown?.();
    await this.#serve();
  }

  async reload(change) {
    this.#write(change(this.#config));
    const from = this.log.length;
    this.#process.kill("SIGHUP");
    while (!this.log.includes("the reload is", from)) await sleep(20);
    assert(this.log.includes("the reload is in force", from), this.log);
  }

  async stop() {
    await this.#kill();
    rmSync(this.#folder, { recursive: true });
  }

  /** Runs a command beside the server. */
  run(...args) {
    return new Promise((resolve) =>
      execFile(BINARY, args, { cwd: this.#folder, env: {} }, (error, stdout, stderr) =>
        resolve({ code: error?.code ?? 0, stdout, stderr }),
      ),
    );
  }

  async #send(method, path, id, body) {
    const now = Math.floor(Date.now() / 1000);
    const signed = createHmac("sha256", KEY).update(`${id}.${now}.${body ?? ""}`);
    const headers = {
      "content-type": "application/json",
      "webhook-id": id,
      "webhook-timestamp": now,
      "webhook-signature": `v1,${signed.digest("base64")}`,
    };
    const reply = await fetch(`${this.url}/v1/agents/support${path}`, { method, headers, body });
    const text = await reply.text();
    assert(reply.ok, text);
    return JSON.parse(text);
  }

  submit(pause) {
    return this.#send("POST", "/requests", randomUUID(), JSON.stringify(pause));
  }

  ask(tool, args) {
    return this.submit({ calls: [{ tool, arguments: args }] });
  }

  /** A request's first call, as the agent now sees it. */
  async call({ id }) {
    return (await this.#send("GET", `/requests/${id}`, `get:${id}`)).calls[0];
  }
}
