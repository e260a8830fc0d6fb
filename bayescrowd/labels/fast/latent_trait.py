"""The latent trait model, compiled.

``below[w, k]`` and ``above[w, k]`` are the chances that worker w labels a task in the middle of the scale under k,
and k or more. A task elsewhere multiplies the odds of every "or more" by ``lift``. So label k has the chance::

    share[k] * lift / ((below[k] + above[k] * lift) * (below[k + 1] + above[k + 1] * lift))

which is the difference of two ogives without the loss of precision. The kernels leave out ``share``.
"""

from functools import cached_property

import numpy as np
from scipy.special import expit, softmax

from bayescrowd.labels.fast.effects import EffectRoute, Effects, Pullback
from bayescrowd.labels.models.latent_trait import levels
from bayescrowd.labels.tables import VotesByTask
from bayescrowd.support.arrays import Codes, Dims, Floats, Params, draw_categorical, normalise
from bayescrowd.support.kernel import kernel

_SMALL, _LARGE = 1e-100, 1e100  # Products are cheaper than logs, so one is taken only outside this range.


class LatentTraitRoute(EffectRoute):
    """The latent trait model's arithmetic."""

    @property
    def dims(self) -> Dims:
        return super().dims | {"thresholds": ("worker", "threshold"), "trait": ("task",)}

    def effects(self) -> Effects:
        discrimination, leaning = self.model.expected_worker(self.data.n_classes)
        return {
            "discrimination": (discrimination, self.model.discrimination_sd, "worker"),
            "leaning": (leaning, self.model.leaning_sd, "worker", "given_label"),
            "trait_offset": (0, self.model.trait_sd, "task"),
        }

    @cached_property
    def levels(self) -> Floats:
        return levels(self.data.n_classes)

    def tails(self, shares: Floats) -> tuple[Floats, Floats]:
        """Return the sums of the shares below each edge and above it."""
        return shares @ self._is_below, shares @ (1 - self._is_below)

    def likelihood(self, params: Params) -> tuple[Floats, Pullback]:
        votes, shares = self.data, softmax(params["leaning"], axis=-1)
        worker, label, task = votes.by_task.worker, votes.by_task.label, self._task_of_vote
        arrays = votes.by_task, *self.tails(shares), *self._lifts(params)
        of_shares = np.bincount(task, np.log(shares)[worker, label], votes.n_tasks)

        def pullback(weights: Floats) -> Params:
            by_below, by_above, by_class_lift, by_vote_lift = _gradient(*arrays, weights)
            by_log_share = self._n_answers + shares * (by_below @ self._is_below.T + by_above @ (1 - self._is_below.T))
            through_offsets = np.bincount(worker, by_vote_lift * params["trait_offset"][task], votes.n_workers)
            return {
                "discrimination": by_class_lift @ self.levels + through_offsets,
                "leaning": by_log_share - shares * by_log_share.sum(axis=-1, keepdims=True),
                "trait_offset": np.bincount(task, by_vote_lift * params["discrimination"][worker], votes.n_tasks),
            }

        return _likelihood(*arrays) + of_shares[:, None], pullback

    def curvature(self, probabilities: Floats, effects: Params) -> Params:
        votes, worker, task = self.data, self.data.by_task.worker, self._task_of_vote
        discrimination = effects["discrimination"]
        spread = np.bincount(worker, (probabilities @ self.levels**2)[task], votes.n_workers)
        return {
            "discrimination": spread / (4 + discrimination**2),
            "leaning": self._n_answers / 2,
            "trait_offset": np.bincount(task, discrimination[worker] ** 2 / 4, votes.n_tasks),
        }

    def confusion(self, params: Params) -> Floats:
        shares = softmax(params["leaning"], axis=-1)
        sums = _summed_responses(self.data.by_task, *self.tails(shares), *self._lifts(params))
        return normalise(sums * shares[:, None])

    def reported(self, params: Params, probabilities: Floats, rng: np.random.Generator | None = None) -> Params:
        level = probabilities @ self.levels if rng is None else self.levels[draw_categorical(probabilities, rng)]
        own = {"thresholds": self._thresholds(params), "trait": level + params["trait_offset"]}
        return super().reported(params, probabilities) | own

    def response(self, params: Params, truth: Codes, rng: np.random.Generator) -> Floats:
        worker, trait = self.data.worker_codes, self.levels[truth] + params["trait_offset"]
        seen = params["discrimination"][worker] * trait[self.data.task_codes]
        under = expit(self._thresholds(params)[worker] - seen[:, None])
        return np.diff(under, prepend=0, append=1)

    def _thresholds(self, params: Params) -> Floats:
        below, above = self.tails(softmax(params["leaning"], axis=-1))
        return np.log(below[:, 1:-1] / above[:, 1:-1])

    def _lifts(self, params: Params) -> tuple[Floats, Floats]:
        discrimination = params["discrimination"]
        of_offsets = discrimination[self.data.by_task.worker] * params["trait_offset"][self._task_of_vote]
        return np.exp(np.outer(discrimination, self.levels)), np.exp(of_offsets)

    @cached_property
    def _is_below(self) -> Floats:
        """Whether each label lies below each of the K + 1 edges."""
        return np.triu(np.ones((self.data.n_classes, self.data.n_classes + 1)), 1)

    @cached_property
    def _task_of_vote(self) -> Codes:
        return np.sort(self.data.task_codes)

    @cached_property
    def _n_answers(self) -> Floats:
        counts = np.zeros((self.data.n_workers, self.data.n_classes))
        np.add.at(counts, (self.data.worker_codes, self.data.label_codes), 1)
        return counts


