"""An official MCP client in a process of its own, which a test tells what to call."""

import json
import subprocess
import sys
from pathlib import Path

SUPPORT = Path(__file__).parent / "support"


class McpClient:
    def __init__(self, name, server):
        is_python = name.startswith("python")
        script = SUPPORT / ("mcp_client.py" if is_python else "mcp-client.js")
        command = [sys.executable if is_python else "node", script, name, json.dumps(server)]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.process = subprocess.Popen(command, text=True, **pipes)

    def __enter__(self):
        self.tools = json.loads(self.process.stdout.readline())
        return self

    def __exit__(self, *_):
        try:
            self.process.communicate(timeout=20)
        finally:
            self.process.kill()

    def begin(self, tool, arguments, timeout=60, as_task=False):
        call = {"tool": tool, "arguments": arguments, "timeout": timeout, "asTask": as_task}
        print(json.dumps(call), file=self.process.stdin, flush=True)

    def result(self):
        """Whether the call failed, and the text that a model would read or the client raised."""
        result = json.loads(self.process.stdout.readline())
        if "raised" in result:
            return True, f"raised: {result['raised']}"
        return bool(result.get("isError")), " ".join(block["text"] for block in result["content"])

    def call(self, *call, **options):
        self.begin(*call, **options)
        return self.result()
