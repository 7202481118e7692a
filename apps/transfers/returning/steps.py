"""Reads the file twice: to find its sections, then each in the order in which they depend.

So its keys may be in any order, and a file that is cut off is refused before anything is stored.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

from django.template.defaultfilters import pluralize

from apps.core.errors import Forbidden, Refusal
from apps.recording.formats import streams
from apps.recording.formats.exports.chat import Unreadable
from apps.tenants.actors import EVERY_SCOPE
from apps.tokens.models import Token
from apps.transfers import history
from apps.transfers.exporting.archive import VERSION
from apps.transfers.importing import jobs
from apps.transfers.importing.work import Work
from apps.transfers.returning import contents, context, past, sessions, tokens
from apps.transfers.returning.step import Step

SKIMMED_BYTES = 8 * 1024 * 1024
STEP_BYTES = 1024 * 1024
MANY, FEW = 1000, 100  # Rows in a step: those stored together, and those stored one by one.
SHARE_OF_SKIMMING = 0.1

Stage = tuple[str, Callable[[Step], None], int]

STAGES: dict[str, list[Stage]] = {
    "archive": [
        ("topics", sessions.read_topics, FEW),
        ("sessions", sessions.read_sessions, 3 * FEW),
        ("messages", contents.read_messages, MANY),
        ("sessions", sessions.retire_numbers, MANY),
        ("branch_messages", contents.read_branches, 3 * FEW),
        ("compactions", contents.read_compactions, FEW),
        ("profiles", context.read_profiles, FEW),
        ("presets", context.read_presets, FEW),
        *((kind, partial(past.read_as, kind), MANY) for kind in history.KINDS),
        ("history", past.read_earlier_history, MANY),
    ],
    "pcp": [
        ("topics", sessions.read_topics, FEW),
        ("sessions", sessions.read_sessions, 3 * FEW),
        ("messages", contents.read_messages, MANY),
        ("compactions", contents.read_compactions, FEW),
        ("session_tokens", tokens.read_session_tokens, FEW),
        ("events", partial(past.read_as, "events"), MANY),
    ],
}


def take(work: Work) -> None:
    if not work.state:
        _require_every_scope(work)
        work.stream.take(b"{")
        work.state.update(starts={}, in_list=False, read=0)
    (_read if "stage" in work.state else _skim)(work)


def _require_every_scope(work: Work) -> None:
    """It brings profiles, tokens and public links, which managing sessions alone does not allow."""
    token = Token.objects.filter(pk=work.actor.token_id or "").first()
    if work.actor.token_id and not (token and EVERY_SCOPE in token.scopes.split()):
        raise Forbidden(
            f"An archive needs a token with the scope `{EVERY_SCOPE}`, as its export does."
        )


def _skim(work: Work) -> None:
    stream, state = work.stream, work.state
    wanted = {section for section, _, _ in STAGES[work.file.kind]}
    stop = stream.offset + SKIMMED_BYTES
    while stream.offset < stop:
        if state["in_list"]:
            state["in_list"] = not stream.take(b"]")
            if state["in_list"]:
                stream.skip()
        elif stream.take(b"}"):
            state["stage"] = -1
            _next_stage(work)
            break
        else:
            name = stream.value().strip(b'"').decode(errors="replace")
            state["in_list"] = stream.take(b"[")
            if state["in_list"] and name in wanted:
                state["starts"][name] = stream.offset
            elif name in wanted:
                raise Unreadable(f"Its `{name}` is not a list.")
            elif name == "archive":
                _require_known_version(streams.load(stream.value(), []))
            elif not state["in_list"]:
                stream.skip()
    share = 1 if "stage" in state else stream.offset / work.file.size
    with work.commit(is_last=_is_over(work), done=SHARE_OF_SKIMMING * share):
        pass


def _require_known_version(about: Any) -> None:
    version = about.get("version") if isinstance(about, dict) else None
    if version not in range(1, VERSION + 1):
        raise Unreadable(
            f"The archive's version is not one that this release reads (up to {VERSION}).",
            "Ask the operator to upgrade Retinue.",
        )


def _next_stage(work: Work) -> None:
    stages, state = STAGES[work.file.kind], work.state
    later = (
        at for at in range(state["stage"] + 1, len(stages)) if stages[at][0] in state["starts"]
    )
    state["stage"], state["row"] = next(later, None), 0
    if not _is_over(work):
        work.stream.offset = state["starts"][stages[state["stage"]][0]]


def _is_over(work: Work) -> bool:
    return work.state.get("stage", 0) is None


def _read(work: Work) -> None:
    stream, state = work.stream, work.state
    section, store, most = STAGES[work.file.kind][state["stage"]]
    start, step, sessions_met = stream.offset, Step(work, section, {}), set[str]()
    for _ in range(most):
        if stream.peek() == b"]" or stream.offset - start > STEP_BYTES or len(sessions_met) > FEW:
            break
        state["row"] += 1
        warnings: list[str] = []
        try:
            row = step.given[state["row"]] = streams.load(stream.value(), warnings)
        except Refusal as refusal:
            step.fail(f"row {state['row']}", jobs.explained(refusal))
            continue
        work.warn(*warnings)
        if section == "messages" and isinstance(row, dict):
            sessions_met.add(str(row.get("session_id") or row.get("sessionId")))
    state["read"] += stream.offset - start
    if stream.take(b"]"):
        _next_stage(work)
    done = SHARE_OF_SKIMMING + (1 - SHARE_OF_SKIMMING) * min(state["read"] / work.file.size, 1)
    with work.commit(is_last=_is_over(work), done=done):
        store(step)
        step.close()
        if work.is_last:
            sessions.offer_for_compaction(step)
            _sum_up(work)


def _sum_up(work: Work) -> None:
    also = work.state.get("also", {}).items()
    if counted := [f"{count:,} {noun}{pluralize(count)}" for noun, count in also if count]:
        work.warn(f"Also added: {', '.join(counted)}.")
