"""The models under contract. A new model joins the contract and calibration tests by one entry here."""

import itertools
import math
import operator
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pytest

import bayescrowd as bc


class Case(NamedTuple):
    model: object
    generator: object  # Simulates a crowd that the model can learn from; its prior is also the one calibrated.
    answer: Callable  # The slow twin: P(given | true) for one worker and task, from the parameters.
    symmetric: bool = False  # Whether the prior leaves the classes' names open, or nearly so.
    kinds: tuple = (({}, 1.0),)  # What else about a task is summed out: arguments to `answer`, with their chance.


def confusion_entry(params, worker, task, true, given):
    return params["confusion"][worker, true, given]


def one_coin_answer(params, worker, task, true, given):
    right = params["accuracy"][worker]
    return right if given == true else (1 - right) / (len(params["prevalence"]) - 1)


def mace_answer(params, worker, task, true, given):
    knows = params["competence"][worker]
    return knows * (given == true) + (1 - knows) * params["strategy"][worker, given]


def logistic(x):
    return 1 / (1 + math.exp(-x))


def glad_answer(params, worker, task, true, given):
    right = logistic(params["ability"][worker] / math.exp(params["difficulty"][task]))
    return right if given == true else (1 - right) / (len(params["prevalence"]) - 1)


def mmce_entry(effect, true, given):
    """One worker's sigma or one task's tau: a vector (equation 6), a matrix (5), or equation 11."""
    if effect.ndim < 3:
        return effect[given] if effect.ndim == 1 else effect[true, given]
    relations, total = (operator.lt, operator.ge), 0.0
    for s in range(1, len(effect) + 1):
        for (row, delta), (column, nabla) in itertools.product(enumerate(relations), repeat=2):
            if delta(true, s) and nabla(given, s):
                total += effect[s - 1, row, column]
    return total


def mmce_answer(params, worker, task, true, given):
    odds = []
    for k in range(len(params["prevalence"])):
        logit = mmce_entry(params["worker_effect"][worker], true, k) + mmce_entry(params["task_effect"][task], true, k)
        if "skill" in params:
            error = math.sqrt(abs(k - true)) if params["worker_effect"].ndim == 4 else k != true
            logit += params["shared_effect"][true, k] + params["bias"][worker, k] - params["skill"][worker] * error
        odds.append(math.exp(logit))
    return odds[given] / sum(odds)


def latent_trait_answer(params, worker, task, true, given):
    thresholds = [-math.inf, *params["thresholds"][worker], math.inf]
    trait = true - (len(params["prevalence"]) - 1) / 2 + params["trait_offset"][task]
    seen = params["discrimination"][worker] * trait
    return logistic(seen - thresholds[given]) - logistic(seen - thresholds[given + 1])


def hierarchical_answer(params, worker, task, true, given, clarity, ordinal):
    errors = [math.sqrt(abs(k - true)) if ordinal else k != true for k in range(len(params["prevalence"]))]
    odds = [
        math.exp(
            params["shared_effect"][true, k]
            - params["skill"][worker] * error
            + params["bias"][worker, k]
            + params["worker_effect"][worker, true, k]
            + clarity * params["sensitivity"][worker, true, k]
        )
        for k, error in enumerate(errors)
    ]
    return odds[given] / sum(odds)


def hierarchical(ordinal):
    sds = {"skill_sd": 0.7, "bias_sd": 0.4, "worker_effect_sd": 0.3, "sensitivity_sd": 0.4}
    levels = ((-(3**0.5), 1 / 6), (0, 2 / 3), (3**0.5, 1 / 6))
    return Case(
        bc.Hierarchical(ordinal=True, expected_prevalence=(0.3, 0.3, 0.4), **sds)
        if ordinal
        else bc.Hierarchical(ordinal=False),
        bc.Hierarchical(ordinal=ordinal, prevalence_pull=0, **sds, **PLAIN),
        hierarchical_answer,
        kinds=tuple(({"clarity": level, "ordinal": ordinal}, chance) for level, chance in levels),
    )


