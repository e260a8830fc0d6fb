"""A file that is whole is never called damaged."""

import errno
import sys
from importlib import metadata
from pathlib import Path
from unittest.mock import Mock

import pyarrow as pa
import pytest

import bayescrowd as bc
from tests.helpers import table
from tests.workbooks import archive, xlsx

ROWS = table(["1", "2"], "ann", ["cat", "dog"])
UNSEALED = Path(__file__).parent / "saved/format-1.nc"
# For each kind of file: its library, and the call into it.
READERS = {
    "fit": ("xarray", "xarray.load_datatree"),
    "xlsx": ("python-calamine", "python_calamine.CalamineWorkbook"),
    "parquet": ("pyarrow", "pyarrow.parquet.ParquetFile"),
}


@pytest.fixture(params=READERS)
def kind(request):
    return request.param


@pytest.fixture
def message(kind, write, monkeypatch):
    """Return what is said of a whole file when its library raises an error."""

    def read(error):
        content = {"fit": UNSEALED.read_bytes(), "xlsx": xlsx({1: list(ROWS)}), "parquet": ROWS.to_parquet()}[kind]
        monkeypatch.setattr(READERS[kind][1], Mock(side_effect=error, **{"from_filelike.side_effect": error}))
        with pytest.raises((bc.DataError, MemoryError)) as caught:
            (bc.load if kind == "fit" else bc.read_votes)(write(content, "file"))
        return str(caught.value)

    return read


@pytest.mark.parametrize(
    ("error", "cause"),
    [
        (PermissionError(errno.EACCES, "no"), "Permission denied"),
        (OSError(errno.ENOMEM, "no"), "allocate memory"),
        (pa.ArrowMemoryError("no memory"), "memory"),
        (ImportError("libhdf5.so is absent"), "cannot be imported (ImportError: libhdf5.so"),
        (pa.ArrowNotImplementedError("codec 'lzo'"), "a feature that cannot be read here"),
    ],
)
def test_a_fault_of_the_machine_is_named(message, error, cause):
    said = message(error)
    assert cause in said
    assert "is damaged" not in said
    assert "a damaged" not in said


def test_an_old_library_is_named(message, kind, monkeypatch):
    library = READERS[kind][0]
    monkeypatch.setattr(metadata, "requires", lambda _: ["typer>=9999", f"{library}>=9999"])
    assert f"needs {library}>=9999, and {metadata.version(library)} is installed" in message(TypeError("keyword"))


def test_a_missing_library_is_named(write, monkeypatch):
    monkeypatch.setitem(sys.modules, "python_calamine", None)
    with pytest.raises(bc.DataError, match=r"cannot be imported .*python_calamine"):
        bc.read_votes(write(xlsx({1: list(ROWS)}), "votes.xlsx"))


def test_a_fit_with_its_seal_intact_is_called_whole(tmp_path, monkeypatch):
    bc.load(UNSEALED).save(path := tmp_path / "fit.nc")
    monkeypatch.setattr("xarray.load_datatree", Mock(side_effect=KeyError("group")))
    with pytest.raises(bc.DataError, match=r"is intact, but .*KeyError"):
        bc.load(path)


def test_an_archive_with_a_password_is_called_so(write):
    content = bytearray(archive({"votes.csv": ROWS.to_csv()}))
    content[content.index(b"PK\x01\x02") + 8] |= 1  # The flag that marks a member as encrypted.
    with pytest.raises(bc.DataError, match="protected by a password"):
        bc.read_votes(write(bytes(content), "votes.zip"))
