"""The models under contract. A new model joins the contract and calibration tests by one entry here."""

import itertools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pytest

import bayescrowd as bc


class Case(NamedTuple):
    model: object
    generator: object  # Simulates a crowd that the model can learn from; its prior is also the one calibrated.
    answer: Callable  # The slow twin: P(given | true) for one worker and task, from the parameters.


def confusion_entry(params, worker, task, true, given):
    return params["confusion"][worker, true, given]


CASES = {
    "ds": Case(bc.DawidSkene(), bc.DawidSkene(prior_accuracy=0.8, prior_strength=12), confusion_entry),
    "ds-uniform": Case(
        bc.DawidSkene(prevalence="uniform", prior_accuracy={0: 0.9, 2: 0.5}, prior_strength={1: 6}),
        bc.DawidSkene(prevalence="uniform", prior_accuracy={0: 0.9, 1: 0.8}, prior_strength=12),
        confusion_entry,
    ),
}

every_case = pytest.mark.parametrize("case", CASES.values(), ids=CASES)


def labelings(votes):
    """Every assignment of classes to tasks that agrees with the gold."""
    choices = [range(votes.n_classes) if gold < 0 else [gold] for gold in votes.gold_codes]
    return itertools.product(*choices)


def enumerate_labels(case, params, votes):
    """Each task's class probabilities and the log-likelihood, by summing over all labelings in plain loops."""
    marginals = np.zeros((votes.n_tasks, votes.n_classes))
    for truth in labelings(votes):
        joint = np.prod([params["prevalence"][true] for true in truth])
        for task, worker, given in zip(votes.task_codes, votes.worker_codes, votes.label_codes, strict=True):
            joint *= case.answer(params, worker, task, truth[task], given)
        for task, true in enumerate(truth):
            marginals[task, true] += joint
    total = marginals[0].sum()
    return marginals / total, np.log(total)
