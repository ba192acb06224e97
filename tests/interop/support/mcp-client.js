// One of the official TypeScript clients. Its arguments are the client's name and the server as JSON:
// a command, or a URL with headers. Each line of input is a call, and gets a line with its result.

import { createInterface } from "node:readline";

import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { Client as ClientV1 } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport as StdioV1 } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport as HttpV1 } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";

const [name, server] = [process.argv[2], JSON.parse(process.argv[3])];
const info = { name: "interop", version: "0" };
const newest = { versionNegotiation: { mode: { pin: "2026-07-28" } } };
const [client, Stdio, Http] = {
  "typescript-1": [new ClientV1(info, { capabilities: { elicitation: {} } }), StdioV1, HttpV1],
  "typescript-2": [new Client(info), StdioClientTransport, StreamableHTTPClientTransport],
  "typescript-2-newest": [
    new Client(info, newest),
    StdioClientTransport,
    StreamableHTTPClientTransport,
  ],
}[name];

async function call({ tool, arguments: args, timeout, asTask }) {
  const params = { name: tool, arguments: args };
  const options = { timeout: timeout * 1000 };
  if (asTask) {
    const stream = client.experimental.tasks.callToolStream(params, undefined, { task: {} });
    for await (const { result, error } of stream) {
      if (error) throw error;
      if (result) return result;
    }
  }
  if (name === "typescript-1") return client.callTool(params, undefined, options);
  return client.callTool(params, options);
}

if (name === "typescript-1") {
  client.setRequestHandler(ElicitRequestSchema, () => ({ action: "decline" }));
}
const requestInit = { headers: server.headers };
await client.connect(
  server.url ? new Http(new URL(server.url), { requestInit }) : new Stdio(server),
);
console.log(JSON.stringify((await client.listTools()).tools.map((tool) => tool.name)));
for await (const line of createInterface(process.stdin)) {
  const result = await call(JSON.parse(line)).catch((error) => ({ raised: String(error) }));
  console.log(JSON.stringify(result));
}
await client.close();
