"""Reading and using the admin's pages, as a browser without scripts would."""

import html
import re

from django.test import RequestFactory

from apps.audit.admin.site import site
from apps.tenants.scope import scope
from apps.workspace import admin_urls  # noqa: F401  It registers every app's pages.


def rows_of(pages, person):
    """Every row of the person's organisation, by the reference that stands for it in pages."""
    with scope(person.organisation.id):
        return {pages.reference(row): row for row in pages.get_queryset(RequestFactory().get("/"))}


def reference(model, pk, person):
    return next(it for it, row in rows_of(site.pages_of(model), person).items() if row.pk == pk)


def act(client, pages, action, *references, **fields):
    form = {"action": action, "_selected_action": references, "confirmed": "1", **fields}
    return client.post(pages.url, form)


def listed(client, pages, **query):
    """The labels of the rows that a list shows."""
    response = client.get(pages.url, query)
    assert response.status_code == 200
    return [html.unescape(it) for it in re.findall(r'/change/">([^<]*)</a></th>', response.text)]


def secrets_on(response):
    return re.findall(r'id="secret-\d+">([^<]*)<', response.text)
