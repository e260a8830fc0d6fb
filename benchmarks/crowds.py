"""Simulated crowds of the designs that mislead a model of independent workers. Each comes with its true labels."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from bayescrowd.support.arrays import Codes, Floats, draw_categorical, normalise, sums, symmetric_confusion


class Crowd(NamedTuple):
    votes: pd.DataFrame
    truth: pd.Series
    best: Floats | None = None  # The class probabilities under the true parameters.


def independent(
    seed: int,
    n_tasks: int,
    shares: Sequence[float],
    per_task: int,
    n_workers: int = 30,
    skill: Sequence[float] = (0.6, 0.9),
) -> Crowd:
    """Return workers of a range of accuracies, who err independently and are dealt tasks at random."""
    rng = np.random.default_rng(seed)
    truth = rng.choice(len(shares), n_tasks, p=shares)
    confusion = symmetric_confusion(rng.uniform(skill[0], skill[1], n_workers), len(shares))
    task, worker = _dealt(n_tasks, n_workers, per_task, rng)
    label = draw_categorical(confusion[worker, truth[task]], rng)
    best = normalise(shares * np.exp(sums(np.log(confusion[worker, :, label]), task)))
    return _crowd(task, worker, label, truth)._replace(best=best)


def teams(seed: int, n_teams: int, size: int, n_tasks: int, n_classes: int, main_share: float = 0.9) -> Crowd:
    """Return teams that each give three votes to the ``n_tasks`` of their own batch, in which one class prevails."""
    rng, team = np.random.default_rng(seed), np.arange(n_teams).repeat(n_tasks)
    truth = draw_categorical(symmetric_confusion(np.array([main_share]), n_classes)[0, team % n_classes], rng)
    task, member = _dealt(len(team), size, min(size, 3), rng)
    worker, confusion = (
        team[task] * size + member,
        symmetric_confusion(rng.uniform(0.75, 0.92, n_teams * size), n_classes),
    )
    return _crowd(task, worker, draw_categorical(confusion[worker, truth[task]], rng), truth)


def referred(
    seed: int,
    n_tasks: int,
    shares: Sequence[float],
    sizes: tuple[int, int],
    when: Literal["split", "flagged"] = "split",
    skills: tuple[float, float] = (0.8, 0.85),
) -> Crowd:
    """Return a first group that labels every task, and a second that gets only some, by the first votes.

    Those are the tasks on which the first votes differ, or on which any is for the last class.
    """
    rng, confusion = np.random.default_rng(seed), symmetric_confusion(np.repeat(skills, sizes), len(shares))
    truth = rng.choice(len(shares), n_tasks, p=shares)
    labels = np.column_stack([draw_categorical(matrix[truth], rng) for matrix in confusion])
    first = labels[:, : sizes[0]]
    is_referred = np.ptp(first, axis=1) > 0 if when == "split" else (first == len(shares) - 1).any(axis=1)
    task, worker = np.nonzero(is_referred[:, None] | (np.arange(sum(sizes)) < sizes[0]))
    return _crowd(task, worker, labels[task, worker], truth)


def overseen(crowd: Crowd, seed: int, only_ties: bool, accuracy: float = 0.85) -> Crowd:
    """Return a crowd cut to two votes per task, and a lead worker who labels all tasks or only those with a tie."""
    rng, n_classes = np.random.default_rng(seed), crowd.truth.max() + 1
    votes = crowd.votes.groupby("task").head(2)
    tasks = crowd.truth.index[(votes.groupby("task")["label"].nunique() > 1) | (not only_ties)]
    labels = draw_categorical(symmetric_confusion(np.array([accuracy]), n_classes)[0, crowd.truth[tasks]], rng)
    return Crowd(pd.concat([votes, pd.DataFrame({"task": tasks, "worker": -1, "label": labels})]), crowd.truth)


def one_sided(
    seed: int, n_tasks: int, shares: Sequence[float], n_rules: int | Sequence[int], hits: float = 0.6
) -> Crowd:
    """Return rules that each give one label or abstain. They fire ten times as often on their own class.

    ``n_rules`` is their number in all, or for each class.
    """
    own = np.arange(n_rules) % len(shares) if isinstance(n_rules, int) else np.arange(len(shares)).repeat(n_rules)
    rng, n_rules = np.random.default_rng(seed), len(own)
    truth = rng.choice(len(shares), n_tasks, p=shares)
    rates = hits * np.where(truth[:, None] == own, rng.uniform(0.6, 1.3, n_rules), rng.uniform(0.03, 0.17, n_rules))
    task, worker = np.nonzero(rng.random(rates.shape) < rates)
    return _crowd(task, worker, own[worker], truth)


def copied(seed: int, n_tasks: int, n_classes: int, n_copies: int, slips: float = 0.0) -> Crowd:
    """Return three good judges, and copies of a poor one that each slip on a share of the tasks."""
    rng = np.random.default_rng(seed)
    truth, confusion = (
        rng.integers(n_classes, size=n_tasks),
        symmetric_confusion(np.array([0.9, 0.6, 1 - slips]), n_classes),
    )
    good, poor = confusion[0, truth], confusion[2, draw_categorical(confusion[1, truth], rng)]
    label = np.concatenate([draw_categorical(chances, rng) for chances in [good] * 3 + [poor] * n_copies])
    worker, task = np.divmod(np.arange(len(label)), n_tasks)
    return _crowd(task, worker, label, truth)


def camps(seed: int, n_tasks: int, sizes: Sequence[int], accuracy: float = 0.9) -> Crowd:
    """Return two camps that label every task. The second has the two classes' names the wrong way round."""
    rng = np.random.default_rng(seed)
    truth, (worker, task) = rng.integers(2, size=n_tasks), np.divmod(np.arange(n_tasks * sum(sizes)), n_tasks)
    confusion = symmetric_confusion(np.repeat([accuracy, 1 - accuracy], sizes), 2)
    return _crowd(task, worker, draw_categorical(confusion[worker, truth[task]], rng), truth)


def _dealt(n_tasks: int, n_workers: int, per_task: int, rng: np.random.Generator) -> tuple[Codes, Codes]:
    return np.arange(n_tasks).repeat(per_task), rng.random((n_tasks, n_workers)).argsort()[:, :per_task].ravel()


def _crowd(task: Codes, worker: Codes, label: Codes, truth: Codes) -> Crowd:
    return Crowd(pd.DataFrame({"task": task, "worker": worker, "label": label}), pd.Series(truth)[np.unique(task)])
