"""Plackett and Luce's model of rankings, with and without careless workers, and the choice between them."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy.special import logit

from bayescrowd.core.graph import normal
from bayescrowd.core.item_fit import components
from bayescrowd.core.model import Model
from bayescrowd.core.options import Options
from bayescrowd.core.route import Notices
from bayescrowd.orders.data import Rankings
from bayescrowd.orders.fit import OrderFit
from bayescrowd.orders.graph import OrderGraph
from bayescrowd.orders.model import OrderModel
from bayescrowd.support.errors import DataError, check_positive, check_share, listing
from bayescrowd.support.progress import Progress

_ROUGH, _MOST_ROUNDS, _SETTLED = Options(max_iter=100, tol=0.05), 12, 0.03
_IMAGINED_ITEMS, _MOST_SD = 2.0, 5.0  # Whose scores have an sd of 1; and a limit for rankings that all agree.
_MOST_ENTRIES, _CLEAR_GAIN = 200_000, 3.0


@dataclass(frozen=True, kw_only=True)
class PlackettLuce(OrderModel):
    """The best item is picked with a chance in proportion to exp(score), then the best of the rest, and so on.

    Tied or unranked items are in some order that is not known, and every such order is counted::

        score[i] ~ Normal(0, score_sd)

    Parameters
    ----------
    score_sd
        How much items differ. ``"auto"`` learns it from the rankings, and None gives maximum likelihood.

    Examples
    --------
    >>> import bayescrowd as bc
    >>> crowd = bc.PlackettLuce().simulate()
    >>> bool(bc.PlackettLuce().fit(crowd.data).scores.corr(crowd.truth) > 0.95)
    True
    """

    score_sd: float | Literal["auto"] | None = "auto"

    def __post_init__(self) -> None:
        if (sd := self.spread()) is not None:
            check_positive("score_sd, unless 'auto' or None,", sd)

    def define(self, graph: OrderGraph) -> None:
        graph.observe(utility=normal("score", 0, self.spread(), dims="item")[graph.item_index])

    def spread(self) -> float | None:
        """Return ``score_sd``, which is 1 before the data have decided it."""
        return 1.0 if self.score_sd == "auto" else self.score_sd

    def settled(self, data: Rankings) -> tuple[Model[Rankings, OrderFit], Notices]:
        """A scale has no usable joint mode, so MacKay's rule sets it, and every method then holds it."""
        if self.score_sd is None:
            _require_finite(data)
        if self.score_sd != "auto":
            return super().settled(data)
        sd, some = 1.0, sampled(data)
        with Progress("Learning how much items differ"):
            for _ in range(_MOST_ROUNDS):
                route = self.plain(sd).route(some)
                scores = (params := route.climb(route.start(), _ROUGH).params)["score"]
                known = route.score_information(params)
                n_known = (known / (known + sd**-2)).sum() * (1 - 1 / data.n_items)
                before, sd = (
                    sd,
                    min(np.sqrt((scores @ scores + _IMAGINED_ITEMS) / (n_known + _IMAGINED_ITEMS)), _MOST_SD),
                )
                if abs(np.log(sd / before)) < _SETTLED:
                    break
        return self._with(score_sd=float(f"{sd:.2g}")).settled(data)

    def plain(self, score_sd: float) -> "PlackettLuce":
        """Return the built-in model that this is, or is a variant of."""
        return PlackettLuce(score_sd=score_sd)

    def explain(self, fit: OrderFit) -> OrderFit:
        return fit if fit.has("reliability", "worker") else NoisyPlackettLuce().estimate(fit.data, _ROUGH)

    def require_priors(self) -> None:
        if self.score_sd is None and "score" not in dict(self.replaced_priors):
            raise DataError("without a prior on the scores there is nothing to draw from; give score_sd a value.")


