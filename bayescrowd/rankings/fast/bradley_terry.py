"""The arithmetic of workers who read: Bradley-Terry, with Davidson's ties."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import accumulate

import numpy as np
import pandas as pd
from scipy.special import expit

from bayescrowd.core import ids
from bayescrowd.core.options import ROUGH, Options
from bayescrowd.core.priors import JointNormal, Normal, Prior, Ramp
from bayescrowd.core.route import Notices
from bayescrowd.inference.coordinates import Target, Whitened, Whitening
from bayescrowd.inference.lbfgs import ascend
from bayescrowd.inference.steps import Expectation
from bayescrowd.rankings.fast import kernels, limits
from bayescrowd.rankings.fast.density import PairDensity
from bayescrowd.rankings.matches import Ties, covariate_values
from bayescrowd.rankings.models.readers import TIE_SD
from bayescrowd.rankings.pace import pace
from bayescrowd.rankings.route import RankRoute
from bayescrowd.rankings.score_prior import StretchedNormal
from bayescrowd.rankings.stretch import Stretch, stretched
from bayescrowd.rankings.task_effects import DIMS, MOST_SCALE, SCALES
from bayescrowd.rankings.terms import CATEGORY_TIE, TERM_DIMS, Term
from bayescrowd.rankings.winners import LEFT, RIGHT, TIE
from bayescrowd.support.arrays import Codes, Dims, Floats, Params, flatten, split

# Each probability that may describe a worker, and the free variable behind it.
WORKER_LOGITS = {name: f"{name}_logit" for name in ("reliability", "left_bias", "tie_bias")}

_BY_GROUP = {"position_effect", "tie_effect"}  # Each is one number, or one for each group.
_FIRST_SCALES = {"task_sd": 1.0, "pair_sd": 0.3}  # If the pairs' effects start as large, they stand in for the items'.
_NODES = 15
_ROUNDING = 1e-14  # Of the gradient, as a share of the scores' norm.


class BradleyTerryRoute(RankRoute):
    """A route whose probabilities are the chance that a vote for each outcome of each match was read."""

    _REDUCTION = 1e-4  # The factor by which an M step shrinks the gradient.

    @cached_property
    def ties(self) -> Ties:
        return self.model.tie_rule(self.data)

    @cached_property
    def terms(self) -> dict[str, Term]:
        """The parts of each match's advantage."""
        pairs, matches, ones = self.data, self.matches, np.ones((len(self.counts), 1))
        terms = {"score": Term(np.stack([matches.left, matches.right], axis=1), ones * [1, -1], pairs.n_items)}
        if self.model.position_effect and pairs.sided:
            terms["position_effect"] = Term(np.zeros(ones.shape, np.int32), ones, 1)
            if (leaning := self.model.leaning_groups(pairs)) is not None:
                group = self._group[:, None]
                terms["position_effect"] = Term(group, ones * leaning[group], len(leaning))
        if size := len(self.model.covariates):
            scaled = self._covariates / matches.root_mean_square(self._covariates)
            terms["covariate_effect"] = Term(np.tile(np.arange(size), ones.shape), scaled, size)
        return terms | self.model.effect_terms(pairs, matches, self.posterior)

    @cached_property
    def priors(self) -> dict[str, Prior]:
        score_sd, unit = self.model.score_sd or np.inf, 1.0 if self.model.score_sd else np.inf
        narrowed = stretched(self.model.expected_scores(self.data), self._stretch.inverse)
        priors: dict[str, Prior] = {"score": StretchedNormal(narrowed, score_sd, self._stretch)}
        for name, term in self.terms.items():
            if name in SCALES:
                priors |= {name: Normal(np.zeros(term.size), 1.0), SCALES[name]: Ramp(MOST_SCALE)}
            elif name not in ("score", *TERM_DIMS):
                is_one = name == "position_effect" and self.model.leaning_groups(self.data) is None
                priors[name] = Normal(np.zeros(() if is_one else term.size), unit)
        if self.ties == "model":
            priors["tie_effect"] = Normal(self.model.expected_ties(self.data), TIE_SD * unit)
        return priors | self.model.effect_priors(self.data, self.matches, self.posterior) | self._worker_priors()

    @property
    def dims(self) -> Dims:
        along = {"score": "item", "covariate_effect": "covariate", **DIMS}
        along |= dict.fromkeys(WORKER_LOGITS.values(), "worker")
        along |= {name: "group" for name in self.priors.keys() & _BY_GROUP if self.priors[name].mean.ndim}
        dims: Dims = {name: (along[name],) if name in along else TERM_DIMS.get(name, ()) for name in self.priors}
        sources = WORKER_LOGITS | {"coefficient": "covariate_effect"}
        return dims | {name: dims[source] for name, source in sources.items() if source in dims}

    @cached_property
    def coords(self) -> dict[str, pd.Index]:
        of_tasks = {DIMS[name]: term.names for name, term in self.terms.items() if term.names is not None}
        coords = self.data.coords | {"covariate": ids.as_index(self.model.covariates)} | of_tasks
        if self.model.has_groups:
            coords["group"] = ids.as_index(range(1, self.model.links(self.data).n_groups + 1))
        if self.model.by:
            coords["category"] = ids.as_index(self.model.categories_in(self.data))
        return coords

    def start(self) -> Floats:
        return self._all_read

    def layout(self, names: Iterable[str]) -> kernels.Layout:
        """Return the places of these parameters, in the order given, in one flat vector."""
        sizes = {name: self.priors[name].mean.size for name in names}
        places, terms = dict(zip(sizes, accumulate(sizes.values(), initial=0), strict=False)), self.terms
        of_workers = (places.get(logit, kernels.ABSENT) for logit in WORKER_LOGITS.values())
        return kernels.Layout(
            np.vstack([places[name] + term.positions.T for name, term in terms.items()]).astype(np.uint32, order="C"),
            np.ascontiguousarray(np.vstack([term.weights.T for term in terms.values()])),
            places.get("tie_effect", kernels.ABSENT),
            np.array([places[name] + at for name, at in self._tie_places.items()], np.int64).reshape(
                -1, len(self.counts)
            ),
            np.append(0, np.bincount(self.matches.worker).cumsum()),
            *of_workers,
        )

    def of_readers(self, params: Params, shift: float = 0.0) -> Floats:
        """Return the probability of each match's outcomes for a reader, with ``shift`` added to the advantages."""
        effects = {name: params[name] * params.get(SCALES.get(name, ""), 1.0) for name in self.read_priors}
        advantages = kernels.advantages(flatten(effects), self._read_layout.positions, self._read_layout.weights)
        tie_weights = self._tie_weights(params)[self.matches.left]
        if CATEGORY_TIE in self.priors:
            tie_weights = tie_weights * np.exp(params[CATEGORY_TIE])[self._tie_places[CATEGORY_TIE]]
        return kernels.outcomes(advantages + shift, tie_weights)

    def answers(self, params: Params, of_readers: Floats) -> tuple[Floats, Floats]:
        """Return each outcome's probability, and the chance that a vote for it was read."""
        return of_readers, self._all_read

    def e_step(self, params: Params) -> Expectation:
        probabilities, read = self.answers(params, self.of_readers(params))
        return Expectation(read, kernels.log_likelihood(self.counts, probabilities))

    def m_step(self, probabilities: Floats, params: Params | None = None) -> Params:
        """Take an MM step under `_bound`, and speed up the steps after it by L-BFGS. Without ``params``, only count."""
        if params is None:
            return self._counted()
        counts = self.counts * probabilities
        return self.climbed(params, counts, self._read_layout, self._bound(counts), self._REDUCTION)

    def log_prior(self, params: Params) -> float:
        return sum(prior.log_density(params[name]) for name, prior in self.priors.items())

    def reported(self, params: Params, probabilities: Floats, rng: np.random.Generator | None = None) -> Params:
        derived = {name: expit(params[logit]) for name, logit in WORKER_LOGITS.items() if logit in params}
        if "covariate_effect" in params:
            derived["coefficient"] = params["covariate_effect"] / self.matches.root_mean_square(self._covariates)
        return params | derived

    def information(self, probabilities: Floats) -> Params:
        """Return the log density's rough curvature in each entry."""
        return self._bound(self.counts * probabilities)

    def near_mode(self, warm: Floats | None, options: Options = ROUGH) -> tuple[Params, Notices]:
        route = type(self)(self.model, self.data)
        scales = {name: np.array(sd) for name, sd in _FIRST_SCALES.items() if name in self.priors}
        return self._counted() | scales | route.climb(route.start(), options).params, ()

    def local_density(self, params: Params) -> tuple[Target, Params]:
        layout = self.layout(self.priors)
        density = PairDensity(self.priors, self.terms, self.counts, layout, self._stretch.inverse, self._pace)
        return density, self.information(self.e_step(params).probabilities) | density.of_task_effects()

    def posterior_density(self, params: Params) -> Whitened:
        density, information = self.local_density(params)
        return Whitened(density, params, Whitening.of(information, density.shapes))

    def outcomes(self, params: Params) -> Floats:
        return self.answers(params, self.of_readers(params))[0]

    def chances(self, draws: Sequence[Params], left: Codes, right: Codes) -> Floats:
        """Average over the draws, and by quadrature over what a new task adds to the advantage.

        Items of two groups with their own rates of ties meet under either rate as often.
        """
        forth = self._chances(draws, left, right)
        return (forth + self._chances(draws, right, left)[:, [RIGHT, LEFT, TIE]]) / 2 if self._ties_by_group else forth

    def _chances(self, draws: Sequence[Params], left: Codes, right: Codes) -> Floats:
        nodes, weights = np.polynomial.hermite_e.hermegauss(_NODES if draws[0].keys() & SCALES.values() else 1)
        total, weights = np.zeros((len(left), 3)), weights / weights.sum() / len(draws)
        for params in draws:  # A loop out here lets Ctrl-C in.
            spread = np.sqrt(2 * params.get("task_sd", 0) ** 2 + params.get("pair_sd", 0) ** 2)
            shifts = np.exp(spread * nodes / 2)
            kernels.add_chances(
                total, left, right, np.array(params["score"]), shifts, self._tie_weights(params), weights
            )
        return total

    def draw_prior(self, rng: np.random.Generator) -> Params:
        return {name: prior.draw(rng) for name, prior in self.priors.items()}

    def runaway(self, params: Params) -> str | None:
        if not (causes := self.infinities(params)):
            return None
        return (
            f"No finite maximum exists, so there is no estimate for {'; nor for '.join(causes)}. "
            "Those values are only where the search stopped; the model's default priors keep them finite."
        )

    def infinities(self, params: Params) -> list[str]:
        return [] if self.priors["score"].precision else limits.infinite_scores(self, params)

    def climbed(
        self, params: Params, counts: Floats, layout: kernels.Layout, curvature: Params, reduction: float
    ) -> Params:
        """Return parameters with a higher density of ``counts``. Those in ``curvature``, as laid out, may move."""
        # The scores' prior also holds their mean, on which no vote depends, at zero.
        prior, by_outcome = JointNormal({name: self.priors[name] for name in curvature}), counts.T.copy()

        def log_density(vector: Floats) -> tuple[float, Floats]:
            return prior.added(vector, *kernels.likelihood(vector, by_outcome, layout))

        def after_move(paced: Floats) -> tuple[float, Floats]:
            """The same under a stretched prior. A long ladder's scores are too large to narrow anew without noise."""
            value, gradient = kernels.likelihood(start + (move := stretched(paced, self._pace)), by_outcome, layout)
            value, of_prior = prior.added(narrowed + stretched(move, narrowing), value, np.zeros(len(move)))
            return value, stretched(gradient + stretched(of_prior, narrowing), self._pace.transpose)

        start, diagonal = flatten({name: params[name] for name in curvature}), flatten(curvature)
        with np.errstate(all="ignore"):
            if len(self._stretch.items):
                narrowed = stretched(start, narrowing := self._stretch.inverse)
                noise = _ROUNDING * float(np.linalg.norm(start))
                end = start + stretched(
                    ascend(after_move, np.zeros_like(start), diagonal, reduction, noise), self._pace
                )
            else:
                end = ascend(log_density, start, diagonal, reduction)
        top = split(end, prior.shapes)
        return params | top | {"score": top["score"] - top["score"].mean()}

    def _bound(self, counts: Floats) -> Params:
        """Return curvatures that are nowhere exceeded, so that gradient over curvature is a step that cannot fall.

        A vote's curvature is at most 1/4 in its advantage and 1/3 in the tie effect (Böhning, 1992), and a sum
        of m terms has at most m times the curvature of each.
        """
        totals, terms = counts.sum(axis=1, keepdims=True), self.terms
        n_terms = sum(term.weights.shape[1] for term in terms.values())
        bounds = {"tie_effect": self._by_tie_effect(totals[:, 0]) / 3} | {
            name: np.bincount(positions.ravel(), (totals * weights**2).ravel() * n_terms / 4, size)
            for name, (positions, weights, size, _) in terms.items()
        }
        for name, at in self._tie_places.items():
            bounds[name] = np.bincount(at, totals[:, 0], self.priors[name].mean.size) * len(self._tie_places) / 3
        return {
            name: np.reshape(bounds[name] + (prior.precision or 1.0), prior.mean.shape)
            for name, prior in self.read_priors.items()
        }

    def _counted(self) -> Params:
        """Return the priors' means, but with each item's log odds of winning, and the share of ties."""
        params = {name: prior.mean.copy() for name, prior in self.priors.items()}
        counts, sides, n_items = self.counts, self.terms["score"].positions, self.data.n_items
        points = counts[:, [LEFT, RIGHT]] + counts[:, [TIE]] / 2
        won, lost = (np.bincount(sides.ravel(), each.ravel(), n_items) + 1 for each in (points, points[:, ::-1]))
        params["score"] = np.log(won / lost) - np.log(won / lost).mean()
        if self.ties == "model":
            n_ties = np.maximum(self._by_tie_effect(counts[:, TIE]), 1)  # Holding votes out can leave none.
            odds = 2 * n_ties / (self._by_tie_effect(counts[:, :TIE].sum(axis=1)) + 1)
            params["tie_effect"] = np.asarray(params["tie_effect"] + np.log(odds))
        return params

    def _by_tie_effect(self, of_matches: Floats) -> Floats:
        """Return the sum over the matches of each tie effect."""
        if self._ties_by_group:
            return np.bincount(self._group, of_matches, self.model.links(self.data).n_groups)
        return np.asarray(of_matches.sum())

    def _tie_weights(self, params: Params) -> Floats:
        """Return the weight of a tie in each item's matches."""
        weights = np.exp(params.get("tie_effect", -np.inf))
        return (
            weights[self.model.links(self.data).groups] if self._ties_by_group else np.full(self.data.n_items, weights)
        )

    @property
    def _ties_by_group(self) -> bool:
        return self.ties == "model" and self.model.ties_by_group

    @cached_property
    def _tie_places(self) -> dict[str, Codes]:
        """Which entries add up to each match's tie effect, unless all matches share one."""
        places = {"tie_effect": self._group} if self._ties_by_group else {}
        if CATEGORY_TIE in self.priors:
            category = self.model.category_codes(self.data)[self.matches.row]
            places = {"tie_effect": 0 * category} | places | {CATEGORY_TIE: category}
        return places

    @cached_property
    def _group(self) -> Codes:
        return self.model.links(self.data).groups[self.matches.left]

    @cached_property
    def _stretch(self) -> Stretch:
        return self.model.score_stretch(self.data)

    @cached_property
    def _pace(self) -> Stretch:
        if not len(self._stretch.items):
            return self._stretch
        return pace(self._stretch, self.priors["score"].precision, self.model.links(self.data))

    @cached_property
    def read_priors(self) -> dict[str, Prior]:
        """The priors of what a reader's vote depends on, but for the scales."""
        return {name: prior for name, prior in self.priors.items() if name in {*self.terms, "tie_effect", CATEGORY_TIE}}

    @cached_property
    def _read_layout(self) -> kernels.Layout:
        return self.layout(self.read_priors)

    @cached_property
    def _all_read(self) -> Floats:
        return np.ones_like(self.counts)

    @property
    def _covariates(self) -> Floats:
        return covariate_values(self.data, self.model.covariates)[self.matches.row]

    def _worker_priors(self) -> dict[str, Prior]:
        return {}
