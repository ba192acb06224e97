import asyncio
import inspect
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from pathlib import Path

import pytest
from pydantic import BaseModel
from sayso import NotApproved, Sayso, SaysoError, StillPending, Unavailable
from servers import APPROVE, REJECT, SECRET, edit, free_port

HUGE = 2**64 + 1


@pytest.fixture
def sayso(server):
    return Sayso(server.url, "support", SECRET, retry_for=0)


@pytest.fixture
def ran():
    return []


@pytest.fixture(params=["def", "async def"])
def gated(request, sayso, thread, ran):
    """Makes a gated refund of either kind, and returns a blocking way to call it."""

    def refund(order: int, amount: int = 100):
        ran.append((order, amount))
        return 1000 // amount

    async def async_refund(order: int, amount: int = 100):
        return refund(order, amount)

    def gated(tool="refund", client=sayso, timeout=60, **context):
        gate = client.gate(tool, timeout=timeout, context=lambda: {"thread": thread, **context})
        if request.param == "def":
            return gate(refund)
        assert inspect.iscoroutinefunction(gate(async_refund))
        return lambda *args: asyncio.run(gate(async_refund)(*args))

    return gated


@pytest.mark.parametrize(
    ("decision", "amount"), [(APPROVE, 100), (edit(order=HUGE, amount=50), 50)]
)
def test_it_runs_once_as_approved(gated, server, thread, ran, background, decision, amount):
    result = background(gated(), HUGE)
    assert server.pending(thread)["calls"][0]["arguments"] == {"order": HUGE, "amount": 100}
    assert ran == []
    server.decide(thread, refund=decision)
    assert (result.result(), ran) == (1000 // amount, [(HUGE, amount)])
    assert server.outcomes(thread) == [("succeeded", None)]


def test_an_edit_must_fit_the_signature(gated, server, thread, ran, background):
    result = background(gated(), 1)
    for bad in [edit(order=1), edit(order=1, amount="5"), edit(order=1, amount=5, more=1)]:
        assert server.try_decide(thread, refund=bad).is_client_error
    server.decide(thread, refund=REJECT)
    with pytest.raises(NotApproved, match=REJECT["comment"]):
        result.result()
    assert ran == []


def test_nothing_but_an_approval_runs_it(gated, server, thread, ran):
    with pytest.raises(StillPending):
        gated(timeout=0)(1)
    assert server.requests(thread)[0]["calls"][0]["status"] == "cancelled"
    with pytest.raises(NotApproved, match="never"):
        gated("drop_table")(1)
    with pytest.raises(NotApproved) as expired:
        gated(expires_in=1)(1)
    assert expired.value.request.calls[0].status == "expired"
    with pytest.raises(Unavailable):
        gated(client=Sayso(f"http://127.0.0.1:{free_port()}", "support", SECRET, retry_for=0))(1)
    assert ran == []


def test_an_approval_without_its_claim_runs_nothing(gated, sayso, ran, lose_replies):
    lose_replies(sayso, "/claim", times=1)
    with pytest.raises(Unavailable):
        gated("get_refund")(1)
    assert ran == []


def test_a_failure_is_reported_by_its_type(gated, server, thread):
    with pytest.raises(ZeroDivisionError):
        gated("get_refund")(1, 0)
    assert server.outcomes(thread) == [("failed", "ZeroDivisionError")]


def test_a_lost_report_does_not_hide_the_result(gated, sayso, lose_replies, caplog):
    lose_replies(sayso, "/outcome", times=1)
    assert gated("get_refund")(1) == 10
    assert "could not report" in caplog.text


def test_cancelling_the_task_cancels_the_request(sayso, server, thread, ran):
    @sayso.gate(context=lambda: {"thread": thread})
    async def close():
        ran.append("close")

    async def abandon():
        async with asyncio.timeout(None) as limit:
            # Cancels just as the wait begins.
            wait = sayso._gateway.wait
            sayso._gateway.wait = lambda *args: limit.reschedule(0) or wait(*args)
            await close()

    with pytest.raises(TimeoutError):
        asyncio.run(abandon())
    assert (server.requests(thread)[0]["calls"][0]["status"], ran) == ("cancelled", [])


@dataclass
class Address:
    city: str


@pytest.fixture
def shop(sayso, thread):
    class Shop:
        @sayso.gate(skip=["db"], timeout=60, context=lambda: {"thread": thread}, risk="high")
        def ship(self, db, to, price, /, *items, notes, **options):
            return db, to, price, items, notes, options

    return Shop()


SHOWN = {"to": {"city": "Oslo"}, "price": 9.9, "items": ["pen"], "notes": ["a"], "gift": True}


def test_every_kind_of_parameter_keeps_its_type(shop, server, thread, background):
    db, notes = object(), ["a"]
    result = background(
        shop.ship, db, Address("Oslo"), Decimal("9.90"), "pen", notes=notes, gift=True
    )
    [call] = server.pending(thread)["calls"]
    assert (call["tool"], call["arguments"], call["risk"]) == ("ship", SHOWN, "high")

    notes.append("added while the request was pending")
    server.decide(thread, ship=edit(**SHOWN | {"price": 5.1, "items": ["ink"], "rush": 1}))
    options = {"gift": True, "rush": 1}
    assert result.result() == (db, Address("Oslo"), Decimal("5.10"), ("ink",), ["a"], options)


@pytest.mark.parametrize("change", [{"to": {"city": "Rome"}}, {"db": "other"}])
def test_an_edit_that_cannot_be_applied_runs_nothing(shop, server, thread, background, change):
    result = background(shop.ship, 0, Address("Oslo"), Decimal("9.90"), "pen", notes=["a"])
    server.decide(thread, ship=edit(**SHOWN | change))
    with pytest.raises(SaysoError, match="the edit"):
        result.result()
    assert server.outcomes(thread)[0][0] == "failed"


def test_misuse_is_refused_before_anyone_is_asked(sayso, shop, server, thread):
    with pytest.raises(TypeError, match="cannot show"):
        shop.ship(0, object(), 1, notes=[])
    with pytest.raises(TypeError, match="two arguments are named price"):
        shop.ship(0, "Oslo", 1, notes=[], price=2)
    with pytest.raises(TypeError, match="parentheses"):
        sayso.gate(print)
    with pytest.raises(TypeError, match="two keys"):
        shop.ship(0, {1: "Oslo", "1": "Rome"}, 1, notes=[])
    with pytest.raises(ValueError, match="decimal NaN"):
        shop.ship(0, "Oslo", Decimal("NaN"), notes=[])
    with pytest.raises(TypeError, match="no parameter password"):
        sayso.gate(skip=["password"])(lambda passphrase: None)
    assert server.requests(thread) == []


PRECISE = "0.1000000000000000000001"


class Line(BaseModel):
    price: Decimal


def test_a_decimal_is_judged_as_a_number(sayso):
    @sayso.gate("pay", timeout=0)
    def pay(line):
        return line

    for line in ({"price": Decimal("19.99")}, Line(price=Decimal("19.99"))):
        assert pay(line) == line
    with pytest.raises(StillPending):
        pay({"price": Decimal("20.01")})


def test_a_fraction_that_a_float_cannot_hold_comes_back_as_a_decimal(sayso):
    arguments = {"precise": Decimal(PRECISE), "plain": 0.1}
    request = sayso.ask([{"tool": "get_rate", "arguments": arguments}])
    assert request.calls[0].arguments == sayso.claim(request, "0").arguments == arguments


def test_edited_values_keep_their_digits_and_types(sayso, server, thread, background):
    @sayso.gate(timeout=60, context=lambda: {"thread": thread})
    def book(price, lines, due, file, rate, fee: Decimal | None = None):
        return price, lines, due, file, rate, fee

    lines = ({"net": Decimal("1.50")},)
    result = background(book, Decimal("9.90"), lines, date(2027, 1, 1), Path("/a"), 0.5)
    arguments = f"""{{"price": {PRECISE}, "lines": [{{"net": 1.50}}, {{"net": 2.50}}],
                     "due": "2027-02-01", "file": "/b", "rate": 0.25, "fee": 0.10}}"""
    body = f'{{"decisions": {{"0": {{"action": "edit", "arguments": {arguments}}}}}}}'
    path = f"/requests/{server.pending(thread)['id']}/decisions"
    server.admin.post(path, content=body).raise_for_status()

    lines += ({"net": Decimal("2.50")},)
    expected = Decimal(PRECISE), lines, date(2027, 2, 1), Path("/b"), 0.25, Decimal("0.10")
    assert repr(result.result()) == repr(expected)


def test_annotations_can_differ_for_each_call(sayso):
    @sayso.gate(
        annotations=lambda arguments: {"is_large": arguments["order"] > 100},
        context=lambda: {"annotations": {"plan": "gold"}},
    )
    def drop_order(order: int):
        pytest.fail("a denied call ran")

    for order, is_large in [(7, False), (700, True)]:
        with pytest.raises(NotApproved) as denied:
            drop_order(order)
        [call] = denied.value.request.raw["calls"]
        assert call["annotations"] == {"is_large": is_large, "plan": "gold"}
