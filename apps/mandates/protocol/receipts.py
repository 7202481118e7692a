"""A decision with its reasoning, and the receipt that a merchant is shown."""

import hashlib
import secrets
from collections.abc import Mapping, Sequence
from typing import Any

import orjson

from apps.mandates.protocol.clauses import AGENT, CONSTITUTION, Clause, decision_of

_PRIVATE = {CONSTITUTION: "A constitution calls for this.", AGENT: "The agent raised this."}
_STATED = ("status", "expires_at", "settled_amount", "refunded_amount", "payment_reference")


def canonical(value: Any) -> bytes:
    """RFC 8785, given ASCII keys and no floats, in a small part of that library's time."""
    return orjson.dumps(value, option=orjson.OPT_SORT_KEYS)


def digest(value: Any) -> str:
    return f"sha256:{hashlib.sha256(canonical(value)).hexdigest()}"


def verdict(clauses: Sequence[Clause], signals: Mapping[str, Any]) -> dict[str, Any]:
    ordered = sorted(clauses, key=lambda it: it.step)
    return {
        "decision": decision_of(ordered),
        "reasons": [
            {"effect": it.result, "code": it.clause, "message": it.message}
            for it in ordered
            if it.result != "pass"
        ],
        "clauses": [it._asdict() for it in ordered],
        "context_signals": signals,
        "salt": secrets.token_hex(16),  # Or a merchant could find the budget by guessing.
    }


def without_private_words(clauses: Sequence[Clause]) -> list[Clause]:
    """For anyone but the person and their agent. How many rules spoke is private too."""
    shown = [it for it in clauses if it.step != CONSTITUTION]
    if said := [it for it in clauses if it.step == CONSTITUTION]:
        effect = decision_of(said)
        shown.append(Clause(CONSTITUTION, "constitution", "pass" if effect == "allow" else effect))
    return [
        it._replace(message=_PRIVATE[it.step])
        if it.step in _PRIVATE and (it.message or it.result != "pass")
        else it
        for it in sorted(shown, key=lambda it: it.step)
    ]


def clauses_in(answer: Mapping[str, Any]) -> list[Clause]:
    return [Clause(**it) for it in answer.get("clauses", ())]


def receipt(
    answer: Mapping[str, Any], *, number: int, agent_id: str | None, time: str, shows_budget: bool
) -> dict[str, Any]:
    terms, clauses = answer["terms"], without_private_words(clauses_in(answer))
    reasoning = {name: answer[name] for name in ("clauses", "context_signals", "salt")}
    raised = [it.clause for it in clauses if it.step == AGENT and it.message]
    evaluation = {
        "decision": answer["decision"],
        "mandate_id": answer["mandate_id"],
        "clauses_evaluated": [{"clause": it.clause, "result": it.result} for it in clauses],
        "context_signals": answer["context_signals"] if shows_budget else None,
        "reasoning_hash": digest(reasoning),
    }
    return {
        "token_type": "TRANSACTION_RECEIPT",
        "receipt": {
            "receipt_id": f"{answer['id']}-{number}",
            "transaction_id": answer["id"],
            "agent_passport_id": agent_id,
            "timestamp": time,
            "action": {
                "type": terms["action"],
                "vendor": terms["vendor"],
                "service": terms.get("description"),
                "amount": terms["amount"],
                "currency": terms["currency"],
            },
            "terms_hash": digest(terms),
            **{name: answer[name] for name in _STATED},
            "pdp_evaluation": evaluation,
            "welfare_signals": {
                "agent_comfort": "uneasy" if raised else "comfortable",
                "objections_raised": raised,
            },
        },
    }
