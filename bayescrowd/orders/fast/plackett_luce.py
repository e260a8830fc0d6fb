"""The density of the Plackett-Luce models and its gradient, in two passes over each ranking."""

from functools import cached_property

import numpy as np
from scipy.special import expit, log_expit, logit

from bayescrowd.core.priors import Normal
from bayescrowd.core.row_route import NormalRoute
from bayescrowd.inference.steps import Expectation
from bayescrowd.orders.models.plackett_luce import NoisyPlackettLuce
from bayescrowd.orders.route import LOG_WEIGHTS, NODES, OrderRoute, log_at_random
from bayescrowd.support.arrays import Codes, Dims, Floats, Params
from bayescrowd.support.kernel import kernel

_NEVER = -690.0  # The log of the chance of a careless ranking, in a model that has none.


class PlackettLuceRoute(OrderRoute, NormalRoute):
    @property
    def dims(self) -> Dims:
        return {"score": ("item",)} | dict.fromkeys(("care", "reliability") * self._is_noisy, ("worker",))

    @cached_property
    def priors(self) -> dict[str, Normal]:
        priors, model = {"score": Normal(np.zeros(self.data.n_items), self.model.spread() or np.inf)}, self.model
        if self._is_noisy:
            priors["care"] = Normal(np.full(self.data.n_workers, logit(model.prior_reliability)), model.care_sd)
        return priors

    def story(self, params: Params) -> tuple[Floats, Floats]:
        return params["score"][self.data.item_codes], np.exp(self._log_chances(params)[0])

    def reported(self, params: Params, probabilities: Floats, rng: np.random.Generator | None = None) -> Params:
        reliability = {"reliability": expit(params["care"])} if self._is_noisy else {}
        return {name: params[name] for name in self.priors} | reliability

    def m_step(self, probabilities: Floats, params: Params | None = None) -> Params:
        """The start takes every ranking for careful, which says nothing of the workers."""
        found = super().m_step(probabilities, params)
        return (
            found if params else {name: prior.mean for name, prior in self.priors.items()} | {"score": found["score"]}
        )

    def e_step(self, params: Params) -> Expectation:
        careful, careless = self._log_terms(params)[:2]
        chances = expit(careful - careless)
        return Expectation(np.column_stack([chances, 1 - chances]), np.logaddexp(careful, careless))

    def likelihood(self, params: Params, weights: Floats | None = None) -> tuple[float, Params]:
        (careful, careless, slopes), data = self._log_terms(params), self.data
        if not self._is_noisy:
            return float(careful.sum()), {"score": np.bincount(data.item_codes, slopes, data.n_items)}
        chances = expit(careful - careless) if weights is None else weights[:, 0]
        values = np.logaddexp(careful, careless) if weights is None else careless + chances * (careful - careless)
        care = np.bincount(data.worker_codes, chances, data.n_workers) - self._n_votes * expit(params["care"])
        score = np.bincount(data.item_codes, slopes * chances[data.vote_codes], data.n_items)
        return float(values.sum()), {"score": score, "care": care}

    def information(self) -> Params:
        return {
            "score": self.score_information({name: x.mean for name, x in self.priors.items()}),
            "care": self._n_votes / 10,
        }

    def score_information(self, params: Params) -> Floats:
        """Return about how sharply the likelihood curves in each score: the sum of its squared slopes."""
        slopes = self._log_terms(params)[2] * self.e_step(params).probabilities[self.data.vote_codes, 0]
        return np.bincount(self.data.item_codes, slopes**2, self.data.n_items)

    def working_size(self) -> int:
        return 8 * len(self.data.item_codes)

    def _log_terms(self, params: Params) -> tuple[Floats, Floats, Floats]:
        """Return the log probability of each vote with and without care, and the first's slope in each entry."""
        data, (careful, careless) = self.data, self._log_chances(params)
        weights = np.exp(params["score"] - params["score"].max())
        values, slopes = _orders(weights, data.item_codes, data.level_codes, data.starts, NODES, LOG_WEIGHTS)
        return careful + values, careless + self._at_random, slopes

    def _log_chances(self, params: Params) -> tuple[Floats, Floats]:
        if not self._is_noisy:
            return np.zeros(self.data.n_votes), np.full(self.data.n_votes, _NEVER)
        return log_expit(params["care"])[self.data.worker_codes], log_expit(-params["care"])[self.data.worker_codes]

    @property
    def _is_noisy(self) -> bool:
        return isinstance(self.model, NoisyPlackettLuce)

    @cached_property
    def _at_random(self) -> Floats:
        return log_at_random(self.data)

    @cached_property
    def _n_votes(self) -> Codes:
        return self.data.votes_by_worker()


@kernel
def _orders(
    weights: Floats, items: Codes, levels: Codes, starts: Codes, nodes: Floats, log_weights: Floats
) -> tuple[Floats, Floats]:
    """Return each careful vote's log probability, and its slope in each entry's score."""
    values, slopes = np.zeros(len(starts) - 1), np.zeros(len(items))
    pulls = np.zeros(len(items))  # At a level's last entry: what each unit of weight below it costs that level.
    for vote in range(len(values)):
        end, rest = starts[vote + 1], 0.0
        while end > starts[vote]:
            first, own = end, 0.0
            while first > starts[vote] and levels[first - 1] == levels[end - 1]:
                first -= 1
                own += weights[items[first]]
            if end < starts[vote + 1] and end - first == 1:
                values[vote] += np.log(own / (own + rest))
                slopes[first], pulls[first] = rest / (own + rest), 1 / (own + rest)
            elif end < starts[vote + 1]:
                values[vote] += _tied(weights[items[first:end]] / rest, nodes, log_weights, slopes[first:end])
                pulls[end - 1] = slopes[first:end].sum() / rest
            end, rest = first, rest + own
        pull = 0.0
        for entry in range(starts[vote], starts[vote + 1]):
            slopes[entry] -= pull * weights[items[entry]]
            pull += pulls[entry]
    return values, slopes


@kernel
def _tied(ratios: Floats, nodes: Floats, log_weights: Floats, slopes: Floats) -> float:
    """Return the log probability that several items all come before the rest, and write its slopes."""
    by_node, own = log_weights.copy(), np.empty((len(nodes), len(ratios)))
    for node in range(len(nodes)):
        product = 1.0
        for n in range(len(ratios)):
            time = nodes[node] * ratios[n]
            chance = -np.expm1(-time)
            own[node, n], product = time * (1 - chance) / chance, product * chance
            if product < 1e-200:
                by_node[node], product = by_node[node] + np.log(product), 1.0
        by_node[node] += np.log(product)
    top, total = by_node.max(), 0.0
    for node in range(len(nodes)):
        share = np.exp(by_node[node] - top)
        total += share
        for n in range(len(ratios)):
            slopes[n] += share * own[node, n]
    for n in range(len(ratios)):
        slopes[n] /= total
    return float(top + np.log(total))
