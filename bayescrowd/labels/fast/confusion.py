"""What models share in which each worker has one confusion matrix, and all tasks are equally hard."""

from abc import abstractmethod
from dataclasses import dataclass

from bayescrowd.inference.steps import Expectation, GibbsSteps
from bayescrowd.labels.data import Votes
from bayescrowd.labels.fast.evidence import class_posterior, expected_counts
from bayescrowd.labels.prevalence import ClassPrior
from bayescrowd.support.arrays import Codes, Floats, Params, logs


@dataclass(frozen=True)
class ConfusionSteps(GibbsSteps):
    """Steps that follow from the workers' confusion matrices, however those are built."""

    votes: Votes
    class_prior: ClassPrior

    @abstractmethod
    def confusion(self, params: Params) -> Floats:
        """Return each worker's matrix of true class by given label."""

    @property
    def may_leap(self) -> bool:
        return True

    def e_step(self, params: Params) -> Expectation:
        log_prevalence, log_confusion = logs(params["prevalence"]), logs(self.confusion(params))
        return Expectation(*class_posterior(self.votes.by_task, log_prevalence, log_confusion))

    def derived(self, params: Params) -> Params:
        confusion = self.confusion(params)
        accuracy = (confusion.diagonal(axis1=1, axis2=2) * params["prevalence"]).sum(axis=-1)
        return {name: value for name, value in (("confusion", confusion), ("accuracy", accuracy)) if name not in params}

    def response(self, params: Params, truth: Codes) -> Floats:
        return self.confusion(params)[self.votes.worker_codes, truth[self.votes.task_codes]]

    def counts(self, probabilities: Floats) -> Floats:
        """Return the expected number of votes by worker, true class and given label."""
        return expected_counts(self.votes.by_task, probabilities)
