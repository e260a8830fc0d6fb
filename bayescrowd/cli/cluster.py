"""``--cluster``: running a command's jobs on a Dask cluster."""

import asyncio
import logging
import warnings
from collections.abc import Iterator
from concurrent.futures import CancelledError, Executor
from contextlib import contextmanager, suppress
from importlib import import_module
from pkgutil import resolve_name
from typing import Any
from urllib.parse import urlsplit

from bayescrowd.support.errors import DataError, show
from bayescrowd.support.version import __version__

_TIMEOUT = 5  # Seconds.
_VERSION = "bayescrowd:__version__"


@contextmanager
def connected(address: str | None) -> Iterator[Executor | None]:
    """Yield an executor on the cluster whose scheduler is at an address, or None without an address."""
    if address is None:
        yield None
        return
    _check_address(address)
    try:
        distributed: Any = import_module("distributed")
    except ImportError:
        raise DataError("--cluster needs Dask; install it with pip install 'dask[distributed]'.") from None
    with _quietly():
        try:
            asyncio.run(_greet(distributed, address))
            client = distributed.Client(address, timeout=_TIMEOUT, set_as_default=False)
        except Exception as error:  # Another kind of server may send anything.
            raise DataError(
                f"no Dask scheduler answered at {address} within {_TIMEOUT} seconds ({_brief(error)}); check that it "
                "runs, and that the port is its own and not its dashboard's."
            ) from error
        with client:
            try:
                _check_machines(client, address)
                yield client.get_executor(pure=False)
            except (CancelledError, distributed.KilledWorker, distributed.comm.CommClosedError) as error:
                raise DataError(
                    f"the cluster at {address} lost its scheduler or its workers before the work was done "
                    f"({type(error).__name__}); see its logs, check its memory, and run the command again."
                ) from error


def _check_address(address: str) -> None:
    with suppress(ValueError):
        parts = urlsplit(address if "://" in address else f"tcp://{address}")
        if parts.scheme in ("tcp", "tls") and parts.hostname and parts.port and address.endswith(parts.netloc):
            return
    raise DataError(f"--cluster takes a Dask scheduler's HOST:PORT, after any tcp:// or tls://, not {show(address)}.")


async def _greet(distributed: Any, address: str) -> None:
    """Fail unless Dask answers in time. A client would wait for ever on a server that listens but says nothing."""
    security = distributed.Security().get_connection_args("client")
    async with asyncio.timeout(_TIMEOUT), distributed.rpc(address, connection_args=security) as server:
        if (kind := (await server.identity())["type"]) != "Scheduler":
            raise ConnectionError(f"a {kind} did")


def _check_machines(client: Any, address: str) -> None:
    """Refuse a cluster that cannot run this version's jobs. Its scheduler unpacks them too."""
    of_workers = client.run(resolve_name, _VERSION, on_error="return")
    if not of_workers:
        raise DataError(f"the cluster at {address} has no workers; start some with: dask worker {address}")
    found = {f"the worker at {worker}": version for worker, version in of_workers.items()}
    try:
        found[f"the scheduler at {address}"] = client.run_on_scheduler(resolve_name, _VERSION)
    except ImportError as error:
        found[f"the scheduler at {address}"] = error
    for machine, version in found.items():
        if version != __version__:
            has = f"has bayescrowd {version}" if isinstance(version, str) else f"lacks bayescrowd ({_brief(version)})"
            raise DataError(f"{machine} {has}; install version {__version__} on the whole cluster, and restart it.")


@contextmanager
def _quietly() -> Iterator[None]:
    """Hold back Dask's log, whose tracebacks would bury our one message, and its advice on writing graphs."""
    level = (log := logging.getLogger("distributed")).level
    log.setLevel(logging.CRITICAL + 1)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            yield
    finally:
        log.setLevel(level)


def _brief(error: Exception) -> str:
    return " ".join(str(error).split())[:200] or type(error).__name__
