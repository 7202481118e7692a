"""No process of the service outlives the one that started it, even after a `kill -9`."""

import os
import signal
import threading
from collections.abc import Callable

SUPERVISED = "RETINUE_SUPERVISED"


def stop_after(wait: Callable[[], object]) -> None:
    main_thread = threading.get_ident()

    def watch() -> None:
        wait()
        signal.pthread_kill(main_thread, signal.SIGTERM)

    threading.Thread(target=watch, daemon=True).start()


def stop_with_supervisor() -> None:
    """The supervisor holds our standard input open for as long as it lives."""
    if os.environ.get(SUPERVISED):
        pipe = os.dup(0)
        stop_after(lambda: os.read(pipe, 1))
