"""The pairwise model that ``auto`` stands for."""

from dataclasses import dataclass, replace

import numpy as np

from bayescrowd.core.route import Notices
from bayescrowd.rankings.data import Comparisons
from bayescrowd.rankings.fit import RankFit
from bayescrowd.rankings.models import evidence
from bayescrowd.rankings.models.bradley_terry import BradleyTerry
from bayescrowd.rankings.models.noisy_bradley_terry import NoisyBradleyTerry
from bayescrowd.rankings.models.readers import WithReaders
from bayescrowd.support.errors import listing, plural

_ENOUGH_VOTES = 5  # With fewer, NoisyBT fits noise in each worker, and ranks worse than Bradley-Terry.
_ENOUGH_SHARE = 0.25
_CLEAR_GAIN = 5.0  # In log density: a position effect about three standard errors from zero.
_COULD_LEAN = 10  # Fewer votes could not show a position effect, however their sides were chosen.
_WIDE_DRIFT = 0.25  # In logits, for a typical item. Less is not worth a notice.


@dataclass(frozen=True, kw_only=True)
class AutoRanking(WithReaders):
    """NoisyBT if workers can be judged and else Bradley-Terry, with the settings that Bradley-Terry's fits call for.

    Thinly linked parts may lie apart, each unlinked group has its own rate of ties, and there is a position effect if
    it is clear or asked for.
    """

    def settle(self, data: Comparisons) -> tuple[WithReaders, Notices]:
        model = BradleyTerry(
            ties=self.ties, position_effect=self.position_effect, covariates=self.covariates,
            task_effects=self.task_effects,
        )  # fmt: skip
        if model.tie_rule(data) == "model" and model.links(data).n_groups > 1:
            model = replace(model, by_group=("tie_effect",))
        # The links come first, or a position effect would make up for the gaps that the prior had flattened.
        model = self._with_link_sd(model, data)
        if data.sided and not self.position_effect and (leaning := _with_position(model, data)):
            model = self._with_link_sd(leaning, data)
        notices = (*_of_links(model, data), *_of_sides(model, data))
        n_votes = data.votes_by_worker()
        if data.n_workers > 1 and np.average(n_votes >= _ENOUGH_VOTES, weights=n_votes) >= _ENOUGH_SHARE:
            return NoisyBradleyTerry(**{name: x for name, x in model.settings().items() if name != "score_sd"}), notices
        return model, notices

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
        return replace(model, link_sd={pairs.items[links.drifts[group].items[0]]: sd for group, sd in sds.items()})


def _with_position(model: BradleyTerry, pairs: Comparisons) -> BradleyTerry | None:
    """Return the model with a position effect, shared or by group, if the groups whose sides vary clearly show one."""
    if not (varied := (links := model.links(pairs)).sides_vary).any():
        return None
    choices = [(shared := replace(model, position_effect=True), 1)]
    if links.n_groups > 1:
        choices.append((replace(shared, by_group=(*model.by_group, "position_effect")), int(varied.sum())))
    without = evidence.heights(model, pairs)
    gains = [(evidence.heights(each, pairs) - without)[varied].sum() - n * _CLEAR_GAIN for each, n in choices]
    return choices[np.argmax(gains)][0] if max(gains) > 0 else None


def _of_links(model: BradleyTerry, pairs: Comparisons) -> Notices:
    sds, wide = model.link_sds(pairs), {}
    for group, drift in model.links(pairs).drifts.items() if sds.any() else ():
        if sds[group] * np.linalg.norm(drift.sds) > _WIDE_DRIFT * np.sqrt(len(drift.items)):
            wide[group + 1] = sds[group]
    if not wide:
        return ()
    where = "the ranking" if len(sds) == 1 else f"group{'s' * (len(wide) > 1)} {listing(wide)}"
    size = " to ".join(f"{sd:g}" for sd in sorted({min(wide.values()), max(wide.values())}))
    return (
        f"Few comparisons link some parts of {where}, so the prior lets those parts lie apart: by about {size} logits "
        "across the thinnest link (link_sd), as the votes suggest.",
    )


def _of_sides(model: BradleyTerry, pairs: Comparisons) -> Notices:
    if not pairs.sided or (model.position_effect and "position_effect" not in model.by_group):
        return ()
    links = model.links(pairs)
    fixed = ~links.sides_vary & (np.bincount(links.groups[links.left], links.n_votes, links.n_groups) >= _COULD_LEAN)
    if not fixed.any():
        return ()
    where = "" if links.n_groups == 1 else f" in {plural(fixed.sum(), 'group')} ({listing(np.flatnonzero(fixed) + 1)})"
    return (
        f"No position effect was fitted{where}: the left item always comes first in one order of the items, such as "
        "by name, so the votes cannot tell such an effect from the scores.",
    )
