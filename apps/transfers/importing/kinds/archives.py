"""A person's archive, and PCP's export."""

from apps.transfers.exporting.archive import FORMAT
from apps.transfers.importing.work import Kind, Work


def _step(work: Work) -> None:
    from apps.transfers.returning import steps  # Only a worker needs it.

    steps.take(work)


ARCHIVE = Kind("archive", lambda head: head.has("archive") and FORMAT in head.text, _step)
PCP_EXPORT = Kind("pcp", lambda head: head.has("export_version") or head.has("app_instance"), _step)
