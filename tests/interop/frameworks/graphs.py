"""What the LangGraph server runs. It knows nothing of sayso."""

import json
from pathlib import Path

from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langgraph.config import get_config
from scripted import CLOSE, REFUND, LangChainModel


def note(*execution):
    with Path(get_config()["configurable"]["thread_id"]).open("a") as log:
        print(json.dumps(execution), file=log)
    return "Done."


def issue_refund(order: int, amount: int) -> str:
    """Refunds an order."""
    return note("refund", order, amount)


def close_account(customer: str) -> str:
    """Closes an account."""
    return note("close", customer)


def build(mode):
    follow_up = ("call_again", "issue_refund", {"order": 2, "amount": 5})
    gated = {"issue_refund": True, "close_account": True}
    return create_agent(
        LangChainModel(turns=[[REFUND, CLOSE], [follow_up]]),
        [issue_refund, close_account],
        middleware=[HumanInTheLoopMiddleware(gated, interrupt_mode=mode)],
    )


batched, per_call = build("batched"), build("per_call")
