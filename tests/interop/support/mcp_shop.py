"""An MCP server on the official SDK. It notes each execution in the file that it is given.

With a port as a second argument, it serves Streamable HTTP there in place of stdio.
"""

import json
import sys

from mcp.server.mcpserver import Context, MCPServer
from mcp.types import InputRequiredResult, ToolAnnotations

shop = MCPServer("shop", log_level="WARNING")


def run(tool: str, ctx: Context, **arguments: int) -> str:
    with open(sys.argv[1], "a") as executions:
        print(json.dumps([tool, arguments, ctx.protocol_version]), file=executions)
    return f"{tool} done"


@shop.tool(annotations=ToolAnnotations(read_only_hint=True))
def get_order(order: int, ctx: Context) -> str:
    """Looks up an order."""
    return run("get_order", ctx, order=order)


@shop.tool()
def issue_refund(order: int, amount: int, ctx: Context) -> str:
    return run("issue_refund", ctx, order=order, amount=amount)


@shop.tool(annotations=ToolAnnotations(destructive_hint=True))
def delete_customer(customer: int, ctx: Context) -> str:
    return run("delete_customer", ctx, customer=customer)


@shop.tool()
def ship(order: int, ctx: Context) -> str | InputRequiredResult:
    if ctx.request_state is None:
        return InputRequiredResult(request_state="packed")
    return run("ship", ctx, order=order)


if len(sys.argv) > 2:
    shop.run("streamable-http", host="127.0.0.1", port=int(sys.argv[2]))
else:
    shop.run()
