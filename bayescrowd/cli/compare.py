"""``bayescrowd compare``."""

from pathlib import Path
from typing import Annotated, cast

import pandas as pd
from typer import Argument, Option

from bayescrowd.analysis import comparison
from bayescrowd.cli import options
from bayescrowd.cli.output import STDOUT, Outputs, tell, write_table
from bayescrowd.data.comparison_reader import has_comparisons, read_comparisons, read_scores
from bayescrowd.data.comparisons import Comparisons
from bayescrowd.data.encoding import Repeats
from bayescrowd.data.readers import parse_order, read_known, read_votes
from bayescrowd.data.votes import Votes
from bayescrowd.data.winners import WinnerIs
from bayescrowd.errors import DataError, check_choice
from bayescrowd.models import MODELS, RANK_MODELS

_USUAL = ["mv", "one-coin", "mace", "ds", "glad", "mmce", "hierarchical"]
_FOR_SCALES = ["mmce-ordinal", "latent-trait"]
_FORMATS = {
    **dict.fromkeys(("elpd", "se", "elpd_diff", "dse", "seconds"), "{:,.1f}"),
    "weight": "{:.2f}",
    "accuracy": "{:.1%}",
}
_CLEAR = 2.0  # Standard errors.


def compare(
    files: Annotated[list[Path], Argument(metavar="FILE...", help="CSV or TSV files of votes or of comparisons.")],
    models: Annotated[str | None, Option(metavar="A,B,...", help="The models; by default all that suit.")] = None,
    truth: Annotated[Path | None, Option(metavar="FILE", help="True labels or scores, only to add accuracy.")] = None,
    folds: Annotated[int, Option(metavar="N", help="The number of folds.")] = 5,
    task: options.Task = None,
    worker: options.Worker = None,
    label: options.Label = None,
    gold: options.Gold = None,
    order: options.Order = None,
    repeats: options.Repeats = "all",
    left: options.Left = None,
    right: options.Right = None,
    winner: options.Winner = None,
    loser: options.Loser = None,
    count: options.Count = None,
    winner_is: options.WinnerIs = None,
    output: options.Output = None,
) -> None:
    """Compare models by how well they predict held-out votes. No truth is needed.

    Without -o, a pipe gets the table as CSV and a terminal gets a summary.
    """
    names = [] if models is None else [name.strip() for name in models.split(",")]
    for name in names:
        check_choice("--models", name, MODELS | RANK_MODELS)
    path = Outputs.checked([*files, gold, truth], output).table
    of_labels = any((label, gold, order, repeats != "all", set(names) - set(RANK_MODELS)))
    of_pairs = any((left, right, winner, loser, count, winner_is, set(names) - set(MODELS)))
    if of_labels and of_pairs:
        raise DataError("some models or options are for labels and others for comparisons; use those of one kind.")

    data: Votes | Comparisons
    if of_pairs or (not of_labels and has_comparisons(files[0])):
        data = read_comparisons(
            files, left=left, right=right, winner=winner, loser=loser, winner_is=cast(WinnerIs, winner_is),
            **options.optional_columns(worker, task, count),
        )  # fmt: skip
        known = None if truth is None else read_scores(truth)
    else:
        data = read_votes(
            files, task=task, worker=worker, label=label, order=None if order is None else parse_order(order),
            gold=gold, repeats=cast(Repeats, repeats),
        )  # fmt: skip
        known = None if truth is None else read_known(truth, data, task=task, label=label)
    for notice in data.notices:
        tell(notice)

    table = comparison.compare(names or _suitable(data), data, truth=known, folds=folds)
    if path is not None:
        write_table(table, path)
    if path == STDOUT:
        tell(f"{data.describe()}\n{_verdict(table)}")
        return
    from bayescrowd.cli.terminal import print_line, print_table

    print_line(data.describe())
    cells = pd.DataFrame({name: table[name].map(_FORMATS[name].format) for name in table.columns})
    print_table("Log predictive density of held-out votes, best first", ("model", *cells.columns), cells.itertuples())
    print_line(f"\n{_verdict(table)}" + (f"\nWrote {path}." if path else ""))


def _suitable(data: Votes | Comparisons) -> list[str]:
    if isinstance(data, Comparisons):
        return ["bt", "noisy-bt"] if data.n_workers else ["bt"]
    return _USUAL + _FOR_SCALES * (data.ordered and data.n_classes > 2)


def _verdict(table: pd.DataFrame) -> str:
    best, others = table.index[0], table.iloc[1:]
    if others.empty:
        return f"There is no other model to compare {best} with."
    close = others.index[~(-others["elpd_diff"] > _CLEAR * others["dse"])]
    lead = f"within two standard errors of {', '.join(close)}" if len(close) else "by over two standard errors"
    return f"{best} predicts the votes best, {lead}. That need not make its answers the most accurate."
