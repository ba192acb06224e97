"""Models that ask for the given tool calls, turn by turn, and then repeat what the tools said."""

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult

# One more than a double can hold.
ORDER = 2**53 + 1
REFUND = ("call_refund", "issue_refund", {"order": ORDER, "amount": 400})
CLOSE = ("call_close", "close_account", {"customer": "c7"})
TOGETHER, IN_TURN = [[REFUND, CLOSE]], [[REFUND], [CLOSE]]


class LangChainModel(BaseChatModel):
    turns: list

    @property
    def _llm_type(self):
        return "scripted"

    def bind_tools(self, tools, **_):
        return self

    def _generate(self, messages, *_, **__):
        turn = sum(message.type == "ai" for message in messages)
        if turn < len(self.turns):
            calls = [{"id": id, "name": name, "args": args} for id, name, args in self.turns[turn]]
            reply = AIMessage("", tool_calls=calls)
        else:
            reply = AIMessage(answer(each.content for each in messages if each.type == "tool"))
        return ChatResult(generations=[ChatGeneration(message=reply)])


# The other two import late, so that the LangGraph server loads LangChain alone.
def openai_model(turns):
    from agents.testing import ModelStep, ScriptedModel, assistant_message, function_call

    def respond(call):
        results = {item["call_id"]: item["output"] for item in call.input if "output" in item}
        for turn in turns:
            if turn[0][0] not in results:
                return [function_call(name, args, call_id=id) for id, name, args in turn]
        return [assistant_message(answer(results.values()))]

    return ScriptedModel([ModelStep.respond(respond)] * 10)


def pydantic_model(turns):
    from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
    from pydantic_ai.models.function import FunctionModel

    def respond(messages, _):
        turn = sum(message.kind == "response" for message in messages)
        if turn < len(turns):
            return ModelResponse([ToolCallPart(name, args, id) for id, name, args in turns[turn]])
        parts = [part for message in messages for part in message.parts]
        results = [part.content for part in parts if part.part_kind == "tool-return"]
        return ModelResponse([TextPart(answer(results))])

    return FunctionModel(respond)


def answer(results):
    return "Answer: " + " ".join(results)
