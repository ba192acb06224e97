"""Faults that need a scene set for them. Each notes what it saw, and the checker judges it."""

import asyncio
import itertools
import json
import signal
import time
from pathlib import Path
from typing import Any

from actors import Clients, eventually
from cluster import Replica
from relay import Relay
from seen import Seen
from settings import CLOCK_STEP_SECONDS, KEPT, NEWER, OPERATOR, PEOPLE
from stand_ins import Agent

# Long enough for several leases to lapse, on a busy machine.
PATIENCE = 90
WATCHED_AFTER_THAW = 2
# Any replica may pick up a callback, so it takes several for the older one to meet one.
NEW_AGENTS_CALLBACKS = 6


def only(clients: Clients, *replicas: Replica) -> Clients:
    """Clients whose retries stay with these replicas."""
    return Clients(replicas, clients.slack, clients.stand_ins, clients.seen)


async def ask(
    clients: Clients, key: str, tool: str = "refund", callback: bool = False, **arguments: str
) -> str:
    calls = [{"id": "0", "tool": tool, "arguments": arguments}]
    request = await clients.submit(0, key, {"calls": calls, "run": key, "callback": callback})
    return request["id"]


async def post(clients: Clients, at: int, path: str, body: Any, expected: list[int]) -> None:
    text = json.dumps(body)
    await clients.insist(at, lambda it: clients.try_as(OPERATOR, it, "POST", path, text), expected)


async def outcome(clients: Clients, id: str, part: str) -> str:
    """Waits for the request's `delivery` or `notice` to end. Gives `pending` if it does not."""
    deadline = time.monotonic() + PATIENCE
    while True:
        status = (await clients.read(0, id))[part]["status"]
        if status != "pending" or time.monotonic() > deadline:
            return status
        await asyncio.sleep(0.2)


async def erase(clients: Clients, number: int) -> None:
    """A customer is forgotten, whose calls are claimed, approved and rejected. Another is kept."""
    key, text = f"erasure-{number}", f"forget-{number}-me@customer.example"
    # The long text spills over a page of the database.
    ids = [await ask(clients, f"{key}-{it}", to=text, body=f"{text} " * 90 * it) for it in range(3)]
    kept = await ask(clients, f"{key}-kept", to=KEPT)
    for id, action in zip([*ids, kept], ["approve", "approve", "reject", "reject"], strict=True):
        await clients.decide(number, id, "0", OPERATOR, action)
    await clients.claim(number, ids[0], "0", "worker")
    await post(clients, number, "/erasures", {"matching": text, "reason": "Asked to"}, [200])
    clients.seen.erasures.append({"text": text, "requests": ids, "unclaimed": ids[1]})
    await clients.claim(number + 1, ids[1], "0", "worker")


async def roll_out(clients: Clients, relay: Relay) -> None:
    """Gives all replicas but the first the newer configuration. The last goes behind the relay."""
    for replica in clients.replicas[1:]:
        await replica.terminate()
        config = replica.config.read_text() + NEWER.format(stand_ins=clients.stand_ins)
        if replica is clients.replicas[-1]:
            config = config.replace(f":{relay.target}/postgres", f":{relay.port}/postgres")
        replica.config.write_text(config)
        await replica.start()


async def run_side_by_side(clients: Clients) -> None:
    """A newer replica takes the requests, and the older one takes the decisions."""
    old, new = only(clients, clients.replicas[0]), only(clients, clients.replicas[1])
    # Its requests are noted apart, since the agent `shop` cannot read them.
    sales = Clients(new.replicas, new.slack, new.stand_ins, Seen(), agent="sales")

    async def call_back(number: int) -> str:
        id = await ask(sales, f"sales-{number}", callback=True)
        await old.decide(0, id, "0", OPERATOR, "approve")
        return await outcome(sales, id, "delivery")

    id, vote = await ask(new, "quorum", "wire"), {"decisions": {"0": {"action": "approve"}}}
    await post(old, 0, f"/requests/{id}/decisions", vote, [200, 409])
    votes = [(await new.read(0, id))["calls"][0]["status"]]
    await old.decide(0, id, "0", list(PEOPLE)[-1], "approve")
    votes.append((await new.read(0, id))["calls"][0]["status"])
    deliveries = await asyncio.gather(*map(call_back, range(NEW_AGENTS_CALLBACKS)))
    clients.seen.rollouts.append({"request": id, "votes": votes, "deliveries": deliveries})


