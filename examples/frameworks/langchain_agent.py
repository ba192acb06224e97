from typing import Any

from fastapi import BackgroundTasks, FastAPI, HTTPException
from fastapi import Request as HttpRequest
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain.chat_models import init_chat_model
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command
from sayso import AsyncSayso, BadCallback, Request


def issue_refund(order: int, amount: int) -> str:
    """Refunds an order. The amount is in cents."""
    print("refund", order, amount)
    return "Refunded."


def close_account(customer: str) -> str:
    """Closes a customer's account for good."""
    print("close", customer)
    return "Closed."


agent = create_agent(
    init_chat_model("openai:gpt-5"),
    [issue_refund, close_account],
    middleware=[HumanInTheLoopMiddleware({"issue_refund": True, "close_account": True})],
    checkpointer=InMemorySaver(),
)
app = FastAPI()
sayso = AsyncSayso()


async def run(step: Any, thread: str) -> None:
    result = await agent.ainvoke(step, {"configurable": {"thread_id": thread}})
    if "__interrupt__" in result:
        await sayso.submit(pause=result["__interrupt__"], thread=thread)
    else:
        print(result["messages"][-1].content)


async def resume(request: Request) -> None:
    await run(Command(resume=request.resume), str(request.thread))


@app.post("/chat/{thread}")
async def chat(thread: str, prompt: str) -> None:
    await run({"messages": [("user", prompt)]}, thread)


@app.post("/resume")
async def callback(http: HttpRequest, tasks: BackgroundTasks) -> None:
    try:
        request = await sayso.receive(await http.body(), http.headers)
    except BadCallback as error:
        raise HTTPException(401, str(error)) from error
    if request and not request.stop:  # None for a repeat. A stopped run does not go on.
        tasks.add_task(resume, request)
