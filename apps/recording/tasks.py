from apps.core.sweeps import sweep
from apps.recording.services import trash


@sweep(every_seconds=60)
def purge_trash() -> None:
    if trash.purge_slice():
        purge_trash.delay()
