"""What a model supplies to the drivers: pure steps on plain arrays."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from bayescrowd.support.arrays import Codes, Floats, Params, draw_categorical

PATIENCE = 200  # An optimiser's iterations between checks that there is a finite mode to find.


class Expectation(NamedTuple):
    """What parameters imply about that which is summed out: each task's class, or whether a vote was read."""

    probabilities: Floats  # (n_tasks, n_classes), or (n_matches, n_outcomes)
    log_likelihood: Floats  # (n_tasks,), or (n_matches,)


class Estimate(NamedTuple):
    """Where an optimiser stopped."""

    params: Params
    objective: list[float]  # The log density after each iteration.
    converged: bool


class Steps(ABC):
    """One model's arithmetic on one set of votes.

    Parameters are arrays under the names of the graph's variables, on their natural scale.
    """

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
    def derived(self, params: Params) -> Params:
        """Return what a fit reports beside the parameters, such as ``confusion`` and ``accuracy``."""

    @abstractmethod
    def draw_prior(self, rng: np.random.Generator) -> Params:
        """Draw parameters from the prior."""

    @abstractmethod
    def information(self, probabilities: Floats) -> Params:
        """Return the log density's rough curvature in each unconstrained entry. It scales MAP and NUTS's start."""

    @property
    def may_leap(self) -> bool:
        """Whether EM may extrapolate, as all parameters are probabilities that priors hold clear of 0 and 1."""
        return False

    def given_classes(self, params: Params, probabilities: Floats, rng: np.random.Generator | None = None) -> Params:
        """Return variables that depend on the summed-out classes: a draw with ``rng``, and else their mean."""
        return {}

    def relabelled(self, params: Params, expectation: Expectation) -> tuple[Params, Expectation]:
        """Return a draw with its classes named as the votes name them, where the prior does not see to that."""
        return params, expectation

    def runaway(self, params: Params) -> str | None:
        """Return a message if an optimiser's result is on its way to infinity, as it can be without priors."""
        return None

    def reported(self, params: Params, probabilities: Floats, rng: np.random.Generator | None = None) -> Params:
        """Return every variable that a fit holds."""
        return params | self.derived(params) | self.given_classes(params, probabilities, rng)

    def log_density(self, params: Params, expectation: Expectation) -> float:
        """Return the graph's log density, without any Jacobian."""
        return float(expectation.log_likelihood.sum()) + self.log_prior(params)


class LabelSteps(Steps):
    """Steps of a label model. Its parameters always include ``prevalence``, even where that is fixed."""

    @abstractmethod
    def response(self, params: Params, truth: Codes) -> Floats:
        """Return each vote's answer probabilities, shape (n_votes, n_classes), given a true class a task."""

    def draw_votes(self, params: Params, gold: Codes, rng: np.random.Generator) -> tuple[Codes, Codes]:
        """Draw one true class a task, unless it has gold (0 or more), and then each vote."""
        prevalence = params["prevalence"]
        truth = np.where(gold >= 0, gold, rng.choice(len(prevalence), len(gold), p=prevalence))
        return truth, self.draw_answers(params, truth, rng)

    def draw_answers(self, params: Params, truth: Codes, rng: np.random.Generator) -> Codes:
        """Draw each vote, given a true class a task."""
        return draw_categorical(self.response(params, truth), rng)


class GibbsSteps(LabelSteps):
    """Steps of a model whose parameters can be drawn given the true labels."""

    def first_beliefs(self, start: Floats) -> Floats:
        """Return the class probabilities from which each chain draws its first labels.

        On a task with very many votes, a wrong label and the parameters drawn from it hold each other in place.
        """
        return self.e_step(self.m_step(start)).probabilities

    @abstractmethod
    def gibbs_step(self, truth: Codes, params: Params, rng: np.random.Generator) -> Params:
        """Redraw the parameters given one true class a task, in a way that leaves the posterior unchanged."""


class GradientSteps(LabelSteps):
    """Steps of a model whose parameters, but for the prevalence, may be any real numbers."""

    @property
    @abstractmethod
    def free(self) -> list[str]:
        """The names of the free variables, in the gradient's order."""

    @abstractmethod
    def gradient(self, log_prevalence: Floats, effects: Floats) -> tuple[float, Floats, Floats]:
        """Return the log density, and its gradient in each argument. ``effects`` holds all other variables, flat."""
