from fastapi import BackgroundTasks, FastAPI, HTTPException
from fastapi import Request as HttpRequest
from pydantic import TypeAdapter
from pydantic_ai import Agent, AgentRunResult, DeferredToolRequests, DeferredToolResults
from pydantic_ai.messages import ModelMessagesTypeAdapter
from sayso import AsyncSayso, BadCallback, Request

agent = Agent("openai:gpt-5", output_type=[str, DeferredToolRequests], defer_model_check=True)
app = FastAPI()
sayso = AsyncSayso()


@agent.tool_plain(requires_approval=True)
def issue_refund(order: int, amount: int) -> str:
    """Refunds an order. The amount is in cents."""
    print("refund", order, amount)
    return "Refunded."


@agent.tool_plain(requires_approval=True)
def close_account(customer: str) -> str:
    """Closes a customer's account for good."""
    print("close", customer)
    return "Closed."


async def handle(result: AgentRunResult[str | DeferredToolRequests], thread: str) -> None:
    if isinstance(result.output, DeferredToolRequests):
        pause = TypeAdapter(DeferredToolRequests).dump_python(result.output, mode="json")
        await sayso.submit(pause=pause, thread=thread, state=result.all_messages_json().decode())
    else:
        print(result.output)


async def resume(request: Request) -> None:
    result = await agent.run(
        message_history=ModelMessagesTypeAdapter.validate_json(request.state),
        deferred_tool_results=TypeAdapter(DeferredToolResults).validate_python(request.resume),
    )
    await handle(result, str(request.thread))


@app.post("/chat/{thread}")
async def chat(thread: str, prompt: str) -> None:
    await handle(await agent.run(prompt), thread)


@app.post("/resume")
async def callback(http: HttpRequest, tasks: BackgroundTasks) -> None:
    try:
        request = await sayso.receive(await http.body(), http.headers)
    except BadCallback as error:
        raise HTTPException(401, str(error)) from error
    if request and not request.stop:  # None for a repeat. A stopped run does not go on.
        tasks.add_task(resume, request)