@dataclass(frozen=True, kw_only=True)
class NoisyPlackettLuce(PlackettLuce):
    """A worker makes each ranking with care, as in `PlackettLuce`, or else shuffles the items.

    For worker w::

        care[w]        ~ Normal(logit(prior_reliability), care_sd)
        reliability[w] = sigmoid(care[w])                    (the chance that a ranking is made with care)

    Parameters
    ----------
    score_sd
        This is the same as for `PlackettLuce`.
    prior_reliability
        How often you expect a worker to rank with care.
    care_sd
        How much workers may differ in that, in logits.

    Examples
    --------
    >>> import numpy as np
    >>> import bayescrowd as bc
    >>> crowd = bc.NoisyPlackettLuce(score_sd=2.0).simulate(n_rankings=900)
    >>> found = bc.NoisyPlackettLuce().fit(crowd.data).workers()["reliability"]
    >>> bool(np.corrcoef(found, crowd.parameters["reliability"])[0, 1] > 0.8)
    True
    """

    prior_reliability: float = 0.8
    care_sd: float = 2.0

    def __post_init__(self) -> None:
        super().__post_init__()
        check_share("prior_reliability", self.prior_reliability)
        check_positive("care_sd", self.care_sd)

    def define(self, graph: OrderGraph) -> None:
        import pymc as pm

        score = normal("score", 0, self.spread(), dims="item")
        care = normal("care", logit(self.prior_reliability), self.care_sd, dims="worker")
        reliability = pm.Deterministic("reliability", pm.math.sigmoid(care), dims="worker")
        graph.observe(utility=score[graph.item_index], careful=reliability[graph.worker_index])

    def plain(self, score_sd: float) -> "NoisyPlackettLuce":
        return NoisyPlackettLuce(score_sd=score_sd, prior_reliability=self.prior_reliability, care_sd=self.care_sd)


@dataclass(frozen=True, kw_only=True)
class AutoOrders(OrderModel):
    """`NoisyPlackettLuce` if one share of careless rankings clearly explains them better, and else `PlackettLuce`."""

    def settled(self, data: Rankings) -> tuple[Model[Rankings, OrderFit], Notices]:
        some = sampled(data)
        pooled = replace(some, workers=some.workers[:1], worker_codes=0 * some.worker_codes)
        plain, heights = PlackettLuce().settled(data)[0], []
        for model in (plain, NoisyPlackettLuce(score_sd=1.5 * plain.settings()["score_sd"])):
            route = model.route(pooled)
            heights.append(route.log_likelihood(route.climb(route.start(), _ROUGH).params).sum())
        if heights[1] - heights[0] < _CLEAR_GAIN:
            return plain, ("Chose PlackettLuce, since no rankings seem to be made at random.",)
        return NoisyPlackettLuce().settled(data)[0], ("Chose NoisyPlackettLuce, since some rankings seem random.",)


def sampled(data: Rankings) -> Rankings:
    """Return enough of the rankings to decide a setting."""
    step = len(data.item_codes) // max(_MOST_ENTRIES, 20 * data.n_items) + 1
    return data if step == 1 else data.subset(data.task_codes % step == 0)


def _require_finite(data: Rankings) -> None:
    """Without a prior, every item must beat and lose to the rest, directly or through others."""
    starts = data.level_starts
    level = np.arange(len(starts) - 1, dtype=np.int32).repeat(np.diff(starts))
    has_lower = data.level_codes < data.level_codes[data.starts[1:] - 1][data.vote_codes]
    has_higher, steps = data.level_codes > 0, data.n_items + level  # A step joins one level to the next.
    sources = np.append(data.item_codes[has_lower], steps[has_higher] - 1)
    targets = np.append(steps[has_lower], data.item_codes[has_higher])
    if (parts := components(sources, targets, data.n_items + len(starts), "strong")[: data.n_items]).any():
        raise DataError(
            f"without a prior the scores have no finite estimate, since {listing(data.items[parts > 0])} never beat "
            "the rest, or never lost to them; give score_sd a value."
        )
