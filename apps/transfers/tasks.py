from celery import shared_task

from apps.core.sweeps import sweep
from apps.transfers import idleness
from apps.transfers.importing import running


@sweep(every_seconds=2)
def resume_imports() -> None:
    """Starts new imports, and those whose worker died. Web processes never talk to the broker."""
    for ticket in running.due():
        continue_import.delay(*ticket)
    running.clear_leftovers()


@shared_task
def continue_import(organisation_id: str, job_id: str, steps: int) -> None:
    if ticket := running.run_slice(running.Ticket(organisation_id, job_id, steps)):
        continue_import.delay(*ticket)


@sweep(every_seconds=600)
def trash_idle_sessions() -> None:
    if idleness.trash_slice():
        trash_idle_sessions.delay()
