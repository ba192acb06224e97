"""What can go wrong. None of these is an approval."""

from .models import Request


class SaysoError(Exception):
    """The base of every error here."""


class Refused(SaysoError):
    """The gateway answered with an error that a retry would not cure. Match on `code`."""

    def __init__(self, status: int, code: str, detail: str) -> None:
        super().__init__(status, code, detail)
        self.status, self.code, self.detail = status, code, detail

    def __str__(self) -> str:
        return f"{self.detail} ({self.status} {self.code})"


class Unavailable(SaysoError):
    """No usable answer came, after retries."""


class StillPending(SaysoError, TimeoutError):
    """A wait reached its timeout before the decision."""


class BadCallback(SaysoError):
    """Not a fresh callback signed for this agent."""


class NotApproved(SaysoError):
    """A gated function did not run. The text is a sentence for the model."""

    def __init__(self, message: str, request: Request) -> None:
        super().__init__(message, request)
        self.message, self.request = message, request

    @property
    def question(self) -> str | None:
        """What a reviewer wants to know, if they sent the call back. The text includes it."""
        return self.request.calls[0].question

    def __str__(self) -> str:
        return self.message
