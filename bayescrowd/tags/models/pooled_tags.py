"""Workers who miss some tags and invent others, at rates that are pooled over the tags."""

from dataclasses import dataclass
from typing import Any

from scipy.special import logit

from bayescrowd.core.graph import normal
from bayescrowd.support.arrays import Dims
from bayescrowd.support.errors import check_positive, check_share
from bayescrowd.tags.graph import TagGraph
from bayescrowd.tags.model import TagModel
from bayescrowd.tags.route import Logits

DIMS: Dims = dict.fromkeys(("usual_hit", "usual_false"), ())
DIMS |= dict.fromkeys(("tag_presence", "tag_hit", "tag_false"), ("tag",))
DIMS |= dict.fromkeys(("skill", "eagerness"), ("worker",))
_USUAL_SD, _PRESENCE, _PRESENCE_SD = 1.0, -1.5, 1.5


@dataclass(frozen=True, kw_only=True)
class PooledTags(TagModel):
    """A worker's misses and false ticks on all tags tell of the same skill and eagerness.

    For tag k and worker w, with a Normal prior on every term::

        logit P(k applies)          = tag_presence[k]
        logit P(tick | it does)     = usual_hit   + tag_hit[k]   + eagerness[w] + skill[w]
        logit P(tick | it does not) = usual_false + tag_false[k] + eagerness[w] - skill[w]

    Parameters
    ----------
    prior_recall, prior_false_rate
        The two chances of a tick that are expected before any answers.
    tag_sd, skill_sd, eagerness_sd
        How much tags and workers differ, in logits.

    Examples
    --------
    >>> crowd = PooledTags().simulate()
    >>> found = PooledTags().fit(crowd.data).workers()["recall"]
    >>> bool(found.corr(crowd.parameters["recall"].to_series()) > 0.9)
    True
    """

    prior_recall: float = 0.7
    prior_false_rate: float = 0.05
    tag_sd: float = 0.3
    skill_sd: float = 0.6
    eagerness_sd: float = 0.8

    def __post_init__(self) -> None:
        for name in ("prior_recall", "prior_false_rate"):
            check_share(name, getattr(self, name))
        for name in ("tag_sd", "skill_sd", "eagerness_sd"):
            check_positive(name, getattr(self, name))

    def define(self, graph: TagGraph) -> None:
        terms = {name: normal(name, mean, sd, dims=DIMS[name]) for name, (mean, sd) in self.normals().items()}
        graph.observe(**self.logits(terms)._asdict())

    def normals(self) -> dict[str, tuple[float, float]]:
        """Return the mean and the sd of each term's prior."""
        means = logit(self.prior_recall), logit(self.prior_false_rate), _PRESENCE, *[0.0] * 4
        sds = _USUAL_SD, _USUAL_SD, _PRESENCE_SD, self.tag_sd, self.tag_sd, self.skill_sd, self.eagerness_sd
        return dict(zip(DIMS, zip(means, sds, strict=True), strict=True))

    def logits(self, terms: dict[str, Any]) -> Logits:
        """It serves arrays and graphs alike."""
        skill, eagerness = terms["skill"][:, None], terms["eagerness"][:, None]
        return Logits(
            present=terms["tag_presence"],
            hit=terms["usual_hit"] + terms["tag_hit"] + eagerness + skill,
            false=terms["usual_false"] + terms["tag_false"] + eagerness - skill,
        )
