"""Print a Markdown table of each method's scores on the public label sets, with default settings."""

from collections.abc import Callable

import pandas as pd

import bayescrowd as bc

METHODS: dict[str, Callable[[bc.Votes], bc.LabelFit]] = {
    "majority vote": bc.MajorityVote().fit,
    "Dawid-Skene, EM": bc.DawidSkene().fit,
    "Dawid-Skene, posterior": bc.DawidSkene().sample,
    "GLAD, EM": bc.GLAD().fit,
    "MMCE, EM": bc.MMCE().fit,
    "MMCE.paper, EM": bc.MMCE.paper().fit,
}
FORMATS = {"accuracy": "{:.2%}", "log_loss": "{:.2f}", "ece": "{:.3f}"}


def measure(name: str) -> pd.DataFrame:
    """Return the scores on one data set, by method."""
    dataset = bc.datasets.load(name)
    assert dataset.truth is not None
    # Published accuracies leave out exact duplicate rows.
    votes = bc.Votes.from_frame(dataset.data.to_frame().drop_duplicates())
    return pd.DataFrame({method: bc.score(fit(votes), dataset.truth) for method, fit in METHODS.items()}).T


def print_row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def main() -> None:
    print_row("data", *METHODS)
    print_row(*["---"] * (1 + len(METHODS)))
    scores = {}
    for name in bc.datasets.names():
        scores[name] = measure(name)
        print_row(name, *scores[name]["accuracy"].map(FORMATS["accuracy"].format))
    means = pd.concat(scores).groupby(level=1, sort=False).mean()
    for metric, style in FORMATS.items():
        print_row(f"**mean {metric}**", *means[metric].map(style.format))


if __name__ == "__main__":
    main()
