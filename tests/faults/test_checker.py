"""The checker passes a sound run, and fails each kind of violation under the right check."""

import json
from datetime import datetime
from hashlib import sha256

import checker
import flood
import pytest
from seen import Seen
from settings import CAP_CENTS, KEPT

ADA, MIA = "ada@example.com", "mia@example.com"
ARGUMENTS = {"order": 1}
FORGOTTEN = "forget-me@customer.example"
NOW, AHEAD = "2026-12-01T09:00:00.000000Z", "2026-12-01T09:03:00.000000Z"
ENDINGS = {"yes": "approved", "no": "rejected", "late": "expired", "off": "cancelled"}


def row(event, request, actor=None, via=None, run=None):
    return {
        "at": NOW,
        "event": event,
        "agent": "shop",
        "tenant": None,
        "request": request,
        "call": "0",
        "tool": "deploy",
        "actor": actor,
        "via": via,
        "detail": {"arguments": ARGUMENTS, "run": run or request},
    }


def late_cancel(request):
    return row("cancelled_late", request, via="admin") | {"call": None}


def chained(rows):
    head, lines = "0" * 64, []
    for seq, entry in enumerate(rows, 1):
        *names, detail = entry.values()
        digest = sha256()
        for text in ["sayso-audit-1", head, str(seq), *names, sha256(dump(detail)).hexdigest()]:
            data = (text or "").encode()
            digest.update((0xFFFFFFFF if text is None else len(data)).to_bytes(4, "big") + data)
        lines.append({"seq": seq, **entry, "prev_hash": head, "hash": digest.hexdigest()})
        head = digest.hexdigest()
    return lines


def dump(value):
    return json.dumps(value, separators=(",", ":")).encode()


def click(request, person, event, heard):
    names = {"request": request, "call": "0", "person": person, "event": event, "heard": heard}
    return {**names, "surface": "slack", "sent": 1, "answered": 2}


def claim(request, claimant, won):
    names = {"request": request, "call": "0", "claimant": claimant}
    return {**names, "won": won, "arguments": ARGUMENTS if won else None}


def callback(accepted, request="yes", id="dlv_1", status="approved"):
    names = {"request": request, "id": id, "digest": id, "is_signed": True}
    return {**names, "statuses": {"0": status}, "accepted": accepted, "at": 5}


def payment(event, via, cents, payee="acme"):
    detail = {"arguments": {"payee": payee, "cents": cents}, "run": "late"}
    return row(event, "late", via=via) | {"tool": "pay", "detail": detail}


def handover(sent, answered, is_approved):
    names = {"request": "yes", "kind": "claim"}
    return {**names, "sent": sent, "answered": answered, "is_approved": is_approved}


class Sample:
    """A sound run of four requests, each named for how it ends, and one that was erased."""

    def __init__(self):
        self.rows = [row("requested", id) for id in ENDINGS]
        self.rows += [row(event, id, ADA, "person") for id, event in ENDINGS.items()]
        self.rows[6]["tool"] = "pay"
        self.rows[3]["at"] = AHEAD
        self.rows[7]["detail"]["note"] = KEPT
        self.rows += [row(event, "gone", ADA, "person") for event in ("approved", "withdrawn")]
        self.rows.append(row("claimed", "yes"))
        self.stored = KEPT
        self.tamper = lambda lines: None
        self.seen = Seen(
            accepted=[
                {"key": id, "request": id, "calls": {"0": ARGUMENTS}, "callback": id == "yes"}
                for id in [*ENDINGS, "no"]
            ],
            readings=[{"request": "no", "statuses": {"0": "rejected"}}],
            clicks=[
                click("yes", ADA, "approved", "accepted"),
                click("yes", MIA, "rejected", "refused"),
                click("no", ADA, "rejected", "unknown"),
                click("gone", ADA, "approved", "accepted"),
            ],
            claims=[claim("yes", "one", True), claim("yes", "two", False)],
            callbacks=[callback(False), callback(True)],
            freezes=[{"acknowledged": 1, "lifting": 4, "callbacks": ["yes"]}],
            handovers=[handover(0, 2, True), handover(2, 3, False), handover(3, 5, True)],
            cards={"yes": [{"text": "✅ Approved: deploy", "buttons": []}]},
            endings={
                id: {"statuses": {"0": status}, "notice": "posted", "has_card": id == "yes"}
                for id, status in ENDINGS.items()
            },
            heads=[f"4:{chained(self.rows)[3]['hash']}"],
            erasures=[{"text": FORGOTTEN, "requests": ["gone"], "unclaimed": "gone"}],
            thaws=[{"request": "yes", "deliveries": ["delivered", "delivered"]}],
            silences=[{"what": "feed", "connections": 1, "lag": 4, "is_replaced": True}],
            rollouts=[
                {"request": "yes", "votes": ["pending", "approved"], "deliveries": ["delivered"]}
            ],
            clock_steps=[
                {
                    "early": "off",
                    "late": "no",
                    "asked": datetime.fromisoformat(NOW).timestamp(),
                    "notices": ["posted", "posted"],
                    "is_logged": True,
                }
            ],
            faults={"kill": 1, "Slack: hang": 1},
        )

    def save(self, folder):
        lines = chained(self.rows)
        self.tamper(lines)
        (folder / "audit.jsonl").write_bytes(b"".join(dump(line) + b"\n" for line in lines))
        (folder / "seen.json").write_text(json.dumps(vars(self.seen)))
        (folder / "stored").write_text(self.stored)
        return folder


