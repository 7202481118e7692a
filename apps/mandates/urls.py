from django.urls import path

from apps.mandates.api import mandates, transactions
from apps.mandates.pages import mandates as mandate_pages
from apps.mandates.pages import transactions as books

api = [
    path("agent/transactions", transactions.Authorisations.as_view()),
    path("agent/transactions/<id:transaction_id>", transactions.OneAuthorisation.as_view()),
    path("agent/transactions/<id:transaction_id>/settle", transactions.Settlement.as_view()),
    path("agent/transactions/<id:transaction_id>/release", transactions.Release.as_view()),
    path("agent/transactions/<id:settled_id>/refund", transactions.Refund.as_view()),
    path("agent/transactions/<id:transaction_id>/dispute", transactions.AgentDispute.as_view()),
    path("agent/mandates", mandates.HeldMandates.as_view()),
    path("agent/mandates/<id:mandate_id>", mandates.HeldMandate.as_view()),
    path("agent/mandates/<id:mandate_id>/delegate", mandates.Delegations.as_view()),
    path("agent/mandates/<id:mandate_id>/signals", mandates.Signals.as_view()),
    path("agent/delegations/<id:delegation_id>", mandates.OneDelegation.as_view()),
    path("mandates", mandates.Mandates.as_view()),
    path("mandates/<id:mandate_id>", mandates.OneMandate.as_view()),
    path("mandates/<id:mandate_id>/versions", mandates.Versions.as_view()),
    path("transactions", transactions.Transactions.as_view()),
    path("transactions/<id:transaction_id>", transactions.OneTransaction.as_view()),
    path("transactions/<id:transaction_id>/dispute", transactions.Disputes.as_view()),
    path("transactions/<id:settled_id>/resolve", transactions.Resolutions.as_view()),
]

pages = [
    path("spending", mandate_pages.index, name="spending"),
    path("spending/new", mandate_pages.new, name="mandate-new"),
    path("spending/mandates/<id:mandate_id>", mandate_pages.detail, name="mandate"),
    path("spending/mandates/<id:mandate_id>/amend", mandate_pages.amend, name="mandate-amend"),
    path("spending/mandates/<id:mandate_id>/revoke", mandate_pages.revoke, name="mandate-revoke"),
    path("spending/mandates/<id:mandate_id>/statement", books.statement, name="statement"),
    path("spending/transactions/<id:transaction_id>", books.detail, name="transaction"),
    path("spending/transactions/<id:transaction_id>/settle", books.settle, name="settle"),
    path("spending/transactions/<id:transaction_id>/dispute", books.dispute, name="dispute"),
    path("spending/transactions/<id:settled_id>/resolve", books.resolve, name="dispute-resolve"),
]
