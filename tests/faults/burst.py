"""A burst of asks in one channel, on three replicas: inside Slack's rate, and summarised soon."""

import asyncio
import itertools
import sys
import tempfile
import time
from pathlib import Path

import uvloop
from actors import Clients
from cluster import cluster
from seen import Seen
from settings import config
from stand_ins import Agent, Slack, serving

ASKS, AT_ONCE = 1000, 50
SUMMARY_WITHIN = 10
WATCH_SECONDS = 20
# Slack takes one post a second in a channel. The rest is for the error of our own clock readings.
LEAST_GAP = 0.95


def is_summary(headline):
    return headline.endswith("requests are waiting for approval")


def flaws(posts):
    """`posts` has each post's headline, after its seconds since the first ask."""
    summaries = [at for at, headline in posts if is_summary(headline)]
    if len(summaries) != 1:
        yield f"{len(summaries)} summaries were posted"
    elif summaries[0] > SUMMARY_WITHIN:
        yield f"the summary took over {SUMMARY_WITHIN} s"
    elif posts[-1][0] == summaries[0]:
        yield "no card followed the summary"
    if any(gap < LEAST_GAP for gap in gaps(posts)):
        yield "posts came faster than one a second"


def gaps(posts):
    return [later - earlier for (earlier, _), (later, _) in itertools.pairwise(posts)]


async def burst(folder):
    seen, no_faults = Seen(), itertools.repeat(None)
    slack = Slack(seen, no_faults)
    async with (
        serving(slack, Agent(seen, no_faults)) as stand_ins,
        cluster(folder, "postgres", config(stand_ins)) as (replicas, _),
    ):
        clients, numbers = Clients(replicas, slack, stand_ins, seen), iter(range(ASKS))

        async def ask():
            for number in numbers:
                call = {"id": "0", "tool": "deploy", "arguments": {"build": number}}
                await clients.submit(number, f"ask-{number}", {"calls": [call], "callback": False})

        start = time.monotonic()
        async with asyncio.timeout(120):
            await asyncio.gather(*(ask() for _ in range(AT_ONCE)))
        print(f"{len(seen.accepted)} asks were accepted in {time.monotonic() - start:.1f} s")
        await asyncio.sleep(WATCH_SECONDS)
    return [(at - start, headline) for at, headline in slack.posts]


def main():
    with tempfile.TemporaryDirectory() as folder:
        posts = uvloop.run(burst(Path(folder)))
    for at, headline in posts:
        if is_summary(headline):
            print(f"{headline!r} came {at:.1f} s after the first ask")
    print(f"{len(posts)} posts, at least {min(gaps(posts), default=0):.2f} s apart")
    sys.exit("\n".join(flaws(posts)) or 0)


if __name__ == "__main__":
    main()
