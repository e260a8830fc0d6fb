"""Simulated crowds of which more is known than their votes: tasks' features and topics, and workers' groups."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import log_softmax, softmax

import bayescrowd as bc
from bayescrowd.support.arrays import Codes, Floats, draw_categorical, sums, symmetric_confusion


class Informed(NamedTuple):
    votes: bc.Votes
    truth: pd.Series
    best: Floats | None = None  # The class probabilities under the true parameters.


def with_features(
    seed: int, n_tasks: int, n_features: int, n_classes: int = 3, per_task: int = 2, gap: float = 1.5
) -> Informed:
    """Return fair workers on tasks whose class shifts their features. As many tasks again have no votes."""
    rng = np.random.default_rng(seed)
    truth, centres = rng.integers(n_classes, size=2 * n_tasks), rng.normal(size=(n_classes, n_features))
    centres *= gap / np.linalg.norm(centres, axis=1, keepdims=True)
    table = pd.DataFrame(centres[truth] + rng.normal(size=(len(truth), n_features))).add_prefix("f")
    task, worker = _dealt(n_tasks, 12, per_task, rng)
    confusion = symmetric_confusion(rng.uniform(0.6, 0.85, 12), n_classes)
    votes = _votes(task, worker, draw_categorical(confusion[worker, truth[task]], rng))
    return Informed(votes.with_tasks(table), pd.Series(truth))


def with_topics(
    seed: int, n_tasks: int, spread: float, n_topics: int = 4, n_workers: int = 15, n_classes: int = 3
) -> Informed:
    """Return three votes per task, by workers whose skill on each topic departs from their own by the sd ``spread``."""
    rng = np.random.default_rng(seed)
    truth, topic = rng.integers(n_classes, size=n_tasks), rng.integers(n_topics, size=n_tasks)
    skill = rng.normal(1.5, 0.4, (n_workers, 1)) + spread * rng.normal(size=(n_workers, n_topics))
    task, worker = _dealt(n_tasks, n_workers, 3, rng)
    log_answers = log_softmax(skill[worker, topic[task], None, None].clip(0) * np.eye(n_classes), axis=-1)
    label = draw_categorical(np.exp(log_answers[np.arange(len(task)), truth[task]]), rng)
    best = softmax(sums(log_answers[np.arange(len(task)), :, label], task), axis=1)
    table = pd.DataFrame({"subject": np.char.add("topic ", topic.astype(str))})
    return Informed(_votes(task, worker, label).with_tasks(table), pd.Series(truth), best)


def with_groups(seed: int, n_tasks: int, n_workers: int, per_task: int, skill: float, leaning: float) -> Informed:
    """Return two classes, and workers of whom those in team b have more ``skill`` and more ``leaning`` to 1, in logits.

    Workers also differ within a team. The column ``shoe`` means nothing.
    """
    rng, is_b = np.random.default_rng(seed), np.arange(n_workers) >= (n_workers + 1) // 2
    truth, (task, worker) = rng.integers(2, size=n_tasks), _dealt(n_tasks, n_workers, per_task, rng)
    skills, leanings = rng.normal(1.5 + skill * (is_b - 0.5), 0.4), rng.normal(leaning * (is_b - 0.5), 0.4)
    logit = skills[worker] * (2 * truth[task] - 1) + leanings[worker]
    table = pd.DataFrame({"team": np.where(is_b, "b", "a"), "shoe": np.where(rng.permutation(is_b), "right", "left")})
    return Informed(
        _votes(task, worker, (rng.logistic(size=len(task)) < logit).astype(int)).with_workers(table), pd.Series(truth)
    )


def _dealt(n_tasks: int, n_workers: int, per_task: int, rng: np.random.Generator) -> tuple[Codes, Codes]:
    return np.arange(n_tasks).repeat(per_task), rng.random((n_tasks, n_workers)).argsort()[:, :per_task].ravel()


def _votes(task: Codes, worker: Codes, label: Codes) -> bc.Votes:
    return bc.Votes.from_frame(pd.DataFrame({"task": task, "worker": worker, "label": label}))