PLAIN = {"prior_accuracy": 0.85, "prevalence_strength": 5}
CASES = {
    "ds": Case(bc.DawidSkene(), bc.DawidSkene(prior_accuracy=0.8, prior_strength=12), confusion_entry),
    "ds-uniform": Case(
        bc.DawidSkene(prevalence="uniform", prior_accuracy={0: 0.9, 2: 0.5}, prior_strength={1: 6}),
        bc.DawidSkene(prevalence="uniform", prior_accuracy={0: 0.9, 1: 0.8}, prior_strength=12),
        confusion_entry,
    ),
    "one-coin": Case(bc.OneCoin(), bc.OneCoin(prior_accuracy=0.8, prior_strength=8, prevalence=None), one_coin_answer),
    "mace": Case(bc.MACE(), bc.MACE(prior_competence=0.7, prevalence_strength=5), mace_answer),
    "glad": Case(bc.GLAD(), bc.GLAD(prior_accuracy=0.85, ability_sd=0.7, prevalence=None), glad_answer),
    "mmce": Case(bc.MMCE(), bc.MMCE(alpha=4, beta=4, **PLAIN), mmce_answer),
    "mmce-ordinal": Case(bc.MMCE(ordinal=True), bc.MMCE(ordinal=True, alpha=4, beta=4, **PLAIN), mmce_answer),
    "mmce-paper": Case(bc.MMCE.paper(gamma=0.25), bc.MMCE.paper(alpha=1, beta=4), mmce_answer, symmetric=True),
    "mmce-paper-ordinal": Case(
        bc.MMCE.paper(gamma=0.25, ordinal=True),
        bc.MMCE.paper(alpha=2, beta=4, ordinal=True),
        mmce_answer,
        symmetric=True,
    ),
    "mmce-2012": Case(
        bc.MMCE.paper(gamma=0.25, task_effect="vector"),
        bc.MMCE.paper(alpha=1, beta=4, task_effect="vector"),
        mmce_answer,
        symmetric=True,
    ),
    "latent-trait": Case(
        bc.LatentTrait(),
        bc.LatentTrait(prior_accuracy=0.7, discrimination_sd=0.7, leaning_sd=0.5, prevalence=(0.3, 0.3, 0.4)),
        latent_trait_answer,
    ),
    "hierarchical": hierarchical(ordinal=False),
    "hierarchical-ordinal": hierarchical(ordinal=True),
}


def changed(name, **settings):
    return CASES[name]._replace(**{role: replace(getattr(CASES[name], role), **settings) for role in Case._fields[:2]})


ERRORS = {"shared_errors": True, "expected_errors": ((0.9, 0.07, 0.03), (0.05, 0.9, 0.05), (0.02, 0.1, 0.88))}
CASES |= {f"{name}-shared": changed(name, **ERRORS) for name in ("ds", "mace", "glad", "latent-trait")}
CASES["hierarchical-shared"] = changed("hierarchical", class_mix_sd=1.0, discount=0.4, **ERRORS)
# An anchor and copies are no part of a story that can be simulated, so this case's generator lacks them.
_AS_AUTO = {"anchor": (0.5, 0.0, 1.0), "copies": ((0, 1),), "expected_answers": (0.5, 0.3, 0.2)}
_AS_AUTO |= {"gold_odds": (0.5, 1.0, 2.0), "referees": (2,)}
CASES["auto"] = CASES["hierarchical-shared"]._replace(model=replace(CASES["hierarchical-shared"].model, **_AS_AUTO))


def cases(*names):
    return pytest.mark.parametrize("case", [CASES[name] for name in names], ids=names)


def cases_in_time(*always, among=CASES):
    """For costly checks: the named cases run every time, and the others with the slow suite."""
    marked = [pytest.param(CASES[name], id=name, marks=[pytest.mark.slow] * (name not in always)) for name in among]
    return pytest.mark.parametrize("case", marked)


