"""The prior on a task's true class, which all the built-in models share."""

from dataclasses import dataclass

import numpy as np

from bayescrowd.core import settings
from bayescrowd.labels.data import Votes
from bayescrowd.labels.graph import LabelGraph
from bayescrowd.labels.model import LabelModel
from bayescrowd.labels.starts import vote_shares
from bayescrowd.support.arrays import Floats, Tensor, most_probable, normalise
from bayescrowd.support.errors import check_amount


@dataclass(frozen=True, kw_only=True)
class WithPrevalence(LabelModel):
    """A model whose class shares are fixed or learned, as `DawidSkene` explains."""

    prevalence: settings.Prevalence = None
    prevalence_strength: float = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        check_amount("prevalence_strength", self.prevalence_strength)
        self._keep(prevalence=settings.checked_prevalence(self.prevalence))

    def define_prevalence(self, graph: LabelGraph) -> Tensor:
        """Add the variable ``prevalence``."""
        import pymc as pm

        if (shares := self.fixed_shares(graph.votes)) is not None:
            return graph.fixed("prevalence", shares, dims="label")
        concentration = pm.Data("prior_of_prevalence", 1 + self.pseudo_tasks(graph.votes), dims="label")
        return pm.Dirichlet("prevalence", concentration, dims="label")

    def fixed_shares(self, votes: Votes) -> Floats | None:
        """Return the class shares, or None if they are to be learned."""
        if self.prevalence == "majority":  # One more task of each class keeps any from being ruled out.
            votes = votes.without_gold() if self.shared_errors else votes  # The shares are then the perceived ones.
            voted = votes.votes_by_task[:, None] > 0  # Holding votes out can leave a task without any.
            return normalise(1 + votes.total(normalise(most_probable(vote_shares(votes)).astype(float)) * voted))
        shares = settings.for_classes(self.prevalence, votes.classes)
        return np.ones(1) if votes.n_classes == 1 else shares

    def pseudo_tasks(self, votes: Votes) -> Floats:
        """Return the number of imagined tasks of each class."""
        return np.full(votes.n_classes, self.prevalence_strength, float)
