import re
from pathlib import Path

import pytest
from sayso import NotApproved, Refused, Sayso, Unavailable
from sayso.testing import FakeSayso
from servers import APPROVE, REJECT, SECRET, edit, free_port


@pytest.fixture
def offline(connect):
    return connect(f"http://127.0.0.1:{free_port()}", retry_for=0)


def test_the_fake_answers_a_gate_inside_its_block_only(offline):
    refund = offline.gate("refund")(lambda amount: amount)
    with FakeSayso(offline) as fake:
        with pytest.raises(NotApproved, match="no answer"):
            refund(100)
        fake.expire("refund")
        with pytest.raises(NotApproved, match="expired"):
            refund(100)
        fake.approve("refund", {"amount": 50})
        assert refund(100) == 50
    assert (len(fake.requests), fake.outcomes) == (3, [("refund", "succeeded")])
    with pytest.raises(Unavailable):
        refund(100)


def test_the_fake_signs_a_callback_for_a_pause(offline):
    with FakeSayso(offline) as fake:
        fake.resume_with({"call_1": {"approved": True}})
        callback = fake.callback(offline.submit(pause=[], state="saved"))
        request = offline.receive(*callback)
        assert (request.resume, request.state) == ({"call_1": {"approved": True}}, "saved")
        assert offline.receive(*callback) is None


def test_the_fake_agrees_with_the_server(sayso, server, thread):
    def story(decide):
        calls = [{"tool": tool, "arguments": '{"n": 1}'} for tool in "abc"]
        request = sayso.submit(calls, thread=thread, key=thread, callback=False)
        decide()
        seen = [sayso.claim(request, "0").arguments]
        for attempt in [
            lambda: sayso.claim(request, "0"),
            lambda: sayso.claim(request, "1"),
            lambda: sayso.claim(request, "9"),
            lambda: sayso.get("req_none"),
            lambda: sayso.submit(calls[:1], thread=thread, key=thread),
        ]:
            with pytest.raises(Refused) as refused:
                attempt()
            seen.append((refused.value.status, refused.value.code))
        for calls in (sayso.wait(request).calls, sayso.cancel(request).calls):
            seen += [(call.id, call.status, call.edited, call.arguments) for call in calls]
        with pytest.raises(Refused) as refused:
            sayso.claim(request, "2")
        return [*seen, refused.value.code]

    real = story(lambda: server.decide(thread, a=edit(n=2), b=REJECT, c=APPROVE))
    with FakeSayso(sayso) as fake:
        fake.approve("a", {"n": 2})
        fake.reject("b")
        fake.approve("c")
        assert story(lambda: None) == real


def test_the_manuals_examples_run(monkeypatch):
    monkeypatch.setenv("SAYSO_AGENT", "support")
    monkeypatch.setenv("SAYSO_SECRET", SECRET)
    manual = (Path(__file__).parents[3] / "docs/python.md").read_text()
    names = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", manual, re.DOTALL)), names)
    names["test_a_reviewer_lowers_the_refund"]()

    with FakeSayso(names["sayso"]) as fake:
        fake.reject("issue_refund", "No more refunds.", stop=True)
        with pytest.raises(NotApproved, match="No more refunds"):
            names["refund_tool"](7, 400)


def test_a_question_reaches_a_gate_from_the_server_and_the_fake(server, thread, background):
    why = "Why the full amount?"
    client = Sayso(server.url, "support", SECRET)
    refund = client.gate("refund", timeout=60, context=lambda: {"thread": thread})(lambda: "ran")

    waiting = background(refund)
    server.decide(thread, refund={"action": "ask", "comment": why})
    refusals = [waiting.exception()]
    with FakeSayso(client) as fake:
        fake.ask_back("refund", why)
        refusals.append(background(refund).exception())
        fake.reject("refund", why)
        assert background(refund).exception().question is None

    for refusal in refusals:
        assert isinstance(refusal, NotApproved)
        assert (refusal.question, refusal.request.calls[0].status) == (why, "rejected")
        assert f'Question: "{why}" Answer the question and ask again' in str(refusal)
