from django.contrib import messages as toasts
from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from apps.accounts.pages import PersonRequest, go_to, person_page
from apps.accounts.uploads import takes_a_file_of
from apps.core import markdown
from apps.core.errors import Invalid
from apps.core.payloads import validate
from apps.recording.access import access_session, own_topics
from apps.recording.formats.conversation import VISIBLE_ROLES
from apps.recording.models import BranchMessage
from apps.recording.services import branches
from apps.transfers.importing import jobs, reports
from apps.transfers.importing.api import ImportForm
from apps.transfers.models import Outcome

PAGE_SIZE = 50
BRANCHES_ON_A_PAGE = 5
RENDERED_CHARACTERS = 20_000  # Markdown is most of a page's time. The rest is shown as it is.
TABS = {"sessions": reports.SESSIONS, "skipped": [Outcome.SKIPPED], "failed": [Outcome.FAILED]}


@person_page("GET")
def index(request: PersonRequest) -> HttpResponse:
    earlier = Paginator(jobs.own_imports(request.actor).order_by("-created_at"), PAGE_SIZE)
    facts = {
        "page": earlier.get_page(request.GET.get("page")),
        "topics": own_topics(request.actor).filter(archived_at=None).order_by("title_key"),
        "limit": jobs.MAX_UPLOAD,
    }
    return render(request, "imports/index.html", facts)


@takes_a_file_of(jobs.MAX_UPLOAD)
@person_page("POST")
def upload(request: PersonRequest) -> HttpResponse:
    file = request.FILES.get("file")
    if file is None:
        raise Invalid("Choose a file to import.")
    form = validate(ImportForm, {"file": "", "topic_id": request.POST.get("topic_id") or None})
    job = jobs.start(request.actor, file.name or "", file, form.topic_id)
    return go_to(request, reverse("import", args=[job.id]))


@person_page("GET")
def report(request: PersonRequest, import_id: str) -> HttpResponse:
    job = jobs.access_import(request.actor, import_id)
    counts = reports.counts(job)
    totals = {tab: sum(counts[it] for it in outcomes) for tab, outcomes in TABS.items()}
    tab = request.GET.get("show", "")
    tab = tab if tab in TABS else next(filter(totals.get, TABS), "sessions")
    page = Paginator(reports.entries(job, *TABS[tab]), PAGE_SIZE).get_page(request.GET.get("page"))
    facts = {"job": job, "counts": counts, "totals": totals, "tab": tab, "page": page}
    return render(request, "imports/report.html", facts)


@person_page("GET")
def progress(request: PersonRequest, import_id: str) -> HttpResponse:
    job = jobs.access_import(request.actor, import_id)
    if not job.is_active:
        return go_to(request, reverse("import", args=[job.id]))
    return render(request, "imports/progress.html", {"job": job, "counts": reports.counts(job)})


@person_page("POST")
def cancel(request: PersonRequest, import_id: str) -> HttpResponse:
    return redirect("import", jobs.cancel(request.actor, import_id).id)


@person_page("GET")
def other_branches(request: PersonRequest, session_id: str) -> HttpResponse:
    session = access_session(request.actor, session_id)
    ids = Paginator(branches.ids_of(session.id), BRANCHES_ON_A_PAGE)
    page = ids.get_page(request.GET.get("page"))
    found = branches.read(session.id, list(page))
    before = session.messages.filter(source_id__in={it.follows for it in found} - {""})
    forks = {message.source_id: message for message in before.defer("metadata")}
    room = RENDERED_CHARACTERS

    def shown(message: BranchMessage) -> dict[str, object]:
        nonlocal room
        is_said = message.role in VISIBLE_ROLES
        room -= is_said * len(message.content)
        html = markdown.render(message.content) if is_said and room > 0 else None
        return {"row": message, "is_said": is_said, "html": html}

    listed = [(it, forks.get(it.follows), list(map(shown, it.messages))) for it in found]
    facts = {"session": session, "page": page, "branches": listed}
    return render(request, "imports/branches.html", facts)


@person_page("POST")
def delete_branch(request: PersonRequest, session_id: str, branch_id: str) -> HttpResponse:
    branches.delete(request.actor, session_id, branch_id)
    toasts.success(request, "The branch was deleted.")
    return redirect("branches", session_id)
