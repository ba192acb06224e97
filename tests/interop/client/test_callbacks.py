import json

import httpx
import pytest
from sayso import BadCallback, Refused, Unavailable
from servers import APPROVE, REJECT, eventually

CALLS = [{"tool": "refund", "arguments": {"order": 2**64 + 1}}, {"tool": "close"}]


@pytest.fixture
def callback(sayso, server, inbox, thread):
    def decided(decision):
        sayso.submit(CALLS, thread=thread)
        server.decide(thread, refund=decision, close=decision)
        return inbox.next(thread)

    return decided


def test_of_many_workers_one_resumes_and_none_after_a_restart(connect, callback, background):
    body, headers = callback(APPROVE)
    workers = [connect(), connect()] * 4
    received = [background(worker.receive, body, headers) for worker in workers]
    [request] = filter(None, [each.result() for each in received])
    assert request.calls[0].arguments == CALLS[0]["arguments"]
    assert connect().receive(body, headers) is None
    with pytest.raises(Refused, match="already_claimed"):
        connect().claim(request, "1")


def test_a_repeated_rejection_resumes_nothing(sayso, connect, callback):
    body, headers = callback(REJECT)
    request = sayso.receive(body, headers)
    assert [call.status for call in request.calls] == ["rejected", "rejected"]
    assert sayso.receive(body, headers) is None
    assert connect().receive(body, headers) is None
    assert connect().receive(body, headers, is_new=lambda known: known != request.id) is None
    assert connect().receive(body, headers, is_new=lambda _: True).id == request.id


def test_a_rejection_resumes_once_in_a_process_when_the_server_is_too_old(sayso, callback):
    body, headers = callback(REJECT)
    sayso._runner.transport = httpx.MockTransport(lambda _: httpx.Response(404))
    assert sayso.receive(body, headers).status == "decided"
    assert sayso.receive(body, headers) is None


@pytest.mark.parametrize(("decision", "route"), [(APPROVE, "/claim"), (REJECT, "/resume")])
def test_the_repeat_resumes_when_an_outage_cut_the_claims_short(
    connect, callback, lose_replies, decision, route
):
    body, headers = callback(decision)
    worker = connect(retry_for=0)
    lose_replies(worker, route, times=1)
    with pytest.raises(Unavailable):
        worker.receive(body, headers)
    assert worker.receive(body, headers).status == "decided"
    assert worker.receive(body, headers) is None


def test_a_call_taken_elsewhere_stops_the_resume_and_is_reported(sayso, server, callback, thread):
    body, headers = callback(APPROVE)
    sayso.claim(sayso.verify(body, headers), "1")
    assert sayso.receive(body, headers) is None
    [(status, detail)] = server.outcomes(thread)
    assert (status, detail[:7]) == ("failed", "Not run")


def test_a_stale_approval_resumes_nothing(sayso, server, inbox, thread):
    request = sayso.submit([{"tool": "hasty"}], thread=thread)
    server.decide(thread, hasty=APPROVE)
    body, headers = inbox.next(thread)

    def lapsed():
        with pytest.raises(Refused) as refused:
            sayso.claim(request, "no such call")
        return refused.value.code == "no_longer_valid"

    eventually(lapsed)
    with pytest.raises(Refused, match="no_longer_valid"):
        sayso.receive(body, headers)


def test_only_a_decision_signed_for_this_agent_passes(sayso, connect, callback):
    body, headers = callback(REJECT)
    submission = json.dumps({"calls": CALLS})
    for client, forged in [
        (sayso, (body.replace(b"rejected", b"approved"), headers)),
        (sayso, (body, {})),
        (sayso, (submission, sayso._gateway.sign("key", submission))),
        (connect(agent="billing"), (body, headers)),
    ]:
        with pytest.raises(BadCallback):
            client.receive(*forged)
    assert sayso.receive(body, headers).status == "decided"
