"""Ctrl-C and SIGTERM, held back until the run has saved."""

import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

STOPPING = (signal.SIGINT, signal.SIGTERM)
ECHO_SECONDS = 1.0  # a wrapper such as `timeout` passes a signal on, so that it arrives twice


class Stopped(BaseException):
    """Not a KeyboardInterrupt, which Lightning would answer by ending the interpreter."""

    def __init__(self, number: int) -> None:
        self.number = number

    def as_builtin(self) -> BaseException:
        return KeyboardInterrupt() if self.number == signal.SIGINT else SystemExit(128 + self.number)


class Signals:
    """While `held`, a signal only sets `received`. A second Ctrl-C stops at once all the same."""

    def __init__(self) -> None:
        self.held, self.received, self._received_at = False, 0, 0.0

    @contextmanager
    def watching(self) -> Iterator[None]:
        before = self.install()
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)

    def install(self) -> dict[int, Any]:
        """Gives the handlers that it replaced. Only the main thread gets signals."""
        if threading.current_thread() is not threading.main_thread():
            return {}
        return {number: signal.signal(number, self._receive) or signal.SIG_DFL for number in STOPPING}

    def _receive(self, number: int, frame: object) -> None:
        if not self.received:
            self.received, self._received_at = number, time.monotonic()
            if not self.held:
                raise Stopped(number)
        elif number == signal.SIGINT and time.monotonic() - self._received_at > ECHO_SECONDS:
            raise Stopped(number)


def ignore_signals(worker: int) -> None:
    """A terminal or a scheduler signals loader workers too, and they must outlive the last step."""
    for number in STOPPING:
        signal.signal(number, signal.SIG_IGN)
