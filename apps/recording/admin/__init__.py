"""Topics and sessions. What was written shows only in topics shared with the organisation."""

from apps.recording.admin import sessions, topics

__all__ = ["sessions", "topics"]
