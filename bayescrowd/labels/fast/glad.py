"""GLAD, compiled. ``ease`` is exp(-difficulty)."""

import numpy as np
from scipy.special import expit

from bayescrowd.labels.fast.effects import EffectRoute, Effects, Pullback
from bayescrowd.labels.tables import VotesByTask
from bayescrowd.support.arrays import Codes, Floats, Params, symmetric_confusion
from bayescrowd.support.errors import plural
from bayescrowd.support.kernel import kernel
from bayescrowd.support.lanes import WIDTH, exp, if_less, load, log, spread, store

_FAR = 10.0  # A change in difficulty that is as good as an infinite one.
_NEXT_TO_NOTHING = 1e-6


class GladRoute(EffectRoute):
    """GLAD's arithmetic."""

    def effects(self) -> Effects:
        ability = self.model.expected_ability(self.data), self.model.ability_sd, "worker"
        return {"ability": ability, "difficulty": (0, self.model.difficulty_sd, "task")}

    def likelihood(self, params: Params) -> tuple[Floats, Pullback]:
        arrays = self.data.by_task, params["ability"], np.exp(-params["difficulty"])
        by_class, right = _likelihood(*arrays)
        return by_class, lambda weights: self._named(_gradient(*arrays, right, weights))

    def curvature(self, probabilities: Floats, effects: Params) -> Params:
        arrays = self.data.by_task, effects["ability"], np.exp(-effects["difficulty"])
        return self._named(_curvature(*arrays, _likelihood(*arrays)[1]))

    def confusion(self, params: Params) -> Floats:
        votes = self.data
        n_votes = votes.votes_by_worker()
        n_right = np.bincount(votes.worker_codes, self._right(params), minlength=votes.n_workers)
        accuracy = np.divide(n_right, n_votes, out=np.full(votes.n_workers, 1 / votes.n_classes), where=n_votes > 0)
        return symmetric_confusion(accuracy, votes.n_classes)

    def response(self, params: Params, truth: Codes, rng: np.random.Generator) -> Floats:
        right, n_classes = self._right(params)[:, None], self.data.n_classes
        is_true = truth[self.data.task_codes, None] == np.arange(n_classes)
        return np.where(is_true, right, (1 - right) / max(n_classes - 1, 1))

    def runaway(self, params: Params) -> str | None:
        votes, (probabilities, log_likelihood) = self.data, self.e_step(params)
        causes = []
        if not self.priors["difficulty"].precision and votes.n_classes > 1:
            with np.errstate(all="ignore"):
                limits = [self.e_step(params | {"difficulty": params["difficulty"] + far}) for far in (-_FAR, _FAR)]
            best = np.fmax(*(limit.log_likelihood for limit in limits))
            if n_tasks := int((best >= log_likelihood - _NEXT_TO_NOTHING).sum()):
                causes.append(f"{plural(n_tasks, 'task')} with an infinite difficulty or ease, as when all votes agree")
        if not self.priors["ability"].precision and votes.n_classes > 1:
            right = probabilities[votes.task_codes, votes.label_codes]
            n_right, n_wrong = (np.bincount(votes.worker_codes, chance) for chance in (right, 1 - right))
            if n_workers := int((np.minimum(n_right, n_wrong) < _NEXT_TO_NOTHING).sum()):
                causes.append(f"{plural(n_workers, 'worker')} with an infinite ability, being always right or wrong")
        if not causes:
            return None
        return (
            f"No finite maximum exists: the likelihood is highest for {' and for '.join(causes)}. "
            "The estimates are only where the search stopped; use GLAD(), whose priors keep them finite."
        )

    def _right(self, params: Params) -> Floats:
        """Return each vote's chance of being right."""
        logit = params["ability"][self.data.worker_codes] * np.exp(-params["difficulty"])[self.data.task_codes]
        return expit(logit) if self.data.n_classes > 1 else np.ones_like(logit)

    def _named(self, arrays: tuple[Floats, Floats]) -> Params:
        return dict(zip(("ability", "difficulty"), arrays, strict=True))


@kernel
def _likelihood(votes: VotesByTask, ability: Floats, ease: Floats) -> tuple[Floats, Floats]:
    """Return each task's log-likelihood under each class, and each vote's chance of being right."""
    offsets, worker, label, gold, _, n_classes = votes
    if n_classes == 1:
        return np.zeros((len(gold), 1)), np.ones(len(worker))
    by_class, one_hot = np.empty((len(gold), n_classes)), np.eye(n_classes)
    right, log_right, log_wrong = np.empty(len(worker)), np.empty(len(worker)), np.empty(len(worker))
    for task in range(len(gold)):
        for vote in range(offsets[task], offsets[task + 1]):
            right[vote] = ability[worker[vote]] * ease[task]
    for vote in range(0, len(worker), WIDTH):
        logit = load(right, vote)
        below, above = if_less(logit, 0.0, logit, 0.0), if_less(logit, 0.0, 0.0, logit)
        odds = exp(below - above)
        log_total = log(1.0 + odds)
        store(right, vote, if_less(logit, 0.0, odds, 1.0) / (1.0 + odds))
        store(log_right, vote, below - log_total)
        store(log_wrong, vote, -np.log(n_classes - 1) - above - log_total)
    for task in range(len(gold)):
        for k in range(0, n_classes, WIDTH):
            row = spread(0.0)
            for vote in range(offsets[task], offsets[task + 1]):
                row += if_less(0.0, load(one_hot, (label[vote], k)), log_right[vote], log_wrong[vote])
            store(by_class, (task, k), row)
    return by_class, right


@kernel
def _gradient(
    votes: VotesByTask, ability: Floats, ease: Floats, right: Floats, weights: Floats
) -> tuple[Floats, Floats]:
    """Return the weighted log-likelihood's gradient in ability and in difficulty."""
    offsets, worker, label, gold, n_workers, _n_classes = votes
    by_ability, by_difficulty = np.zeros(n_workers), np.empty(len(gold))
    for task in range(len(gold)):
        of_task, slope = ease[task], 0.0
        for vote in range(offsets[task], offsets[task + 1]):
            surprise = (weights[task, label[vote]] - right[vote]) * of_task
            by_ability[worker[vote]] += surprise
            slope -= surprise * ability[worker[vote]]
        by_difficulty[task] = slope
    return by_ability, by_difficulty


@kernel
def _curvature(votes: VotesByTask, ability: Floats, ease: Floats, right: Floats) -> tuple[Floats, Floats]:
    """Return the Fisher information on each ability and each difficulty, were the true labels known."""
    offsets, worker, _label, gold, n_workers, _n_classes = votes
    on_ability, on_difficulty = np.zeros(n_workers), np.zeros(len(gold))
    for task in range(len(gold)):
        for vote in range(offsets[task], offsets[task + 1]):
            variance = right[vote] * (1 - right[vote]) * ease[task] ** 2
            on_ability[worker[vote]] += variance
            on_difficulty[task] += variance * ability[worker[vote]] ** 2
    return on_ability, on_difficulty
