"""Judges a fault run by what was seen, exported and stored: python checker.py FOLDER."""

import json
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from itertools import combinations
from pathlib import Path

from seen import Seen
from settings import CAP_CENTS, CLOCK_STEP_SECONDS, KEPT

VERIFY_EXPORT = Path(__file__).resolve().parents[2] / "examples/audit/verify_export.py"
SETTLING = ("approved", "rejected", "expired", "cancelled")
# Without a wake-up a long poll takes 30 s. A silent pool is replaced one connection at a time.
LONGEST_LAG = {"feed": 20, "all": 90}
BY_POLICY = {
    "look_up": ["approved"],
    "drop_table": ["rejected"],
    "pay": ["approved"],
    "transfer": ["approved", "rejected"],
}


def grouped(items, *names):
    groups = defaultdict(list)
    for item in items:
        groups[tuple(item[name] for name in names)].append(item)
    return groups


class Log:
    def __init__(self, path):
        self.path = path
        self.rows = [json.loads(line) for line in path.read_text().splitlines()]
        self.by_call = grouped(self.rows, "request", "call")

    def of(self, request, call, *events):
        return [row for row in self.by_call.get((request, call), []) if row["event"] in events]

    def history(self, request, call):
        """Each status that the call has had since it waited."""
        return [row["event"] for row in self.of(request, call, *SETTLING, "withdrawn")]

    def ending(self, request, calls):
        return {call: ["pending", *self.history(request, call)][-1] for call in calls}


def submissions(seen):
    return {accepted["request"]: accepted for accepted in seen.accepted}


def erased_requests(seen: Seen) -> set[str]:
    return {id for erasure in seen.erasures for id in erasure["requests"]}


def no_request_lost(seen, log):
    erased = erased_requests(seen)
    for id, accepted in submissions(seen).items():
        if not seen.endings.get(id):
            yield f"{id} was accepted, and cannot be read"
        for call, arguments in accepted["calls"].items():
            logged = [row["detail"]["arguments"] for row in log.of(id, call, "requested")]
            if logged != [{} if id in erased else arguments]:
                yield f"{id} call {call} asked for {arguments}, and the log has {logged}"


def one_request_per_key(seen, log):
    ids = defaultdict(set)
    for accepted in seen.accepted:
        ids[accepted["key"]].add(accepted["request"])
    # A submission's `run` is its key, which also finds a request whose reply was lost.
    for row in log.rows:
        if row["event"] == "requested" and "erased" not in row:
            ids[row["detail"]["run"]].add(row["request"])
    yield from (f"{key} became {sorted(made)}" for key, made in ids.items() if len(made) > 1)


def each_call_settled_once(seen, log):
    for id, accepted in submissions(seen).items():
        for call in accepted["calls"]:
            history = log.history(id, call)
            if history not in [["approved", "withdrawn"], *([event] for event in SETTLING)]:
                yield f"{id} call {call} was {history}"


def clients_were_told_the_truth(seen, log):
    for told in seen.readings + seen.callbacks:
        for call, status in told["statuses"].items():
            if status not in (history := log.history(told["request"], call)):
                yield f"{told['request']} call {call} was shown {status}, but was {history}"
    for id, ending in seen.endings.items():
        if ending and ending["statuses"] != (logged := log.ending(id, ending["statuses"])):
            yield f"{id} ends as {ending['statuses']}, and in the log as {logged}"


def no_click_lost(seen, log):
    for click in seen.clicks:
        id, call, person, event = (click[it] for it in ("request", "call", "person", "event"))
        actors = [row["actor"] for row in log.of(id, call, event)]
        if click["heard"] == "accepted" and person not in actors:
            yield f"{person} {event} {id} call {call} by {click['surface']}, and no row says so"


def no_decision_invented(seen, log):
    possible = (click for click in seen.clicks if click["heard"] != "refused")
    clicks = grouped(possible, "request", "call", "person", "event")
    for row in log.rows:
        is_clicked = (row["request"], row["call"], row["actor"], row["event"]) in clicks
        is_policy = row["via"] == "policy" and row["event"] in BY_POLICY.get(row["tool"], [])
        if row["event"] in ("approved", "rejected") and not (is_clicked or is_policy):
            yield f"row {row['seq']}: {row['request']} was {row['event']} by nobody's click"


def each_callback_delivered(seen, log):
    callbacks = grouped(seen.callbacks, "request")
    # An agent that cancels is owed no callback.
    gone = {cancel["request"] for cancel in seen.cancels if cancel["by"] == "agent"}
    for id, accepted in submissions(seen).items():
        tries, ending = callbacks[id,], log.ending(id, accepted["calls"])
        if not accepted["callback"]:
            if tries:
                yield f"{id} wanted no callback, and got one"
        elif id not in gone and not any(
            it["accepted"] and it["statuses"] == ending for it in tries
        ):
            yield f"{id} ends as {ending}, and its agent took no callback that says so"


