// Makes tool calls with one of the official TypeScript clients, and prints their results.
// Arguments: the client's name, then JSON that holds `server` and `calls`.

import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { Client as ClientV1 } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport as TransportV1 } from "@modelcontextprotocol/sdk/client/stdio.js";

const { server, calls } = JSON.parse(process.argv[3]);
const info = { name: "interop", version: "0" };
const newest = { versionNegotiation: { mode: { pin: "2026-07-28" } } };
const [client, Transport] = {
  "typescript-1": [new ClientV1(info), TransportV1],
  "typescript-2": [new Client(info), StdioClientTransport],
  "typescript-2-newest": [new Client(info, newest), StdioClientTransport],
}[process.argv[2]];

await client.connect(new Transport(server));
await client.listTools();
const results = [];
for (const [name, args] of calls) results.push(await client.callTool({ name, arguments: args }));
await client.close();
console.log(JSON.stringify(results));
