"""Drives real sayso processes through seeded faults, and has the checker judge what was seen."""

import argparse
import asyncio
import itertools
import json
import shutil
import sys
import tempfile
import time
from collections.abc import Awaitable
from contextlib import AsyncExitStack, suppress
from pathlib import Path
from random import Random

import drills
import httpx
import uvloop
from actors import Clients, Surprise
from checker import judge, shows
from cluster import cluster
from limits import Freeze, Spree
from relay import Relay, relay_to
from seen import Seen, statuses
from settings import OPERATOR, TOKENS, config
from stand_ins import Agent, Slack, deal, serving
from story import Story

# Slack takes an update every 1.2 s, and some are thrown away.
SECONDS_PER_CARD = 3
KILLS_PER_RESTART = 20
STORIES_PER_SPREE = 20
SECONDS_BETWEEN_ERASURES = 3
STORIES_A_SECOND_IN_DRILLS = 2
# Long enough for several leases to lapse, on a busy machine.
WAIT_LIMIT = 150
SLOWEST_READS_A_SECOND = 100


class Run:
    def __init__(self, options, clients, postgres):
        self.options, self.clients, self.postgres = options, clients, postgres
        self.seen, self.slack = clients.seen, clients.slack
        self.begun, self.carded = 0, set()

    async def attempt(self, name: str, work: Awaitable[None]) -> None:
        try:
            async with asyncio.timeout(WAIT_LIMIT):
                await work
        except* (Surprise, TimeoutError) as errors:
            self.seen.surprises.append(f"{name}: {errors.exceptions[0]!r}")

    async def play(self, story):
        await self.attempt(f"{story.key} ({story.plot})", story.play())

    async def play_erasures(self) -> None:
        for number in itertools.count():
            if self.begun == self.options.requests:
                return
            await self.attempt(f"erasure-{number}", drills.erase(self.clients, number))
            await asyncio.sleep(SECONDS_BETWEEN_ERASURES)

    async def drill_replicas(self, relay: Relay, agent: Agent) -> None:
        clients = self.clients
        await self.attempt("roll-out", drills.roll_out(clients, relay))
        await asyncio.gather(
            self.attempt("two configurations", drills.run_side_by_side(clients)),
            self.attempt("silent feed", drills.fall_silent(clients, relay, "feed")),
        )
        # These come later, since a replica that misses its heartbeats rightly counts as gone.
        if self.options.silence_all:
            await self.attempt("silent database", drills.fall_silent(clients, relay, "all"))
        await self.attempt("frozen replica", drills.freeze_a_replica(clients, agent))

    async def amid_stories(self, work: Awaitable[None]) -> None:
        async with asyncio.TaskGroup() as group:
            working, numbers = group.create_task(work), itertools.count(self.options.requests)
            while not working.done():
                story = Story(self.clients, self.options.seed, next(numbers), has_card=False)
                group.create_task(self.play(story))
                await asyncio.sleep(1 / STORIES_A_SECOND_IN_DRILLS)

    async def play_freezes(self):
        for number in itertools.count():
            if self.begun == self.options.requests:
                return
            await self.play(Freeze(self.clients, number))
            # Time for the held callback to go out before the next freeze holds it again.
            await asyncio.sleep(1)

    async def play_stories(self):
        # A slow machine gets fewer requests a second, not an ever longer queue.
        options, room = self.options, asyncio.Semaphore(self.options.rate)

        async def play(story):
            await self.play(story)
            room.release()

        start = time.monotonic()
        async with asyncio.TaskGroup() as group:
            for number in range(options.requests):
                await asyncio.sleep(start + number / options.rate - time.monotonic())
                await room.acquire()
                has_card = number % (options.rate * SECONDS_PER_CARD) == 0
                story = Story(self.clients, options.seed, number, has_card)
                if has_card:
                    self.carded.add(story.key)
                group.create_task(play(story))
                if number % STORIES_PER_SPREE == 0:
                    group.create_task(self.play(Spree(self.clients, options.seed, number)))
                self.begun += 1

    async def break_things(self):
        """Faults follow the count of requests, so that a slow machine still meets them all."""
        options, random = self.options, Random(self.options.seed)
        faults = ["kill"] * options.kills
        if self.postgres:
            faults += ["PostgreSQL restart"] * max(1, options.kills // KILLS_PER_RESTART)
        random.shuffle(faults)
        for slot, fault in enumerate(faults):
            due = (slot + random.uniform(0.2, 1)) / len(faults) * options.requests
            while self.begun < due:
                await asyncio.sleep(0.01)
            await self.note_head()
            # Wait a little, so that the kill hits the next request's work and not an idle server.
            await asyncio.sleep(random.uniform(0, 0.1))
            if fault == "kill":
                replica = random.choice(self.clients.replicas)
                await replica.kill()
                await replica.start()
            else:
                await self.postgres.stop(random.choice(["immediate", "immediate", "fast"]))
                await asyncio.sleep(random.uniform(0, 2))
                await self.postgres.start()
            self.seen.count(fault)

    async def note_head(self):
        async with asyncio.timeout(WAIT_LIMIT):
            page = await self.clients.as_operator(0, "GET", "/audit?order=desc&limit=1")
        self.seen.heads += [f"{row['seq']}:{row['hash']}" for row in page["items"]]

    async def let_jobs_finish(self):
        """Waits a while for callbacks and cards. What is still owed then, the checker reports."""
        carded = {it["request"] for it in self.seen.accepted if it["key"] in self.carded}
        owed = "/deliveries?status=pending&limit=1"
        with suppress(TimeoutError):
            async with asyncio.timeout(WAIT_LIMIT):
                while (await self.clients.as_operator(0, "GET", owed))["items"]:
                    await asyncio.sleep(0.5)
                for id in carded:
                    while await self.card_is_owed(id):
                        await asyncio.sleep(0.5)

    async def card_is_owed(self, id):
        request = await self.clients.read(0, id)
        if not request or request["notice"]["status"] != "posted":
            return request and request["notice"]["status"] == "pending"
        copies = self.slack.shown().get(id)
        return copies and not shows(copies[-1], request["calls"][0]["status"])

    async def read_endings(self):
        keys = iter({it["request"]: it["key"] for it in self.seen.accepted}.items())

        async def read(at):
            for id, key in keys:
                request = await self.clients.read(at, id)
                self.seen.endings[id] = request and {
                    "statuses": statuses(request),
                    "notice": request["notice"]["status"],
                    "has_card": key in self.carded,
                }

        async with asyncio.timeout(WAIT_LIMIT + len(self.seen.accepted) / SLOWEST_READS_A_SECOND):
            await asyncio.gather(*map(read, range(12)))

    async def export(self):
        url = f"http://127.0.0.1:{self.clients.replica(0).port}/admin/v1/audit?format=jsonl"
        headers = {"authorization": f"Bearer {TOKENS[OPERATOR]}"}
        async with httpx.AsyncClient(headers=headers, timeout=WAIT_LIMIT, trust_env=False) as http:
            return (await http.get(url)).raise_for_status().content


async def record(options, folder):
    seen = Seen()
    slack = Slack(seen, deal(f"{options.seed}:slack", clean=12))
    agent = Agent(seen, deal(f"{options.seed}:agent", clean=16))
    async with (
        serving(slack, agent) as stand_ins,
        cluster(folder, options.database, config(stand_ins)) as (replicas, postgres),
        AsyncExitStack() as stack,
    ):
        clients, start = Clients(replicas, slack, stand_ins, seen), time.monotonic()
        run = Run(options, clients, postgres)
        async with asyncio.TaskGroup() as group:
            group.create_task(run.play_stories())
            group.create_task(run.play_freezes())
            group.create_task(run.play_erasures())
            group.create_task(run.break_things())
        print(f"the requests took {time.monotonic() - start:.0f} s", flush=True)
        start = time.monotonic()
        if postgres:
            relay = await stack.enter_async_context(relay_to(postgres.port))
            await run.amid_stories(run.drill_replicas(relay, agent))
        else:
            faults = ["frozen replicas", "silent connections", "rolling changes"]
            seen.left_out |= dict.fromkeys(faults, "SQLite takes one server")
        await run.let_jobs_finish()
        # This comes last and alone, since a step back would put off the stories' expiries.
        await run.attempt("clock step", drills.step_the_clock(clients, folder / "clock"))
        print(f"the drills and the last jobs took {time.monotonic() - start:.0f} s", flush=True)
        await run.read_endings()
        await run.note_head()
        (folder / "audit.jsonl").write_bytes(await run.export())
        clients.hear_buttons()
        seen.cards = slack.shown()
        (folder / "seen.json").write_text(json.dumps(vars(seen)))
        for replica in replicas:
            await replica.kill()
        files = (file.read_bytes() for file in folder.glob("sayso.db*"))
        (folder / "stored").write_bytes(await postgres.dump() if postgres else b"".join(files))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--database", choices=["postgres", "sqlite"], required=True)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--requests", type=int, default=200)
    parser.add_argument("--kills", type=int, default=5)
    parser.add_argument("--rate", type=int, default=15, help="the most new requests a second")
    parser.add_argument(
        "--silence-all",
        action="store_true",
        help="also silence all of one replica's connections to PostgreSQL, not only its feed",
    )
    options = parser.parse_args()

    folder = Path(tempfile.mkdtemp(prefix="sayso-faults-"))
    print(f"seed {options.seed} on {options.database}; a failed run leaves {folder}", flush=True)
    uvloop.run(record(options, folder))
    if not judge(folder):
        sys.exit(1)
    shutil.rmtree(folder)


if __name__ == "__main__":
    main()
