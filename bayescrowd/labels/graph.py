"""A label model's graph: what ``define`` is handed, and the route that needs nothing else."""

from contextlib import suppress
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import ndtr, softmax

from bayescrowd.core.graph import SMALLEST, Graph
from bayescrowd.core.graph_route import GraphRoute
from bayescrowd.inference.graph import Function, by_name, is_flat, sources, using_pytensor
from bayescrowd.labels.data import Votes
from bayescrowd.labels.features import Regression
from bayescrowd.labels.route import UNITS, LabelRoute, Quantile
from bayescrowd.labels.shared_errors import Layer
from bayescrowd.support.arrays import Codes, Floats, Params, Tensor, draw_categorical
from bayescrowd.support.compat import import_pymc
from bayescrowd.support.errors import DataError, listing

REPORTED = {"prevalence": ("label",), "confusion": ("worker", "true_label", "given_label"), "accuracy": ("worker",)}


class LabelGraph(Graph):
    """What a label model's ``define`` is handed.

    Its dims are ``task``, ``worker``, ``vote``, ``label``, ``true_label`` and ``given_label``.

    Attributes
    ----------
    votes : Votes
        The votes that are being modelled.
    task_index, worker_index
        For each vote, the position of its task and of its worker.
    n_classes : int
        The number of possible labels.
    """

    _gold_mask: Tensor

    def __init__(self, story: Any, votes: Votes, posterior: bool) -> None:
        self.votes, self.n_classes = votes, votes.n_classes
        super().__init__(story, votes, posterior, {**votes.coords, "vote": pd.RangeIndex(votes.n_votes)})

    def observe(
        self,
        prevalence: Tensor,
        *,
        confusion: Tensor = None,
        response: Tensor = None,
        log_confusion: Tensor = None,
        log_response: Tensor = None,
        subtypes: Tensor = None,
    ) -> Tensor:
        """Add the votes, with each task's true class summed out.

        This also adds the variables ``prevalence``, ``confusion`` and ``accuracy``, unless the model has them.

        Parameters
        ----------
        prevalence
            The probability of each true class, with the shape (label) or (task, label).
        confusion, response, log_confusion, log_response
            The probability of each answer, or its log. Give exactly one of these. A confusion has the shape (worker,
            true, given), and a response has the shape (vote, true, given).
        subtypes
            The shares of a further hidden class of tasks. The answers then have an axis for it, before the last.

        Returns
        -------
        tensor
            The class probabilities, with the shape (task, label), for use in a ``pm.Deterministic``.
        """
        import pytensor.tensor as pt

        name, answers = self._one_of(
            confusion=confusion, response=response, log_confusion=log_confusion, log_response=log_response
        )
        votes, by_vote, label = self.votes, name.endswith("response"), {"label": self.n_classes}
        log_prevalence = self._checked("prevalence", prevalence, label, {"task": votes.n_tasks, **label})
        if self._owner.features:
            prevalence = Regression.on_features(self._owner, votes).define(self, prevalence)
            log_prevalence = pt.log(pt.maximum(prevalence, SMALLEST))
        shares = pt.ones(1) if subtypes is None else pt.as_tensor_variable(subtypes)
        subtype = {"subtype": self.shape_of(shares.ravel())[0]}
        log_shares = self._checked("subtypes", shares, subtype)
        shape = {"vote": votes.n_votes} if by_vote else {"worker": votes.n_workers}
        shape |= {"true": self.n_classes} | ({} if subtypes is None else subtype) | {"given": self.n_classes}
        if self.n_classes == 1:  # Nobody can be wrong, and formulas that divide by the other classes fail.
            name, answers = name.removeprefix("log_"), np.ones(tuple(shape.values()))
        log_answers = self._checked(name, answers, shape)
        log_answers = log_answers[:, :, None] if subtypes is None else log_answers

        # A task's state is its class and its subtype.
        matrix = pt.arange(self.task_index.shape[0]) if by_vote else self.worker_index
        log_states = (log_prevalence + pt.zeros_like(self._gold_mask))[:, :, None] + log_shares
        weights = import_pymc().Data("vote_weights", self._owner.voices(votes).weights, dims="vote")
        joint = _joint(self._label_index, log_states, log_answers, matrix, self.task_index, weights)
        self.log_terms = joint[:, :, 0] if subtypes is None else pt.logsumexp(joint, axis=-1)

        matrices = (pt.exp(log_answers) * shares[:, None]).sum(axis=2)
        if by_vote:
            matrices = self._by_worker(matrices, "true_label", "given_label")
        overall = by_worker = pt.as_tensor_variable(prevalence)
        if overall.ndim == 2:
            overall, by_worker = overall.mean(axis=0), self._by_worker(overall[self.task_index], "label")
        self._report("prevalence", overall, ("task", "label"))
        self._report("confusion", matrices)
        self._report("accuracy", (matrices.diagonal(axis1=1, axis2=2) * by_worker).sum(axis=-1))
        if self._owner.shared_errors:  # The gold is then evidence on the truth, and rules out no perceived class.
            of_gold = Layer(self._owner, votes).define(self.log_terms, (overall, by_worker), matrices)[:, None]
            self.log_terms, log_states = self.log_terms + of_gold, log_states + of_gold[:, :, None]
            self._gold_mask = pt.zeros_like(self._gold_mask)
        self.story = {"states": log_states + self._gold_mask[:, :, None], "answers": log_answers, "matrix": matrix}
        import_pymc().CustomDist(
            "votes", *self.story.values(), self.task_index, weights, dist=_draw_votes, logp=_log_likelihood,
            signature="(t,c,s),(m,c,s,k),(n),(n),(n)->(n)", dims="vote", dtype="int64", observed=self._label_index,
        )  # fmt: skip
        self.probabilities = self.expectation(self.log_terms)[0].copy()
        return self.probabilities

    def sum_by_task(self, rows: Tensor) -> Tensor:
        """Return for each task the sum of its votes' rows, which have an entry for each class."""
        import pytensor.tensor as pt

        return pt.inc_subtensor(pt.zeros_like(self._gold_mask)[self.task_index], rows)

    def expectation(self, log_terms: Tensor) -> tuple[Tensor, Tensor]:
        """The terms are the log probabilities of each task's votes together with each class."""
        return super().expectation(log_terms + self._gold_mask)

    def _add_data(self) -> None:
        pm, votes = import_pymc(), self.votes
        self.task_index = pm.Data("task_index", votes.task_codes, dims="vote")
        self.worker_index = pm.Data("worker_index", votes.worker_codes, dims="vote")
        self._label_index = pm.Data("label_index", votes.label_codes, dims="vote")
        self._gold_mask = pm.Data("gold_mask", votes.gold_mask(), dims=("task", "label"))

    def _by_worker(self, by_vote: Tensor, *dims: str) -> Tensor:
        """Return the mean of some probabilities over each worker's votes. For a worker without any, they are equal."""
        import pytensor.tensor as pt

        sums = pt.full([self.model.dim_lengths[dim] for dim in ("worker", *dims)], SMALLEST, dtype="float64")
        sums = pt.inc_subtensor(sums[self.worker_index], by_vote)
        return sums / sums.sum(axis=-1, keepdims=True)

    def _report(self, name: str, value: Tensor, *other_dims: tuple[str, ...]) -> None:
        if name in self.model.named_vars:
            self._require_dims(name, REPORTED[name], *other_dims)
        else:
            import_pymc().Deterministic(name, value, dims=REPORTED[name])


