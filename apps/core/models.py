from django.db import models


class Heartbeat(models.Model):
    """One row: when a worker last took a task from the broker."""

    seen_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"Worker seen at {self.seen_at}"
