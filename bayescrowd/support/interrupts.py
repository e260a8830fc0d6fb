"""Ctrl-C in the command, which must end it at once and quietly.

A KeyboardInterrupt cannot do that: imports turn it into a traceback, and the compiler's callbacks swallow it.
The package imports this module first, since its command has no earlier moment.
"""

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_unfinished: set[Path] = set()


@contextmanager
def removing(path: Path) -> Iterator[None]:
    """Have Ctrl-C in the command remove a file."""
    _unfinished.add(path)
    try:
        yield
    finally:
        _unfinished.discard(path)


def _stop(*_: object) -> None:
    for path in tuple(_unfinished):
        with suppress(OSError):
            path.unlink()
    if os.isatty(2):
        os.write(2, b"\x1b[?25h\n")  # A progress bar hides the cursor.
    os._exit(130)


def _is_the_command() -> bool:
    if sys.argv[:1] == ["-m"]:  # Until the module is found, it is only among the interpreter's own arguments.
        return sys.orig_argv[-len(sys.argv)] in ("bayescrowd", "-mbayescrowd")
    return any(Path(program).name.removesuffix(".exe") == "bayescrowd" for program in sys.argv[:1])


if _is_the_command() and signal.getsignal(signal.SIGINT) is signal.default_int_handler:
    signal.signal(signal.SIGINT, _stop)
