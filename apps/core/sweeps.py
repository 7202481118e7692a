from collections.abc import Callable
from typing import Any

from celery import current_app, shared_task


def sweep(*, every_seconds: int, waits_seconds: int = 0) -> Callable[[Callable[[], None]], Any]:
    """A task that beat repeats. It finds its work in rows, so it may be lost or repeated.

    A frequent one needs `waits_seconds`, or it may always expire behind other tasks' slices.
    """

    def register(function: Callable[[], None]) -> Any:
        name = f"{function.__module__}.{function.__name__}"
        # No backlog builds up while the worker is down.
        options = {"expires": max(every_seconds, waits_seconds)}
        entry = {"task": name, "schedule": every_seconds, "options": options}
        current_app.conf.beat_schedule[name] = entry
        return shared_task(function)

    return register
