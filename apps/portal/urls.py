from django.urls import path

from apps.portal.api import asking, reading, shares
from apps.portal.pages import consenting, portal, sharing

PERSON = "people/<id:person_id>"
CONSENT = "sharing/consents/<id:consent_id>"
SEAT = "portal/<id:seat_id>"

api = [
    path(f"{PERSON}/context", reading.PersonContext.as_view()),
    path("people", reading.People.as_view()),
    path("people/export", reading.Spreadsheet.as_view()),
    path("people/aggregates", reading.Totals.as_view()),
    path(f"{PERSON}/shares", shares.Shares.as_view()),
    path(f"{PERSON}/shares/<id:share_id>", shares.OneShare.as_view()),
    path(f"{PERSON}/progress", asking.Progress.as_view()),
    path(f"{PERSON}/proposals", asking.Proposals.as_view()),
    path("consent-requests", asking.Requests.as_view()),
    path("party/token", reading.Rotation.as_view()),
    path("consents/<id:consent_id>/shares", shares.OwnShares.as_view()),
    path("shares/<id:share_id>", shares.OneOwnShare.as_view()),
]
pages = [
    path("sharing", sharing.overview, name="sharing"),
    path("sharing/parties/<id:party_id>", consenting.connect, name="connect"),
    path("sharing/requests/<id:request_id>", consenting.answer, name="consent-request"),
    path(CONSENT, sharing.consent, name="consent"),
    path(f"{CONSENT}/change", consenting.change, name="change-consent"),
    path(f"{CONSENT}/withdraw", sharing.withdraw, name="withdraw-consent"),
    path(f"{CONSENT}/readers", sharing.accept_readers, name="accept-readers"),
    path(f"{CONSENT}/hide", sharing.hide, name="hide-field"),
    path("sharing/receipts/<id:receipt_id>", sharing.receipt, name="consent-receipt"),
    path("sharing/sessions/<id:session_id>", sharing.share_session, name="share-session"),
    path("sharing/shares/<id:share_id>/stop", sharing.stop_sharing, name="stop-sharing"),
    path("portal", portal.entrance, name="portal"),
    path(SEAT, portal.everyone, name="portal-people"),
    path(f"{SEAT}/people.csv", portal.spreadsheet, name="portal-spreadsheet"),
    path(f"{SEAT}/totals", portal.totals, name="portal-totals"),
    path(f"{SEAT}/invite", portal.ask, name="portal-invite"),
    path(f"{SEAT}/{PERSON}", portal.person, name="portal-person"),
    path(f"{SEAT}/{PERSON}/ask", portal.ask, name="portal-ask"),
    path(f"{SEAT}/{PERSON}/progress", portal.propose_progress, name="portal-progress"),
    path(f"{SEAT}/{PERSON}/shares/<id:share_id>", portal.shared, name="portal-share"),
]
