"""What the drivers ask of a model: pure steps on plain arrays."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from bayescrowd.support.arrays import Floats, Params

PATIENCE = 200  # An optimiser's iterations between checks that there is a finite mode to find.


class Expectation(NamedTuple):
    """The result of an E step."""

    probabilities: Floats  # Of what is summed out, such as each task's class.
    log_likelihood: Floats  # Of each independent unit, such as a task.


class Estimate(NamedTuple):
    """Where an optimiser stopped."""

    params: Params
    objective: list[float]  # The log density after each iteration.
    converged: bool


class Steps(ABC):
    """One model's arithmetic on one set of answers.

    Parameters are arrays under the names of the graph's variables, on their natural scale.
    """

    # Whether EM may extrapolate, as priors hold all parameters clear of the edges of what `allows` takes.
    may_extrapolate = False

    @abstractmethod
    def e_step(self, params: Params) -> Expectation:
        """Return the probabilities of what is summed out, and the marginal log-likelihood."""

    @abstractmethod
    def m_step(self, probabilities: Floats, params: Params | None = None) -> Params:
        """Return parameters that raise the expected log density above that of ``params``, if given."""

    @abstractmethod
    def log_prior(self, params: Params) -> float:
        """Return the log prior density with its constants, as the graph has it."""

    @abstractmethod
    def reported(self, params: Params, probabilities: Floats, rng: np.random.Generator | None = None) -> Params:
        """Return every variable that a fit holds. Any that depends on what is summed out is a mean, or a draw."""

    def allows(self, params: Params) -> bool:
        """Return whether parameters are possible: here, whether all are probabilities."""
        return all(value.min(initial=1) > 0 and value.max(initial=0) < 1 for value in params.values())

    def conclusion(self, variables: Params, probabilities: Floats) -> Floats:
        """Return the probabilities that a fit reports, given its variables and those of what is summed out."""
        return probabilities

    def relabelled(self, params: Params, expectation: Expectation) -> tuple[Params, Expectation]:
        """Return a draw with its classes named as the votes name them, where the prior does not see to that."""
        return params, expectation

    def runaway(self, params: Params) -> str | None:
        """Return a message if an optimiser's result is on its way to infinity, as it can be without priors."""
        return None

    def log_density(self, params: Params, expectation: Expectation) -> float:
        """Return the graph's log density, without any Jacobian."""
        return float(expectation.log_likelihood.sum()) + self.log_prior(params)
