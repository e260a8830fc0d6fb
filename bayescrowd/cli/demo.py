"""``bayescrowd demo``."""

from typing import Annotated

import numpy as np
import pandas as pd
from typer import Option

from bayescrowd.analysis.scoring import score
from bayescrowd.cli.terminal import print_line, show
from bayescrowd.display.pages import Table, with_range
from bayescrowd.labels.models.dawid_skene import DawidSkene
from bayescrowd.labels.models.majority_vote import MajorityVote

_KINDS = {"careful": (6, 0.88), "hasty": (8, 0.65), "guessing": (4, 1 / 3), "contrary": (2, 0.1)}


def demo(seed: Annotated[int, Option(metavar="N", help="The random seed.")] = 0) -> None:
    """Fit a simulated crowd, and score the result against the truth."""
    counts, accuracies = zip(*_KINDS.values(), strict=True)
    kinds = np.repeat(list(_KINDS), counts)
    accuracy = pd.Series(np.repeat(accuracies, counts))
    story = DawidSkene(prior_accuracy=accuracy, prior_strength=100, prevalence_strength=20)
    crowd = story.simulate(n_tasks=2000, n_workers=len(kinds), n_classes=3, votes_per_task=5, seed=seed)
    print_line(f"Simulated {crowd.data.describe()}\nThe fit sees the votes alone, with the default prior.")

    fit = DawidSkene().sample(crowd.data, seed=seed)
    print_line(fit.describe())
    fits = {"majority vote": MajorityVote().fit(crowd.data), "Dawid-Skene posterior": fit}
    scores = pd.DataFrame([score(each, crowd.truth) for each in fits.values()])
    cells = {"method": fits, "accuracy": scores["accuracy"].map("{:.1%}".format)}
    cells["log loss"] = scores["log_loss"].map("{:.2f}".format)
    cells["calibration error"] = scores["ece"].map("{:.3f}".format)
    show("Labels against the truth", Table(cells))

    workers, truth = fit.workers(), crowd.parameters["accuracy"].to_series()
    cells = {"worker": workers.index, "kind": kinds, "votes": workers["n_votes"]}
    cells |= {"accuracy (90% interval)": with_range(workers, "accuracy"), "true accuracy": truth.map("{:.0%}".format)}
    show("Workers against the truth", Table(cells))
    covered = truth.between(workers["accuracy_low"], workers["accuracy_high"]).sum()
    print_line(
        f"\nThe 90% intervals hold the true accuracy of {covered} of {len(workers)} workers.\n"
        "Try your own votes: bayescrowd aggregate votes.csv --method posterior"
    )
