"""What differs between PyMC 6 with ArviZ 1 and, on Python 3.11, PyMC 5 with ArviZ 0.23.

Delete this module when Python 3.11 is dropped.
"""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import xarray as xr


@contextmanager
def quiet_old_stack() -> Iterator[None]:
    """Hide two notices of the old stack that a user of this package cannot act on."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", r"\s*ArviZ is undergoing a major refactor", FutureWarning)
        warnings.filterwarnings("ignore", "PyTensor could not link to a BLAS", UserWarning)
        yield


def import_arviz() -> Any:
    """Return the ArviZ module, which is slow to import."""
    with quiet_old_stack():
        import arviz
    return arviz


@cache  # Threads call this, and must not swap the warning filters.
def import_nutpie() -> Any:
    """Return the nutpie module, which imports ArviZ."""
    with quiet_old_stack():
        import nutpie.compiled_pyfunc
    return nutpie


def import_pymc() -> Any:
    """Return the PyMC module, which is slow to import."""
    with quiet_old_stack():
        import pymc
    return pymc


def tree_for_arviz(groups: dict[str, xr.Dataset]) -> Any:
    """Return groups as the installed ArviZ takes them."""
    arviz = import_arviz()
    return arviz.InferenceData(**groups) if arviz.__version__.startswith("0.") else xr.DataTree.from_dict(groups)


def trace_group(trace: Any, name: str) -> xr.Dataset | None:
    """Return one group of a DataTree or an InferenceData, or None if it has no such group."""
    group = getattr(trace, name, None)
    if isinstance(group, xr.DataTree):
        return group.to_dataset()
    return group if isinstance(group, xr.Dataset) else None
