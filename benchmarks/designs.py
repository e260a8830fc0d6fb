"""Choose the design of ``auto`` with one data set left out at a time, and score the choice on that set."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

import pandas as pd

import bayescrowd as bc
from bayescrowd.labels.calibration import Calibration, correlation_by_votes
from benchmarks.public import crowd_of, label_sets, print_table

CORRELATIONS = (0.0, 0.35, 0.5, 0.65, 0.8)
VOTE_SHARES = (0.0, 0.3, 0.6, 0.9)
ABOUT = 0.005
MEASURES = ["accuracy", "log_loss", "brier", "ece"]


def models(votes: bc.Votes) -> dict[str, bc.LabelFit]:
    choices = {
        "one-coin": bc.OneCoin(),
        "mace": bc.MACE(),
        "ds": bc.DawidSkene(),
        "glad": bc.GLAD(),
        "mmce": bc.MMCE(),
        "hierarchical, learned shares": bc.Hierarchical(),
        "hierarchical, the majority's shares": bc.Hierarchical(prevalence="majority"),
        "hierarchical, either": bc.Auto().fit(votes, progress=False).model,
    }
    return {name: model.fit(votes, tol=1e-5, progress=False) for name, model in choices.items()}


def designs(votes: bc.Votes) -> Iterator[tuple[str, bc.LabelFit]]:
    """Yield every model under every calibration."""
    for name, fit in models(votes).items():
        prevalence, confusion = crowd_of(fit)
        for most, share in product(CORRELATIONS, VOTE_SHARES):
            correlation = round(correlation_by_votes(votes, prevalence, confusion, most), 2)
            values = Calibration(votes, prevalence, confusion, share)(fit.probabilities.to_numpy(), correlation)
            yield f"{name}; {most}; {share}", replace(fit, probabilities=fit.probabilities.copy(data=values))


def choose(scores: pd.DataFrame) -> str:
    """Return the most accurate of the designs whose mean log loss is about the least."""
    means = scores.groupby("design").mean()
    return str(means["accuracy"][means["log_loss"] <= means["log_loss"].min() + ABOUT].idxmax())


def main() -> None:
    rows = {(data, name): bc.score(fit, truth) for data, votes, truth in label_sets() for name, fit in designs(votes)}
    scores = pd.DataFrame(rows).T[MEASURES].rename_axis(["data", "design"])
    chosen = {data: choose(scores.drop(index=data, level="data")) for data in scores.index.unique("data")}
    best = choose(scores)
    print(f"Of {len(scores.index.unique('design'))} designs (model; usual correlation; vote share), chose: {best}\n")
    print_table(scores.loc[list(chosen.items())].reset_index("design"), "left out")
    means = {"chosen on all": scores.xs(best, level="design"), "chosen on the others": scores.loc[list(chosen.items())]}
    print_table(pd.DataFrame({name: table.mean() for name, table in means.items()}).T, "design")


if __name__ == "__main__":
    main()