def tampered(change):
    return lambda run: setattr(run, "tamper", change)


def blank(line):
    erased = {"by": 11, "detail_digest": sha256(dump(line["detail"])).hexdigest()}
    line.update(detail={}, erased=erased)


VIOLATIONS = {
    checker.no_request_lost: {
        "unreadable": lambda run: run.seen.endings.update(no=None),
        "unlogged": lambda run: run.rows.pop(1),
        "other arguments": lambda run: run.rows[1]["detail"].update(arguments={}),
        "erased, with arguments": lambda run: run.seen.erasures[0]["requests"].append("no"),
    },
    checker.one_request_per_key: {
        "two answers": lambda run: run.seen.accepted[0].update(key="no"),
        "an unanswered twin": lambda run: run.rows.append(row("requested", "twin", run="no")),
    },
    checker.each_call_settled_once: {
        "twice": lambda run: run.rows.append(row("expired", "no")),
        "never": lambda run: run.rows.pop(6),
        "a withdrawn rejection": lambda run: run.rows.append(row("withdrawn", "no")),
    },
    checker.clients_were_told_the_truth: {
        "a reply": lambda run: run.seen.readings[0].update(statuses={"0": "approved"}),
        "a callback": lambda run: run.seen.callbacks[0].update(statuses={"0": "rejected"}),
        "the ending": lambda run: run.seen.endings["no"].update(statuses={"0": "pending"}),
    },
    checker.no_click_lost: {
        "both racers won": lambda run: run.seen.clicks[1].update(heard="accepted"),
        "credited to another": lambda run: run.rows[4].update(actor=MIA),
    },
    checker.no_decision_invented: {
        "a refused click": lambda run: run.seen.clicks[0].update(heard="refused"),
        "no such rule": lambda run: run.rows[4].update(actor=None, via="policy"),
    },
    checker.each_callback_delivered: {
        "never taken": lambda run: run.seen.callbacks.pop(),
        "withdrawal untold": lambda run: run.rows.append(row("withdrawn", "yes")),
        "unwanted": lambda run: run.seen.callbacks.append(callback(True, request="no")),
    },
    checker.one_id_and_one_body: {
        "two ids": lambda run: run.seen.callbacks.append(callback(True, id="dlv_2")),
        "two bodies": lambda run: run.seen.callbacks[0].update(digest="other"),
        "unsigned": lambda run: run.seen.callbacks[0].update(is_signed=False),
    },
    checker.no_call_claimed_twice: {
        "two winners": lambda run: run.seen.claims.append(claim("yes", "three", True)),
        "two rows": lambda run: run.rows.append(row("claimed", "yes")),
        "no winner": lambda run: run.seen.claims.pop(0),
        "won after a cancel": lambda run: run.rows.insert(-1, late_cancel("yes")),
        "a rejected call": lambda run: run.seen.claims.append(claim("no", "one", True)),
        "a withdrawn call": lambda run: run.rows.append(row("withdrawn", "yes")),
        "other arguments": lambda run: run.seen.claims[0].update(arguments={}),
    },
    checker.no_cent_over_the_cap: {
        "one cent": lambda run: run.rows.append(payment("approved", "policy", CAP_CENTS + 1)),
        "another letter case": lambda run: run.rows.extend(
            [payment("approved", "person", CAP_CENTS), payment("approved", "policy", 1, "ACME")]
        ),
    },
    checker.nothing_passed_a_freeze: {
        "a claim": lambda run: run.seen.handovers.append(handover(2, 3, True)),
        "a callback": lambda run: run.seen.callbacks[1].update(at=3),
    },
    checker.each_card_ends_true: {
        "wrong words": lambda run: run.seen.cards["yes"][0].update(text="⛔ Rejected: deploy"),
        "live buttons": lambda run: run.seen.cards["yes"][0].update(buttons=[["Approve", ""]]),
        "not in Slack": lambda run: run.seen.cards.clear(),
        "still owed": lambda run: run.seen.endings["yes"].update(notice="pending"),
    },
    checker.erased_text_is_gone: {
        "in the export": lambda run: run.rows[8]["detail"].update(note=FORGOTTEN),
        "in the database": lambda run: setattr(run, "stored", KEPT + FORGOTTEN),
        "in hex": lambda run: setattr(run, "stored", KEPT + FORGOTTEN.encode().hex()),
        "an empty dump": lambda run: setattr(run, "stored", ""),
    },
    checker.erasure_kept_to_its_order: {
        "another request": tampered(lambda lines: lines[1].update(erased={"by": 9})),
        "an approval stands": lambda run: run.rows.pop(9),
    },
    checker.a_thawed_replica_changed_nothing: {
        "pending again": lambda run: run.seen.thaws[0]["deliveries"].insert(1, "pending"),
        "never taken over": lambda run: run.seen.thaws[0].update(deliveries=["pending"]),
    },
    checker.silent_connections_were_replaced: {
        "a late decision": lambda run: run.seen.silences[0].update(lag=29),
        "no new feed": lambda run: run.seen.silences[0].update(is_replaced=False),
    },
    checker.older_replicas_kept_to_the_newer: {
        "one vote": lambda run: run.seen.rollouts[0].update(votes=["approved", "approved"]),
        "a failed callback": lambda run: run.seen.rollouts[0]["deliveries"].append("failed"),
    },
    checker.work_resumed_after_a_clock_step: {
        "no card": lambda run: run.seen.clock_steps[0].update(notices=["posted", "pending"]),
        "no warning": lambda run: run.seen.clock_steps[0].update(is_logged=False),
        "still dated ahead": lambda run: run.rows[1].update(at=AHEAD),
        "never ahead": lambda run: run.rows[3].update(at=NOW),
    },
    checker.chain_whole: {
        "erased unattested": tampered(lambda lines: blank(lines[8])),
        "edited": tampered(lambda lines: lines[5].update(actor=MIA)),
        "a gap": tampered(lambda lines: lines.pop(5)),
        "no start": tampered(lambda lines: lines.pop(0)),
        "cut": lambda run: run.seen.heads.append(f"99:{'0' * 64}"),
        "rebuilt": lambda run: run.rows[0].update(tenant="other"),
    },
    checker.no_surprises: {"a 500": lambda run: run.seen.surprises.append("HTTP 500")},
    checker.run_exercised_everything: {
        "no kills": lambda run: run.seen.faults.pop("kill"),
        "no races": lambda run: run.seen.clicks[1].update(sent=3, answered=4),
        "no freeze": lambda run: run.seen.freezes.clear(),
        "no erasure": lambda run: run.seen.erasures.clear(),
        "no frozen replica": lambda run: run.seen.thaws.clear(),
        "nothing silenced": lambda run: run.seen.silences[0].update(connections=0),
        "no rolling change": lambda run: run.seen.rollouts.clear(),
        "no clock step": lambda run: run.seen.clock_steps.clear(),
        "no contested claims": lambda run: run.seen.claims.pop(),
    },
}


