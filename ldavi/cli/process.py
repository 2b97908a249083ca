"""The `ldavi` process: how it starts, is interrupted and ends."""

import gc
import io
import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

INTERRUPTED = 130
GRACE = 2.5  # seconds that a command gets to tidy up after Ctrl-C
SHOW_CURSOR = b"\x1b[?25h"


def start() -> None:
    """Make pipes UTF-8 whatever the locale, and make sure that Ctrl-C is obeyed."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
        if not sys.stdout.isatty():
            sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace", newline="")
    gc.set_threshold(200_000)  # imports make many objects and little garbage
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    signal.set_wakeup_fd(writer)
    threading.Thread(target=_watch, args=[reader], daemon=True).start()


def _watch(signals: int) -> None:
    """Python cannot raise KeyboardInterrupt inside compiled code, and drops it in a finaliser."""
    while signal.SIGINT not in os.read(signals, 64):
        pass
    time.sleep(GRACE)
    if os.isatty(2):
        os.write(2, SHOW_CURSOR + b"\n")
    os._exit(INTERRUPTED)


def end(status: int) -> None:
    """Exit. JAX's own shutdown is skipped: it waits for compilations and for other machines."""
    try:
        sys.stdout.flush()
    except OSError:  # reported already; Python would try again as it exits
        os._exit(status or 1)
    if "jax" in sys.modules:
        with suppress(OSError):
            sys.stderr.flush()
        os._exit(status)
    gc.freeze()
    sys.exit(status)


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Ignore Ctrl-C during a few quick steps that belong together."""
    previous = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)
