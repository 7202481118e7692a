"""A session as the `messages` of OpenAI's Chat Completions.

That API refuses a tool call without its result, and a result without its call, so those that do
not pair up become text. It has no place for reasoning, which is left out.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any

Message = dict[str, Any]

ROLES = {"correction": "user", "tool": "assistant"}
FUNCTION_NAME = re.compile(r"[^A-Za-z0-9_-]")


def convert(stored: Iterable[Message]) -> Iterator[Message]:
    """Each has `role`, `kind`, `content` and `metadata`."""
    kept = (it for it in stored if it["kind"] != "reasoning")
    for is_traffic, run in groupby(kept, key=lambda it: it["role"] == "tool"):
        yield from (_traffic if is_traffic else _texts)(run)


def _texts(run: Iterable[Message]) -> Iterator[Message]:
    return map(_text, run)


def _text(message: Message) -> Message:
    role, content = message["role"], message["content"]
    if role == "tool":
        content = f"[Tool {'call' if message['kind'] == 'tool_call' else 'result'}]\n{content}"
    return {"role": ROLES.get(role, role), "content": content}


def _fact(message: Message, name: str) -> str:
    value = (message["metadata"] or {}).get(name)
    return value if isinstance(value, str) else ""


def _traffic(messages: Iterable[Message]) -> Iterator[Message]:
    run = list(messages)
    waiting: dict[str, int] = {}
    results: dict[int, int] = {}  # By the place of their call.
    for at, message in enumerate(run):
        call_id = _fact(message, "call_id")
        if message["kind"] == "tool_call":
            if call_id and message["content"].startswith(f"{_fact(message, 'name')}("):
                waiting[call_id] = at
        elif call_id in waiting:
            results[waiting.pop(call_id)] = at
    answered = set(results.values())
    for are_calls, together in groupby(range(len(run)), key=results.__contains__):
        places = list(together)
        if not are_calls:
            yield from (_text(run[at]) for at in places if at not in answered)
            continue
        calls = [_call(run[at]) for at in places]
        yield {"role": "assistant", "content": None, "tool_calls": calls}
        for result in (run[at] for at in sorted(results[at] for at in places)):
            call_id = _fact(result, "call_id")
            yield {"role": "tool", "tool_call_id": call_id, "content": result["content"]}


def _call(message: Message) -> Message:
    name = _fact(message, "name")
    arguments = message["content"][len(name) + 1 :].removesuffix(")")
    function = {"name": FUNCTION_NAME.sub("_", name)[:64] or "tool", "arguments": arguments or "{}"}
    return {"id": _fact(message, "call_id"), "type": "function", "function": function}
