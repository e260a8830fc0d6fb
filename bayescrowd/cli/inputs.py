"""The commands' input: files of either kind of answer, and saved fits."""

from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path
from typing import Annotated, TypeVar

from typer import Argument

from bayescrowd.cli.file_options import FileOptions
from bayescrowd.cli.pair_options import PairOptions
from bayescrowd.cli.vote_options import VoteOptions
from bayescrowd.core.fit import Fit
from bayescrowd.io import comparison_reader
from bayescrowd.io.saved.storage import load
from bayescrowd.io.vote_reader import Reading
from bayescrowd.support.errors import DataError

_FILES = Argument(metavar="FILE...", help="CSV, TSV, xlsx, Parquet or JSON files, or - for standard input.")
Files = Annotated[list[Path], _FILES]
SomeFiles = Annotated[list[Path] | None, _FILES]
Kind = TypeVar("Kind", bound=Fit)


def read_either(
    paths: Sequence[Path],
    votes: VoteOptions,
    pairs: PairOptions,
    of_labels: bool = False,
    of_pairs: bool = False,
    task_table: Path | None = None,
) -> Reading | comparison_reader.Reading:
    """Return votes with their gold, or comparisons: as the options say, or else as the first file's header does."""
    of_labels, of_pairs = of_labels or _has_own(votes, pairs), of_pairs or _has_own(pairs, votes)
    if of_labels and of_pairs:
        raise DataError("some models or options are for labels and others for comparisons; use those of one kind.")
    files = votes.open(paths, votes.label, *pairs.named)
    if of_pairs or (not of_labels and comparison_reader.has_comparisons(files[0])):
        return pairs.read(files)
    reading = votes.read(files, task_table=task_table)
    return reading._replace(votes=votes.with_gold(reading.votes, reading))


def _has_own(options: FileOptions, others: FileOptions) -> bool:
    """Return whether any option is set that the other kind of answer does not have."""
    shared = {field.name for field in fields(others)}
    return any(getattr(options, f.name) != f.default for f in fields(options) if f.name not in shared)


def load_kind(path: Path, kind: type[Kind]) -> Kind:
    """Return a saved fit, refusing one of another kind."""
    fit = load(path)
    if not isinstance(fit, kind):
        if fit.COMMAND == kind.COMMAND:
            raise DataError(f"{path} holds {fit.NOUN}, and comparisons and whole rankings do not mix; fit each alone.")
        raise DataError(f"{path} holds {fit.NOUN}; this needs a fit that {kind.COMMAND} wrote with --save.")
    return fit
