"""Short accounts of a fit for a terminal."""

import pandas as pd

from bayescrowd.analysis.class_shares import prevalence
from bayescrowd.cli.terminal import show
from bayescrowd.display import tables
from bayescrowd.display.pages import Table, counts, with_range
from bayescrowd.labels.fit import SURE, LabelFit
from bayescrowd.rankings.effects import weights_of
from bayescrowd.rankings.fit import RankFit
from bayescrowd.support.errors import plural

_MOST_CLASSES, _MOST_ITEMS, _FEW = 12, 20, 5


def of_labels(fit: LabelFit) -> None:
    """Print the labels' counts and shares, the least certain tasks, and the best and worst workers."""
    tasks, sizes = fit.tasks(), fit.label_counts()
    top = sizes if len(sizes) <= _MOST_CLASSES else sizes.nlargest(_MOST_CLASSES)
    columns = {"label": top.index, "tasks": counts(top), "share": (top / fit.data.n_tasks).map("{:.1%}".format)}
    if fit.model.shared_errors or fit.data.random_gold:
        estimates = prevalence(fit).loc[top.index]
        columns["estimated share (90% interval)"] = with_range(estimates, "prevalence", "{:.1%}".format)
    show("Labels" if len(top) == len(sizes) else f"The {len(top)} commonest labels", Table(columns))

    least = tasks[is_unsure := tasks["probability"].to_numpy() < SURE].nsmallest(_FEW, "probability")
    columns = {"task": least.index, "label": least["label"], "probability": least["probability"].map("{:.1%}".format)}
    columns["votes"] = least["n_votes"]
    show(f"Least certain of {plural(fit.data.total(is_unsure), 'task')} under {SURE:.0%}", Table(columns))

    ranked = fit.workers().sort_values("accuracy", ascending=False, kind="stable")
    some = ranked if len(ranked) <= 2 * _FEW else pd.concat([ranked.head(_FEW), ranked.tail(_FEW)])
    columns = {"worker": some.index, "votes": counts(some["n_votes"])}
    columns["accuracy" + " (90% interval)" * fit.has_intervals] = with_range(some, "accuracy")
    show("Workers" if len(some) == len(ranked) else "Most and least accurate workers", Table(columns))


def of_ranking(fit: RankFit, ranking: pd.DataFrame, digits: int) -> None:
    """Print the best items, what else favours an item, and the least reliable workers."""
    note = " (90% interval)" if fit.is_posterior else ""
    show(f"Ranking{note}", tables.ranking(ranking, _MOST_ITEMS, digits))

    if weights_of(fit):
        show("What else favours the left item, in logits", tables.effects(fit.effects(), _MOST_ITEMS))

    workers = fit.workers().dropna(subset="reliability").nsmallest(_FEW, "reliability")
    if len(workers):
        columns = {"worker": list(workers.index), "votes": counts(workers["n_votes"])}
        columns[f"reliability{note}"] = with_range(workers, "reliability", "{:.0%}".format)
        for name, heading in (("tie_bias", "ties if careless"), ("left_bias", "left of careless picks")):
            if name in workers and workers[name].notna().all():
                columns[heading] = [f"{share:.0%}" for share in workers[name]]
        show("Least reliable workers", Table(columns))
