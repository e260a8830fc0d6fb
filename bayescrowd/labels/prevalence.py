"""The prior on a task's true class, which all models share."""

import numpy as np

from bayescrowd.core import settings
from bayescrowd.core.dirichlet import Dirichlet
from bayescrowd.core.graph import Graph, Tensor
from bayescrowd.labels.data import Votes
from bayescrowd.labels.fast.tables import summed_rows
from bayescrowd.labels.fit import most_probable
from bayescrowd.labels.starts import vote_shares
from bayescrowd.support.arrays import Floats, draw_dirichlet, normalise


class ClassPrior:
    """Class shares that are ``fixed``, or else learned with ``strength`` imagined tasks of each class."""

    def __init__(self, votes: Votes, prevalence: settings.Prevalence, strength: float | Floats) -> None:
        n_classes = votes.n_classes
        self.fixed = (
            _of_majority(votes) if prevalence == "majority" else settings.for_classes(prevalence, votes.classes)
        )
        if n_classes == 1:
            self.fixed = np.ones(1)
        self.dirichlet = Dirichlet(np.full(n_classes, strength, float))

    def define(self, graph: Graph) -> Tensor:
        """Add ``prevalence`` to a graph."""
        fixed = self.fixed
        if fixed is None:
            return graph.prior("prevalence", lambda: graph.dirichlet("prevalence", self.dirichlet.concentration))
        return graph.prior("prevalence", lambda: graph.constant("prevalence", fixed))

    def counts(self, probabilities: Floats) -> Floats:
        """Return the imagined and the expected tasks of each class together."""
        return self.dirichlet.pseudo_counts + summed_rows(np.ascontiguousarray(probabilities))

    def m_step(self, probabilities: Floats) -> Floats:
        return normalise(self.counts(probabilities)) if self.fixed is None else self.fixed

    def log_density(self, prevalence: Floats) -> float:
        return self.dirichlet.log_density(prevalence) if self.fixed is None else 0.0

    def draw(self, rng: np.random.Generator, classes: Floats | None = None) -> Floats:
        """Draw from the prior, or from the posterior given a row for each task with a 1 at its class."""
        if self.fixed is not None:
            return self.fixed
        return draw_dirichlet(self.dirichlet.concentration if classes is None else 1 + self.counts(classes), rng)


def _of_majority(votes: Votes) -> Floats:
    """Return the shares of the majority's labels, with one more task of each class so that none is ruled out."""
    voted = np.diff(votes.by_task.offsets) > 0  # Holding votes out can leave a task without any.
    return normalise(1 + normalise(most_probable(vote_shares(votes)[voted]).astype(float)).sum(axis=0))
