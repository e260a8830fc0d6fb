"""What every route of a model of tags shares. Whether a task has a tag is summed out."""

from abc import abstractmethod
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import scipy  # Its submodules load on first use.
from scipy.special import expit, log_expit

from bayescrowd.core.row_route import RowRoute
from bayescrowd.inference.steps import Expectation
from bayescrowd.labels.tallies import NO_GOLD
from bayescrowd.support.arrays import Dims, Floats, Params
from bayescrowd.tags.data import Tags

REPORTED: Dims = {"prevalence": ("tag",), "tag_recall": ("tag",), "tag_false_rate": ("tag",)}
REPORTED |= dict.fromkeys(("recall", "false_rate", "reliability"), ("worker",))
RULED_OUT = -1e4  # The log of the chance of what the gold contradicts.


class Logits(NamedTuple):
    """Of a tag, by tag; and of a tick where it is and where it is not, by worker and tag."""

    present: Any
    hit: Any
    false: Any


class TagRoute(RowRoute):
    """Its probabilities have a row for each task and tag, and two columns: absent and present."""

    data: Tags

    @abstractmethod
    def logits(self, params: Params) -> Logits: ...

    def start(self) -> Floats:
        data, (tasks, _) = self.data, self.ticked
        n_ticks = np.bincount(tasks, minlength=data.gold_codes.size).reshape(data.gold_codes.shape)
        shares = np.where(data.gold_codes == NO_GOLD, n_ticks / data.votes_by_task.clip(1)[:, None], data.gold_codes)
        return np.column_stack([1 - shares.ravel(), shares.ravel()])

    def log_terms(self, logits: Logits) -> Floats:
        """Return the log probability of each task's ticks of each tag, together with its absence and its presence."""
        (tasks, workers), gold, terms = self.ticked, self.data.gold_codes.ravel(), []
        for has_it, prior, tick in ((0, -logits.present, logits.false), (1, logits.present, logits.hit)):
            term = (self.asked @ log_expit(-tick) + log_expit(prior)).ravel()
            terms.append(term + np.bincount(tasks, tick.ravel()[workers], len(term)) + RULED_OUT * (gold == 1 - has_it))
        return np.column_stack(terms)

    def e_step(self, params: Params) -> Expectation:
        return summed_out(self.log_terms(self.logits(params)))

    def log_likelihood(self, params: Params) -> Floats:
        return self.e_step(params).log_likelihood.reshape(self.data.n_tasks, -1).sum(axis=1)

    def rates(self, params: Params) -> Params:
        """Return the chances of a tick where a tag is and where it is not: over a worker's tags, and a tag's votes."""
        (prevalence, hit, false), votes = self._chances(params), self.data.votes_by_worker() + 1e-12
        recall, false_rate = hit @ prevalence / prevalence.sum(), false @ (1 - prevalence) / (1 - prevalence).sum()
        by_tag = {"tag_recall": votes @ hit / votes.sum(), "tag_false_rate": votes @ false / votes.sum()}
        by_worker = {"recall": recall, "false_rate": false_rate, "reliability": (1 + recall - false_rate) / 2}
        return {"prevalence": prevalence} | by_tag | by_worker

    def simulate(self, params: Params, rng: np.random.Generator) -> tuple[Params, Any]:
        return self.reported(params, self.start()), self.replicated(params, rng)[1]

    def replicated(self, params: Params, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Draw the tags that each task has, unless gold says so, and then the ticks."""
        (prevalence, hit, false), data = self._chances(params), self.data
        present = np.where(data.gold_codes == NO_GOLD, rng.random(data.gold_codes.shape) < prevalence, data.gold_codes)
        chances = np.where(present[data.task_codes], hit[data.worker_codes], false[data.worker_codes])
        return present == 1, (rng.random(chances.shape) < chances).view(np.int8)

    def statistics(self, answers: np.ndarray) -> dict[str, float]:
        data, sizes, (votes, tags) = self.data, answers.sum(axis=1), answers.nonzero()
        found = {"tags_in_an_answer": sizes.mean(), "spread_of_tags": sizes.std(), "empty_answers": (sizes == 0).mean()}
        n_ticks = np.bincount(data.task_codes[votes] * np.int64(len(data.tags)) + tags)
        if n_chances := (data.votes_by_task[data.task_codes[votes]] - 1).sum():
            found["tick_agreement"] = n_ticks @ (n_ticks - 1) / n_chances
        return found

    def working_size(self) -> int:
        return (12 * self.data.n_tasks + 10 * self.data.n_workers + self.data.n_votes) * len(self.data.tags)

    def _chances(self, params: Params) -> list[Floats]:
        return [expit(logits) for logits in self.logits(params)]

    @cached_property
    def asked(self) -> Any:
        """The number of votes by task and worker."""
        data = self.data
        entries = np.ones(data.n_votes), (data.task_codes, data.worker_codes)
        return scipy.sparse.csr_array(entries, (data.n_tasks, data.n_workers))

    @cached_property
    def ticked(self) -> tuple[np.ndarray, np.ndarray]:
        """Each tick's place in a flat table of tasks by tags, and in one of workers by tags."""
        (votes, tags), data = self.data.ticks.nonzero(), self.data
        size = np.int64(len(data.tags))
        return data.task_codes[votes] * size + tags, data.worker_codes[votes] * size + tags


def summed_out(log_terms: Floats) -> Expectation:
    absent, present = log_terms.T
    chances = expit(present - absent)
    return Expectation(np.column_stack([1 - chances, chances]), np.logaddexp(absent, present))
