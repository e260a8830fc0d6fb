"""One page about a fit, for someone who is no statistician."""

from pathlib import Path
from typing import Any

import numpy as np

from bayescrowd.analysis.arguments import check_fit
from bayescrowd.analysis.audit import audit
from bayescrowd.analysis.budget import plan_budget
from bayescrowd.analysis.class_shares import prevalence
from bayescrowd.analysis.drift import clear_changes, drift
from bayescrowd.analysis.review import review_queue
from bayescrowd.analysis.verdicts import FLAGS, PROBLEMS, verdicts
from bayescrowd.core.fit import Fit
from bayescrowd.core.ids import UNKNOWN
from bayescrowd.core.item_fit import ItemFit
from bayescrowd.display import answer_plots, canvas, effect_plots, rank_plots, tables, task_plots, trust, worker_plots
from bayescrowd.display.pages import Table, counts, picture, render
from bayescrowd.labels.fit import LabelFit
from bayescrowd.numbers.fit import NumberFit
from bayescrowd.orders.fit import OrderFit
from bayescrowd.rankings.fit import RankFit
from bayescrowd.support.errors import DataError, check_share, plural
from bayescrowd.support.files import PathLike, as_path, check_writable, write_whole
from bayescrowd.support.progress import showing
from bayescrowd.support.version import __version__
from bayescrowd.tags.fit import TagFit

_SHOWN, _FOLDED = 15, 2000  # Rows on the page, and rows behind a click.
_PLOTTED_ITEMS, _AUDITED_ITEMS = 30, 500
_CROWD, _MOST = 5, 0.75  # If this share of so many workers are under the threshold, the tasks are the likelier cause.


def report(fit: Any, path: PathLike, *, min_accuracy: float = 0.7, progress: bool = True) -> Path:
    """Write a report on a fit as one HTML page that needs no other file, no script and no network.

    The page says what was read, whether to trust the fit, what the result is, which workers fall short, and where more
    votes would help.

    Parameters
    ----------
    fit
        A fit to any kind of answer.
    path
        The file to write.
    min_accuracy
        The lowest accuracy, or reliability, that you accept of a worker.
    progress
        Whether long work reports its progress on standard error.

    Returns
    -------
    pathlib.Path
        The path of the page.

    Examples
    --------
    >>> from pathlib import Path
    >>> from tempfile import TemporaryDirectory
    >>> import bayescrowd as bc
    >>> fit = bc.OneCoin().fit(bc.OneCoin(prior_accuracy=0.8).simulate(n_tasks=50, n_workers=8).data)
    >>> with TemporaryDirectory() as folder:
    ...     print(bc.report(fit, Path(folder, "report.html")).name)
    report.html
    """
    check_fit("report", fit, Fit)
    fit = fit.written_out()
    check_share("min_accuracy", min_accuracy)
    if not fit.data.n_votes:
        raise DataError("a report is about votes and workers, but these tasks have none; report on the fit itself.")
    target = check_report_path(path)
    template, main, parts = next(page for kind, page in _PAGES.items() if isinstance(fit, kind))
    sections, points = main(fit), trust.points(fit, progress)
    for part in parts:
        try:
            sections |= part(fit, progress)
        except DataError as reason:  # As for a model of the user's that the saved fit does not hold.
            points.append(trust.Point("note", "Part of this report is missing.", f"That is because {reason}"))
    page = render(
        template, fit=fit, version=__version__,
        points=list(dict.fromkeys(points)), routine=trust.routine_notices(fit), workers=_workers(fit, min_accuracy),
        **sections,
    )  # fmt: skip
    write_whole(path, page.encode(errors="backslashreplace"))
    return target


def check_report_path(path: PathLike) -> Path:
    """Return the file that a report would replace, refusing a name that may be a slip for one of data."""
    if as_path(path).suffix.lower() not in (".html", ".htm"):
        raise DataError(f"cannot write the report as {path}; end the name in .html.")
    return check_writable(path)


