"""The files that the API, a person's page and the admin all give."""

from django.http import HttpResponse, HttpResponseBase

from apps.audit import log as logs
from apps.audit import reading
from apps.audit.protocol import exports
from apps.audit.readers import Reader
from apps.core import http

TEXT = "text/plain; charset=utf-8"
JSON_LINES = "application/x-ndjson"


def _named(response: HttpResponseBase, name: str) -> HttpResponseBase:
    response["Content-Disposition"] = f'attachment; filename="{name}"'
    return response


def checkpoint() -> HttpResponseBase:
    log = logs.head()
    return _named(HttpResponse(log.checkpoint, TEXT), f"audit-checkpoint-{log.size}.txt")


def key() -> HttpResponseBase:
    return _named(HttpResponse(f"{logs.head().signer().key.text}\n", TEXT), "audit-key.txt")


def export(reader: Reader) -> HttpResponseBase:
    return _named(http.stream(reading.export(reader), JSON_LINES), "audit.jsonl")


def vcp_chain(reader: Reader) -> HttpResponseBase:
    return _named(http.stream(reading.export_vcp_chain(reader), JSON_LINES), "vcp-chain.jsonl")


def proof(reader: Reader, event_id: str) -> HttpResponseBase:
    found = reading.proof_of(reading.access_event(reader, event_id), reader)
    return _named(HttpResponse(exports.line(found), http.JSON), f"proof-{event_id}.json")
