"""The base of every label model."""

from dataclasses import dataclass, field, replace
from typing import Literal, Self, cast

import numpy as np
import pandas as pd

from bayescrowd.core import tree as trees
from bayescrowd.core.columns import Names
from bayescrowd.core.model import Crowd, Kind, Model
from bayescrowd.core.options import Options
from bayescrowd.core.route import Notices
from bayescrowd.core.rows import hire
from bayescrowd.core.terms import Terms, checked_columns, checked_terms
from bayescrowd.labels import caveats, features, prediction, shares
from bayescrowd.labels.batches import add_votes
from bayescrowd.labels.data import Votes, as_votes
from bayescrowd.labels.dependence import independent_reading
from bayescrowd.labels.error_prior import ErrorPrior
from bayescrowd.labels.fit import LabelFit
from bayescrowd.labels.graph import LabelGraphRoute
from bayescrowd.labels.resampling import Grouping
from bayescrowd.labels.shared_errors import Matrix, checked_errors, checked_odds
from bayescrowd.labels.voices import Voices
from bayescrowd.support.arrays import Floats, generator
from bayescrowd.support.errors import check_count, check_flag, check_positive


@dataclass(frozen=True, kw_only=True)
class LabelModel(Model[Votes, LabelFit]):
    """The base class of label models. A subclass needs only ``define``, and its fields are its settings.

    Parameters
    ----------
    shared_errors
        Whether the whole crowd may take a task for another class than it is. The model then describes what the crowd
        perceives, and one more layer leads from there to the truth. See docs/models/shared-errors.md.
    expected_errors
        The prior's median for that layer: the chance of each true class, in a row for each perceived one. By default
        the votes decide it, and ``fit.model`` has it.
    gold_odds
        How likely a task of each true class was to become gold, unless that is marked as random. Gold of a class with
        odds of 0 fixes only its own label. The votes decide this together with ``expected_errors``.
    features
        Columns of the votes' task table that predict a task's class, or ``"all"``. See docs/guides/features.md.
    feature_sd
        The prior sd of their coefficients. ``"auto"`` takes the one that best predicts the votes of unseen tasks.
    feature_terms
        How those columns are centred and scaled. The data decide it, and ``fit.model`` has it.

    Examples
    --------
    >>> from dataclasses import dataclass
    >>> import numpy as np
    >>> import bayescrowd as bc
    >>> @dataclass(frozen=True, kw_only=True)
    ... class OneMatrix(bc.LabelModel):
    ...     def define(self, graph):
    ...         import pymc as pm
    ...
    ...         shared = pm.Dirichlet("shared", 2 + 6 * np.eye(graph.n_classes), dims=("true_label", "given_label"))
    ...         even = np.full(graph.n_classes, 1 / graph.n_classes)
    ...         graph.observe(even, confusion=shared * np.ones((graph.votes.n_workers, 1, 1)))
    >>> crowd = OneMatrix().simulate(n_tasks=200, votes_per_task=9)
    >>> bool((OneMatrix().fit(crowd.data).labels == crowd.truth).mean() > 0.85)
    True
    """

    KIND = Kind("labels", Votes, as_votes, add_votes, LabelFit, LabelGraphRoute)

    shared_errors: bool = False
    expected_errors: Matrix | None = field(default=None, repr=False)
    gold_odds: tuple[float, ...] | None = field(default=None, repr=False)
    features: Names = None
    feature_sd: float | Literal["auto"] = field(default="auto", repr=False)
    feature_terms: Terms | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        check_flag("shared_errors", self.shared_errors)
        self._keep(expected_errors=checked_errors(self.expected_errors), gold_odds=checked_odds(self.gold_odds))
        self._keep(features=checked_columns("features", self.features), feature_terms=checked_terms(self.feature_terms))
        if self.feature_sd != "auto":
            check_positive("feature_sd, unless 'auto',", self.feature_sd)

    def simulate(
        self,
        *,
        n_tasks: int = 500,
        n_workers: int = 30,
        n_classes: int = 3,
        votes_per_task: int = 5,
        seed: int | None = 0,
    ) -> Crowd[Votes]:
        """Return a crowd drawn from the prior.

        Tasks, workers and classes are numbered from 0. Each task goes to different workers, chosen at random. Any
        columns that the model names are drawn too: features from a Normal, and topics and groups from a few levels.

        Parameters
        ----------
        n_tasks, n_workers, n_classes
            The numbers of tasks, workers and classes.
        votes_per_task
            The number of workers who vote on each task.
        seed
            The seed of the random draws. The same seed gives the same result, and ``None`` gives a new one each time.

        Returns
        -------
        Crowd
            The votes as ``data``, the true labels as ``truth``, and the ``parameters`` that were drawn.
        """
        self.require_priors()
        design = _random_design(n_tasks, n_workers, n_classes, votes_per_task, rng := generator(seed))
        route = self.route(design := self.with_random_facts(design, rng), posterior=True)
        classes, labels = route.draw_votes(params := route.draw_prior(rng), rng)
        variables = route.reported(params, np.eye(n_classes)[classes])
        truth = route.draw_truth(variables, classes, labels, rng)
        return Crowd(
            data=replace(design, label_codes=labels.astype(np.int32)),
            truth=pd.Series(design.classes[truth], index=design.tasks, name="label"),
            parameters=trees.dataset(variables, route.dims, route.coords),
        )

    def with_random_facts(self, votes: Votes, rng: np.random.Generator) -> Votes:
        """Return simulated votes with the columns that the model asks for."""
        if not self.features:
            return votes
        names = ["f0", "f1", "f2"] if self.features == "all" else list(self.features)
        return votes.with_tasks(pd.DataFrame(rng.normal(size=(votes.n_tasks, len(names))), columns=names))

    def voices(self, votes: Votes) -> Voices:
        """Return how much each vote counts."""
        return Voices.of(votes, None)

    def with_whole_votes(self) -> Self:
        """Return the model in which every vote counts in full, even a repeat or a copy."""
        return self

    def sharpness(self, votes: Votes, n_more: int = 0) -> Floats:
        """Return the power to which shared errors raise each task's class probabilities, with ``n_more`` votes."""
        return np.ones(len(votes.tasks))

    def settled(self, data: Votes) -> tuple[Model[Votes, LabelFit], Notices]:
        model, notices = cast(tuple[LabelModel, Notices], super().settled(data))
        if model.shared_errors and model.expected_errors is None:
            prior = ErrorPrior.of(model, model.voices(data), *independent_reading(data))
            model, notices = model._with(**prior.settings), (*notices, *prior.notices)  # noqa: SLF001
        if model.features and model.feature_terms is None:
            model = model._with(feature_terms=features.terms_for(model, data))  # noqa: SLF001
            notices += features.unused(model, data)
        if model.features and model.feature_sd == "auto":
            sd, notice = features.learned_sd(model, model._with(features=None).route(data))  # noqa: SLF001
            model, notices = model._with(feature_sd=sd), (*notices, notice)  # noqa: SLF001
        return model, notices

    def estimate(self, data: Votes, options: Options, warm: Floats | None = None) -> LabelFit:
        if data.has_counts and (options.method == "map" or not self.weighs_counts(data)):
            notice = "This model or method takes one vote at a time, so the counts were written out."
            return self.estimate(data.written_out(), options).noting(notice)
        fit = super().estimate(data, options, warm)
        has_few_draws = not fit.is_posterior or fit.method == "approximate"
        return fit.over_shared_errors() if fit.model.shared_errors and has_few_draws else fit

    def weighs_counts(self, votes: Votes) -> bool:
        """Return whether a count can be a weight. It cannot where tasks may have parameters of their own."""
        return bool((route := self.fast_route(votes)) and route.weighs_counts)

    def review(self, fit: LabelFit) -> LabelFit:
        return fit.noting(*caveats.thin_overlap(fit.data, fit.probabilities.to_numpy()), *caveats.against_gold(fit))

    # What a model's likelihood answers. The majority vote, which has none, answers by counting.

    def predict(self, fit: LabelFit, batch: Votes) -> LabelFit:
        """Return a fit to a new batch in which nothing was learned but its tasks."""
        batch = batch if self.weighs_counts(fit.data) else batch.written_out()
        return prediction.predict(fit, batch, prediction.by_likelihood)

    def scoring_rule(self, fit: LabelFit) -> tuple[Floats, Floats]:
        """Return each class's score before any vote, and what a vote adds, by worker, class and given label."""
        return np.log(fit.crowd.prevalence), np.log(fit.crowd.confusion)

    def class_shares(self, fit: LabelFit, grouping: Grouping, rng: np.random.Generator) -> Floats:
        """Return shares by draw, group of tasks and class."""
        return shares.by_model(fit, grouping, rng)


def _random_design(n_tasks: int, n_workers: int, n_classes: int, per_task: int, rng: np.random.Generator) -> Votes:
    """Return who votes on what."""
    check_count("n_classes", n_classes)
    chosen = hire(n_tasks, n_workers, per_task, rng)
    workers, classes = pd.Index(np.arange(n_workers), name="worker"), pd.Index(np.arange(n_classes), name="label")
    return Votes.unlabelled(chosen, workers, classes, ordered=True)
