"""A budget and a freeze, pressed from every replica at once."""

import asyncio
import json
import time
from random import Random

from settings import CAP_CENTS, OPERATOR

PAYMENTS = 8
FROZEN_SECONDS = 1


class Spree:
    """Payments to one payee that together pass the cap. Those that are asked about expire."""

    plot = "spree"

    def __init__(self, clients, seed, number):
        self.clients, self.key = clients, f"spree-{number}"
        self.random = Random(f"{seed}:{self.key}")

    async def play(self):
        await asyncio.gather(*map(self.pay, range(PAYMENTS)))

    async def pay(self, number):
        calls = [
            {
                "id": str(position),
                "tool": "pay",
                "arguments": {
                    "payee": self.random.choice([self.key, self.key.upper()]),
                    "cents": self.random.randrange(CAP_CENTS // 6, CAP_CENTS // 3),
                },
            }
            for position in range(self.random.choice([1, 1, 2]))
        ]
        key = f"{self.key}-{number}"
        pause = {"calls": calls, "run": key, "callback": False, "expires_in": 1}
        request = await self.clients.submit(number, key, pause)
        await self.clients.wait(number, request["id"])


class Freeze:
    """A freeze of transfers, and every way to get an approval past it. One may run at a time."""

    plot = "freeze"

    def __init__(self, clients, number):
        self.clients, self.key, self.at = clients, f"freeze-{number}", number

    async def play(self):
        clients = self.clients
        # Each transfer is allowed at once, and is handed over when the call beside it is decided.
        called, polled = [await self.submit(f"before-{it}", it, "refund") for it in (True, False)]
        async with asyncio.TaskGroup() as group:
            racing = [group.create_task(self.submit(f"racing-{it}", False)) for it in range(3)]
            await self.freeze()
        freeze = {"acknowledged": time.monotonic(), "callbacks": [called["id"]]}
        async with asyncio.TaskGroup() as group:
            for lane in range(3):
                group.create_task(self.submit(f"during-{lane}", False))
                group.create_task(self.claim(lane, racing[lane].result()["id"]))
            for request in (called, polled):
                await clients.decide(self.at + 1, request["id"], "1", OPERATOR, "approve")
            for lane in range(3):
                group.create_task(self.read(lane, polled["id"]))
                group.create_task(self.claim(lane, polled["id"]))
            await asyncio.sleep(FROZEN_SECONDS)
        clients.seen.freezes.append(freeze | {"lifting": time.monotonic()})
        await self.lift()
        await clients.wait(self.at, polled["id"])
        await clients.claim(self.at, polled["id"], "0", "worker")

    async def as_operator(self, method, path, expected, body=""):
        def attempt(turn):
            return self.clients.try_as(OPERATOR, turn, method, path, body)

        return await self.clients.insist(self.at, attempt, expected)

    async def freeze(self):
        order = json.dumps({"reason": self.key, "tools": ["transfer"]})
        await self.as_operator("POST", "/freezes", [201], order)

    async def lift(self):
        """A freeze whose reply was lost has been sent again, so there may be several."""
        for freeze in (await self.as_operator("GET", "/freezes", [200])).json()["items"]:
            await self.as_operator("DELETE", f"/freezes/{freeze['id']}", [200, 404])

    def note(self, kind, id, sent, is_approved):
        handover = {"request": id, "kind": kind, "sent": sent, "is_approved": is_approved}
        self.clients.seen.handovers.append(handover | {"answered": time.monotonic()})

    async def submit(self, name, callback, *beside):
        key, sent = f"{self.key}-{name}", time.monotonic()
        calls = [
            {"id": str(position), "tool": tool, "arguments": {}}
            for position, tool in enumerate(["transfer", *beside])
        ]
        self.at += 1
        pause = {"calls": calls, "run": key, "callback": callback}
        request = await self.clients.submit(self.at, key, pause)
        self.note("submission", request["id"], sent, request["calls"][0]["status"] == "approved")
        return request

    async def read(self, lane, id):
        sent = time.monotonic()
        request = await self.clients.read(lane, id)
        self.note("read", id, sent, request["calls"][0]["status"] == "approved")

    async def claim(self, lane, id):
        sent, body = time.monotonic(), {"call": "0", "claimant": "worker"}
        path = f"/requests/{id}/claim"
        reply = await self.clients.as_agent(lane, "POST", path, f"claim:{id}", body, [200, 409])
        self.note("claim", id, sent, reply.status == 200)
