"""What is left to show of an erasure, to whoever has its link."""

from datetime import timedelta

from django.db.models import Q
from django.utils import timezone

from apps.audit.models import NOT_AN_APPEND, Event
from apps.core.errors import NotFound
from apps.erasure.models import Erasure
from apps.tenants.scope import every_organisation

KEPT_FOR = timedelta(days=30)  # A closure's is kept for as long as its log.


def expired() -> Q:
    return Q(due_at=None, erased_at__lt=timezone.now() - KEPT_FOR) & ~Q(member_id="")


def find(erasure_id: str) -> Erasure:
    with every_organisation(because="the id's 128 random bits are the key"):
        if erasure := Erasure.objects.filter(pk=erasure_id).exclude(expired()).first():
            return erasure
    raise NotFound("receipt", "Check that the link is whole. A person's works for 30 days.")


def last_event(erasure: Erasure) -> Event | None:
    events = Event.objects.filter(NOT_AN_APPEND, action=erasure.last_action)
    return events.filter(subject_id=erasure.subject_id).first()
