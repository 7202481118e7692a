"""Describes each `Operation` to drf-spectacular."""

from typing import Any

from drf_spectacular.openapi import AutoSchema
from drf_spectacular.utils import OpenApiParameter, OpenApiResponse

from apps.core.api import Operation
from apps.core.errors import ErrorAnswer

ERRORS = {
    400: "The request is invalid. `details` names each field.",
    401: "The token is missing, unknown, revoked, expired or of the wrong kind.",
    403: "The token may not do this.",
    404: "There is no such object, or it is someone else's.",
    409: "The request conflicts with the present state, or its Idempotency-Key is in use.",
    413: "The request is past a limit. `next_steps` says how to split it.",
    422: "The text cannot be read, or the Idempotency-Key was used for another request.",
    429: "The token is past its rate limit. Wait for Retry-After.",
    503: "The database is unavailable. Wait for Retry-After.",
}


class OperationSchema(AutoSchema):
    @property
    def operation(self) -> Operation:
        return getattr(self.view, str(self.view.request.method).lower()).operation  # type: ignore[no-any-return]

    @property
    def token_kinds(self) -> list[str]:
        return list(getattr(self.view, "token_kinds", ()))

    def get_operation_id(self) -> str:
        return self.operation.name

    def get_summary(self) -> str:
        return self.operation.name.replace("_", " ").capitalize()

    def get_description(self) -> str:  # type: ignore[override]
        lines = [getattr(self.view, self.method.lower()).__doc__ or ""]
        if self.token_kinds:
            lines.append(f"Token: {' or '.join(self.token_kinds)}.")
        if self.operation.scope:
            lines.append(f"Scope: `{self.operation.scope}`.")
        return "\n\n".join(" ".join(line.split()) for line in lines if line)

    def get_auth(self) -> list[dict[str, Any]]:
        return [{"token": []}] if self.token_kinds else []

    def get_override_parameters(self) -> list[Any]:
        schema = self.operation.query.model_json_schema() if self.operation.query else {}
        parameters = [
            OpenApiParameter(name, field, required=name in schema.get("required", ()))
            for name, field in schema.get("properties", {}).items()
        ]
        if self.method == "POST":
            key = {"type": "string", "minLength": 1, "maxLength": 255}
            about = "A retry with the same key gets the first answer and stores nothing."
            parameters.append(OpenApiParameter("Idempotency-Key", key, "header", description=about))
        return parameters

    def get_request_serializer(self) -> Any:
        return {"text/plain": str} if self.operation.body is str else self.operation.body

    def _get_request_body(self, direction: str = "request") -> Any:
        # PCP sends a body with one DELETE, and spectacular describes bodies for other methods only.
        method, self.method = self.method, "POST"
        try:
            return super()._get_request_body(direction)  # type: ignore[no-untyped-call]
        finally:
            self.method = method

    def get_response_serializers(self) -> Any:
        operation = self.operation
        statuses = {400, 503, *operation.errors}
        if self.token_kinds:
            statuses |= {401, 403, 429}
        if "{" in self.path:
            statuses.add(404)
        if operation.body:
            statuses.add(413)
        if self.method == "POST":
            statuses |= {409, 422}
        success = (200, operation.answer_type) if operation.answer is str else 200
        return {
            success: OpenApiResponse(operation.answer, "Done."),
            **({(200, operation.other_type): bytes} if operation.other_type else {}),
            **{status: OpenApiResponse(ErrorAnswer, ERRORS[status]) for status in sorted(statuses)},
        }
