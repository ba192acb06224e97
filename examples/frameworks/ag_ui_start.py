import json
from uuid import uuid4

import httpx
from sayso import Sayso


def start(url: str, thread: str, prompt: str, user: str) -> None:
    message = {"id": str(uuid4()), "role": "user", "content": prompt}
    run = {"threadId": thread, "runId": str(uuid4()), "messages": [message]}
    run |= {"state": {}, "tools": [], "context": [], "forwardedProps": {}}
    reply = httpx.post(url, json=run, headers={"accept": "text/event-stream"}, timeout=300)
    lines = reply.raise_for_status().content.splitlines()
    events = [json.loads(line[5:]) for line in lines if line.startswith(b"data:")]
    if events[-1].get("outcome", {}).get("type") == "interrupt":
        Sayso().submit(pause={"input": run, "events": events}, requested_by=user)
