from django.contrib import messages as toasts
from django.core.paginator import Paginator
from django.db.models import Case, When
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone

from apps.accounts.pages import PersonRequest, person_page
from apps.inbox import services as inbox

PAGE_SIZE = 30


@person_page("GET")
def page(request: PersonRequest) -> HttpResponse:
    waiting_first = Case(When(accepted=None, expires_at__gt=timezone.now(), then=0), default=1)
    items = inbox.items_of(request.actor.person_id).order_by(waiting_first, "-created_at")
    shown = Paginator(items, PAGE_SIZE).get_page(request.GET.get("page"))
    rows = [(it, inbox.question_of(it).title) for it in shown]
    return render(request, "inbox/list.html", {"page": shown, "rows": rows})


@person_page("GET", "POST")
def item(request: PersonRequest, item_id: str) -> HttpResponse:
    if request.method == "POST":
        given = {
            name.removeprefix("field-"): it
            for name, it in request.POST.dict().items()
            if name.startswith("field-")
        }
        inbox.answer(
            request.actor, item_id, accept=request.POST.get("answer") == "yes", given=given
        )
        toasts.success(request, "Your answer was saved.")
        return redirect("inbox")
    found = inbox.access_item(request.actor, item_id)
    question = inbox.question_of(found)
    context = {"item": found, "question": question, "fields": list(question.fields.items())}
    return render(request, "inbox/item.html", context)
