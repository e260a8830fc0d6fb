"""Bradley-Terry: a score per item, and every worker alike."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from bayescrowd.rankings.graph import RankGraph
from bayescrowd.rankings.matches import Ties
from bayescrowd.rankings.models.readers import WithReaders


@dataclass(frozen=True, kw_only=True)
class BradleyTerry(WithReaders):
    """The log odds that one item beats another are the difference of their scores.

    For a comparison of the items i on the left and j on the right::

        score      ~ Normal(0, score_sd), less its mean                     (the tutorial's s)
        advantage  = score[i] - score[j] + position_effect + covariates @ coefficient
        P(left) : P(right) : P(tie) = exp(advantage / 2) : exp(-advantage / 2) : exp(tie_effect)

    Without ties in the data there is no tie term, and P(left) = logistic(advantage). Only differences of scores
    are identified, so they sum to zero.

    Parameters
    ----------
    score_sd
        How much items may differ, in logits. ``None`` means no priors at all, and so no posterior.
    ties
        ``"model"`` makes a tie a third outcome (Davidson). ``"half"`` counts it as half a win for each item, and
        ``"drop"`` leaves it out.
    position_effect
        Whether to learn an advantage of being on the left, such as that of a home team. A list of items gives each of
        their unlinked groups its own, and the other groups none.
    covariates
        Numeric columns of the comparisons, each a difference of left less right, such as in answer length. A name
        such as ``length`` also stands for the difference of two columns ``left_length`` and ``right_length``.
    task_effects
        Whether a posterior lets items do better or worse on each task, where the comparisons name their tasks.
        Votes on one task are then not counted as independent.
    link_sd
        How far apart parts with few comparisons between them may lie, such as a league's divisions or a ladder's
        rungs: in logits across the thinnest link. It adds to the scores a Normal drift along the eigenvectors of the
        Laplacian of who met whom whose eigenvalues are small, so well-linked items get none. A dict from an item of
        each unlinked group to a number gives the groups their own.
    ties_by_group
        Whether each unlinked group has its own ``tie_effect``. One without ties then has no chance of a tie.
    position_sd
        How far workers differ in their preference for the left: each adds ``worker_position ~ Normal(0, position_sd)``.
    by
        A column of the comparisons. In each of its categories an item's score gains ``category_effect ~ Normal(0,
        category_sd)``, and the tie effect gains ``category_tie ~ Normal(0, 0.5)``. See ``fit.ranking(category=...)``.
    category_sd, clustering, categories
        The data decide these. ``clustering`` is how many votes are worth one, since those on a task go together. A fit
        without task effects divides the variances by it, so that a category's few tasks do not count many times over.

    References
    ----------
    Bradley and Terry (1952). Rank analysis of incomplete block designs. Biometrika 39, 324-345.
    Davidson (1970). On extending the Bradley-Terry model to accommodate ties in paired comparison experiments.
    Journal of the American Statistical Association 65, 317-328.
    Fedorova. Theory on aggregation: part VI of a tutorial by Toloka.

    Examples
    --------
    >>> import bayescrowd as bc
    >>> crowd = bc.BradleyTerry().simulate(n_items=10, seed=1)
    >>> bool(bc.BradleyTerry().fit(crowd.data).scores.corr(crowd.truth) > 0.95)
    True
    """

    @classmethod
    def maximum_likelihood(
        cls, *, ties: Ties = "model", position_effect: bool = False, covariates: Sequence[str] = ()
    ) -> Self:
        """Return the model without priors. Its fit warns of items, such as undefeated ones, that have no estimate.

        Parameters
        ----------
        ties, position_effect, covariates
            These are the same as for the class.
        """
        return cls(score_sd=None, ties=ties, position_effect=position_effect, covariates=covariates, task_effects=False)

    def define(self, graph: RankGraph) -> None:
        graph.observe(log_outcomes=self.define_readers(graph), drop_ties=self.ties == "drop")