every_case = cases(*CASES)
every_case_in_time = cases_in_time("ds", "one-coin", "mace", "glad", "mmce-ordinal", "latent-trait", "auto")


def labelings(votes):
    """Every assignment of classes to tasks that agrees with the gold."""
    choices = [range(votes.n_classes) if gold < 0 else [gold] for gold in votes.gold_codes]
    return itertools.product(*choices)


def mean_answer(case, *arguments):
    """P(given | true) for one vote, whatever the task's kind."""
    return sum(chance * case.answer(*arguments, **kind) for kind, chance in case.kinds)


def weight_of(case, votes, task, worker):
    """One over the number of votes that a worker and any copies gave on a task."""
    if (copies := getattr(case.model, "copies", None)) is None:
        return 1.0
    voice = next((group for group in copies if worker in group), (worker,))
    return 1 / sum(t == task and w in voice for t, w in zip(votes.task_codes, votes.worker_codes, strict=True))


def task_likelihoods(case, params, votes):
    """The probability of each task's votes under each class, in plain loops."""
    by_kind = np.ones((votes.n_tasks, votes.n_classes, len(case.kinds)))
    for task, worker, given in zip(votes.task_codes, votes.worker_codes, votes.label_codes, strict=True):
        weight = weight_of(case, votes, task, worker)
        for true, (n, (kind, _)) in itertools.product(range(votes.n_classes), enumerate(case.kinds)):
            by_kind[task, true, n] *= case.answer(params, worker, task, true, given, **kind) ** weight
    return by_kind @ [chance for _, chance in case.kinds]


def class_priors(case, params, votes):
    """Each task's class probabilities before its votes are read, and its number of voices."""
    tilts, (n_voices, n_staff) = np.zeros((votes.n_tasks, votes.n_classes)), np.zeros((2, votes.n_tasks, 1))
    for task, worker in zip(votes.task_codes, votes.worker_codes, strict=True):
        n_voices[task] += (weight := weight_of(case, votes, task, worker))
        if "class_mix" in params and worker not in case.model.referees:
            tilts[task] += weight * params["class_mix"][worker]
            n_staff[task] += weight
    odds = params["prevalence"] * np.exp(tilts / n_staff.clip(1e-9))
    return odds / odds.sum(axis=1, keepdims=True), n_voices


def enumerate_labels(case, params, votes):
    """Each task's class probabilities and the log-likelihood, by summing over all labelings in plain loops."""
    if case.model.shared_errors:
        return through_shared_errors(case, params, votes)
    marginals = np.zeros((votes.n_tasks, votes.n_classes))
    likelihoods = task_likelihoods(case, params, votes)
    for truth in labelings(votes):
        joint = np.prod([params["prevalence"][true] * likelihoods[task, true] for task, true in enumerate(truth)])
        for task, true in enumerate(truth):
            marginals[task, true] += joint
    total = marginals[0].sum()
    return marginals / total, np.log(total)


def through_shared_errors(case, params, votes):
    """The same for a model with shared errors, at the value of them that is among the parameters."""
    (priors, n_voices), classes = class_priors(case, params, votes), range(votes.n_classes)
    joint = priors * task_likelihoods(case, params, votes)
    perceived = joint ** (n_voices ** -getattr(case.model, "discount", 0))
    truth, log_likelihood = np.zeros(joint.shape), np.log(joint.sum(axis=1)).sum()
    for task, z, y in itertools.product(range(votes.n_tasks), classes, classes):
        truth[task, y] += perceived[task, z] / perceived[task].sum() * params["shared_errors"][z, y]
    for task in np.flatnonzero(votes.is_gold):
        picked = params["shared_errors"] * (case.model.gold_odds or 1)
        chances = picked[:, votes.gold_codes[task]] / picked.sum(axis=1)
        log_likelihood += np.log(perceived[task] @ chances / perceived[task].sum())
        truth[task] = np.eye(votes.n_classes)[votes.gold_codes[task]]
    return truth, log_likelihood
