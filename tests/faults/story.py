"""One request's life, from a seed: how it is asked, who races to settle it, and who claims it."""

import asyncio
from random import Random

from actors import eventually
from settings import PEOPLE

PLOTS = {"race": 60, "cancel": 15, "close call": 10, "expiry": 5, "policy": 10}
EXPIRES_IN = 2
# Outlasts the lease of a replica that was killed while posting.
CARD_PATIENCE = 25


class Story:
    def __init__(self, clients, seed, number, has_card):
        self.clients, self.key, self.has_card = clients, f"story-{number}", has_card
        self.random = random = Random(f"{seed}:{number}")
        self.at = random.randrange(3)
        [self.plot] = random.choices(list(PLOTS), list(PLOTS.values()))
        tools = ["refund"] * random.choice([1, 1, 1, 2])
        if has_card:
            tools = ["deploy"]
            self.plot = "race" if self.plot == "policy" else self.plot
        elif self.plot == "policy":
            tools = random.choice([["look_up"], ["drop_table"], ["look_up", "drop_table"]])
        self.pause = {
            "calls": [
                {"id": str(position), "tool": tool, "arguments": {"order": number * 10 + position}}
                for position, tool in enumerate(tools)
            ],
            "run": self.key,
            "callback": random.random() < 0.7,
        }
        if self.plot in ("close call", "expiry"):
            self.pause["expires_in"] = EXPIRES_IN

    async def play(self):
        copies = self.random.choice([1, 1, 1, 2])
        submissions = (
            self.clients.submit(self.at + copy, self.key, self.pause) for copy in range(copies)
        )
        self.id = (await asyncio.gather(*submissions))[0]["id"]
        async with asyncio.TaskGroup() as group:
            group.create_task(self.wait_and_claim())
            group.create_task(self.settle())

    async def wait_and_claim(self):
        request = await self.clients.wait(self.at + 1, self.id)
        await asyncio.gather(
            *(
                self.clients.claim(self.at + worker, self.id, call["id"], f"worker-{worker}")
                for call in (request["calls"] if request else [])
                # An agent that claims regardless must be refused.
                for worker in range(2 if call["status"] == "approved" else 1)
            )
        )

    async def settle(self):
        clients, random = self.clients, self.random
        if self.plot in ("expiry", "policy"):
            return
        people = random.sample(list(PEOPLE), len(PEOPLE))
        racers = [
            clients.decide(self.at + lane, self.id, call["id"], people[lane], action)
            for call in self.pause["calls"]
            for lane, action in enumerate(random.sample(["approve", "reject"], 2))
        ]
        if self.plot == "cancel":
            # Sent last, a cancel seldom wins, so some get a head start.
            by, lead = random.choice(["agent", "admin"]), random.choice([-0.5, -0.02, 0, 0.5])
            racers = [after(lead, racer) for racer in racers] if lead > 0 else racers
            racers.append(after(-lead, clients.cancel(self.at + 2, self.id, by)))
        if self.plot == "close call":
            await asyncio.sleep(EXPIRES_IN + random.uniform(-0.1, 0.02))
        elif self.has_card:
            # Slack gets a head start, or the admin API would nearly always win.
            delay = random.choice([0, 0.05, 0.5])
            racers = [after(delay, racer) for racer in racers]
            racers = await self.slack_racers(*people[2:]) + racers
        await asyncio.gather(*racers)

    async def slack_racers(self, approver, rejecter):
        clients, slack = self.clients, self.clients.slack
        copies = await eventually(lambda: slack.cards.get(self.id), CARD_PATIENCE)
        if not copies:
            return []
        ts = copies[-1]
        buttons = dict(slack.messages[ts]["buttons"])
        form = await clients.open_form(self.at, rejecter, ts, buttons["Reject"])
        racers = [clients.approve_in_slack(self.at + 2, self.id, approver, ts, buttons["Approve"])]
        if form:
            racers.append(clients.reject_in_slack(self.at, self.id, rejecter, form))
        return self.random.sample(racers, len(racers))


async def after(seconds, step):
    await asyncio.sleep(seconds)
    await step
