"""One person at work and at home: the place picks the profile, its constitution and persona."""

from apps.consent.services import consents
from apps.constitutions.services import publishing
from apps.constitutions.services.founding import starter
from apps.context.payloads.profiles import ProfileDocument
from apps.context.services import profiles
from apps.workspace.demo.sample import Sample, read

TRY = (
    "Adaptation: on How I am now, choose Office, then Home. Rules and the brief change between "
    "the ambassador and the muse."
)
AT_HOME = """\
id: user.isaura.cello
version: 1.0.0
title: Playing for the joy of it
persona: muse
adherence: 3
scopes: [creativity]
rules:
  - id: no_guilt
    weight: 0.9
    rule: Never scold for missed practice, and keep no streaks.
  - id: quiet_first
    weight: 0.8
    rule: Suggest exercises that can be done quietly.
    triggers: [noise_restricted]
  - id: free_first
    weight: 0.7
    rule: Name the free option before any paid one.
    triggers: [budget_limited]
"""


def play(sample: Sample) -> None:
    for author, text in ((sample.admin, starter("ambassador")[0]), (sample.person, AT_HOME)):
        publishing.publish(author, publishing.save_draft(author, text).id, binds=False)
    work = profiles.create(sample.person, ProfileDocument.read(read("profiles")["work"])).row
    for purpose, profile_id, names in (
        ("Work", work.id, ["feedback_style", "workload_level"]),
        ("Cello", sample.home_profile_id, ["feedback_style", "noise_mode", "current_focus"]),
    ):
        agent_id = str(sample.agent.party_id)
        consents.grant(
            sample.person, party_id=agent_id, profile_id=profile_id, names=names, purpose=purpose
        )
