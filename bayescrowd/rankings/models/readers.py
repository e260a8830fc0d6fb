"""A worker who reads: the part of the story that Bradley-Terry and NoisyBT share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal, Self

import numpy as np
import pandas as pd

from bayescrowd.core import ids
from bayescrowd.core.graph import normal
from bayescrowd.core.priors import Normal
from bayescrowd.core.route import Notices
from bayescrowd.core.terms import check_column
from bayescrowd.rankings.data import Comparisons
from bayescrowd.rankings.fit import RankFit
from bayescrowd.rankings.graph import RankGraph
from bayescrowd.rankings.links import Links
from bayescrowd.rankings.matches import Matches, Ties, collapse, covariate_values
from bayescrowd.rankings.model import RankModel
from bayescrowd.rankings.score_prior import define_scores, widening
from bayescrowd.rankings.spread import spread_of
from bayescrowd.rankings.stretch import NO_STRETCH, Stretch
from bayescrowd.rankings.task_effects import DIMS, MOST_SCALE, SCALES, task_terms
from bayescrowd.rankings.terms import (
    CATEGORY,
    CATEGORY_TIE,
    POSITION,
    TERM_DIMS,
    Term,
    categories_of,
    category_codes,
    of_categories,
    of_workers,
)
from bayescrowd.rankings.winners import TIE
from bayescrowd.support.arrays import Codes, Floats, Tensor
from bayescrowd.support.errors import (
    DataError,
    check_amount,
    check_choice,
    check_flag,
    check_positive,
    note,
    plural,
    show,
)

TIE_SD = 2.0
_CATEGORY_SD = 0.5  # Of the tie effect, and of the scores before any votes have been seen, as in a simulation.
NEVER = -30.0  # The prior mean of the log odds of a tie, in a group that has none.


@dataclass(frozen=True, kw_only=True)
class WithReaders(RankModel):
    """`BradleyTerry` has the story and explains the settings."""

    score_sd: float | None = 1.0
    ties: Ties = "model"
    position_effect: bool | Sequence[Any] = False
    covariates: Sequence[str] = ()
    task_effects: bool = True
    link_sd: float | Mapping[Any, float] = 0.0
    ties_by_group: bool = False
    position_sd: float = 0.0
    by: str | None = None
    category_sd: float | Literal["auto"] = field(default="auto", repr=False)
    clustering: float = field(default=1.0, repr=False)
    categories: tuple[str, ...] | None = field(default=None, repr=False)

    HAS_WORKERS: ClassVar[bool] = False
    NEUTRAL: ClassVar[dict[str, float]] = {"reliability": 1.0} | dict.fromkeys(
        ("position_effect", "coefficient", *TERM_DIMS), 0.0
    )

    def __post_init__(self) -> None:
        if self.score_sd is not None:
            check_positive("score_sd", self.score_sd)
        check_choice("ties", self.ties, ("model", "half", "drop"))
        if isinstance(self.position_effect, list | tuple):
            self._keep(position_effect=tuple(self.position_effect) or False)
        else:
            check_flag("position_effect", self.position_effect)
        check_flag("ties_by_group", self.ties_by_group)
        check_flag("task_effects", self.task_effects)
        names = [self.covariates] if isinstance(self.covariates, str) else self.covariates
        if not isinstance(names, list | tuple | pd.Index) or not all(isinstance(name, str) for name in names):
            raise DataError(f"covariates must be a list of the comparisons' column names, not {show(names)}.")
        by_item = isinstance(self.link_sd, Mapping)
        sds: Any = self.link_sd if by_item else {None: self.link_sd}
        for sd in sds.values():
            check_amount("link_sd", sd)
        check_amount("position_sd", self.position_sd)
        check_positive("clustering", self.clustering)
        check_column("by", self.by)
        if self.category_sd != "auto":
            check_positive("category_sd, unless 'auto',", self.category_sd)
        if self.score_sd is None and (self.has_groups or any(sds.values()) or self.position_sd or self.by):
            raise DataError(
                "link_sd and effects by group or worker need priors; give score_sd a number, or leave them out."
            )
        link_sd = {item: float(sd) for item, sd in sds.items()} if by_item else float(sds[None])
        self._keep(covariates=tuple(dict.fromkeys(names)), link_sd=link_sd)

    def settle(self, data: Comparisons) -> tuple[RankModel, Notices]:
        return self.with_categories(data), ()

    def with_categories(self, pairs: Comparisons) -> Self:
        """Return the model with the categories of these comparisons, and with how far scores differ between them."""
        if not self.by:
            return self
        model = self._with(categories=self.categories_in(pairs))
        if self.category_sd != "auto":
            return model
        route, shape = self._with(by=None).route(pairs), (len(model.categories or ()), pairs.n_items)
        term = of_categories(model.category_codes(pairs), pairs.left_codes, pairs.right_codes, *shape)
        spread = spread_of(term, route, route.rough_fit(), shape[0])
        return model._with(category_sd=spread.sd, clustering=spread.clustering)  # noqa: SLF001

    def define_readers(self, graph: RankGraph) -> Tensor:
        """Add the scores and all else that sways a reader, and return the log probability of each match's outcomes."""
        import pymc as pm

        unit = 1.0 if self.score_sd else None  # Without a prior on the scores, nothing has one.
        if self.has_groups:
            links = self.links(graph.pairs)
            graph.add_dim("group", range(1, links.n_groups + 1))
            group = pm.Data("group_of_item", links.groups, dims="item")[graph.left_index]
        stretch, expected = self.score_stretch(graph.pairs), self.expected_scores(graph.pairs)
        score = define_scores(self.score_sd, stretch, self.links(graph.pairs), expected)
        advantage = score[graph.left_index] - score[graph.right_index]
        if self.position_effect and graph.pairs.sided:
            if (leaning := self.leaning_groups(graph.pairs)) is not None:
                leans = pm.Data("group_leans", leaning.astype(float), dims="group")
                advantage += (normal("position_effect", 0, unit, dims="group") * leans)[group]
            else:
                advantage += normal("position_effect", 0, unit)
        if self.covariates:
            values = graph.covariates(self.covariates)
            scale = pm.Data("covariate_scale", graph.matches.root_mean_square(values.get_value()), dims="covariate")
            effect = normal("covariate_effect", 0, unit, dims="covariate")
            advantage += (values * pm.Deterministic("coefficient", effect / scale, dims="covariate")).sum(axis=-1)
        if self.by:
            graph.add_dim("category", self.categories_in(graph.pairs))
        priors = self.effect_priors(graph.pairs, graph.matches, graph.posterior)
        effects = {name: normal(name, prior.mean, prior.sd, TERM_DIMS[name]) for name, prior in priors.items()}
        for name, term in self.effect_terms(graph.pairs, graph.matches, graph.posterior).items():
            if name in SCALES:
                graph.add_dim(DIMS[name], term.names)
                offsets = pm.Normal(name, dims=DIMS[name])
                effects[name] = offsets * pm.Triangular(SCALES[name], lower=0, c=0, upper=MOST_SCALE)
            for side, (cells, signs) in enumerate(zip(term.positions.T.copy(), term.weights.T.copy(), strict=True)):
                cells = pm.Data(f"{name}_index_{side}", cells, dims="match")
                advantage += effects[name].flatten()[cells] * pm.Data(f"{name}_sign_{side}", signs, dims="match")
        logits = [advantage / 2, -advantage / 2]
        if self.tie_rule(graph.pairs) == "model":
            if self.ties_by_group:
                logits.append(normal("tie_effect", self.expected_ties(graph.pairs), TIE_SD, dims="group")[group])
            else:
                logits.append(normal("tie_effect", 0, unit and TIE_SD) * pm.math.ones_like(advantage))
        if CATEGORY_TIE in effects:
            category = pm.Data("category_index", self.category_codes(graph.pairs)[graph.matches.row], dims="match")
            logits[TIE] += effects[CATEGORY_TIE][category]
        return pm.math.log_softmax(pm.math.stack(logits, axis=-1), axis=-1)

    @property
    def has_groups(self) -> bool:
        """Whether some effect may differ between unlinked groups."""
        return self.ties_by_group or isinstance(self.position_effect, tuple)

    def links(self, pairs: Comparisons) -> Links:
        return pairs.links(drop_ties=self.ties == "drop")

    def link_sds(self, pairs: Comparisons) -> Floats:
        """Return ``link_sd`` by group. Given by item, it is the largest of the group's items, or else 0."""
        links = self.links(pairs)
        if not isinstance(self.link_sd, Mapping):
            return np.full(links.n_groups, self.link_sd)
        sds = np.zeros(links.n_groups)
        np.maximum.at(sds, self._groups_of("link_sd", list(self.link_sd), pairs), list(self.link_sd.values()))
        return sds

    def leaning_groups(self, pairs: Comparisons) -> np.ndarray | None:
        """Return whether each group has a position effect of its own, or None if the setting does not name groups."""
        if not isinstance(self.position_effect, tuple):
            return None
        named = self._groups_of("position_effect", self.position_effect, pairs)
        return np.bincount(named, minlength=self.links(pairs).n_groups) > 0

    def score_stretch(self, pairs: Comparisons) -> Stretch:
        if not (self.link_sd and self.score_sd) or "score" in dict(self.replaced_priors):
            return NO_STRETCH
        return widening(self.links(pairs).drifts, self.link_sds(pairs) / self.score_sd)

    def expected_scores(self, pairs: Comparisons) -> Floats:
        """Return the prior mean of the scores. Only one that is stretched can be other than 0."""
        return np.zeros(pairs.n_items)

    def expected_by_category(self, pairs: Comparisons) -> Floats:
        return np.zeros((len(self.categories_in(pairs)), pairs.n_items))

    def categories_in(self, pairs: Comparisons) -> tuple[str, ...]:
        return self.categories or categories_of(pairs, str(self.by))

    def category_codes(self, pairs: Comparisons) -> Codes:
        return category_codes(pairs, str(self.by), self.categories_in(pairs))

    def expected_ties(self, pairs: Comparisons) -> Floats:
        """Return the prior mean of the tie effect. By group, one without ties is fitted as it would be alone."""
        if not self.ties_by_group:
            return np.zeros(())
        links = self.links(pairs)
        n_ties = np.bincount(links.groups[pairs.left_codes], pairs.outcome_codes == TIE, links.n_groups)
        return np.where(n_ties > 0, 0.0, NEVER)

    def tie_rule(self, pairs: Comparisons) -> Ties:
        """Return what becomes of ties. They are an outcome of the likelihood only if the comparisons have some."""
        if self.ties == "drop" and pairs.n_ties == pairs.n_votes:
            raise DataError("every comparison is a tie, so ties='drop' leaves none; use ties='model'.")
        return "half" if self.ties == "model" and TIE not in pairs.outcome_codes else self.ties

    def effect_terms(self, pairs: Comparisons, matches: Matches, posterior: bool) -> dict[str, Term]:
        """Return the effects of workers, categories and tasks."""
        found = {}
        if self._leans_by_worker(pairs):
            found[POSITION] = of_workers(matches.worker, pairs.n_workers)
        if self.by:
            category, shape = self.category_codes(pairs)[matches.row], self.expected_by_category(pairs).shape
            found[CATEGORY] = of_categories(category, matches.left, matches.right, *shape)
        return found | self._task_terms(pairs, matches, posterior)

    def effect_priors(self, pairs: Comparisons, matches: Matches, posterior: bool) -> dict[str, Normal]:
        """Return the priors of the effects of workers and categories.

        Without task effects, the likelihood counts a category's few tasks many times over, and so must its prior.
        """
        priors = {POSITION: Normal(np.zeros(pairs.n_workers), self.position_sd)} if self._leans_by_worker(pairs) else {}
        if self.by:
            factor = 1.0 if self._task_terms(pairs, matches, posterior) else self.clustering**-0.5
            sd = _CATEGORY_SD if self.category_sd == "auto" else self.category_sd
            priors[CATEGORY] = Normal(means := self.expected_by_category(pairs), factor * sd)
            if self.tie_rule(pairs) == "model":
                priors[CATEGORY_TIE] = Normal(np.zeros(len(means)), factor * _CATEGORY_SD)
        return priors

    def matches(self, pairs: Comparisons, posterior: bool) -> Matches:
        is_own, categories = not self.has_standard_story(), [self.category_codes(pairs)] if self.by else []
        keys = pairs.covariate_values if is_own else covariate_values(pairs, self.covariates)
        by_worker, by_task = self.HAS_WORKERS or self._leans_by_worker(pairs), posterior and self.task_effects
        return collapse(
            pairs, np.column_stack([keys, *categories]), by_worker=by_worker or is_own, by_task=by_task or is_own
        )

    def require_priors(self) -> None:
        if any(value is None for name, value in self.settings().items() if name.endswith("_sd")):
            name = type(self).__name__
            raise DataError(f"{name} without priors has no posterior and nothing to simulate from; use {name}().")

    def review(self, fit: RankFit) -> RankFit:
        pairs, notices = fit.data.modelled, []
        if any(fit.has(scale) and 0.9 * MOST_SCALE < fit.mean(scale) < MOST_SCALE for scale in SCALES.values()):
            notices.append(
                f"The items vary from task to task as much as the model allows ({MOST_SCALE:g} logits), so the "
                "intervals may be somewhat narrow. More tasks would help more than more votes."
            )
        if pairs.n_ties and self.ties == "drop" == fit.route.ties:
            notices.append(f"Left out {plural(pairs.n_ties, 'tie')}, as ties='drop' asks.")
        if self.position_effect and not pairs.sided:
            notices.append("The sides are unknown, so no position effect was fitted.")
        if names := (fit.has("position_effect") or self.covariates) and _confounded(fit, self.covariates):
            note(
                notices,
                f"The votes cannot tell {' or '.join(names)} from the items' scores, so how the two share the credit "
                "is arbitrary or up to the prior. Leave it out, or let it vary between meetings of the same items.",
            )
        return super().review(fit.noting(*notices))

    def _leans_by_worker(self, pairs: Comparisons) -> bool:
        return bool(self.position_sd and pairs.sided and pairs.n_workers)

    def _task_terms(self, pairs: Comparisons, matches: Matches, posterior: bool) -> dict[str, Term]:
        """A learned scale has no usable mode, so only a posterior has task effects."""
        return task_terms(pairs, matches) if posterior and self.task_effects else {}

    def _groups_of(self, setting: str, items: Sequence[Any], pairs: Comparisons) -> Codes:
        if ((codes := ids.locate(ids.as_index(items), pairs.items)) < 0).any():
            unknown = show(items[int(codes.argmin())])
            raise DataError(f"{setting} names {unknown}, which is not an item; correct or drop it.")
        return self.links(pairs).groups[codes]


def _confounded(fit: RankFit, covariates: Sequence[str]) -> list[str]:
    """Return the effects that some difference of scores could stand in for in every match."""
    from scipy.sparse import csr_array
    from scipy.sparse.linalg import lsqr

    values = covariate_values(fit.data.modelled, covariates)
    matches = collapse(fit.data.modelled, values, by_worker=False, by_task=False)
    sides, values = np.stack([matches.left, matches.right], axis=1), values[matches.row]
    effects = {"the position effect": np.ones(len(sides))} if fit.has("position_effect") else {}
    columns = (values / matches.root_mean_square(values)).T
    effects |= {f"the covariate {show(name)}": column for name, column in zip(covariates, columns, strict=True)}
    scores: Any = csr_array((np.tile([1.0, -1.0], len(sides)), sides.ravel(), np.arange(0, sides.size + 1, 2)))
    residuals = {name: lsqr(scores, x, atol=1e-10, btol=1e-10, iter_lim=200)[3] for name, x in effects.items()}
    return [name for name, residual in residuals.items() if residual < 1e-6 * np.sqrt(len(sides))]
