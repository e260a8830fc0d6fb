"""Print every label model's scores on the public sets, with default settings, and crowd-kit's beside them.

Name some methods to run only those. crowd-kit's GLAD and MACE take most of the time.
"""

import sys
import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import pandas as pd

import bayescrowd as bc
from benchmarks.public import FORMATS, label_sets, print_table

Method = Callable[[bc.Votes], bc.LabelFit]


def by_crowd_kit(name: str, votes: bc.Votes) -> bc.LabelFit:
    """Return crowd-kit's probabilities in a fit of ours, so that one function scores both."""
    from crowdkit import aggregation

    with warnings.catch_warnings(action="ignore"):
        table = getattr(aggregation, name)().fit_predict_proba(votes.to_frame())
    values = table.reindex(index=votes.tasks, columns=votes.classes).fillna(0).to_numpy(float)
    fit = bc.MajorityVote().fit(votes)
    return replace(fit, probabilities=fit.probabilities.copy(data=values / values.sum(axis=1, keepdims=True)))


METHODS: dict[str, Method] = {
    **{
        name: partial(bc.aggregate, model=name, progress=False)
        for name in ("auto", "hierarchical", "mmce", "ds", "mace", "glad", "one-coin", "mv")
    },
    "ds, posterior": partial(bc.DawidSkene().sample, progress=False),
    "MMCE.paper": partial(bc.MMCE.paper().fit, progress=False),
    **{
        f"crowd-kit {name}": partial(by_crowd_kit, name) for name in ("DawidSkene", "OneCoinDawidSkene", "GLAD", "MACE")
    },
}


def main() -> None:
    methods = {name: METHODS[name] for name in sys.argv[1:] or METHODS}
    rows = {}
    for data, votes, truth in label_sets():
        for name, method in methods.items():
            rows[name, data] = bc.score(method(votes), truth)
            print(data, name, rows[name, data], file=sys.stderr, flush=True)
    scores = pd.DataFrame(rows).T[list(FORMATS)]

    print_table(scores.groupby(level=0, sort=False).mean(), "method")
    accuracy = scores["accuracy"].unstack(sort=False)
    print_table((100 * accuracy).map("{:.1f}".format), "accuracy, %")
    if "auto" in methods:
        print_table(pd.DataFrame(scores.loc["auto"]), "auto")


if __name__ == "__main__":
    main()
