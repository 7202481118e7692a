"""A conversation in ShareGPT's layout."""

from apps.recording.formats import parts
from apps.recording.formats.conversation import Kind, aside
from apps.recording.formats.exports.chat import Chat, Record, Unreadable, described, string, word
from apps.recording.formats.speakers import spoken

TOOL_TRAFFIC: dict[str, Kind] = {
    **dict.fromkeys(["function_call", "tool_call"], "tool_call"),
    **dict.fromkeys(["observation", "function_response", "tool_response"], "tool_result"),
}
OTHER_ASSISTANTS = ("bing", "bard")


def read(record: Record) -> Chat:
    """Its `id` is no source: data sets number their chats alike."""
    items = record["conversations"] or []
    if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
        raise Unreadable("Its `conversations` is not a list of messages.")
    chat = Chat(title=string(record.get("title")))
    chat.add(aside("context", string(record.get("system"))))
    for number, item in enumerate(items, 1):
        speaker = word(parts.first(item, "from", "role"))
        text = parts.as_text(parts.first(item, "value", "content", "text"))
        if speaker in TOOL_TRAFFIC:
            turn = aside(TOOL_TRAFFIC[speaker], text)
        else:
            speaker = "assistant" if speaker in OTHER_ASSISTANTS else speaker
            turn = spoken(speaker, text, f"Message {number}")
        chat.turns += described([turn], "", None, turn.provider, record.get("model"))
    return chat