class LabelGraphRoute(GraphRoute, LabelRoute):
    """The variables with the dim ``task`` or ``vote`` are the tasks' own effects."""

    @cached_property
    def graph(self) -> LabelGraph:
        return LabelGraph(self.model, self.data, self.posterior)

    @cached_property
    def task_effects(self) -> dict[str, Quantile]:
        free = by_name(self.graph.model.free_RVs)
        own = [name for name in free if UNITS & set(self.dims[name]) and not is_flat(free[name])]
        others = [term for term in self.graph.model.potentials + self.graph.model.observed_RVs if term.name != "votes"]
        if terms := [term.name for term in others if sources([term], free.values()) & {free[name] for name in own}]:
            raise DataError(
                f"the tasks' own effects cannot be integrated out, since {listing(terms)} bears on them too; state "
                "all that is known of them in their priors."
            )
        return {name: _quantile(free[name], {other: free[other] for other in free if other != name}) for name in own}

    def draw_votes(self, params: Params, rng: np.random.Generator) -> tuple[Codes, Codes]:
        (log_states, log_answers, matrix), task = self._story(params).values(), self.data.task_codes
        states = draw_categorical(softmax(log_states.reshape(len(log_states), -1), axis=-1), rng)
        truth, subtype = np.divmod(states, log_states.shape[-1])
        return truth, draw_categorical(np.exp(log_answers[matrix.astype(int), truth[task], subtype[task]]), rng)

    def for_votes(self, votes: Votes) -> Self:
        route, old = super().for_votes(votes), self.graph.model
        for name, data in by_name(route.graph.model.data_vars).items():
            dims = old.named_vars_to_dims.get(name, ())
            if name in old.named_vars and len(dims) == data.ndim and {"task", "vote", "worker"}.isdisjoint(dims):
                data.set_value(old[name].get_value())
        for dim in [dim for dim in route.coords if dim not in votes.coords and dim != "vote"]:
            if len(route.coords[dim]) != len(self.coords.get(dim, ())):
                raise DataError(f"the axis {dim!r} changes with the votes; give its variable dims such as 'worker'.")
        return route

    def reported(self, params: Params, probabilities: Floats, rng: np.random.Generator | None = None) -> Params:
        if rng is not None and "(classes)" in self._deterministics.inputs:
            probabilities = np.eye(self.data.n_classes)[draw_categorical(probabilities, rng)]
        return super().reported(params | {"(classes)": probabilities}, probabilities)

    def working_size(self) -> int:
        """A graph holds several arrays with a row or a matrix for each vote."""
        log_answers = self.graph.story["answers"]
        n_rows, n_classes, n_subtypes, _ = self.graph.shape_of(log_answers)
        return super().working_size() + 8 * n_classes * n_subtypes * (n_rows * n_classes + self.data.n_votes)

    @cached_property
    def _deterministics(self) -> Function:
        return self.function(by_name(self.graph.model.deterministics), **{"(classes)": self.graph.probabilities})

    @cached_property
    def _story(self) -> Function:
        return self.function(self.graph.story)


