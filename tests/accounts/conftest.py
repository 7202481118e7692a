import threading

import pytest

from tests.accounts.provider import CLIENT_ID, CLIENT_SECRET, MockProvider


@pytest.fixture
def provider(settings):
    with MockProvider() as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        settings.OIDC_ISSUER, settings.OIDC_NAME = server.url, "Example ID"
        settings.OIDC_CLIENT_ID, settings.OIDC_CLIENT_SECRET = CLIENT_ID, CLIENT_SECRET
        yield server
        server.shutdown()


@pytest.fixture
def outbox(settings, mailoutbox, monkeypatch):
    """Mail is set up. A test's transaction never commits, so what waits for that runs at once."""
    settings.SENDS_MAIL, settings.APP_URL = True, "https://retinue.example.org"
    monkeypatch.setattr("django.db.transaction.on_commit", lambda work, **_: work())

    def sent():
        for thread in threading.enumerate():
            if thread.name == "mail":
                thread.join()
        return mailoutbox

    return sent
