"""Gemini's activity. Its chats are scattered, so one pass notes where each exchange lies."""

from functools import partial

from apps.core.errors import Refusal
from apps.recording.formats.exports import gemini
from apps.recording.formats.exports.chat import Chat, Unreadable
from apps.transfers.importing import jobs
from apps.transfers.importing.heads import Head
from apps.transfers.importing.kinds.reading import Raw, Records
from apps.transfers.importing.saving import STEP_BYTES, Batch
from apps.transfers.importing.work import Kind, Work

OUTLINED_BYTES = 8 * 1024 * 1024
OUTLINED_RECORDS = 10_000
MAX_EXCHANGES = 200_000
STRETCH = 300  # Exchanges of one chat in a step.


def _step(work: Work) -> None:
    (_read_groups if "groups" in work.state else _outline)(work, Records(work))


def _outline(work: Work, records: Records) -> None:
    batch, start = Batch(work), work.stream.offset
    exchanges = work.state.setdefault("exchanges", [])
    try:
        for count, raw in enumerate(records):
            try:
                if gemini.is_activity(record := raw.load(work)):
                    exchanges.append(tuple(gemini.outline(record, raw.start)))
            except Refusal as refusal:
                batch.fail(f"{work.file.name}, record {raw.number}", jobs.explained(refusal))
            if work.stream.offset - start > OUTLINED_BYTES or count > OUTLINED_RECORDS:
                break
        is_outlined = records.are_over
    except Refusal as refusal:
        batch.fail(work.file.name, jobs.explained(refusal))
        is_outlined = True
    if len(exchanges) > MAX_EXCHANGES:
        raise Unreadable(f"It has more than {MAX_EXCHANGES:,} records.", "Split it by year.")
    if is_outlined:
        _group(work, batch, [gemini.Exchange(*it) for it in work.state.pop("exchanges")])
    batch.save(is_last=False, again=lambda: None, done=0.1 * work.stream.offset / work.file.size)


def _group(work: Work, batch: Batch, exchanges: list[gemini.Exchange]) -> None:
    prefix = gemini.prompt_prefix(exchanges)
    groups = gemini.groups(exchanges, prefix)
    if others := len(exchanges) - sum(len(group.places) for group in groups):
        batch.skip(work.file.name, f"Records that are no prompts, such as feedback: {others:,}.")
    waiting = [[group.chat_id, group.places] for group in reversed(groups)]
    work.state.update(groups=waiting, total=len(groups), prefix=prefix)


def _read_groups(work: Work, records: Records) -> None:
    batch, state = Batch(work), work.state
    waiting, size = state["groups"], 0
    rest: list[int] = []
    while waiting and not rest and batch.has_room(size):
        chat_id, places = group = waiting.pop()
        place = f"{work.file.name}, conversation {state['total'] - len(waiting)}"
        raws = _stretch(records, places)
        rest = places[len(raws) :]
        size += sum(raw.size for raw in raws)
        batch.read(place, partial(_chat, work, raws, chat_id))
    depth = len(waiting)
    if rest:
        waiting.append([chat_id, rest])

    def again() -> None:
        state["groups"] = [*waiting[:depth], group]

    def drop_rest() -> None:
        del waiting[depth:]

    done = 1 - 0.9 * len(waiting) / (state["total"] or 1)
    batch.save(is_last=not waiting, again=again, drop_rest=drop_rest if rest else None, done=done)


def _stretch(records: Records, places: list[int]) -> list[Raw]:
    raws, size = [], 0
    for start in places[:STRETCH]:
        raws.append(records.at(start, 0))
        size += raws[-1].size
        if size > STEP_BYTES:
            break
    return raws


def _chat(work: Work, raws: list[Raw], chat_id: str) -> Chat:
    return gemini.read((raw.load(work) for raw in raws), chat_id, work.state["prefix"])


def _is_activity(head: Head) -> bool:
    return head.has("header", "title") and any(map(head.text.__contains__, ("Gemini", "Bard")))


GEMINI: Kind = Kind("gemini", _is_activity, _step, is_export=True)
