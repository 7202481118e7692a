"""`/.well-known/vcp/messages`, which is open to the world."""

from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from django.views.decorators.csrf import csrf_exempt

from apps.core import http, jsontext
from apps.core.errors import MethodNotAllowed, TooLarge
from apps.core.text import decode
from apps.messaging.protocol import envelopes
from apps.messaging.services import receiving


@csrf_exempt  # The signature authorises it, and no cookie does.
def messages(request: HttpRequest) -> HttpResponse:
    try:
        response = http.json_response(_receive(request))
    except Exception as error:
        response = http.error_response(error)
    response["Allow"] = "POST"
    return response


def _receive(request: HttpRequest) -> dict[str, object]:
    if request.method != "POST":
        raise MethodNotAllowed("This route does not take that method.", "Use POST.")
    try:
        body = http.read_body(request, envelopes.MAX_BYTES)
    except TooLarge:
        raise envelopes.too_large() from None
    document = jsontext.loads(decode(body, []), [])
    _, is_duplicate, fiduciary = receiving.receive(document, timezone.now())
    status = "duplicate" if is_duplicate else "accepted"
    answer = {"status": status, "message_id": document["message_id"]}
    return {**answer, "fiduciary": fiduciary} if fiduciary else answer
