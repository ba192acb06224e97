"""The official Python client, with the arguments, input and output of `mcp-client.js`."""

import asyncio
import json
import sys

from mcp import Client, MCPError, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client
from mcp.shared._httpx_utils import create_mcp_http_client


async def main(name, server):
    if "url" in server:
        http = create_mcp_http_client(headers=server["headers"])
        transport = streamable_http_client(server["url"], http_client=http)
    else:
        transport = StdioServerParameters(**server)
    async with Client(transport, mode="legacy" if name == "python-legacy" else "auto") as client:
        print(json.dumps([tool.name for tool in (await client.list_tools()).tools]), flush=True)
        while line := await asyncio.to_thread(sys.stdin.readline):
            call = json.loads(line)
            try:
                result = await client.call_tool(call["tool"], call["arguments"], call["timeout"])
                print(result.model_dump_json(by_alias=True), flush=True)
            except MCPError as error:
                print(json.dumps({"raised": str(error)}), flush=True)


asyncio.run(main(sys.argv[1], json.loads(sys.argv[2])))
