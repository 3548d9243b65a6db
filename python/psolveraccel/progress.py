"""A long call's progress on a terminal, and stopping it."""

from __future__ import annotations

import ctypes
import signal
import sys
import threading
import time
from collections.abc import Callable

QUIET_SECONDS = 2.0
REDRAW_SECONDS = 0.2
PROGRESS_FN = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64, ctypes.c_int64, ctypes.c_void_p)


class Watch:
    """An exception cannot pass through C. So one that comes in a callback, or from Ctrl-C, is kept
    here, stops the call, and is raised when the `with` block ends."""

    def __init__(self, report: Callable[[int, int], object] | bool = False) -> None:
        """`report` is the caller's function, or whether to draw on a terminal."""
        draws = report is True and sys.stderr is not None and sys.stderr.isatty()
        self.report = report if callable(report) else self._draw if draws else None
        self.raised: BaseException | None = None
        self.next_drawing = time.monotonic() + QUIET_SECONDS
        self.has_drawn = self.holds_interrupts = False

    def guard(self, function: Callable[[], object]) -> int:
        """Runs a callback's work, and gives the library its result."""
        try:
            if self.raised is None:
                function()
        except BaseException as error:  # noqa: BLE001
            self.raised = error
        return int(self.raised is not None)

    def callback(self) -> object:
        return PROGRESS_FN(
            lambda done, total, _: self.guard(lambda: self.report and self.report(done, total))
        )

    def _draw(self, done: int, total: int) -> None:
        if time.monotonic() >= self.next_drawing:
            self.next_drawing, self.has_drawn = time.monotonic() + REDRAW_SECONDS, True
            print(
                f"\rexchange: {done / max(total, 1):4.0%} of {total} pairs",
                end="",
                file=sys.stderr,
                flush=True,
            )

    def _interrupt(self, *_: object) -> None:
        self.raised = KeyboardInterrupt()

    def __enter__(self) -> None:
        self.holds_interrupts = (
            threading.current_thread() is threading.main_thread()
            and signal.getsignal(signal.SIGINT) is signal.default_int_handler
        )
        if self.holds_interrupts:
            signal.signal(signal.SIGINT, self._interrupt)

    def __exit__(self, *_: object) -> None:
        if self.holds_interrupts:
            signal.signal(signal.SIGINT, signal.default_int_handler)
        if self.has_drawn:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)
        if self.raised is not None:
            raise self.raised from None
