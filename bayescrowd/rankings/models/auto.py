"""The pairwise model that ``auto`` stands for."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from bayescrowd.core.options import ROUGH
from bayescrowd.core.route import Notices
from bayescrowd.rankings.data import Comparisons
from bayescrowd.rankings.fit import RankFit
from bayescrowd.rankings.links import Links
from bayescrowd.rankings.models import evidence
from bayescrowd.rankings.models.bradley_terry import BradleyTerry
from bayescrowd.rankings.models.noisy_bradley_terry import NoisyBradleyTerry
from bayescrowd.rankings.models.readers import WithReaders
from bayescrowd.rankings.spread import spread_of
from bayescrowd.rankings.terms import of_workers
from bayescrowd.support.errors import listing

_ENOUGH_VOTES = 5  # With fewer, NoisyBT fits noise in each worker, and ranks worse than Bradley-Terry.
_ENOUGH_SHARE = 0.25
_OF_READERS = 1.5  # Those who read see parts this much further apart than the whole crowd does.
_CLEAR_GAIN = 5.0  # In log density: a position effect about three standard errors from zero.
_BUSY = 50  # Votes by a typical vote's worker.
_COULD_LEAN = 10  # Fewer votes could not show a position effect, however their sides were chosen.
_WIDE_DRIFT = 0.25  # In logits, for a typical item. Less is not worth a notice.


@dataclass(frozen=True, kw_only=True)
class AutoRanking(WithReaders):
    """NoisyBT if workers can be judged and else Bradley-Terry, with the settings that Bradley-Terry's fits call for.

    Thinly linked parts may lie apart, each unlinked group has its own rate of ties, and there is a position effect if
    it is clear or asked for. Busy judges each get their own, if they clearly differ.
    """

    def settle(self, data: Comparisons) -> tuple[WithReaders, Notices]:
        model = BradleyTerry(
            ties=self.ties, position_effect=self.position_effect, covariates=self.covariates,
            task_effects=self.task_effects,
        )  # fmt: skip
        if model.tie_rule(data) == "model" and model.links(data).n_groups > 1:
            model = replace(model, ties_by_group=True)
        # The links come first, or a position effect would make up for the gaps that the prior had flattened.
        model = self._with_link_sd(model, data)
        if data.sided and not self.position_effect and (leaning := _with_position(model, data)):
            model = self._with_link_sd(leaning, data)
        n_votes = data.votes_by_worker()
        can_judge = data.n_workers > 1 and np.average(n_votes >= _ENOUGH_VOTES, weights=n_votes) >= _ENOUGH_SHARE
        model = _with_own_positions(model, data) if can_judge else model
        model = replace(model, by=self.by, category_sd=self.category_sd).with_categories(data)
        chosen = _among_readers(model) if can_judge else model
        return chosen, (*_of_links(chosen, data), *_of_sides(chosen, data))

    def drops_ties(self, pairs: Comparisons) -> bool:
        return self.ties == "drop"

    def review(self, fit: RankFit) -> RankFit:
        return fit.model.review(fit)

    def _with_link_sd(self, model: BradleyTerry, pairs: Comparisons) -> BradleyTerry:
        if "score" in dict(self.replaced_priors):
            return model
        links, sds = model.links(pairs), evidence.link_sds(model, pairs)
        if links.n_groups == 1 or not sds:
            return replace(model, link_sd=sds.get(0, 0.0))
        return replace(model, link_sd=dict(zip(_first_items(model, pairs)[list(sds)], sds.values(), strict=True)))


def _with_position(model: BradleyTerry, pairs: Comparisons) -> BradleyTerry | None:
    """Return the model with a position effect for each group whose sides vary and that clearly shows one.

    Groups share one effect only if that is clearly better still, as when each is too small to show it alone.
    """
    if not (varied := (links := model.links(pairs)).sides_vary).any():
        return None
    without, shared = evidence.heights(model, pairs), replace(model, position_effect=True)
    of_shared = (evidence.heights(shared, pairs) - without)[varied].sum()
    if links.n_groups == 1:
        return shared if of_shared > _CLEAR_GAIN else None
    names = _first_items(model, pairs)
    gains = evidence.heights(replace(model, position_effect=list(names[varied])), pairs) - without
    if of_shared > gains[clear := gains > _CLEAR_GAIN].sum() + _CLEAR_GAIN:
        return shared
    return replace(model, position_effect=list(names[clear])) if clear.any() else None


def _with_own_positions(model: BradleyTerry, pairs: Comparisons) -> BradleyTerry:
    """Return the model with a position effect for each worker, unless not reading explains their leanings as well."""
    n_votes, links = pairs.votes_by_worker(), model.links(pairs)
    groups_differ = _fixed_sides(links).any() or model.leaning_groups(pairs) is not None
    if groups_differ or not (pairs.sided and links.sides_vary.any()) or np.average(n_votes, weights=n_votes) < _BUSY:
        return model
    route = model.route(pairs)
    spread = spread_of(of_workers(pairs.worker_codes, pairs.n_workers), route, route.rough_fit(), pairs.n_workers)
    if spread.gain < _CLEAR_GAIN:
        return model
    leaning = replace(model, position_effect=True, position_sd=spread.sd)
    with_them, without = (_among_readers(each).estimate(pairs, ROUGH).log_density or 0 for each in (leaning, model))
    volume = np.log(2 * np.pi / (spread.information + (_OF_READERS * spread.sd) ** -2)).sum() / 2
    return leaning if with_them + volume > without + _CLEAR_GAIN else model


def _first_items(model: WithReaders, pairs: Comparisons) -> pd.Index:
    """Return an item of each group. Unlike its number, that still names the group once comparisons are added."""
    return pairs.items[np.unique(model.links(pairs).groups, return_index=True)[1]]


def _among_readers(model: BradleyTerry) -> NoisyBradleyTerry:
    def sharper(sd: float) -> float:
        return float(f"{_OF_READERS * sd:.2g}")

    settings, sds = {name: x for name, x in model.settings().items() if name != "score_sd"}, model.link_sd
    link_sd = {item: sharper(sd) for item, sd in sds.items()} if isinstance(sds, Mapping) else sharper(sds)
    settings |= {name: sharper(x) for name in ("position_sd", "category_sd") if (x := settings[name]) != "auto"}
    return replace(NoisyBradleyTerry(**settings), link_sd=link_sd)


def _of_links(model: WithReaders, pairs: Comparisons) -> Notices:
    sds, wide = model.link_sds(pairs), {}
    for group, drift in model.links(pairs).drifts.items() if sds.any() else ():
        if sds[group] * np.linalg.norm(drift.sds) > _WIDE_DRIFT * np.sqrt(len(drift.items)):
            wide[group + 1] = sds[group]
    if not wide:
        return ()
    where = "the ranking" if len(sds) == 1 else _groups(wide)
    size = " to ".join(f"{sd:g}" for sd in sorted({min(wide.values()), max(wide.values())}))
    return (
        f"Few comparisons link some parts of {where}, so the prior lets those parts lie apart: by about {size} logits "
        "across the thinnest link (link_sd), as the votes suggest.",
    )


def _of_sides(model: WithReaders, pairs: Comparisons) -> Notices:
    if not pairs.sided or (model.position_effect and model.leaning_groups(pairs) is None):
        return ()
    links = model.links(pairs)
    if not (fixed := _fixed_sides(links)).any():
        return ()
    where = "" if links.n_groups == 1 else f" in {_groups(np.flatnonzero(fixed) + 1)}"
    return (
        f"No position effect was fitted{where}: the left item always comes first in one order of the items, such as "
        "by name, so the votes cannot tell such an effect from the scores.",
    )


def _fixed_sides(links: Links) -> np.ndarray:
    """Return which groups have enough votes to show a position effect, were their sides not fixed."""
    return ~links.sides_vary & (np.bincount(links.groups[links.left], links.n_votes, links.n_groups) >= _COULD_LEAN)


def _groups(numbers: Collection[object]) -> str:
    return f"group{'s' * (len(numbers) > 1)} {listing(numbers)}"