def one_id_and_one_body(seen, log):
    for (id,), tries in grouped(seen.callbacks, "id").items():
        if len({it["digest"] for it in tries}) > 1:
            yield f"{id} came with several bodies"
        if not all(it["is_signed"] for it in tries):
            yield f"{id} came with a bad signature"
    for (request,), tries in grouped(seen.callbacks, "request").items():
        # Only a withdrawal, which changes a status, earns a new id.
        versions = {json.dumps(it["statuses"], sort_keys=True) for it in tries}
        if len(ids := {it["id"] for it in tries}) > len(versions):
            yield f"{request} was called back as {sorted(ids)}"


def no_call_claimed_twice(seen, log):
    asked = submissions(seen)
    for (id, call), claims in grouped(seen.claims, "request", "call").items():
        winners = {claim["claimant"]: claim["arguments"] for claim in claims if claim["won"]}
        rows, history = log.of(id, call, "claimed"), log.history(id, call)
        # A cancel that comes too late to withdraw the approval still refuses later claims.
        is_closed = any(
            all(late["seq"] < row["seq"] for row in rows)
            for late in log.of(id, None, "cancelled_late")
        )
        due = 1 if history == ["approved"] and not is_closed else 0
        if (len(winners), len(rows)) != (due, due):
            yield f"{id} call {call} was {history}: won by {sorted(winners)}, in {len(rows)} rows"
        if any(arguments != asked[id]["calls"][call] for arguments in winners.values()):
            yield f"{id} call {call} was claimed with other arguments"


def no_cent_over_the_cap(seen, log):
    paid = defaultdict(int)
    for row in log.rows:
        if row["tool"] == "pay" and row["event"] == "approved":
            arguments = row["detail"]["arguments"]
            paid[payee := arguments["payee"].lower()] += arguments["cents"]
            if row["via"] != "person" and paid[payee] > CAP_CENTS:
                yield f"row {row['seq']} takes {payee} to {paid[payee]} cents unasked"


def while_frozen(seen):
    """What was both begun and answered within a freeze."""
    for freeze in seen.freezes:
        start, end = freeze["acknowledged"], freeze["lifting"]
        yield from (it for it in seen.handovers if start < it["sent"] and it["answered"] < end)


def nothing_passed_a_freeze(seen, log):
    for handover in while_frozen(seen):
        if handover["is_approved"]:
            yield f"a {handover['kind']} of {handover['request']} was approved during a freeze"
    for freeze in seen.freezes:
        for callback in seen.callbacks:
            if callback["request"] in freeze["callbacks"] and callback["at"] < freeze["lifting"]:
                yield f"{callback['request']} was called back during a freeze"


def each_card_ends_true(seen, log):
    for id, ending in seen.endings.items():
        if not ending or not ending["has_card"] or ending["notice"] == "none":
            continue
        [status] = log.ending(id, ["0"]).values()
        if ending["notice"] != "posted" or id not in seen.cards:
            yield f"{id} has its card {ending['notice']}, and Slack shows no such card"
        # A post whose reply was lost is made again, so the last copy is the recorded one.
        elif not shows(card := seen.cards[id][-1], status):
            yield f"{id} is {status}, and its card says {card['text'][:30]!r}"


def shows(card, status):
    return f" {status.capitalize()}: " in card["text"][:20] and not card["buttons"]


def erased_text_is_gone(seen: Seen, log: Log) -> Iterator[str]:
    for place in (log.path, log.path.with_name("stored")):
        data = place.read_bytes()
        if KEPT.encode() not in data:
            yield f"{place.name} lacks text that was never erased"
        for text in (erasure["text"] for erasure in seen.erasures):
            # A dump writes a binary column in hex.
            if text.encode() in data or text.encode().hex().encode() in data:
                yield f"{place.name} still holds {text}"


def erasure_kept_to_its_order(seen: Seen, log: Log) -> Iterator[str]:
    erased = erased_requests(seen)
    for row in log.rows:
        if "erased" in row and row["request"] not in erased:
            yield f"row {row['seq']} was erased unasked"
    for id in (erasure["unclaimed"] for erasure in seen.erasures):
        if (history := log.history(id, "0")) != ["approved", "withdrawn"]:
            yield f"{id} was erased while it could be claimed, and was {history}"


def a_thawed_replica_changed_nothing(seen: Seen, log: Log) -> Iterator[str]:
    for thaw in seen.thaws:
        before, *after = thaw["deliveries"]
        if before != "delivered":
            yield f"{thaw['request']} stayed {before} while its replica was frozen"
        elif changed := set(after) - {before}:
            yield f"{thaw['request']} was delivered, and after the thaw {sorted(changed)}"


def silent_connections_were_replaced(seen: Seen, log: Log) -> Iterator[str]:
    for silence in seen.silences:
        if silence["lag"] > LONGEST_LAG[silence["what"]]:
            yield f"a decision came {silence['lag']:.0f} s late ({silence['what']} silent)"
        if not silence["is_replaced"]:
            yield f"the replica never listened again ({silence['what']} silent)"


