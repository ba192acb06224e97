from fastapi import BackgroundTasks, FastAPI, HTTPException
from fastapi import Request as HttpRequest
from google.adk.agents import Agent
from google.adk.runners import InMemoryRunner
from google.adk.tools import FunctionTool
from google.genai.types import Content, Part
from sayso import AsyncSayso, BadCallback


def issue_refund(order: int, amount: int) -> str:
    """Refunds an order. The amount is in cents."""
    print("refund", order, amount)
    return "Refunded."


def close_account(customer: str) -> str:
    """Closes a customer's account for good."""
    print("close", customer)
    return "Closed."


def explain_rejection(tool, args, tool_context):
    """Gives the model sayso's message, where ADK would only say that the call was rejected."""
    answer = tool_context.tool_confirmation
    if answer and not answer.confirmed:
        return {"error": answer.payload["message"]}


tools = [FunctionTool(tool, require_confirmation=True) for tool in (issue_refund, close_account)]
agent = Agent(
    name="support", model="gemini-flash-latest", tools=tools, before_tool_callback=explain_rejection
)
runner = InMemoryRunner(agent)  # In production, a Runner with sessions in your database.
runner.auto_create_session = True
app = FastAPI()
sayso = AsyncSayso()


async def run(thread: str, message: Content) -> None:
    stream = runner.run_async(user_id="demo", session_id=thread, new_message=message)
    events = [event async for event in stream]
    if paused := [event for event in events if event.long_running_tool_ids]:
        pause = [event.model_dump(mode="json", exclude_none=True) for event in paused]
        await sayso.submit(pause=pause, thread=thread)
    elif events:
        print(events[-1].content.parts[0].text)


@app.post("/chat/{thread}")
async def chat(thread: str, prompt: str) -> None:
    await run(thread, Content(role="user", parts=[Part(text=prompt)]))


@app.post("/resume")
async def callback(http: HttpRequest, tasks: BackgroundTasks) -> None:
    try:
        request = await sayso.receive(await http.body(), http.headers)
    except BadCallback as error:
        raise HTTPException(401, str(error)) from error
    if request and not request.stop:  # None for a repeat. A stopped run does not go on.
        tasks.add_task(run, str(request.thread), Content.model_validate(request.resume))
