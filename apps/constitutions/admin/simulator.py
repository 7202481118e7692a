from typing import Any

from django.utils import timezone

from apps.constitutions import operator_hooks, policy
from apps.constitutions.admin.forms import SimulatorForm
from apps.constitutions.models import Constitution, Issuer
from apps.constitutions.protocol import pdp, prose
from apps.constitutions.protocol.runtime import Aborted
from apps.constitutions.protocol.selection import Choice
from apps.constitutions.services import publishing
from apps.core.errors import Conflict, NotFound


def simulate(form: SimulatorForm) -> dict[str, Any]:
    given, context = form.cleaned_data, form.context()
    library, choice = policy.load_library(None), Choice()
    if name := given["constitution"]:
        found = Constitution.objects.filter(owner=None, name=name.partition("@")[0]).first()
        if found is None:
            raise NotFound("constitution", "Give the id of one of the organisation's.")
        if found.draft and "@" not in name:
            document, binds = publishing.read(found.draft), publishing.binds_by_default(found)
            library, name = publishing.library_with(found, document, binds=binds), document.label
        choice = Choice((name,))
    situation = frozenset(context.pairs)
    try:
        active = operator_hooks.after_selection(
            library.select(choice, situation, timezone.now()), situation
        )
    except Aborted as abort:
        raise Conflict(f"An operator's hook would block it. {abort}") from None
    request = pdp.Request(given["action"], given["content"], given["arguments"])
    minimum = Issuer.objects.get().minimum_adherence
    return {
        "decision": pdp.decide(active, request, given["known"], minimum_adherence=minimum),
        "active": active,
        "stance": prose.stance(active.code) if active.code else "",
        "layers": prose.explained(active.composed),
        "fired": [f"{prose.hook_text(hook)} ({label})" for hook, label in active.fired],
        "style": prose.style_text(active.style(context)),
    }
