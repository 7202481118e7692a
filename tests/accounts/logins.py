"""What a person does in a browser, done with Django's test client."""

import io
import re
import time
from urllib.parse import urlsplit

from allauth.mfa.totp.internal.auth import format_hotp_value, hotp_value
from django.core.management import call_command
from django.test import Client

from apps.accounts import invitations, logins
from apps.audit.models import Event
from apps.tenants.scope import scope

PASSWORD = "plum orchard lantern"
OTHER_PASSWORD = "quiet harbour ferry"
SECOND_STEP = "/login/second-step"


def adduser(*arguments):
    output = io.StringIO()
    call_command("adduser", *arguments, stdout=output, stderr=io.StringIO())
    return output.getvalue().splitlines()


def operator_link(*arguments):
    return urlsplit(adduser(*arguments)[-1]).path


def post(path, **form):
    """In a new browser, which keeps the answer as `answer`."""
    browser = Client()
    browser.answer = browser.post(path, form)
    return browser


def sign_in(email, password=PASSWORD):
    return post("/login", email=email, password=password)


def with_password(person):
    logins.set_password(person.member.user, PASSWORD)
    return sign_in(person.member.user.email)


def places(browser):
    """The slugs of the organisations that the browser can switch among."""
    request = browser.get("/login").wsgi_request
    return [member.organisation.slug for member in request.memberships]


def invite(admin, email, role="member"):
    with scope(admin.organisation.id):
        return invitations.invite(admin.actor, email=email, role=role, base_url="")[1]


def actions(person):
    with scope(person.organisation.id):
        return list(Event.objects.order_by("created_at").values_list("action", flat=True))


def mailed_path(message):
    return urlsplit(re.search(r"https://\S+", message.body)[0]).path


def app_code(key, steps_ahead=0):
    return format_hotp_value(hotp_value(key, int(time.time()) // 30 + steps_ahead))


def turn_on_app(browser):
    """Gives the app's key and the recovery codes."""
    key = re.search(r'id="app-key">(\w+)', browser.get("/accounts/app").text)[1]
    shown = browser.post("/accounts/app", {"code": app_code(key)}, follow=True)
    return key, re.search(r'id="codes">([^<]+)', shown.text)[1].split()
