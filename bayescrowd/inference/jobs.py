"""Running independent jobs side by side: on this machine's cores, or on an executor that the user gave."""

import os
import pickle
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, Executor, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from contextvars import Context, ContextVar
from functools import cache
from typing import Generic, TypeVar

from bayescrowd.support.errors import DataError
from bayescrowd.support.progress import Progress, showing

Result = TypeVar("Result")

POLL_SECONDS = 0.2  # Windows cannot interrupt an endless wait.
_MOST_PARTS = 8

_given: ContextVar[Executor | None] = ContextVar("executor", default=None)
_in_a_job = ContextVar("in_a_job", default=False)


@contextmanager
def running(executor: Executor | None, progress: bool) -> Iterator[None]:
    """Send the jobs of everything inside to an executor, if there is one, and say whether to show progress."""
    if executor is not None and not isinstance(executor, Executor):
        remedy = "client.get_executor()" if hasattr(executor, "get_executor") else "a ProcessPoolExecutor(), or None"
        kind = type(executor).__name__
        raise DataError(f"executor must be a concurrent.futures.Executor, not a {kind}; pass {remedy}.")
    token = _given.set(executor or _given.get())
    try:
        with showing(progress):
            yield
    finally:
        _given.reset(token)


def is_local() -> bool:
    """Return whether jobs run in threads of our own, and so share this process's memory."""
    return _given.get() is None


def results(jobs: Sequence[Callable[[], Result]], *, stop: Callable[[], None] = lambda: None) -> Iterator[Result]:
    """Yield the jobs' results in order. On Ctrl-C or a failure, waiting jobs are dropped and ``stop`` is called."""
    with ExitStack() as stack:
        executor = _given.get() or stack.enter_context(ThreadPoolExecutor(1 if _in_a_job.get() else _n_cores()))
        pending: deque[Future[Result]] = deque()
        try:
            pending.extend(executor.submit(_Job(job)) for job in jobs)
            while pending:
                for future in wait(pending, POLL_SECONDS, FIRST_EXCEPTION).done:
                    future.result()  # A failure need not wait its turn.
                while pending and pending[0].done():
                    yield pending.popleft().result()
        finally:
            for future in pending:
                future.cancel()
            stop()


def in_parts(work: Callable[[slice], Result], n_units: int, n_parts: int) -> list[Result]:
    """Return the results of one pass over some units, in parts that this machine's cores share.

    The caller picks the number of parts by its data alone, so sums of the results are the same on any machine.
    """
    n_parts = max(min(n_parts, _MOST_PARTS, n_units), 1)
    parts = [slice(n_units * n // n_parts, n_units * (n + 1) // n_parts) for n in range(n_parts)]
    if n_parts == 1 or _in_a_job.get() or _n_cores() == 1:
        return list(map(work, parts))
    return list(_threads().map(work, parts))


def counted(jobs: Sequence[Callable[[], Result]], description: str) -> list[Result]:
    """Return the jobs' results in order, and show how many are done."""
    done = []
    with Progress(description, len(jobs)) as counter:
        for result in results(jobs):
            done.append(result)
            counter.advance()
    return done


class _Job(Generic[Result]):
    """Work that can go to another process even if it holds a function or a model that a notebook defined."""

    def __init__(self, work: Callable[[], Result]) -> None:
        self._work = work

    def __call__(self) -> Result:
        # Its own jobs run in turn, since a forked process must not wait on the executor that it inherits.
        context = Context()
        context.run(_in_a_job.set, True)
        return context.run(self._work)

    def __getstate__(self) -> bytes:
        import cloudpickle

        return cloudpickle.dumps(self._work)

    def __setstate__(self, state: bytes) -> None:
        self._work = pickle.loads(state)


@cache
def _threads() -> Executor:
    """Starting threads for each pass would take as long as the pass."""
    return ThreadPoolExecutor(_n_cores(), "bayescrowd")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_threads.cache_clear)


def _n_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
