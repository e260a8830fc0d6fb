"""The decorator that compiles a kernel."""

import hashlib
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import caching, dispatcher, event
from numba.extending import is_jitted

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile a function of arrays so that it runs without the GIL and is cached on disk.

    Numba would miss a change to a kernel that this one calls, so the cache's name holds a digest of the sources:
    those of its own module, of the lanes, and of the kernels that its module imports by name, and so on.
    """
    try:
        function.__qualname__ += f"_{_digest(frozenset(_sources(function)))}"
        with expendable_caches():
            return _compiled(function, cache=True)
    except (OSError, RuntimeError):  # The sources are in a zip file, or there is no writable place for the cache.
        return _compiled(function)


def inlined(function: Function) -> Function:
    """Compile a few operations that become part of each kernel that calls them."""
    return _compiled(function, forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True)


@contextmanager
def expendable_caches() -> Iterator[None]:
    """Give an expendable cache to all that Numba is asked to cache meanwhile. It has no option for that."""
    module: Any = dispatcher
    usual, module.FunctionCache = module.FunctionCache, _ExpendableCache
    try:
        yield
    finally:
        module.FunctionCache = usual


class _ExpendableCache(caching.FunctionCache):  # type: ignore[misc]
    """A cache that costs only a compilation if it is damaged, or its disk is full."""

    def load_overload(self, *arguments: Any) -> Any:
        try:
            return super().load_overload(*arguments)
        except Exception:  # Unpickling raises almost anything.
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, *arguments: Any) -> None:
        with suppress(Exception):  # It reads the index first, which a full disk may have left damaged.
            super().save_overload(*arguments)


class CompileNotice(event.Listener):  # type: ignore[misc]
    """Says on standard error, once in a process, that a kernel was not in the cache."""

    told = False

    def on_start(self, compilation: Any) -> None:
        compiled = compilation.data["dispatcher"]
        if CompileNotice.told or not str(compiled.py_func.__module__).startswith("bayescrowd."):
            return
        CompileNotice.told = True
        later = "later runs skip this" if compiled.stats.cache_path else "set NUMBA_CACHE_DIR to keep the result"
        print(f"Compiling for this machine, which takes some seconds; {later}.", file=sys.stderr, flush=True)

    def on_end(self, compilation: Any) -> None:
        pass

    def installed(self) -> Any:
        """Return a context in which the notice is given."""
        return event.install_listener("numba:compile", self)


def _compiled(function: Function, **options: bool) -> Function:
    return cast(Function, numba.njit(function, nogil=True, error_model="numpy", **options))


def _sources(function: Any) -> set[str]:
    known = {
        each.py_func.__code__.co_filename: each.py_func for each in function.__globals__.values() if is_jitted(each)
    }
    own = function.__code__.co_filename
    return {own}.union(*(_sources(other) for file, other in known.items() if file != own))


@cache
def _digest(sources: frozenset[str]) -> str:
    files = sorted({*map(Path, sources), Path(__file__), Path(__file__).with_name("lanes.py")})
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:12]
