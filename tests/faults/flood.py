"""One agent floods a channel on three replicas, and a quiet one asks once."""

import asyncio
import itertools
import json
import sys
import tempfile
import time
from pathlib import Path

import uvloop
from actors import Clients, eventually
from cluster import cluster
from seen import Seen
from settings import OPERATOR, config
from stand_ins import Agent, Slack, serving

ASKS, AT_ONCE = 2000, 50
QUIET_WITHIN = 10
MOST_CARDS = 10
# Long enough for the lease of a killed replica to lapse, on a busy machine.
PATIENCE = 90
# Slack takes one post a second in a channel. The rest is for the error of our own clock readings.
LEAST_GAP = 0.95
FLOOD, ENDED, QUIET = "in a flood from shop", "Nothing waits any more", "deploy from pager"


def flaws(posts, is_ended):
    """`posts` has each post's headline, after its seconds since the quiet agent asked."""
    floods = sum(FLOOD in headline for _, headline in posts)
    if floods != 1:
        yield f"{floods} messages stand for the flood"
    if len(posts) - floods > MOST_CARDS:
        yield f"{len(posts) - floods} cards were posted"
    if not any(QUIET in headline and at <= QUIET_WITHIN for at, headline in posts):
        yield f"the quiet agent had no card within {QUIET_WITHIN} s"
    if any(later - at < LEAST_GAP for (at, _), (later, _) in itertools.pairwise(posts)):
        yield "posts came faster than one a second"
    if not is_ended:
        yield "the flood's message does not say that it is over"


def pause(number):
    calls = [{"id": "0", "tool": "deploy", "arguments": {"build": number}}]
    return {"calls": calls, "callback": False}


async def play(folder):
    seen, no_faults = Seen(), itertools.repeat(None)
    slack = Slack(seen, no_faults)
    async with (
        serving(slack, Agent(seen, no_faults)) as stand_ins,
        cluster(folder, "postgres", config(stand_ins)) as (replicas, _),
        asyncio.timeout(4 * PATIENCE),
    ):
        loud, numbers = Clients(replicas, slack, stand_ins, seen), iter(range(ASKS))
        quiet = Clients(replicas, slack, stand_ins, seen, agent="pager")

        async def ask():
            for number in numbers:
                await loud.submit(number, f"ask-{number}", pause(number))

        flooding = asyncio.gather(*(ask() for _ in range(AT_ONCE)))
        await eventually(lambda: len(seen.accepted) > ASKS / 2, PATIENCE)
        asked_at = time.monotonic()
        await quiet.submit(0, "page", pause(0))
        await flooding
        await eventually(lambda: any(QUIET in headline for _, headline in slack.posts), PATIENCE)

        await replicas[0].kill()
        await replicas[0].start()
        body = json.dumps({"agent": "shop"})
        await loud.insist(
            1, lambda at: loud.try_as(OPERATOR, at, "POST", "/requests/cancel", body), [200]
        )
        is_ended = await eventually(
            lambda: any(ENDED in it["text"] for it in slack.messages.values()), PATIENCE
        )
    return [(at - asked_at, headline) for at, headline in slack.posts], is_ended


def main():
    with tempfile.TemporaryDirectory() as folder:
        posts, is_ended = uvloop.run(play(Path(folder)))
    for at, headline in posts:
        if QUIET in headline:
            print(f"amid {ASKS} asks, the quiet agent's card came after {at:.1f} s")
    print(f"{len(posts)} messages were posted")
    sys.exit("\n".join(flaws(posts, is_ended)) or 0)


if __name__ == "__main__":
    main()
