"""Workers who miss some tags and invent others, at rates that are pooled over the tags."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
from scipy.special import logit

from bayescrowd.core.graph import normal
from bayescrowd.core.model import Model
from bayescrowd.core.route import Notices
from bayescrowd.support.arrays import Dims
from bayescrowd.support.errors import check_positive, check_share
from bayescrowd.support.progress import Progress
from bayescrowd.tags.data import Tags
from bayescrowd.tags.fit import TagFit
from bayescrowd.tags.graph import TagGraph
from bayescrowd.tags.model import TagModel
from bayescrowd.tags.route import Logits

DIMS: Dims = dict.fromkeys(("usual_hit", "usual_false"), ())
DIMS |= dict.fromkeys(("tag_presence", "tag_hit", "tag_false"), ("tag",))
DIMS |= dict.fromkeys(("skill", "eagerness"), ("worker",))
_USUAL_SD, _PRESENCE, _PRESENCE_SD = 1.0, -1.5, 1.5
_RATES = {"prior_recall": 0.75, "prior_false_rate": 0.05}  # Before any answers, as in a simulation.
_FALSE_SHARE, _UNCHECKED_RECALL, _ENOUGH_TASKS = 0.1, 0.97, 10
_HELD, _MOST_CELLS = 1e-3, 300_000  # The sd of what is held; and the tasks times tags that decide it.


@dataclass(frozen=True, kw_only=True)
class PooledTags(TagModel):
    """A worker's misses and false ticks on all tags tell of the same skill and eagerness.

    For tag k and worker w, with a Normal prior on every term::

        logit P(k applies)          = tag_presence[k]
        logit P(tick | it does)     = usual_hit   + tag_hit[k]   + eagerness[w] + skill[w]
        logit P(tick | it does not) = usual_false + tag_false[k] + eagerness[w] - skill[w]

    A joint mode would bend the first two lines until the workers' terms could fit the most noise. So a point estimate
    holds them where a fit without those terms puts them, and a posterior learns them all together.

    Parameters
    ----------
    prior_recall, prior_false_rate
        The two chances of a tick that are expected before any answers. ``"auto"`` expects most ticks to be right,
        however rare they are.
    tag_sd, skill_sd, eagerness_sd
        How much tags and workers differ, in logits.

    Examples
    --------
    >>> import bayescrowd as bc
    >>> crowd = bc.PooledTags().simulate()
    >>> found = bc.PooledTags().fit(crowd.data).workers()["recall"]
    >>> bool(found.corr(crowd.parameters["recall"].to_series()) > 0.9)
    True
    """

    prior_recall: float | Literal["auto"] = "auto"
    prior_false_rate: float | Literal["auto"] = "auto"
    tag_sd: float = 0.3
    skill_sd: float = 0.6
    eagerness_sd: float = 0.8
    held: Mapping[str, Any] = field(default_factory=dict, repr=False)  # The terms that are not the workers'.

    def __post_init__(self) -> None:
        for name in _RATES:
            check_share(f"{name}, unless 'auto',", self._rate(name))
        for name in ("tag_sd", "skill_sd", "eagerness_sd"):
            check_positive(name, getattr(self, name))

    def define(self, graph: TagGraph) -> None:
        normals = self.normals(graph.posterior)
        terms = {name: normal(name, mean, sd, dims=DIMS[name]) for name, (mean, sd) in normals.items()}
        graph.observe(**self.logits(terms)._asdict())

    def settled(self, data: Tags) -> tuple[Model[Tags, TagFit], Notices]:
        rates = (data.ticks.sum(axis=0) + 0.5) / (data.n_votes + 1)
        chosen, notices = {"prior_recall": _RATES["prior_recall"], "prior_false_rate": _FALSE_SHARE * rates.mean()}, []
        if ((data.votes_by_task > 1) | data.is_gold).sum() < min(_ENOUGH_TASKS, data.n_tasks / 2):
            chosen = {"prior_recall": _UNCHECKED_RECALL, "prior_false_rate": _FALSE_SHARE * rates.min()}
            notices.append("Hardly any task has two answers, so workers cannot be judged and their tags are trusted.")
        chosen = {
            name: float(value if getattr(self, name) == "auto" else getattr(self, name))
            for name, value in chosen.items()
        }
        some = _as_one_worker(data)
        alike = PooledTags(**chosen, tag_sd=self.tag_sd, skill_sd=_HELD, eagerness_sd=_HELD)  # type: ignore[arg-type]
        with Progress("Learning the crowd's rates"):
            params = alike.route(some).rough_fit()
        held = {
            name: tuple(params[name].ravel().round(4).tolist()) for name, dims in DIMS.items() if "worker" not in dims
        }
        model, own = super(PooledTags, self._with(**chosen, held=held)).settled(data)
        return model, (*notices, *own)

    def normals(self, posterior: bool) -> dict[str, tuple[Any, float]]:
        """Return the mean and the sd of each term's prior."""
        means = *(logit(self._rate(name)) for name in _RATES), _PRESENCE, *[0.0] * 4
        sds = _USUAL_SD, _USUAL_SD, _PRESENCE_SD, self.tag_sd, self.tag_sd, self.skill_sd, self.eagerness_sd
        held = {name: (np.array(x) if DIMS[name] else x[0], _HELD) for name, x in self.held.items() if not posterior}
        return dict(zip(DIMS, zip(means, sds, strict=True), strict=True)) | held

    def logits(self, terms: dict[str, Any]) -> Logits:
        """It serves arrays and graphs alike."""
        skill, eagerness = terms["skill"][:, None], terms["eagerness"][:, None]
        return Logits(
            present=terms["tag_presence"],
            hit=terms["usual_hit"] + terms["tag_hit"] + eagerness + skill,
            false=terms["usual_false"] + terms["tag_false"] + eagerness - skill,
        )

    def _rate(self, name: str) -> float:
        return _RATES[name] if getattr(self, name) == "auto" else getattr(self, name)


def _as_one_worker(data: Tags) -> Tags:
    """Return enough of the tasks, with all their answers as one worker's."""
    step = data.gold_codes.size // max(_MOST_CELLS, 2000 * len(data.tags)) + 1
    some = data.subset(data.task_codes % step == 0)
    return replace(
        some, tasks=data.tasks[::step], task_codes=some.task_codes // step, gold_codes=data.gold_codes[::step],
        workers=data.workers[:1], worker_codes=0 * some.worker_codes,
    )  # fmt: skip
