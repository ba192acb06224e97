import httpx
import pytest
from sayso import Refused, Sayso, StillPending, Unavailable
from servers import APPROVE, REJECT, SECRET, edit, free_port

HUGE = 2**100 + 1
REFUND = {"tool": "refund", "arguments": {"order": HUGE, "note": "Grüße 🙂"}}


def test_a_call_is_submitted_edited_claimed_and_reported(sayso, server, thread):
    request = sayso.submit([REFUND, {"tool": "close"}], thread=thread, state=[HUGE], callback=False)
    assert request.status == "pending"
    assert request.calls[0].arguments == REFUND["arguments"]

    server.decide(thread, refund=edit(order=HUGE + 2), close=REJECT)
    request = sayso.wait(request.id)
    refund, close = request.calls
    assert (refund.approved, refund.edited, refund.by) == (True, True, ["ada@example.com"])
    assert (close.approved, close.comment, request.state) == (False, REJECT["comment"], [HUGE])

    claim = sayso.claim(request, refund.id)
    assert claim.arguments == {"order": HUGE + 2}
    assert claim.receipt.count(".") == 2
    for call, code in [(refund, "already_claimed"), (close, "not_approved")]:
        with pytest.raises(Refused, match=code):
            sayso.claim(request, call.id)

    sayso.report(request, refund.id, "succeeded", "To the card")
    assert server.outcomes(thread) == [("succeeded", "To the card")]
    assert str(HUGE + 2) not in repr(request) + repr(claim)


def test_a_wait_that_times_out_leaves_the_request_open_to_cancel(sayso, thread):
    request = sayso.submit([REFUND], thread=thread)
    with pytest.raises(StillPending):
        sayso.wait(request, timeout=0)
    assert sayso.get(request).status == "pending"
    assert sayso.cancel(request).calls[0].status == "cancelled"


def test_a_run_or_a_thread_is_cancelled(sayso, thread):
    of_run, other = (sayso.submit([REFUND], thread=thread, run=thread + run) for run in "ab")
    assert sayso.cancel_all(run=thread + "a") == [of_run.id]
    assert sayso.cancel_all(thread=thread) == [other.id]


def test_a_submission_whose_reply_is_lost_opens_one_request(sayso, server, thread, lose_replies):
    lost = lose_replies(sayso, "/requests", times=2)
    request = sayso.submit([REFUND], thread=thread)
    assert [reply.status_code for reply in lost] == [201, 200]
    assert [each["id"] for each in server.requests(thread)] == [request.id]


def test_a_claim_whose_reply_is_lost_still_wins(sayso, thread, lose_replies):
    request = sayso.ask([{"tool": "get_order", "arguments": {"order": 1}}], thread=thread)
    lost = lose_replies(sayso, "/claim", times=1)
    assert sayso.claim(request, "0").arguments == {"order": 1}
    assert len(lost) == 1


def test_a_key_names_one_submission(sayso, thread):
    first = sayso.submit([REFUND], thread=thread, key=thread)
    assert sayso.submit([REFUND], thread=thread, key=thread).id == first.id
    with pytest.raises(Refused, match="key_reused"):
        sayso.submit([{"tool": "close"}], thread=thread, key=thread)
    with pytest.raises(ValueError, match="a key is"):
        sayso.submit([REFUND], key="run:1")


def test_a_wait_outlasts_a_crash_of_the_server(connect, server, thread, background):
    sayso = connect(retry_for=0)
    request = sayso.submit([REFUND], thread=thread, callback=False)
    with server.down():
        waiting = background(sayso.wait, request, 60)
        with pytest.raises(Unavailable, match="ConnectError"):
            sayso.get(request)
    server.decide(thread, refund=APPROVE)
    assert waiting.result().calls[0].approved


def test_errors_name_their_cause(connect, thread):
    with pytest.raises(Refused) as refused:
        connect(secret="whsec_" + "A" * 32).submit([REFUND])
    assert (refused.value.status, refused.value.code) == (401, "bad_signature")
    with pytest.raises(Refused, match="expires_in"):
        connect().submit([REFUND], thread=thread, expires_in=0)
    with pytest.raises(Unavailable):
        connect(f"http://127.0.0.1:{free_port()}", retry_for=0.3).submit([REFUND])
    with pytest.raises(ValueError, match="not JSON compliant"):
        connect().submit([{"tool": "refund", "arguments": {"amount": float("nan")}}])


@pytest.mark.parametrize(
    ("status", "reply", "error"),
    [
        (200, {"text": "<h1>Sign in</h1>"}, Unavailable),
        (200, {"json": {"status": "decided"}}, Unavailable),
        (302, {"headers": {"location": "/login"}}, Refused),
        (429, {"headers": {"retry-after": "3600"}}, Unavailable),
    ],
)
def test_a_reply_from_something_else_is_an_error_after_one_try(sayso, status, reply, error):
    tries = []
    sayso._runner.transport = httpx.MockTransport(
        lambda sent: tries.append(sent) or httpx.Response(status, **reply)
    )
    with pytest.raises(error, match="not sayso's"):
        sayso.submit([REFUND])
    assert len(tries) == 1


def test_settings_come_from_the_environment(server, monkeypatch, thread):
    monkeypatch.setenv("SAYSO_URL", server.url + "/")
    monkeypatch.setenv("SAYSO_AGENT", "support")
    monkeypatch.delenv("SAYSO_SECRET", raising=False)
    with pytest.raises(ValueError, match="SAYSO_SECRET"):
        Sayso()
    monkeypatch.setenv("SAYSO_SECRET", SECRET + "\r\n")
    assert Sayso().ask([{"tool": "get_order"}], thread=thread).calls[0].via == "policy"
