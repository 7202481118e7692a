"""Disclosures to a platform that many people have connected to, beside appends. Needs wrk."""

import sys

from benchmarks import load
from benchmarks.recording import Report, bench, options_parser

PEOPLE = 64
FIELDS = ["noise_mode", "session_length", "struggle_areas", "best_times", "health_considerations"]
POLICY = {"platform": {"forbidden": ["team"], "requires_consent": ["health_considerations"]}}
# Run by the server's own Python: no API makes a token for someone else.
ADD_PEOPLE = """
from apps.accounts import members
from apps.tenants.actors import Actor
from apps.tenants.scope import scope
from apps.tokens.services import mint_personal
organisation = members.ensure_organisation("{slug}")
with scope(organisation.id):
    for n in range({people}):
        email = "person%d@example.org" % n
        member = members.ensure_member(Actor.operator(organisation.id), email, "member")
        minted = mint_personal(Actor.person(member), name="", granted=["all"], expires_in="never")
        print(member.id, minted.secret)
"""


def add_people(instance, slug, count):
    """Gives each one's id and personal token."""
    added = instance.run("shell", "--no-imports", "-c", ADD_PEOPLE.format(slug=slug, people=count))
    added.check_returncode()
    return [line.split() for line in added.stdout.splitlines()]


def profile():
    return {
        "public_profile": {"display_name": "Ines", "goal": load.text()[:80], "team": "Strings"},
        "portable_preferences": {"noise_mode": "quiet_preferred", "session_length": "30_minutes"},
        "current_skills": {"struggle_areas": ["vibrato", "shifting"], "current_focus": "Scales"},
        "availability": {"best_times": ["weekend mornings"]},
        "sharing_settings": {"platform": {"hide": ["pace"]}},
        "private_context": {
            "schedule": "rotating shifts",
            "financial_constraint": True,
            "health_conditions": ["asthma"],
            "housing": "A flat with thin walls",
            "family_status": "single parent",
        },
    }


def disclosures(running):
    """Each person has a profile, private context and a live state, under a sharing policy."""
    instance = running.instance
    with instance.client(instance.admin_token) as admin:
        rules = {"id": "work.sharing.policy", "version": "1.0.0", "persona": "sentinel"}
        admin.post("/constitutions", json={**rules, "sharing_policy": POLICY}).raise_for_status()
        admin.post(f"/constitutions/{rules['id']}/publish").raise_for_status()
        party_id = admin.post("/parties", json={"name": "Lessons", "kind": "platform"}).json()["id"]
        token = admin.post(f"/parties/{party_id}/tokens", json={}).json()["access_token"]
        slug = admin.get("/me").json()["organisation"]
    requests = []
    for person_id, secret in add_people(instance, slug, PEOPLE):
        with instance.client(secret) as person:
            person.post("/profiles", json=profile()).raise_for_status()
            person.put("/state", json={"wire": "📍🏡‖🔋rested:4"}).raise_for_status()
            terms = {"party_id": party_id, "fields": FIELDS, "purpose": "lessons"}
            person.post("/consents", json=terms).raise_for_status()
        requests.append(("GET", f"/api/v1/people/{person_id}/context?purpose=lessons", token, None))
    with instance.client(token) as platform:
        answer = platform.get(instance.url + requests[0][1]).json()
        assert (len(answer["preferences"]), "team" in answer["public"]) == (4, False), answer

    def audited():
        events = "SELECT count(*) FROM audit_event WHERE action = 'context.disclosed'"
        return instance.query(events)[0][0]

    def run(seconds):
        before = audited()
        result = load.wrk(instance.url, requests, seconds)
        if audited() - before < result.answered:
            sys.exit("Some disclosures were answered and not audited.")
        return result

    return run


def main():
    options = options_parser(__doc__).parse_args()
    report = Report()
    with bench(options) as running:
        one, disclosed = running.medians(running.appends(1), disclosures(running))
        report.rate("Disclosure, audited", disclosed, one, "A", 0.6)
        report.memory(running)
    sys.exit(report.missed)


if __name__ == "__main__":
    main()
