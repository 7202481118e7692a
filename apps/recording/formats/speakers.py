from apps.recording.formats.conversation import UNKNOWN, Role, Turn, Unparseable

ROLES: dict[str, Role] = {
    **dict.fromkeys(["user", "human", "you", "prompt"], "user"),
    **dict.fromkeys(["assistant", "ai", "bot", "model", "response"], "assistant"),
    **dict.fromkeys(["chatgpt", "gpt", "claude", "gemini"], "assistant"),
    **dict.fromkeys(["system", "developer"], "system"),
    **dict.fromkeys(["tool", "function"], "tool"),
    "correction": "correction",
}


def spoken(speaker: object, content: str, place: str) -> Turn:
    """A turn of the named speaker. A name that we do not know is never taken for the person."""
    name = speaker.strip().lower() if isinstance(speaker, str) else None
    if name == UNKNOWN:
        return Turn("system", content, "unlabelled")
    if name not in ROLES:
        raise Unparseable(
            f"{place} has the unknown role {str(speaker)[:40]!r}.",
            "Use user, assistant, system, tool or correction.",
        )
    return Turn(ROLES[name], content, "tool_result" if ROLES[name] == "tool" else "text")
