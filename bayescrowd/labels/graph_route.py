"""A label model's answers from its graph alone."""

from contextlib import suppress
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import ndtr, softmax

from bayescrowd.core.graph_route import GraphRoute
from bayescrowd.inference.graph import Function, by_name, is_flat, sources, using_pytensor
from bayescrowd.labels.data import Votes
from bayescrowd.labels.graph import LabelGraph
from bayescrowd.labels.route import UNITS, LabelRoute, Quantile
from bayescrowd.support.arrays import Codes, Floats, Params, Tensor, draw_categorical
from bayescrowd.support.compat import import_pymc
from bayescrowd.support.errors import DataError, listing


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
        log_answers = self.graph.story["log_answers"]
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
