"""The configuration under test, and its secrets."""

import base64
import secrets

AGENT_SECRET = "whsec_" + base64.b64encode(secrets.token_bytes(32)).decode()
SLACK_SECRET = secrets.token_hex(16)
CHANNEL = "C0APPROVALS"
# Each racer is a different person, so that the audit log says which click won.
PEOPLE = {f"{name}@example.com": f"U0{name.upper()}" for name in ("ada", "mia", "otto", "vic")}
TOKENS = {email: secrets.token_hex(32) for email in PEOPLE}
OPERATOR = next(iter(PEOPLE))
# What one payee may get unasked.
CAP_CENTS = 10_000
# A customer who is never erased, to show that the search for erased text can find text.
KEPT = "keep-me@customer.example"
# More than the minute that sayso overlooks, and less than the five that a signature lasts.
CLOCK_STEP_SECONDS = 180
# What a rolling change adds: an agent, and a second vote on a tool that needed one.
NEWER = f"""
    [agents.sales]
    secret = "{AGENT_SECRET}"
    resume_url = "{{stand_ins}}/resume"

    [[rules]]
    name = "wires"
    tools = ["wire"]
    verdict = "ask"
    quorum = 2
"""


def config(stand_ins):
    """Only the tool `deploy` gets a card, since Slack takes about one a second."""
    people = "".join(
        f"""
        [[people]]
        email = "{email}"
        tier = "admin"
        slack = "{member}"

        [tokens.{member}]
        token = "{TOKENS[email]}"
        scopes = ["read", "decide", "manage"]
        person = "{email}"
        """
        for email, member in PEOPLE.items()
    )
    return f"""
        [agents.shop]
        secret = "{AGENT_SECRET}"
        resume_url = "{stand_ins}/resume?from=$REPLICA"
        resume_timeout = "2s"

        [agents.pager]
        secret = "{AGENT_SECRET}"

        [slack]
        bot_token = "xoxb-stand-in"
        signing_secret = "{SLACK_SECRET}"
        api_url = "{stand_ins}/api"

        [channels.approvals]
        slack = "{CHANNEL}"

        [channels.observers]
        webhook = {{ url = "{stand_ins}/observe", secret = "{AGENT_SECRET}" }}

        [defaults]
        channel = "observers"

        [[rules]]
        name = "deploys"
        tools = ["deploy"]
        verdict = "ask"
        channel = "approvals"

        [[rules]]
        name = "lookups"
        tools = ["look_up"]
        verdict = "allow"

        [totals.paid]
        tools = ["pay"]
        sum = "args.cents"
        per = "args.payee"
        window = "24h"

        [[rules]]
        name = "payments"
        tools = ["pay", "transfer"]
        verdict = "allow"

        [[rules]]
        name = "cap"
        tools = ["pay"]
        when = "totals.paid > {CAP_CENTS}"
        verdict = "ask"

        [[rules]]
        name = "drops"
        tools = ["drop_table"]
        verdict = "deny"
        {people}
    """