def _queue(fit: LabelFit | RankFit, progress: bool) -> dict[str, Any]:
    worth_it = (queue := review_queue(fit, None))[queue["worth_it"]]
    shown = worth_it if len(worth_it) else queue[queue["gain"] > 0]
    return {"n_to_review": len(worth_it), "queue": tables.queue(shown, _SHOWN)}


def _shares(fit: Any, progress: bool) -> dict[str, Any]:
    return {"shares": tables.shares(prevalence(fit, progress=progress), 100)}


def _budget(fit: Any, progress: bool) -> dict[str, Any]:
    typical = round(fit.data.n_votes / fit.data.n_tasks)
    plan = plan_budget(fit, max_votes=int(np.clip(2 * typical, 10, 30)), progress=progress)
    return {"plan": plan, "budget": picture(task_plots.budget, plan, (7, 3.6))}


def _effects(fit: Any, progress: bool) -> dict[str, Any]:
    if fit.predicted or not (fit.has("group_skill", "group_term") or fit.has("coefficient", "covariate")):
        return {}
    with showing(progress):
        table = fit.effects()
    if isinstance(fit, RankFit):  # Its effects have different units.
        return {"effects": tables.effects(table, _SHOWN)}
    size = 8.0, canvas.size_for_rows(min(len(table), _SHOWN))[1]
    return {
        "effects": tables.effects(table, _SHOWN),
        "effects_plot": picture(effect_plots.effects, table, size, top=_SHOWN),
    }


def _judges(fit: Any, progress: bool) -> dict[str, Any]:
    """An audit is for a few judges with many votes each."""
    pairs = fit.data
    if not (pairs.sided and 0 < pairs.n_workers <= _SHOWN and pairs.n_items <= _AUDITED_ITEMS):
        return {}
    table = tables.audit(audit(fit), _SHOWN)
    return {"audit": table} if len(table.columns) > 2 else {}


def _of_labels(fit: LabelFit) -> dict[str, Any]:
    votes, tasks = fit.data, fit.tasks()
    inferred = tasks["probability"][~votes.is_gold]
    height = 4.8 if votes.n_classes > 4 else 3.4
    sections: dict[str, Any] = {"facts": _facts(votes), "drift": None}
    sections["expected"] = inferred.mean() if len(inferred) and fit.explained is fit else None
    sections["confusion"] = picture(worker_plots.confusion, fit, (5.6, height)) if votes.n_classes > 1 else None
    if len(votes.batch_sizes) > 1:
        clear = clear_changes(fit)
        sections["facts"]["Votes by batch"] = ", ".join(counts(votes.batch_sizes))
        plot = picture(worker_plots.drift, drift(fit))
        sections["drift"] = {"n": len(clear), "table": tables.changes(clear, _SHOWN), "plot": plot}
    return sections


def _of_numbers(fit: NumberFit) -> dict[str, Any]:
    plot = picture(answer_plots.values, fit, canvas.size_for_rows(min(fit.data.n_tasks, _PLOTTED_ITEMS)))
    return _of_tasks(fit) | {"plot": plot}


def _of_tags(fit: TagFit) -> dict[str, Any]:
    plot = picture(answer_plots.tags, fit, canvas.size_for_rows(2 + min(len(fit.data.tags), _PLOTTED_ITEMS)))
    return _of_tasks(fit) | {"plot": plot}


def _of_tasks(fit: NumberFit | TagFit) -> dict[str, Any]:
    data = fit.data
    return {"facts": _facts(data), "result": tables.result(fit, _SHOWN), "whole": tables.result(fit, _FOLDED)}


def _facts(data: Any) -> dict[str, str]:
    facts, n_gold = {"Votes": f"{data.n_votes:,}"}, data.is_gold.sum()
    facts["Tasks"] = f"{data.n_tasks:,}" + f", {n_gold:,} with a known answer" * bool(n_gold)
    facts["Workers"] = "not known" if data.is_anonymous.all() else f"{data.n_workers:,}"
    return facts | {"Votes per task": _spread(data.votes_by_task)}


