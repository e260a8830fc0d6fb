"""``bayescrowd compare``."""

from itertools import chain
from pathlib import Path
from typing import Annotated, Any

import pandas as pd
from typer import Option

from bayescrowd.analysis import comparison
from bayescrowd.catalog import MODELS, NUMBER_MODELS, ORDER_MODELS, RANK_MODELS, TAG_MODELS
from bayescrowd.cli import options
from bayescrowd.cli.answer_options import OrderOptions, choices_of
from bayescrowd.cli.cluster import connected
from bayescrowd.cli.fact_options import FactOptions
from bayescrowd.cli.inputs import Files, read_either
from bayescrowd.cli.output import STDOUT, Outputs, tell, write_table
from bayescrowd.cli.pair_options import PairOptions
from bayescrowd.cli.terminal import print_line, show
from bayescrowd.cli.vote_options import VoteOptions
from bayescrowd.core.rows import Rows
from bayescrowd.display.pages import Table
from bayescrowd.io import number_reader, tag_reader
from bayescrowd.io.known_reader import read_scores
from bayescrowd.io.vote_reader import Reading
from bayescrowd.labels.data import Votes
from bayescrowd.rankings.data import Comparisons
from bayescrowd.support.errors import check_choice

_USUAL = ["mv", "one-coin", "mace", "ds", "glad", "mmce", "hierarchical"]
_FOR_SCALES = ["mmce-ordinal", "latent-trait"]
_KINDS = {  # The models of each, and those that are tried by default.
    "numbers": (NUMBER_MODELS, ["mean", "median", "noisy"]),
    "tags": (TAG_MODELS, ["mv", "ds", "pooled"]),
    "rankings": (ORDER_MODELS, ["pl", "noisy-pl"]),
}
_FORMATS = {
    **dict.fromkeys(("elpd", "se", "elpd_diff", "dse", "seconds"), "{:,.1f}"),
    "weight": "{:.2f}",
    **dict.fromkeys(("accuracy", "accuracy_se"), "{:.1%}"),
}
_CLEAR = 2.0  # Standard errors.


@options.grouped
def compare(
    files: Files,
    of_votes: VoteOptions,
    of_pairs: PairOptions,
    facts: FactOptions,
    kind: Annotated[
        str | None,
        Option(metavar="numbers|tags|rankings", help="The kind of answer, if it is not labels or comparisons."),
    ] = None,
    models: Annotated[
        str | None, Option(metavar="A,B,...", help="The models to compare. By default, all that suit the data.")
    ] = None,
    truth: Annotated[
        Path | None, Option(metavar="FILE", help="A file of true labels or scores, used only to report accuracy.")
    ] = None,
    folds: Annotated[int, Option(metavar="N", help="The number of cross-validation folds.")] = 5,
    seed: options.Seed = 0,
    output: options.Output = None,
    cluster: options.Cluster = None,
) -> None:
    """Compare models by how well they predict held-out votes. No truth is needed.

    With --features, --topic or --groups, each model is tried both with them and without.

    Without -o, a summary is shown in a terminal, and the table is written as CSV if the output is piped.
    """
    names = [] if models is None else [name.strip() for name in models.split(",")]
    if kind is not None:
        check_choice("--kind", kind, _KINDS)
    for name in names:
        check_choice("--models", name, MODELS | RANK_MODELS if kind is None else _KINDS[kind][0])
    outputs = Outputs.checked([*files, of_votes.gold, facts.task_table, facts.worker_table, truth], output)

    def run(choices: Any, data: Any, known: Any) -> None:
        with connected(cluster) as executor:
            table = comparison.compare(choices, data, truth=known, folds=folds, seed=seed, executor=executor)
        _deliver(table, data, outputs)

    if kind is not None:
        options.refuse_beside("--kind", "cannot use tables of tasks or workers", **vars(facts))
        run(names or _KINDS[kind][1], *_read_kind(kind, files, of_votes, of_pairs, truth, outputs))
        return
    is_of_labels = not set(names) <= set(RANK_MODELS) or facts != FactOptions()
    reading = read_either(files, of_votes, of_pairs, is_of_labels, not set(names) <= set(MODELS), facts.task_table)
    outputs.refuse_batches(reading.tables)
    data: Votes | Comparisons
    of_truth: list[str] = []
    if isinstance(reading, Reading):
        data = of_votes.reader.with_workers(reading.votes, facts.worker_table)
        data = of_votes.reader.with_tasks(data, facts.task_table, reading.layouts)
        known = None if truth is None else of_votes.known(truth, reading, of_truth)
    else:
        data, known = reading.pairs, None if truth is None else read_scores(truth)
    for notice in (*data.notices, *of_truth):
        tell(notice)

    choices: Any = names or _suitable(data)
    if suffix := "+".join(facts.settings):
        pairs = (((name, name), (f"{name}+{suffix}", facts.model(name))) for name in names or ["auto"])
        choices = dict(chain.from_iterable(pairs))
    run(choices, data, known)


def _read_kind(
    kind: str, paths: list[Path], source: VoteOptions, of_pairs: PairOptions, truth: Path | None, outputs: Outputs
) -> tuple[Rows, Any]:
    files, notices = source.open(paths, source.label), list[str]()
    outputs.refuse_batches([table for file in files for table in file.tables])
    arguments, task = (files, choices_of(source), source.missing, source.gold), source.task or ()
    rows: Rows
    if kind == "rankings":
        rows, true = OrderOptions(label=source.label).read(files, of_pairs), truth and read_scores(truth)
    elif kind == "tags":
        rows, layouts = tag_reader.read(*arguments, None)
        true = truth and tag_reader.read_sets(truth, task, notices, layouts)
    else:
        rows, layouts = number_reader.read(*arguments)
        true = truth and number_reader.read_values(truth, task, notices, layouts)
    for notice in (*(rows := rows.keeping(source.kept)).notices, *notices):
        tell(notice)
    return rows, true


def _deliver(table: pd.DataFrame, data: Any, outputs: Outputs) -> None:
    if (path := outputs.table) is not None:
        write_table(table, path)
    if path == STDOUT:
        tell(f"{data.describe()}\n{_verdict(table)}")
        return
    print_line(data.describe())
    cells = {name: table[name].map(_FORMATS.get(name, "{:.4g}").format) for name in table.columns}
    show("Log predictive density of held-out votes, best first", Table({"model": table.index, **cells}))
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
