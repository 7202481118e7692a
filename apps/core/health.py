import os
import socket
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from typing import Literal
from urllib.parse import urlsplit

from django.conf import settings
from django.db import DatabaseError, InterfaceError
from django.utils import timezone
from pydantic import BaseModel

from apps.core.api import Answer, Endpoint, Operation
from apps.core.errors import Unavailable
from apps.core.models import Heartbeat

# Three missed heartbeats.
WORKER_SILENCE = timedelta(seconds=35)
SQLITE_BROKER = "sqla+sqlite:///"


class HealthAnswer(BaseModel):
    status: Literal["ok", "degraded"]
    version: str
    database: Literal["ok"]
    broker: Literal["ok", "down"]
    worker: Literal["ok", "down"]


def _broker_answers() -> bool:
    """Not through kombu, which with SQLAlchemy would take 25 MB of each web process."""
    url = settings.CELERY_BROKER_URL
    if url.startswith(SQLITE_BROKER):
        return os.access(Path(url.removeprefix(SQLITE_BROKER)).parent, os.W_OK)
    if url.startswith("sqla+"):
        return True  # It is the database, which has just answered.
    redis = urlsplit(url)
    with suppress(OSError), socket.create_connection((redis.hostname, redis.port or 6379), 2):
        return True  # A wrong password shows as a worker that is down.
    return False


class Health(Endpoint):
    @Operation(name="check_health", answer=HealthAnswer)
    def get(self) -> Answer:
        """Without the broker or a worker the status is `degraded`, and recording goes on."""
        try:
            has_worker = Heartbeat.objects.filter(
                seen_at__gt=timezone.now() - WORKER_SILENCE
            ).exists()
        except (DatabaseError, InterfaceError):
            raise Unavailable(
                "The database is unavailable.",
                "Check the database and DATABASE_URL.",
                retry_after=2,
                status="down",
                database="down",
            ) from None
        has_broker = _broker_answers()
        return {
            "status": "ok" if has_broker and has_worker else "degraded",
            "version": settings.VERSION,
            "database": "ok",
            "broker": "ok" if has_broker else "down",
            "worker": "ok" if has_worker else "down",
        }
