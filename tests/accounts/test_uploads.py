"""A form's files reach the disk only for someone who is signed in, and within the page's limit."""

import pytest
from django.test import Client

from apps.transfers.importing.jobs import MAX_UPLOAD

MIB = 1024 * 1024


class Unread:
    def read(self, *_):
        raise AssertionError("The body was read.")

    readline = read


def announce(browser, path, size):
    browser.handler.enforce_csrf_checks = True
    browser.cookies["csrftoken"] = "a" * 32
    form = {"CONTENT_TYPE": "multipart/form-data; boundary=x", "CONTENT_LENGTH": str(size)}
    form |= {"wsgi.input": Unread(), "HTTP_HX_REQUEST": "true"}
    return browser.generic("POST", path, **form)


@pytest.mark.parametrize("path", ["/imports/upload", "/login", "/admin/login/"])
def test_a_stranger_is_asked_to_sign_in(db, path):
    assert announce(Client(), path, 3 * MIB)["HX-Redirect"].startswith("/login")


def test_only_the_import_page_takes_gigabytes(owner):
    for path, size in (("/login", 33 * MIB), ("/imports/upload", MAX_UPLOAD + MIB)):
        assert announce(owner.browser, path, size).status_code == 413
    with pytest.raises(AssertionError, match="was read"):
        announce(owner.browser, "/imports/upload", MAX_UPLOAD)
