"""Progress of long work on standard error. Short work shows nothing."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from typing import Self

from bayescrowd.support.kernel import CompileNotice

_QUIET_SECONDS = 2.0
_LOG_SECONDS = 10.0

_shown = ContextVar("progress", default=False)


@contextmanager
def showing(progress: bool) -> Iterator[None]:
    """Say whether the work inside shows its progress."""
    token = _shown.set(progress)
    try:
        yield
    finally:
        _shown.reset(token)


class Progress:
    """A counter that a side thread displays: as a bar in a terminal, as occasional lines elsewhere.

    The thread also keeps the display alive through work that cannot count its steps, such as compiling. Only the
    outermost counter inside `showing` is displayed.
    """

    def __init__(self, description: str, total: int | None = None) -> None:
        self._description, self.total = description, total
        self._done, self._contexts = 0, ExitStack()
        self._started = time.monotonic()
        self._finished = threading.Event()
        self._thread = threading.Thread(target=self._display, daemon=True)

    def advance(self, steps: int = 1) -> None:
        """Count steps as done."""
        self._done += steps

    def __enter__(self) -> Self:
        if _shown.get() and sys.stderr is not None:
            self._contexts.enter_context(CompileNotice().installed())
            self._contexts.enter_context(showing(False))
            self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._finished.set()
        self._contexts.close()
        if self._thread.is_alive():
            self._thread.join()

    def _status(self) -> str:
        seconds = f"{time.monotonic() - self._started:.0f} s"
        if self.total:
            return f"{min(self._done / self.total, 1):.0%}, {seconds}"
        return f"step {self._done:,}, {seconds}" if self._done else seconds

    def _display(self) -> None:
        if self._finished.wait(_QUIET_SECONDS):
            return
        if sys.stderr.isatty():
            self._draw_bar()
            return
        while not self._finished.is_set():
            print(f"{self._description}: {self._status()}", file=sys.stderr, flush=True)
            self._finished.wait(_LOG_SECONDS)

    def _draw_bar(self) -> None:
        from rich import console, progress

        with progress.Progress(
            self._description,
            progress.BarColumn(),
            "{task.fields[status]}",
            console=console.Console(stderr=True),
            transient=True,
            redirect_stdout=False,
        ) as bar:
            task = bar.add_task("", total=self.total, status=self._status())
            while not self._finished.wait(0.1):
                bar.update(task, completed=self._done, status=self._status())