def _of_orders(fit: OrderFit) -> dict[str, Any]:
    data = fit.data
    sizes = {"Rankings": data.n_votes, "Items": data.n_items, "Workers": data.n_workers * (not data.is_anonymous.all())}
    return _of_items(fit, sizes) | {"categories": None}


def _of_pairs(fit: RankFit) -> dict[str, Any]:
    pairs = fit.data
    sizes = {"Comparisons": pairs.n_votes, "Ties among them": pairs.n_ties, "Items": pairs.n_items}
    sizes |= {
        "Workers": pairs.n_workers,
        "Tasks": pairs.n_tasks,
        "Gold": 0 if pairs.gold is None else pairs.gold.n_votes,
    }
    size = 8.0, 1.8 + 0.36 * min(pairs.n_items, 20)
    return _of_items(fit, sizes) | {
        "categories": picture(rank_plots.categories, fit, size) if len(fit.categories) else None
    }


def _of_items(fit: ItemFit, sizes: dict[str, int]) -> dict[str, Any]:
    # Elo points stand for logits, which the scores of a user's model need not be.
    scale: Any = "elo" if (elo := fit.model.has_standard_story()) else "logit"
    ranking, digits = fit.ranking(scale=scale), 0 if elo else 2
    size = canvas.size_for_rows(min(fit.data.n_items, _PLOTTED_ITEMS))
    return {
        "facts": {name: f"{n:,}" for name, n in sizes.items() if n},
        "best": ranking.index[ranking["rank"] == 1][:3],
        "p_best": ranking["p_best"].iloc[0],
        "ranking": tables.ranking(ranking, _PLOTTED_ITEMS, digits),
        "whole_ranking": tables.ranking(ranking, _FOLDED, digits),
        "plot": picture(rank_plots.ranking, fit, size, top=_PLOTTED_ITEMS, scale=scale),
        "elo": elo,
    }


def _workers(fit: Fit, min_accuracy: float) -> dict[str, Any] | None:
    if list(fit.data.workers[:2]) == [UNKNOWN]:
        return None
    try:
        table = verdicts(fit, min_accuracy)
    except DataError:  # One class, or comparisons without workers.
        return None
    flagged = table[table["flag"].isin(PROBLEMS)].sort_values("n_votes", ascending=False, kind="stable")
    judged = table[table["flag"] != "too few votes"]
    present = [flag for flag in FLAGS if flag in set(table["flag"])]
    by_flag = table.groupby("flag")["n_votes"].agg(["size", "sum"]).loc[present]
    columns = {"flag": present, "the worker": map(tables.FLAG_MEANINGS.get, present)}
    return {
        "bar": min_accuracy,
        "n_flagged": len(flagged),
        "most_are_under": len(judged) >= _CROWD and (judged["p_below"] > 0.5).mean() > _MOST,
        "vote_share": flagged["n_votes"].sum() / table["n_votes"].sum(),
        "flags": Table(columns | {"workers": counts(by_flag["size"]), "votes": counts(by_flag["sum"])}, tuple(columns)),
        "flagged": tables.workers(flagged, min_accuracy, _SHOWN),
        "all": tables.workers(table, min_accuracy, _FOLDED),
        "plot": picture(worker_plots.of_verdicts, table, min_accuracy=min_accuracy),
    }


def _spread(n_votes: np.ndarray) -> str:
    if n_votes.min() == n_votes.max():
        return f"{n_votes[0]:,}"
    return f"{n_votes.mean():,.1f} on average, from {n_votes.min():,} to {plural(n_votes.max(), 'vote')}"


# For each kind of fit: its template, its main part, and the parts that may be missing.
_PAGES: dict[type, tuple[str, Any, tuple[Any, ...]]] = {
    LabelFit: ("labels.html", _of_labels, (_queue, _shares, _budget, _effects)),
    RankFit: ("ranking.html", _of_pairs, (_queue, _effects, _judges)),
    OrderFit: ("ranking.html", _of_orders, ()),
    NumberFit: ("numbers.html", _of_numbers, ()),
    TagFit: ("tags.html", _of_tags, ()),
}
