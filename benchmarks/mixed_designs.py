"""Print the default beside the majority vote on random crowds, under many ways of dealing out their tasks."""

import warnings
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import logit, softmax

import bayescrowd as bc
from bayescrowd.support.arrays import Codes, Floats
from benchmarks.crowds import Crowd
from benchmarks.designs import accuracies
from benchmarks.public import print_table

SEEDS = range(1000, 1440)
FAR_BEHIND = -2


class Pool(NamedTuple):
    """What every worker would answer on every task, before any task is dealt out."""

    truth: Codes
    answers: Codes  # (task, worker)
    per_task: int
    luck: Floats  # (task, worker), Gumbel.

    def first(self, n_votes: Any, favour: Any = 0.0) -> np.ndarray:
        """Return which workers come first on each task, by luck and any favour."""
        return (-self.luck - favour).argsort().argsort() < np.reshape(n_votes, (-1, 1))

    @property
    def in_turn(self) -> Codes:
        """The answers in the order in which luck alone would collect them."""
        return np.take_along_axis(self.answers, (-self.luck).argsort(), axis=1)

    @property
    def workers(self) -> Codes:
        return np.arange(self.answers.shape[1])


def in_batches(pool: Pool) -> np.ndarray:
    place = pool.truth.argsort().argsort()[:, None] / len(pool.truth)
    return pool.first(pool.per_task, -1e6 * np.abs(place - pool.workers / len(pool.workers)))


def until_a_lead(pool: Pool) -> np.ndarray:
    tallies = np.sort(np.eye(pool.answers.max() + 2)[pool.in_turn[:, :7]].cumsum(axis=1))
    return pool.first(1 + (tallies[:, :, -1] - tallies[:, :, -2] < 2).cumprod(axis=1)[:, :-1].sum(axis=1))


def with_an_auditor(pool: Pool) -> np.ndarray:
    dealt = pool.first(2, -1e6 * (pool.workers == 0))
    is_split = np.ptp(pool.answers[dealt].reshape(-1, 2), axis=1) > 0
    dealt[:, 0] = np.exp(-np.exp(-pool.luck[:, 0])) < np.where(is_split, 0.7, 0.1)
    return dealt


def skipping(pool: Pool) -> np.ndarray:
    chances = np.random.default_rng(0).random(pool.answers.shape)
    is_wrong, is_last = pool.answers != pool.truth[:, None], pool.truth[:, None] == pool.truth.max()
    return pool.first(pool.per_task) & (chances < (1 - 0.5 * is_wrong) * (1 - 0.4 * is_last))


def more_where(pool: Pool, usual: int, is_chosen: np.ndarray, more: int = 3) -> np.ndarray:
    return pool.first(np.where(is_chosen, max(more, pool.per_task), usual))


DEALS: dict[str, Callable[[Pool], np.ndarray]] = {
    "at random": lambda pool: pool.first(pool.per_task),
    "mostly to a few": lambda pool: pool.first(pool.per_task, -1.3 * np.log1p(pool.workers)),
    "in batches sorted by class": in_batches,
    "mostly to specialists in the class": lambda pool: pool.first(
        pool.per_task, 2.5 * (pool.truth[:, None] == pool.workers % (pool.truth.max() + 1))
    ),
    "until a label leads by two": until_a_lead,
    "again where two split": lambda pool: more_where(pool, 2, pool.in_turn[:, 0] != pool.in_turn[:, 1]),
    "again where one flags": lambda pool: more_where(pool, 1, pool.in_turn[:, 0] == pool.truth.max()),
    "again on every tenth task": lambda pool: more_where(pool, 1, np.arange(len(pool.truth)) % 10 == 0),
    "to everyone on a few tasks": lambda pool: more_where(
        pool, pool.per_task, np.arange(len(pool.truth)) % 30 == 0, len(pool.workers)
    ),
    "to an auditor, mostly where two split": with_an_auditor,
    "to workers who skip hard tasks": skipping,
}


def random_pool(rng: np.random.Generator) -> Pool:
    """Return workers who may differ in skill, be biased or guess, on tasks that may differ in ease."""

    def pick(choices: Sequence[Any]) -> Any:
        return choices[int(rng.integers(len(choices)))]

    n_tasks, n_classes, n_workers = map(pick, ((40, 150, 400, 1000), (2, 2, 2, 3, 4, 6), (3, 5, 10, 40)))
    truth = rng.choice(n_classes, n_tasks, p=softmax(-pick((0, 1, 2.5)) * np.linspace(0, 1, n_classes)))
    guesses = np.arange(n_workers) >= pick((1, 1, 0.75)) * n_workers
    usual = logit(pick((0.7, 0.8, 0.9, 0.96))) + np.log(n_classes - 1)
    skill = rng.normal(usual, pick((0, 0.5, 1)), n_workers) * ~guesses
    bias = rng.normal(0, np.where(guesses, 1.5, pick((0, 0, 0.6)))[:, None], (n_workers, n_classes))
    ease = rng.lognormal(0, pick((0, 0, 0.6)), n_tasks)
    logits = np.outer(ease, skill)[:, :, None] * np.eye(n_classes)[truth, None] + bias
    answers = (logits + rng.gumbel(size=logits.shape)).argmax(axis=2)
    return Pool(truth, answers, pick((2, 3, 3, 5)), rng.gumbel(size=answers.shape))


def main() -> None:
    warnings.simplefilter("ignore", bc.DataWarning)
    rows = []
    for seed in SEEDS:
        pool, deal = random_pool(np.random.default_rng(seed)), list(DEALS)[seed % len(DEALS)]
        task, worker = np.nonzero(DEALS[deal](pool))
        votes = pd.DataFrame({"task": task, "worker": worker, "label": pool.answers[task, worker]})
        right = accuracies(Crowd(votes, pd.Series(pool.truth)[np.unique(task)]))
        rows += [(name, right["auto"] - right["mv"]) for name in (deal, "all", f"all with {len(pool.truth):,} tasks")]
    leads = pd.DataFrame(rows, columns=["deal", "lead"]).groupby("deal")["lead"]
    far_behind = leads.agg(lambda lead: 100 * (lead < FAR_BEHIND).mean())
    table = pd.DataFrame({"mean lead": leads.mean(), "worst": leads.min(), "far behind, %": far_behind}).round(1)
    print_table(table.reindex([*DEALS, *table.index.difference(list(DEALS))]), "tasks are dealt out")


if __name__ == "__main__":
    main()