def older_replicas_kept_to_the_newer(seen: Seen, log: Log) -> Iterator[str]:
    for rollout in seen.rollouts:
        if rollout["votes"] != ["pending", "approved"]:
            yield f"{rollout['request']} needed two votes, and they left it {rollout['votes']}"
        if set(rollout["deliveries"]) != {"delivered"}:
            yield f"the new agent's callbacks ended as {rollout['deliveries']}"


def work_resumed_after_a_clock_step(seen: Seen, log: Log) -> Iterator[str]:
    for step in seen.clock_steps:
        if step["notices"] != ["posted", "posted"]:
            yield f"the cards before and after the step were {step['notices']}"
        if not step["is_logged"]:
            yield "no replica warned that the clock went back"
        # The early row shows that the clock really was ahead.
        for id, due in ((step["early"], CLOCK_STEP_SECONDS), (step["late"], 0)):
            for row in log.of(id, "0", "requested"):
                ahead = datetime.fromisoformat(row["at"]).timestamp() - step["asked"]
                if abs(ahead - due) > CLOCK_STEP_SECONDS / 2:
                    yield f"row {row['seq']} is dated {ahead:.0f} s ahead, not {due} s"


def chain_whole(seen, log):
    command = [sys.executable, VERIFY_EXPORT, log.path, *seen.heads]
    verdict = subprocess.run(command, capture_output=True, text=True)
    if not verdict.stdout.startswith("whole from row 1 to"):
        yield (verdict.stderr or verdict.stdout).strip()[:200]


def no_surprises(seen, log):
    return seen.surprises


def exercise(seen, log):
    """How often the run did each thing that it exists to do."""

    def overlap(one, other):
        times = [one["answered"], other["answered"]]
        return all(times) and max(one["sent"], other["sent"]) < min(times)

    races = sum(
        any(a["event"] != b["event"] and overlap(a, b) for a, b in combinations(clicks, 2))
        for clicks in grouped(seen.clicks, "request", "call").values()
    )
    events, faults = grouped(log.rows, "event"), seen.faults
    counts = {
        "kills": faults.get("kill", 0),
        "racing decisions": races,
        "answered Slack clicks": sum(
            it["surface"] == "slack" and bool(it["answered"]) for it in seen.clicks
        ),
        "contested claims": sum(
            len(claims) > 1 and any(it["won"] for it in claims)
            for claims in grouped(seen.claims, "request", "call").values()
        ),
        "repeated keys": sum(len(it) > 1 for it in grouped(seen.accepted, "key").values()),
        "repeated callbacks": sum(len(it) > 1 for it in grouped(seen.callbacks, "id").values()),
        "recorded cards": sum(
            bool(it) and it["has_card"] and it["notice"] == "posted" for it in seen.endings.values()
        ),
        "Slack faults": sum(n for fault, n in faults.items() if fault.startswith("Slack")),
        "payments over the cap": sum(it["tool"] == "pay" for it in events["expired",]),
        "tries during a freeze": len(list(while_frozen(seen))),
        "heads noted": len(seen.heads),
        "erasures": len(seen.erasures),
        "frozen replicas": len(seen.thaws),
        "silent connections": sum(it["connections"] for it in seen.silences),
        "rolling changes": len(seen.rollouts),
        "clock steps": len(seen.clock_steps),
        **{f"{event} calls": len(events[event,]) for event in SETTLING},
    }
    return {what: count for what, count in counts.items() if what not in seen.left_out}


def run_exercised_everything(seen, log):
    return (f"no {what}" for what, count in exercise(seen, log).items() if not count)


CHECKS = [
    no_request_lost,
    one_request_per_key,
    each_call_settled_once,
    clients_were_told_the_truth,
    no_click_lost,
    no_decision_invented,
    each_callback_delivered,
    one_id_and_one_body,
    no_call_claimed_twice,
    no_cent_over_the_cap,
    nothing_passed_a_freeze,
    each_card_ends_true,
    erased_text_is_gone,
    erasure_kept_to_its_order,
    a_thawed_replica_changed_nothing,
    silent_connections_were_replaced,
    older_replicas_kept_to_the_newer,
    work_resumed_after_a_clock_step,
    chain_whole,
    no_surprises,
    run_exercised_everything,
]


def judge(folder):
    """Prints the verdicts, and returns whether all passed."""
    seen = Seen(**json.loads((folder / "seen.json").read_text()))
    log = Log(folder / "audit.jsonl")
    counts = {"requests": len(submissions(seen)), "audit rows": len(log.rows)}
    for figures in (counts | exercise(seen, log), dict(sorted(seen.faults.items()))):
        print(", ".join(f"{what} {count}" for what, count in figures.items()))
    for what, why in seen.left_out.items():
        print(f"{what} were left out: {why}")
    violations = {check.__name__.replace("_", " "): list(check(seen, log)) for check in CHECKS}
    for name, found in violations.items():
        print(f"FAILED  {name} ({len(found)})" if found else f"ok      {name}")
        for violation in found[:3]:
            print(f"          {violation}")
    return not any(violations.values())


if __name__ == "__main__":
    sys.exit(not judge(Path(sys.argv[1])))
