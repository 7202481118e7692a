"""Every refusal, whichever door it leaves by, is one of these."""

from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel, ConfigDict


class ErrorAnswer(BaseModel):
    """`message` and `error` hold the same sentence, for PCP's two kinds of client."""

    model_config = ConfigDict(extra="allow")

    ok: bool
    code: str
    message: str
    error: str
    retryable: bool
    next_steps: list[str]
    details: list[dict[str, Any]] = []


class Refusal(Exception):
    """Names the cause and the next step. Keyword arguments become extra fields of the answer."""

    status = 400
    code = "VALIDATION_ERROR"
    retryable = False
    next_steps: Sequence[str] = ("Correct the request and send it again.",)

    def __init__(
        self,
        message: str,
        *next_steps: str,
        code: str = "",
        retry_after: int | None = None,
        **extra: Any,
    ) -> None:
        super().__init__(message)
        self.message = message
        self.next_steps = next_steps or self.next_steps
        self.code = code or self.code
        self.retry_after = retry_after
        self.extra = extra

    def answer(self) -> dict[str, Any]:
        return {
            "ok": False,
            "code": self.code,
            "message": self.message,
            "error": self.message,
            "retryable": self.retryable,
            "next_steps": list(self.next_steps),
            **self.extra,
        }


class Invalid(Refusal):
    def __init__(
        self, message: str, *next_steps: str, path: Sequence[str | int] = (), **options: Any
    ) -> None:
        options.setdefault("details", [{"code": "invalid", "path": path, "message": message}])
        super().__init__(message, *next_steps, **options)


class Unauthorised(Refusal):
    status = 401
    code = "UNAUTHORIZED"
    next_steps = ("Send `Authorization: Bearer <token>`, or ask the person for a new token.",)


class Forbidden(Refusal):
    status = 403
    code = "FORBIDDEN"
    next_steps = ("Ask the owner for access.",)


class NotFound(Refusal):
    """Foreign and missing objects both get this, with the same words."""

    status = 404
    code = "NOT_FOUND"

    def __init__(self, noun: str, *next_steps: str) -> None:
        super().__init__(f"No such {noun}.", *(next_steps or [f"Check the {noun}'s id."]))


class MethodNotAllowed(Refusal):
    status = 405
    code = "METHOD_NOT_ALLOWED"


class Conflict(Refusal):
    status = 409
    code = "CONFLICT"


class TooLarge(Refusal):
    status = 413
    code = "PAYLOAD_TOO_LARGE"


class RateLimited(Refusal):
    status = 429
    code = "RATE_LIMITED"
    retryable = True
    next_steps = ("Wait for the seconds in Retry-After, then send the request again.",)


class InternalError(Refusal):
    status = 500
    code = "INTERNAL_ERROR"
    retryable = True
    next_steps = ("Send the request again with the same Idempotency-Key, or tell the operator.",)


class Unavailable(InternalError):
    status = 503
    code = "UNAVAILABLE"