async def fall_silent(clients: Clients, relay: Relay, what: str) -> None:
    """An agent waits at the replica behind the relay, for a decision that another one takes."""
    others, relayed = only(clients, *clients.replicas[:-1]), only(clients, clients.replicas[-1])
    id = await ask(others, f"silence-{what}")
    await eventually(lambda: relay.live(only_feed=True), PATIENCE)
    async with asyncio.TaskGroup() as group:
        group.create_task(relayed.wait(0, id))
        # The poll must have read the request by then, or it would need no wake-up.
        await asyncio.sleep(1)
        links = relay.live(only_feed=what == "feed")
        for link in links:
            link.is_silent = True
        await others.decide(0, id, "0", OPERATOR, "approve")
        decided = time.monotonic()
    silence = {"what": what, "connections": len(links), "lag": time.monotonic() - decided}
    is_replaced = await eventually(lambda: relay.live(only_feed=True), PATIENCE)
    clients.seen.silences.append(silence | {"is_replaced": bool(is_replaced)})


async def freeze_a_replica(clients: Clients, agent: Agent) -> None:
    """Stops a replica amid a callback that fails, until another has taken over and delivered it."""
    id = await ask(clients, "thaw", callback=True)
    caught = asyncio.get_running_loop().create_future()

    def stop(name: str) -> None:
        [sender] = (it for it in clients.replicas if it.name == name)
        sender.process.send_signal(signal.SIGSTOP)
        caught.set_result(sender)

    agent.ambushes[id] = stop
    async with asyncio.TaskGroup() as group:
        # The replica that takes the decision may be stopped before it answers.
        group.create_task(clients.decide(0, id, "0", OPERATOR, "approve"))
        frozen = await caught
        others = only(clients, *(it for it in clients.replicas if it is not frozen))
        try:
            deliveries = [await outcome(others, id, "delivery")]
        finally:
            frozen.process.send_signal(signal.SIGCONT)
    # The watch begins once the replica answers again, however long that takes.
    await only(clients, frozen).read(0, id)
    for _ in range(WATCHED_AFTER_THAW * 10):
        deliveries.append((await clients.read(0, id))["delivery"]["status"])
        await asyncio.sleep(0.1)
    clients.seen.thaws.append({"request": id, "deliveries": deliveries})


async def step_the_clock(clients: Clients, clock: Path) -> None:
    """Every clock runs ahead while a card is posted, and is put right with a restart."""
    replicas = clients.replicas

    def set_ahead(seconds: int) -> None:
        # A replica must never read a half-written file.
        (draft := clock.with_suffix(".new")).write_text(str(seconds * 1_000_000))
        draft.replace(clock)

    def is_logged(words: str) -> bool:
        return any(words in replica.log.read_text() for replica in replicas)

    async def restart() -> None:
        # A killed replica would keep its leases, and those would last as long as the step.
        await asyncio.gather(*(replica.terminate() for replica in replicas))
        set_ahead(0)
        await asyncio.gather(*(it.start(SAYSO_TEST_CLOCK=str(clock)) for it in replicas))

    await restart()
    if not is_logged("the test clock is on"):
        clients.seen.left_out["clock steps"] = "only a debug build can step its clock"
        return
    # A card that is late must be the clock's doing.
    clients.slack.faults = itertools.repeat(None)
    set_ahead(CLOCK_STEP_SECONDS)
    early = await ask(clients, "clock-ahead", "deploy")
    notices = [await outcome(clients, early, "notice")]
    await restart()
    asked = time.time()
    late = await ask(clients, "clock-right", "deploy")
    notices.append(await outcome(clients, late, "notice"))
    step = {"early": early, "late": late, "asked": asked, "notices": notices}
    step["is_logged"] = await eventually(lambda: is_logged("the clock went back"), PATIENCE / 3)
    clients.seen.clock_steps.append(step)
    for id in (early, late):
        await clients.cancel(0, id, "admin")
