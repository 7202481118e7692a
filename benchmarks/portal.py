"""The sharing and portal pages, for a coach with hundreds of clients. Needs wrk."""

import re
import sys
from datetime import UTC, datetime, timedelta

from benchmarks import load
from benchmarks.brief import post
from benchmarks.consent import FIELDS, add_people, profile
from benchmarks.pages import add_chat, report_pages, signed_in
from benchmarks.recording import Report, bench, options_parser

GRANTED = [*FIELDS, "progress", "session_data"]
SESSIONS_EACH, PLATFORMS = 10, 20


def connect(person, party_id):
    return post(person, "/consents", party_id=party_id, fields=GRANTED, purpose="Lessons")["id"]


def furnish(person):
    days = (datetime.now(UTC).date() - timedelta(weeks=n) for n in range(10))
    progress = [{"date": day.isoformat(), "text": load.text()[:80]} for day in days]
    post(person, "/profiles", **profile(), progress=progress)
    person.put("/state", json={"wire": "📍🏡‖🔋rested:4"}).raise_for_status()


def populate(instance, browser, clients):
    """The admin reads for the coach, and is one of the clients too. Gives the paths to time."""
    with instance.client(instance.admin_token) as admin:
        me = admin.get("/me").json()
        coach = post(admin, "/parties", name="Coach", kind="coach")["id"]
        form = {"party": coach, "email": me["email"]}
        form["csrfmiddlewaretoken"] = browser.cookies["csrftoken"]
        browser.post("/admin/consent/seat/add/", data=form)
        furnish(admin)
        consent_id = connect(admin, coach)
        for number in range(PLATFORMS):
            connect(admin, post(admin, "/parties", name=f"App {number}", kind="platform")["id"])
        session_id, token = instance.new_session()
        add_chat(instance, session_id, token, 100)
        share_id = post(admin, f"/consents/{consent_id}/shares", session_id=session_id)["id"]
    for _, secret in add_people(instance, me["organisation"], clients):
        with instance.client(secret) as person:
            furnish(person)
            connect(person, coach)
            for _ in range(SESSIONS_EACH):
                post(person, "/sessions")
    portal = browser.get("/portal").headers["location"]
    assert re.search(rf"by {clients + 1} people", browser.get(f"{portal}/totals").text)
    return {
        "Portal, people": portal,
        "Portal, a person": f"{portal}/people/{me['id']}",
        "Portal, a shared session": f"{portal}/people/{me['id']}/shares/{share_id}",
        f"Portal, totals of {clients} clients": f"{portal}/totals",
        "Portal, invite": f"{portal}/invite",
        f"Sharing, with {PLATFORMS + 1} consents": "/sharing",
        "View as": f"/sharing/consents/{consent_id}",
        "Consent form": f"/sharing/consents/{consent_id}/change",
    }


def main():
    parser = options_parser(__doc__)
    parser.add_argument("--clients", type=int, default=300)
    options, report = parser.parse_args(), Report()
    with bench(options) as running:
        browser = signed_in(running.instance)
        paths = populate(running.instance, browser, options.clients)
        (one,) = running.medians(running.appends(1))
        report_pages(report, browser, paths, one.rate)
        report.memory(running)
    sys.exit(report.missed)


if __name__ == "__main__":
    main()
