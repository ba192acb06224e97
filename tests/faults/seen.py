"""All that sayso's clients saw in a run. The checker also gets the export and the stored bytes."""

from dataclasses import dataclass, field


@dataclass
class Seen:
    # Each acknowledged submission: key, request, calls (id to arguments), callback.
    accepted: list = field(default_factory=list)
    # Each reply that showed a settled call: request, statuses (by call).
    readings: list = field(default_factory=list)
    # Each try at a decision: request, call, person, event, surface, replica, sent, answered, and
    # heard, which is accepted, refused or unknown.
    clicks: list = field(default_factory=list)
    # Each claimant's final answer: request, call, claimant, won, arguments.
    claims: list = field(default_factory=list)
    # Each answered cancel: request, by (agent or admin).
    cancels: list = field(default_factory=list)
    # Each try at a callback: request, id, digest, statuses, is_signed, accepted, and when it came.
    callbacks: list = field(default_factory=list)
    # Each freeze of the tool `transfer`: when it was acknowledged, when its lift was first sent,
    # and the requests whose callbacks could begin only after it was acknowledged.
    freezes: list = field(default_factory=list)
    # Each submission, read or claim of a transfer: request, kind, sent, answered, is_approved.
    handovers: list = field(default_factory=list)
    # By request, each copy of its card as it ended, oldest first: text, buttons.
    cards: dict = field(default_factory=dict)
    # By request, as its agent read it last: statuses, notice, has_card. None if it was not found.
    endings: dict = field(default_factory=dict)
    # The newest audit row at various times, as SEQ:HASH.
    heads: list = field(default_factory=list)
    # Each answered erasure: text, requests, and the unclaimed one that was approved.
    erasures: list = field(default_factory=list)
    # Each frozen replica: request, and its deliveries, as read just before the thaw and after it.
    thaws: list = field(default_factory=list)
    # Each silence: what (feed or all), connections, a decision's lag, and if the feed is_replaced.
    silences: list = field(default_factory=list)
    # Each time with two configurations: request, its status after each of the votes at an older
    # replica, and how the new agent's deliveries ended.
    rollouts: list = field(default_factory=list)
    # Each step back: the early request and the late one, their notices, the true time at which the
    # late one was asked, and is_logged.
    clock_steps: list = field(default_factory=list)
    # The faults that this database or build does not allow, each with the reason.
    left_out: dict = field(default_factory=dict)
    # Replies that the API does not promise, and clients that never finished.
    surprises: list = field(default_factory=list)
    # How often each fault was dealt or met.
    faults: dict = field(default_factory=dict)

    def count(self, fault):
        self.faults[fault] = self.faults.get(fault, 0) + 1


def statuses(request):
    return {call["id"]: call["status"] for call in request["calls"]}
