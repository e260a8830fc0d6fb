"""Print how many real votes each way of choosing tasks needs to come near the accuracy of all the votes.

A second table sets the rise in accuracy that the review queue forecasts beside the one that real votes give.
"""

import warnings
from collections.abc import Callable
from itertools import product

import numpy as np
import pandas as pd

import bayescrowd as bc
from bayescrowd.support.arrays import Floats
from benchmarks.public import all_sets, print_table
from benchmarks.replay import Replay

ORDERS = 20
FIRST_VOTES = 2
ROUND = 0.25  # The share of the tasks that get one more vote before the next fit.
NEAR = 0.005
SO_FAR, FORECAST_ORDERS = (3, 6), 4  # The votes per task from which the queue's gains are forecast, and how often.

Priority = Callable[[bc.LabelFit], pd.Series]
PRIORITIES: dict[str, Priority] = {
    "even spread": lambda fit: -fit.tasks()["n_votes"],
    "least confident first": lambda fit: -fit.tasks()["probability"],
    "review queue": lambda fit: -bc.review_queue(fit, None).assign(place=range(fit.data.n_tasks))["place"].sort_index(),
}


def curve(replay: Replay, model: str, priority: Priority) -> Floats:
    """Return the accuracy after each round, until every vote is bought."""
    bought, accuracies = np.full(replay.votes.n_tasks, FIRST_VOTES), []
    per_round = ROUND * len(bought)
    for n_rounds in range(1, 2 + round((replay.votes.n_votes - bought.sum()) / per_round)):
        fit = bc.aggregate(replay.first(bought), model, progress=False)
        accuracies.append(replay.accuracy(fit))
        order = np.lexsort((replay.rng.random(len(bought)), -priority(fit).to_numpy()))
        for _ in range(replay.available.max()):  # At the end, few tasks have votes left, and each gets several.
            due = round(n_rounds * per_round) - (bought - FIRST_VOTES).sum()
            bought[order[(bought < replay.available)[order]][:due]] += 1
    return np.array(accuracies)


def needed(accuracies: Floats) -> float:
    """Return the votes per task at which a curve first comes near its end."""
    target = accuracies[-1] - NEAR
    first = int(np.argmax(accuracies >= target))
    return FIRST_VOTES + ROUND * float(np.interp(target, accuracies[first - 1 : first + 1], [first - 1, first]))


def until_told_to_stop(replay: Replay, model: str) -> tuple[float, float]:
    """Return the votes per task and the accuracy, when votes are bought until none is worth its cost."""
    bought = np.full(replay.votes.n_tasks, FIRST_VOTES)
    while True:
        fit = bc.aggregate(replay.first(bought), model, progress=False)
        wanted = bc.review_queue(fit, None)["worth_it"].sort_index().to_numpy() & (bought < replay.available)
        if not wanted.any():
            return float(bought.mean()), replay.accuracy(fit)
        bought += wanted


def forecast_and_real(replay: Replay, model: str, n_votes: int) -> tuple[float, float]:
    """Return the rise in accuracy that the queue expects of the votes that it asks for, and the rise that they give."""
    fit = bc.aggregate(early := replay.first(n_votes), model, progress=False)
    queue = bc.review_queue(fit, None).reindex(replay.votes.tasks)
    more = queue["more_votes"].where(queue["worth_it"] & (n_votes + queue["more_votes"] <= replay.available), 0)
    before, after = (replay.accuracy(fit.predict(votes)) for votes in (early, replay.first(n_votes + more.to_numpy())))
    return float((more * queue["gain"]).mean()), after - before


def main() -> None:
    warnings.simplefilter("ignore", bc.DataWarning)
    rows = {}
    for name, model in product(("rte", "dog"), ("auto", "ds")):
        dataset = bc.datasets.load(name)
        assert dataset.truth is not None
        curves = {
            way: np.mean(
                [curve(Replay(dataset.data, dataset.truth, order), model, priority) for order in range(ORDERS)], axis=0
            )
            for way, priority in PRIORITIES.items()
        }
        even, *others = map(needed, curves.values())
        n_votes, accuracy = np.mean(
            [until_told_to_stop(Replay(dataset.data, dataset.truth, order), model) for order in range(ORDERS)], axis=0
        )
        cells = [f"{even:.1f}", *(f"{n:.1f} ({1 - n / even:.0%} fewer)" for n in others)]
        rows[f"{name}, {model}"] = {
            "all votes": f"{curves['even spread'][-1]:.1%}",
            **dict(zip(PRIORITIES, cells, strict=True)),
            "the queue stops at": f"{n_votes:.1f}, with {accuracy:.1%}",
        }
    print_table(pd.DataFrame(rows).T, "data, model")

    rises = {
        (name, n_votes, order): forecast_and_real(Replay(votes, truth, order), "auto", n_votes)
        for _, (name, votes, truth) in all_sets()
        if np.median(np.bincount(votes.task_codes)) > max(SO_FAR)
        for n_votes, order in product(SO_FAR, range(FORECAST_ORDERS))
    }
    table = 100 * pd.DataFrame(rises, ["forecast", "real"]).T.groupby(level=0, sort=False).mean()
    table.loc["mean"] = table.mean()
    print_table(table.map("{:.1f}".format), "rise in accuracy, points")


if __name__ == "__main__":
    main()