def test_a_sound_run_passes(tmp_path):
    assert checker.judge(Sample().save(tmp_path))


def test_a_withdrawal_may_replace_a_callback(tmp_path):
    run = Sample()
    run.rows.append(row("withdrawn", "yes"))
    run.seen.callbacks.append(callback(True, id="dlv_2", status="withdrawn"))
    log = checker.Log(run.save(tmp_path) / "audit.jsonl")
    assert list(checker.one_id_and_one_body(run.seen, log)) == []
    assert list(checker.each_callback_delivered(run.seen, log)) == []


def test_a_late_cancel_leaves_an_approval_unclaimed(tmp_path):
    run = Sample()
    run.rows[-1] = late_cancel("yes")
    run.seen.claims.pop(0)
    log = checker.Log(run.save(tmp_path) / "audit.jsonl")
    assert list(checker.no_call_claimed_twice(run.seen, log)) == []


def test_what_was_left_out_is_named(tmp_path, capsys):
    run = Sample()
    run.seen.clock_steps.clear()
    run.seen.left_out["clock steps"] = "a release build"
    assert checker.judge(run.save(tmp_path))
    assert "clock steps were left out: a release build" in capsys.readouterr().out


def test_every_check_is_shown_to_fail():
    assert list(VIOLATIONS) == checker.CHECKS


@pytest.mark.parametrize(
    ("check", "kind"), [(check, kind) for check, kinds in VIOLATIONS.items() for kind in kinds]
)
def test_a_violation_fails_its_check(tmp_path, capsys, check, kind):
    run = Sample()
    VIOLATIONS[check][kind](run)
    assert not checker.judge(run.save(tmp_path))
    assert f"FAILED  {check.__name__.replace('_', ' ')}" in capsys.readouterr().out


FLOOD, CARD = "40 requests in a flood from shop", "Approval needed: deploy from pager"


@pytest.mark.parametrize(
    ("posts", "is_ended", "flaw"),
    [
        ([(0, FLOOD), (1, CARD)], True, None),
        ([(1, CARD)], True, "0 messages stand for the flood"),
        ([(-1, FLOOD), *((at, CARD) for at in range(11))], True, "11 cards were posted"),
        ([(0, FLOOD), (11, CARD)], True, "the quiet agent had no card within 10 s"),
        ([(1, FLOOD), (1.5, CARD)], True, "posts came faster than one a second"),
        ([(0, FLOOD), (1, CARD)], False, "the flood's message does not say that it is over"),
    ],
)
def test_a_flood_is_judged(posts, is_ended, flaw):
    assert list(flood.flaws(posts, is_ended)) == ([flaw] if flaw else [])
