"""The arithmetic of workers who read: Bradley-Terry, with Davidson's ties."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

import numpy as np

from bayescrowd.core.priors import Prior, with_priors
from bayescrowd.inference.lbfgs import ascend
from bayescrowd.inference.steps import Expectation, Steps
from bayescrowd.rankings.design import MOST_SCALE, SCALES, Design
from bayescrowd.rankings.fast import kernels, limits
from bayescrowd.rankings.winners import LEFT, RIGHT, TIE
from bayescrowd.support.arrays import Codes, Floats, Params, draw_categorical, flatten, split

# Each probability that may describe a worker, and the free variable behind it.
WORKER_LOGITS = {name: f"{name}_logit" for name in ("reliability", "left_bias", "tie_bias")}


@dataclass(frozen=True)
class PairSteps(Steps):
    """Steps whose ``probabilities`` are the chance that a vote for each outcome of each match was read."""

    design: Design
    priors: dict[str, Prior]

    _REDUCTION = 1e-4  # How far an M step flattens the gradient.

    @cached_property
    def start(self) -> Floats:
        """Where fitting starts: with every vote taken as read."""
        return np.ones_like(self.design.counts)

    def layout(self, names: Iterable[str]) -> kernels.Layout:
        """Return the places of these parameters, in the order given, in one flat vector."""
        sizes = {name: self.priors[name].mean.size for name in names}
        places, terms = dict(zip(sizes, accumulate(sizes.values(), initial=0), strict=False)), self.design.terms
        of_workers = (places.get(logit, kernels.ABSENT) for logit in WORKER_LOGITS.values())
        return kernels.Layout(
            np.vstack([places[name] + term.positions.T for name, term in terms.items()]).astype(np.uint32, order="C"),
            np.ascontiguousarray(np.vstack([term.weights.T for term in terms.values()])),
            places.get("tie_effect", kernels.ABSENT),
            np.append(0, np.bincount(self.design.matches.worker).cumsum()),
            *of_workers,
        )

    def of_readers(self, params: Params, shift: float = 0.0) -> Floats:
        """Return the probability of each match's outcomes for a reader, with ``shift`` added to the advantages."""
        effects = {name: params[name] * params[SCALES[name]] if name in SCALES else params[name] for name in self._read}
        advantages = kernels.advantages(flatten(effects), self._read_layout.positions, self._read_layout.weights)
        return kernels.outcomes(advantages + shift, float(np.exp(params.get("tie_effect", -np.inf))))

    def answers(self, params: Params, of_readers: Floats) -> tuple[Floats, Floats]:
        """Return each outcome's probability, and the chance that a vote for it was read."""
        return of_readers, self.start

    def e_step(self, params: Params) -> Expectation:
        probabilities, read = self.answers(params, self.of_readers(params))
        return Expectation(read, kernels.log_likelihood(self.design.counts, probabilities))

    def m_step(self, probabilities: Floats, params: Params | None = None) -> Params:
        """Take an MM step under `_bound`, and speed up the steps after it by L-BFGS. Without ``params``, only count."""
        if params is None:
            return self._counted()
        counts = self.design.counts * probabilities
        return self._climbed(params, counts, self._read_layout, self._bound(counts), self._REDUCTION)

    def information(self, probabilities: Floats) -> Params:
        return {name: np.ones(()) for name in SCALES.values()} | self._bound(self.design.counts * probabilities)

    def log_prior(self, params: Params) -> float:
        return sum(prior.log_density(params[name])[0] for name, prior in self.priors.items())

    def derived(self, params: Params) -> Params:
        derived = {"score": params["score"] - params["score"].mean()}  # A user's own prior may not sum to zero.
        if "covariate_effect" in params:
            derived["coefficient"] = params["covariate_effect"] / self.design.covariate_scale
        return derived

    def draw_prior(self, rng: np.random.Generator) -> Params:
        return {name: prior.draw(rng) for name, prior in self.priors.items()}

    def draw_votes(self, params: Params, rng: np.random.Generator) -> Codes:
        """Draw an outcome for each vote: a row with a count of three gets three."""
        match = np.repeat(self.design.matches.of_row, self.design.pairs.counts)
        return draw_categorical(self.answers(params, self.of_readers(params))[0][match], rng)

    def by_row(self, params: Params) -> Floats:
        """Return the log-likelihood of each row of the comparisons."""
        pairs, probabilities = self.design.pairs, self.answers(params, self.of_readers(params))[0]
        counts = self.design.shares[pairs.outcome_codes] * pairs.counts[:, None]
        return kernels.log_likelihood(counts, probabilities[self.design.matches.of_row])

    def runaway(self, params: Params) -> str | None:
        if not (causes := self._infinities(params)):
            return None
        return (
            f"No finite maximum exists, so there is no estimate for {'; nor for '.join(causes)}. "
            "Those values are only where the search stopped; the model's default priors keep them finite."
        )

    def at_the_ceiling(self, means: Params) -> tuple[str, ...]:
        """Return a notice if a posterior's task effects are as large as their prior allows."""
        if not any(0.9 * MOST_SCALE < means.get(scale, 0) < MOST_SCALE for scale in SCALES.values()):
            return ()
        return (
            f"The items vary from task to task as much as the model allows ({MOST_SCALE:g} logits), so the intervals "
            "may be somewhat narrow. More tasks would help more than more votes.",
        )

    def _infinities(self, params: Params) -> list[str]:
        return [] if self.priors["score"].precision else limits.infinite_scores(self, params)

    def _climbed(
        self, params: Params, counts: Floats, layout: kernels.Layout, curvature: Params, reduction: float
    ) -> Params:
        """Return parameters with a higher density of ``counts``. Those in ``curvature``, as laid out, may move."""
        priors = {name: self.priors[name] for name in curvature}
        shapes, by_outcome = {name: prior.mean.shape for name, prior in priors.items()}, counts.T.copy()

        def log_density(vector: Floats) -> tuple[float, Floats]:
            value, gradient = kernels.likelihood(vector, by_outcome, layout)
            value, with_pull = with_priors(priors, split(vector, shapes), value, split(gradient, shapes))
            return value, flatten(with_pull)

        start = flatten({name: params[name] for name in priors})
        with np.errstate(all="ignore"):
            top = split(ascend(log_density, start, flatten(curvature), reduction), shapes)
        return params | top | {"score": top["score"] - top["score"].mean()}

    def _bound(self, counts: Floats) -> Params:
        """Return curvatures that are nowhere exceeded, so that gradient over curvature is a step that cannot fall.

        A vote's curvature is at most 1/4 in its advantage and 1/3 in the tie effect (Böhning, 1992), and a sum
        of m terms has at most m times the curvature of each.
        """
        totals, terms = counts.sum(axis=1, keepdims=True), self.design.terms
        n_terms = sum(term.weights.shape[1] for term in terms.values())
        bounds = {"tie_effect": totals.sum() / 3} | {
            name: np.bincount(positions.ravel(), (totals * weights**2).ravel() * n_terms / 4, size)
            for name, (positions, weights, size) in terms.items()
        }
        return {
            name: np.reshape(bounds[name] + (prior.precision or 1.0), prior.mean.shape)
            for name, prior in self._read.items()
        }

    def _counted(self) -> Params:
        """Return the priors' means, but with each item's log odds of winning, and the share of ties."""
        params = {name: prior.mean.copy() for name, prior in self.priors.items()}
        counts, sides, n_items = self.design.counts, self.design.terms["score"].positions, self.design.pairs.n_items
        points = counts[:, [LEFT, RIGHT]] + counts[:, [TIE]] / 2
        won, lost = (np.bincount(sides.ravel(), each.ravel(), n_items) + 1 for each in (points, points[:, ::-1]))
        params["score"] = np.log(won / lost) - np.log(won / lost).mean()
        if self.design.has_ties:
            n_ties = max(counts[:, TIE].sum(), 1)  # Holding votes out can leave none.
            params["tie_effect"] = np.asarray(np.log(2 * n_ties / (counts[:, :TIE].sum() + 1)))
        return params

    @cached_property
    def _read(self) -> dict[str, Prior]:
        """The priors of what a reader's vote depends on, but for the scales."""
        return {name: prior for name, prior in self.priors.items() if name in {*self.design.terms, "tie_effect"}}

    @cached_property
    def _read_layout(self) -> kernels.Layout:
        return self.layout(self._read)
