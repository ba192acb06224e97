"""Ask a sayso server to approve an AI agent's tool calls."""

from .client import AsyncSayso, Sayso
from .errors import BadCallback, NotApproved, Refused, SaysoError, StillPending, Unavailable
from .models import Call, Claim, NewCall, Request

__all__ = [
    "AsyncSayso",
    "BadCallback",
    "Call",
    "Claim",
    "NewCall",
    "NotApproved",
    "Refused",
    "Request",
    "Sayso",
    "SaysoError",
    "StillPending",
    "Unavailable",
]
