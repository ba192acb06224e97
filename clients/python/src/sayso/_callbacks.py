"""Turns callbacks, which may repeat, into at most one resume each."""

from collections import OrderedDict
from collections.abc import Callable, Mapping
from threading import Lock
from uuid import uuid4

from standardwebhooks import WebhookVerificationError

from ._gateway import Gateway
from ._json import decode
from ._steps import Steps
from .errors import BadCallback, Refused, Unavailable
from .models import Request

REMEMBERED = 100_000


class Callbacks:
    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        self._seen: OrderedDict[str, None] = OrderedDict()
        self._lock = Lock()
        # Claimants whose claim was interrupted by an outage, by request. The claim may have
        # succeeded.
        self._interrupted: dict[str, str] = {}

    def verify(self, body: bytes | str, headers: Mapping[str, str]) -> Request:
        try:
            self._gateway.webhook.verify(body, dict(headers), json_parse=False)
        except WebhookVerificationError as error:
            raise BadCallback(str(error)) from error
        try:
            event = decode(body)
            if (event["type"], event["data"]["agent"]) == ("request.decided", self._gateway.agent):
                return Request.parse(event["data"])
        except (ValueError, LookupError, TypeError) as error:
            raise BadCallback("The body is not a decision") from error
        raise BadCallback("The body is not a decision for this agent")

    def receive(
        self, body: bytes | str, headers: Mapping[str, str], is_new: Callable[[str], bool] | None
    ) -> Steps[Request | None]:
        request = self.verify(body, headers)
        approved = [call.id for call in request.calls if call.approved]
        if approved:
            first = yield from self._claim_all(request.id, approved)
        elif is_new:
            first = is_new(request.id)
        else:
            first = yield from self._claim_resume(request.id)
        return request if first else None

    def _claim_resume(self, request_id: str) -> Steps[bool]:
        claimant = self._interrupted.pop(request_id, None) or uuid4().hex
        try:
            yield from self._gateway.claim_resume(request_id, claimant)
        except Unavailable:
            self._interrupted.setdefault(request_id, claimant)
            raise
        except Refused as refusal:
            if refusal.code == "already_claimed":
                return False
            # An older server has no such route. No gated tool can run, so memory is enough.
            if refusal.status != 404:
                raise
        return self._remember(request_id)

    def _claim_all(self, request_id: str, calls: list[str]) -> Steps[bool]:
        """All workers claim in the same order, so the first call picks one winner for them all."""
        claimant = self._interrupted.pop(request_id, None) or uuid4().hex
        for position, call in enumerate(calls):
            try:
                yield from self._gateway.claim(request_id, call, claimant)
            except Unavailable:
                self._interrupted.setdefault(request_id, claimant)
                raise
            except Refused as refusal:
                for held in calls[:position]:
                    detail = f"Not run, because another call could not be claimed: {refusal.detail}"
                    yield from self._gateway.try_report(request_id, held, "failed", detail)
                if refusal.code == "already_claimed":
                    return False
                raise
        return True

    def _remember(self, request_id: str) -> bool:
        with self._lock:
            if request_id in self._seen:
                return False
            self._seen[request_id] = None
            if len(self._seen) > REMEMBERED:
                self._seen.popitem(last=False)
            return True
