from langgraph_sdk import get_sync_client
from sayso import Sayso


def start(url: str, assistant: str, prompt: str, user: str) -> str:
    langgraph = get_sync_client(url=url)
    thread = langgraph.threads.create()["thread_id"]
    result = langgraph.runs.wait(thread, assistant, input={"messages": [("user", prompt)]})
    if "__interrupt__" in result:
        Sayso().submit(pause=result["__interrupt__"], thread=thread, requested_by=user)
    return thread