@kernel
def _likelihood(votes: VotesByTask, below: Floats, above: Floats, class_lift: Floats, vote_lift: Floats) -> Floats:
    """Return each task's log-likelihood under each class."""
    offsets, worker, label, gold, _n_workers, n_classes = votes
    by_class = np.zeros((len(gold), n_classes))
    for task in range(len(gold)):
        for c in range(n_classes):
            product = 1.0
            for vote in range(offsets[task], offsets[task + 1]):
                w, k = worker[vote], label[vote]
                lift = class_lift[w, c] * vote_lift[vote]
                product *= lift / ((below[w, k] + above[w, k] * lift) * (below[w, k + 1] + above[w, k + 1] * lift))
                if not _SMALL < product < _LARGE:
                    by_class[task, c] += np.log(product)
                    product = 1.0
            by_class[task, c] += np.log(product)
    return by_class


@kernel
def _gradient(
    votes: VotesByTask, below: Floats, above: Floats, class_lift: Floats, vote_lift: Floats, weights: Floats
) -> tuple[Floats, Floats, Floats, Floats]:
    """Return the weighted log-likelihood's gradient in ``below``, in ``above`` and in the logs of the two lifts."""
    offsets, worker, label, gold, _n_workers, n_classes = votes
    by_below, by_above = np.zeros(below.shape), np.zeros(above.shape)
    by_class_lift, by_vote_lift = np.zeros(class_lift.shape), np.zeros(len(worker))
    for task in range(len(gold)):
        for vote in range(offsets[task], offsets[task + 1]):
            w, k = worker[vote], label[vote]
            for c in range(n_classes):
                lift, slope = class_lift[w, c] * vote_lift[vote], weights[task, c]
                for edge in range(k, k + 2):
                    pull = weights[task, c] / (below[w, edge] + above[w, edge] * lift)
                    by_below[w, edge] -= pull
                    by_above[w, edge] -= pull * lift
                    slope -= pull * lift * above[w, edge]
                by_class_lift[w, c] += slope
                by_vote_lift[vote] += slope
    return by_below, by_above, by_class_lift, by_vote_lift


@kernel
def _summed_responses(
    votes: VotesByTask, below: Floats, above: Floats, class_lift: Floats, vote_lift: Floats
) -> Floats:
    """Return for each worker the sum of the response matrices of that worker's votes."""
    _offsets, worker, _label, _gold, n_workers, n_classes = votes
    sums = np.zeros((n_workers, n_classes, n_classes))
    for vote in range(len(worker)):
        w = worker[vote]
        for c in range(n_classes):
            lift = class_lift[w, c] * vote_lift[vote]
            for k in range(n_classes):
                lower, upper = below[w, k] + above[w, k] * lift, below[w, k + 1] + above[w, k + 1] * lift
                sums[w, c, k] += lift / (lower * upper)
    return sums
