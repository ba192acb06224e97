from agents import Agent, Runner, RunResult, RunState, function_tool
from fastapi import BackgroundTasks, FastAPI, HTTPException
from fastapi import Request as HttpRequest
from sayso import AsyncSayso, BadCallback, Request


@function_tool(needs_approval=True)
def issue_refund(order: int, amount: int) -> str:
    """Refunds an order. The amount is in cents."""
    print("refund", order, amount)
    return "Refunded."


@function_tool(needs_approval=True)
def close_account(customer: str) -> str:
    """Closes a customer's account for good."""
    print("close", customer)
    return "Closed."


agent = Agent(name="support", tools=[issue_refund, close_account])
app = FastAPI()
sayso = AsyncSayso()


async def handle(result: RunResult, thread: str) -> None:
    if result.interruptions:
        pause = [
            {"type": item.type, "tool_name": item.tool_name, "raw_item": item.raw_item}
            for item in result.interruptions
        ]
        await sayso.submit(pause=pause, thread=thread, state=result.to_state().to_string())
    else:
        print(result.final_output)


async def resume(request: Request) -> None:
    state = await RunState.from_string(agent, request.state)
    for item in state.get_interruptions():
        decision = request.resume[item.call_id]
        if decision["approved"]:
            state.approve(item)
        else:
            state.reject(item, rejection_message=decision["message"])
    await handle(await Runner.run(agent, state), str(request.thread))


@app.post("/chat/{thread}")
async def chat(thread: str, prompt: str) -> None:
    await handle(await Runner.run(agent, prompt), thread)


@app.post("/resume")
async def callback(http: HttpRequest, tasks: BackgroundTasks) -> None:
    try:
        request = await sayso.receive(await http.body(), http.headers)
    except BadCallback as error:
        raise HTTPException(401, str(error)) from error
    if request and not request.stop:  # None for a repeat. A stopped run does not go on.
        tasks.add_task(resume, request)
