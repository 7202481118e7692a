"""The rules that bind a person's agents, in plain words."""

from django.contrib import messages as toasts
from django.http import HttpResponse
from django.shortcuts import redirect, render

from apps.accounts.pages import PersonRequest, person_page
from apps.constitutions import policy
from apps.constitutions.models import Contact, Issuer, Response
from apps.constitutions.protocol import prose
from apps.constitutions.services import bindings
from apps.context.selectors import context_of
from apps.recording.access import own_topics
from apps.recording.models import TopicBinding
from apps.recording.services import rules

MAX_LISTED = 200


@person_page("GET")
def page(request: PersonRequest) -> HttpResponse:
    person = context_of(request.actor.person_id)
    agents = list(person.agents().order_by("name")[:MAX_LISTED])
    topics = list(
        own_topics(request.actor).filter(archived_at=None).order_by("title_key")[:MAX_LISTED]
    )
    by_topic = dict(
        TopicBinding.objects.filter(topic__in=topics).values_list("topic_id", "reference")
    )
    chosen = request.GET.get("for", "")
    subject = policy.Subject(
        person.person_id, policy.current_revision(), (chosen,), by_topic.get(chosen)
    )
    held = policy.policy_of(subject)
    setting = policy.setting_of(person)
    active = held.select(subject, setting, setting.with_hearsay, person.now)
    places = [("agents", it.id, it.name, held.by_agent.get(it.id, "")) for it in agents]
    places += [("topics", it.id, it.title, by_topic.get(it.id, "")) for it in topics]
    context = {
        "active": active,
        "stance": active.code and prose.stance(active.code),
        "layers": prose.explained(active.composed),
        "places": places,
        "chosen": next((name for _, key, name, _ in places if key == chosen), ""),
        "names": sorted(held.library.editions.keys() - set(held.library.everywhere)),
        "contact": Contact.objects.filter(
            person_id=person.person_id, human__removed_at=None
        ).first(),
        "hands_over": Issuer.objects.filter(on_emergency=Response.HAND_OVER).exists(),
    }
    return render(request, "constitutions/rules.html", context)


@person_page("POST")
def bind_agent(request: PersonRequest, party_id: str) -> HttpResponse:
    _, warnings = bindings.bind_agent(request.actor, party_id, request.POST.get("constitution"))
    return _saved(request, warnings, f"?for={party_id}")


@person_page("POST")
def bind_topic(request: PersonRequest, topic_id: str) -> HttpResponse:
    _, warnings = rules.bind_topic(request.actor, topic_id, request.POST.get("constitution"))
    return _saved(request, warnings, f"?for={topic_id}")


@person_page("POST")
def name_contact(request: PersonRequest) -> HttpResponse:
    bindings.name_contact(request.actor, request.POST.get("email", "").strip())
    return _saved(request, [])


def _saved(request: PersonRequest, warnings: list[str], query: str = "") -> HttpResponse:
    toasts.success(request, " ".join(["Saved.", *warnings]))
    return redirect(f"/rules{query}")
