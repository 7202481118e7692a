"""What the service needs to know about Celery's broker, whichever one it is."""

from typing import Any

from django.conf import settings
from kombu import Connection

QUEUE = "celery"
TIMEOUT_SECONDS = 2


def _in_sql() -> bool:
    return settings.CELERY_BROKER_URL.startswith("sqla+")


def _connect() -> Connection:
    timeouts = {"socket_timeout": TIMEOUT_SECONDS, "socket_connect_timeout": TIMEOUT_SECONDS}
    return Connection(settings.CELERY_BROKER_URL, transport_options={} if _in_sql() else timeouts)


def is_reachable() -> bool:
    """On a SQL broker this also creates the tables, which worker and beat would race to do."""
    try:
        with _connect() as connection:
            connection.ensure_connection(max_retries=0)
            channel: Any = connection.default_channel
            channel.queue_declare(QUEUE)
            if _in_sql():
                channel.session.close()
    except Exception:  # Each transport raises errors of its own.
        return False
    return True


def prune_delivered() -> None:
    """kombu's SQL transport only marks a message as delivered."""
    if _in_sql():
        with _connect() as connection:
            channel: Any = connection.default_channel
            with channel.session as session:
                session.query(channel.message_cls).filter_by(visible=False).delete()
                session.commit()