def _quantile(variable: Tensor, others: dict[str, Tensor]) -> Quantile:
    """Return a variable's quantile function or, if PyMC has none, a function that draws at random."""
    share = variable.type()
    with using_pytensor(), suppress(NotImplementedError):
        variable = import_pymc().icdf(variable, share, warn_rvs=False)
    function = Function({"": variable}, others | {"(share)": share})
    return lambda z, params, rng: function(params | {"(share)": ndtr(z)}, rng)[""]


def _joint(
    labels: Tensor, log_states: Tensor, log_answers: Tensor, matrix: Tensor, task: Tensor, weights: Tensor
) -> Tensor:
    """Return the log probability of each task's votes together with each class and subtype."""
    import pytensor.tensor as pt

    return pt.inc_subtensor(log_states[task], weights[:, None, None] * log_answers[matrix, :, :, labels])


def _log_likelihood(labels: Tensor, *story: Tensor) -> Tensor:
    import pytensor.tensor as pt

    joint = _joint(labels, *story)
    return pt.logsumexp(joint.reshape((joint.shape[0], -1)), axis=-1)


def _draw_votes(log_states: Tensor, log_answers: Tensor, matrix: Tensor, task: Tensor, *_: Tensor) -> Tensor:
    categorical, n_subtypes = import_pymc().Categorical.dist, log_states.shape[-1]
    state = categorical(logit_p=log_states.reshape((log_states.shape[0], -1)))[task]
    return categorical(logit_p=log_answers[matrix, state // n_subtypes, state % n_subtypes])
