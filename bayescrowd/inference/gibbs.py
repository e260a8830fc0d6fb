"""Blocked Gibbs sampling: all true labels given the parameters, then the parameters given the labels."""

from abc import abstractmethod
from functools import partial

import numpy as np

from bayescrowd.inference.chains import Run, Statistics, run_chains
from bayescrowd.inference.record import Record
from bayescrowd.inference.steps import Steps
from bayescrowd.support.arrays import Floats, Params
from bayescrowd.support.progress import Progress


class GibbsSteps(Steps):
    """Steps of a model whose parameters can be drawn given the true labels."""

    @abstractmethod
    def gibbs_step(self, probabilities: Floats, params: Params, rng: np.random.Generator) -> Params:
        """Draw each task's class, and redraw the parameters given those, so that the posterior stays unchanged."""

    def loosened(self, probabilities: Floats, rng: np.random.Generator) -> Floats:
        """Return the probabilities as they are, or classes that have had further steps to stray from them."""
        return probabilities

    def first_beliefs(self, start: Floats) -> Floats:
        """Return the class probabilities from which each chain draws its first labels.

        On a task with very many votes, a wrong label and the parameters drawn from it hold each other in place.
        """
        return self.e_step(self.m_step(start)).probabilities


def run_gibbs(
    steps: GibbsSteps, start: Floats, record: Record, tune: int, rng: np.random.Generator, hurry: bool = False
) -> None:
    """Fill a record from chains that run side by side, each from its own labels drawn near ``start``.

    In a ``hurry``, the classes are not `loosened`, which costs far more than the rest of a step.
    """
    warm_up, *generators = rng.spawn(1 + record.n_chains)
    with Progress("Sampling", record.n_chains * (tune + record.n_draws)) as counter:
        first = steps.m_step(start)
        # Kernels compile on their first call. Only in this thread can Ctrl-C interrupt that.
        steps.gibbs_step(start if hurry else steps.loosened(start, warm_up), first, warm_up)
        run_chains(
            partial(_run_chain, steps, steps.first_beliefs(start), first, tune, hurry), record, generators, counter
        )


def _run_chain(
    steps: GibbsSteps, probabilities: Floats, params: Params, tune: int, hurry: bool, run: Run
) -> Statistics:
    for draw in range(-tune, run.record.n_draws):
        if run.stop.is_set():
            break
        params = steps.gibbs_step(probabilities if hurry else steps.loosened(probabilities, run.rng), params, run.rng)
        expectation = steps.e_step(params)
        probabilities = expectation.probabilities
        if draw >= 0:
            run.record.add(run.chain, draw, params, expectation, run.rng)
        run.counter.advance()
    return {}
