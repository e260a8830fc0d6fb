"""A crowd of workers who resemble each other, on tasks that make them err together."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from bayescrowd.core import settings
from bayescrowd.core.columns import Names
from bayescrowd.core.graph import normal
from bayescrowd.core.route import Notices
from bayescrowd.core.terms import Terms, check_column, checked_columns, checked_terms
from bayescrowd.labels import context
from bayescrowd.labels.clarity import CLARITIES, SHARES
from bayescrowd.labels.context import Context
from bayescrowd.labels.data import Votes
from bayescrowd.labels.graph import LabelGraph
from bayescrowd.labels.logits import expected_logits, skill_pattern
from bayescrowd.labels.models.dawid_skene import DawidSkene
from bayescrowd.labels.models.with_copies import WithCopies
from bayescrowd.labels.one_sided import untied_by_silence
from bayescrowd.labels.scale import check_scale
from bayescrowd.labels.voices import Voices
from bayescrowd.support.arrays import Floats
from bayescrowd.support.errors import DataError, check_amount, check_flag, check_positive, check_share, show
from bayescrowd.support.progress import Progress

Sd = float | Literal["auto"]

# Where learning starts, and what a simulation uses.
_USUAL_SDS = {"skill": 1.0, "bias": 0.3, "worker_effect": 0.2, "sensitivity": 0.3}
OF_WORKERS = {"skill", "bias", "worker_effect"}  # What the groups' effects must be told from.
SHARED_SD = 0.5
_USUAL_SENSITIVITY = 0.45  # In units of skill.


@dataclass(frozen=True, kw_only=True)
class Hierarchical(WithCopies):
    """Workers are drawn around one shared confusion matrix, and a task's clarity moves them all at once.

    For task j, worker w, true class c and answer k::

        shared_effect    ~ Normal(log of a confusion matrix with prior_accuracy, 0.5)
        skill[w]         ~ Normal(0, skill_sd)
        bias[w]          ~ Normal(0, bias_sd)                     (one per answer)
        worker_effect[w] ~ Normal(0, worker_effect_sd)            (a matrix)
        sensitivity[w]   ~ Normal(0.45 * pattern, sensitivity_sd) (a matrix)
        truth[j]         ~ Categorical(prevalence)                (summed out)
        clarity[j]       = -sqrt(3), 0 or sqrt(3) with odds 1 : 4 : 1   (summed out)
        logit[c, k]      = shared_effect[c, k] + skill[w] * pattern[c, k] + bias[w, k] + worker_effect[w, c, k]
                           + clarity[j] * sensitivity[w, c, k]
        vote[j, w]       ~ Categorical(softmax(logit[truth[j]]))

    ``pattern`` is -1 for a wrong answer, or -sqrt|k - c| on a scale, less its row's mean. So each class has three
    subtypes of task, and workers with like sensitivities err on the same ones. Only the priors share a sum out
    among its terms; ``confusion``, which averages over clarity, is free of that choice.

    It also takes the settings of `LabelModel`.

    Parameters
    ----------
    prior_accuracy
        The accuracy you expect of the crowd.
    skill_sd, bias_sd, worker_effect_sd, sensitivity_sd
        How much workers differ. ``"auto"`` learns it with the effects integrated out, and every method then
        holds it fixed. ``fit.model`` has the values.
    ordinal
        Whether near errors are likelier than far ones. ``"auto"`` tries that if the labels have an order, and
        keeps it if the votes bear it out, since classes are often merely numbered.
    prevalence, prevalence_strength
        As for `DawidSkene`.
    expected_prevalence, prevalence_pull
        Shared errors can pass for a commoner class, so the votes alone settle a learned prevalence poorly. It is
        held near the expected shares by ``prevalence_pull`` imagined tasks. ``"auto"`` expects Dawid-Skene's.
    expected_answers
        The shares in which wrong answers are expected to fall.
    class_mix_sd
        How far the class shares may depend on who answered. Each worker has ``class_mix ~ Normal(0, class_mix_sd)``,
        and a task's class prior is the softmax of log ``prevalence`` plus the mean of its workers' ``class_mix``.
    referees
        Workers who get a task because of how others voted on it. They are left out of that mean.
    copies
        Groups of workers whose votes on a task together count as one. Unless it is None, so do a worker's repeats.
    anchor
        The prior is multiplied by the probability of the majority's label on each task, to this power: a number, or
        one for each class.
    topic
        A column of the votes' task table. Each worker's skill may differ by its levels, and each level be easier or
        harder for all, by ``topic_skill_sd`` and ``topic_ease_sd``. See docs/guides/disagreement.md.
    groups
        Columns of the votes' worker table, or ``"all"``, by which skill and leaning may differ.
    topics, group_terms
        The levels of the topic, and how the groups' columns are coded. The data decide them.
    discount
        With shared errors, the class probabilities of a task with n distinct voters are raised to the
        power ``n**-discount``.

    Examples
    --------
    >>> import bayescrowd as bc
    >>> crowd = bc.Hierarchical(skill_sd=0.5, prior_accuracy=0.8).simulate(n_tasks=1000, n_workers=60, seed=1)
    >>> fit = bc.Hierarchical().fit(crowd.data)
    >>> bool(0.3 < fit.model.skill_sd < 0.7)
    True
    """

    prior_accuracy: float = 0.7
    skill_sd: Sd = "auto"
    bias_sd: Sd = "auto"
    worker_effect_sd: Sd = "auto"
    sensitivity_sd: Sd = "auto"
    class_mix_sd: float = 0.0
    referees: Sequence[Hashable] = ()
    ordinal: bool | Literal["auto"] = "auto"
    expected_prevalence: settings.Prevalence = "auto"
    prevalence_pull: float = 200.0
    expected_answers: settings.Prevalence = "uniform"
    anchor: float | tuple[float, ...] = 0.0
    discount: float = 0.0
    topic: str | None = None
    groups: Names = None
    topic_skill_sd: Sd = field(default="auto", repr=False)
    topic_ease_sd: Sd = field(default="auto", repr=False)
    topics: tuple[str, ...] | None = field(default=None, repr=False)
    group_terms: Terms | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        check_share("prior_accuracy", self.prior_accuracy)
        for name, sd in self._given_sds().items():
            check_positive(f"{name}_sd, unless 'auto',", sd)
        check_amount("class_mix_sd", self.class_mix_sd)
        if not isinstance(self.referees, list | tuple):
            raise DataError(f"referees must be a list of workers, such as ['a', 'b'], not {show(self.referees)}.")
        self._keep(referees=tuple(self.referees))
        self._keep(anchor=tuple(np.ravel(self.anchor).tolist()) if np.ndim(self.anchor) else self.anchor)
        for strength in np.ravel(np.array(self.anchor, object)):
            check_amount("anchor", strength)
        check_amount("discount", self.discount)
        check_column("topic", self.topic)
        self._keep(groups=checked_columns("groups", self.groups), group_terms=checked_terms(self.group_terms))
        if self.discount and not self.shared_errors:
            raise DataError("discount is part of the shared errors; set shared_errors=True too.")
        if self.ordinal != "auto":
            check_flag("ordinal, unless 'auto',", self.ordinal)
        check_amount("prevalence_pull", self.prevalence_pull)
        if not isinstance(self.expected_prevalence, str) or self.expected_prevalence not in ("auto", "uniform"):
            if self.expected_prevalence is None or isinstance(self.expected_prevalence, str):
                raise DataError("expected_prevalence must be 'auto', 'uniform' or a share for each class.")
            self._keep(expected_prevalence=settings.checked_prevalence(self.expected_prevalence))

    def define(self, graph: LabelGraph) -> None:
        import pymc as pm

        prevalence, sds, matrix = self.define_prevalence(graph), self.sds(), ("true_label", "given_label")
        expected, pattern, usual_sensitivity = self.patterns(graph.votes.classes)
        shared = normal("shared_effect", expected, SHARED_SD, dims=matrix)
        skill = normal("skill", 0, sds["skill"], dims="worker")
        bias = normal("bias", 0, sds["bias"], dims=("worker", "given_label"))
        own = normal("worker_effect", 0, sds["worker_effect"], dims=("worker", *matrix))
        sensitivity = normal("sensitivity", usual_sensitivity, sds["sensitivity"], dims=("worker", *matrix))
        skill, bias, of_topic = Context(self, graph.votes).define(graph, skill, bias)
        logits = shared + skill[:, None, None] * pattern + bias[:, None, :] + own
        by_clarity, form = logits[:, :, None, :] + CLARITIES[:, None] * sensitivity[:, :, None, :], "log_confusion"
        if of_topic is not None:
            by_clarity = by_clarity[graph.worker_index] + of_topic[:, None, None, None] * pattern[:, None, :]
            form = "log_response"
        voices = self.voices(graph.votes)
        if self.class_mix_sd:
            mix = normal("class_mix", 0, self.class_mix_sd, dims=("worker", "true_label"))
            shares = pm.Data("vote_shares", voices.shares(self.referees), dims="vote")
            of_staff = graph.sum_by_task(shares[:, None] * mix[graph.worker_index])
            prevalence = pm.math.softmax(pm.math.log(prevalence) + of_staff, axis=-1)
        graph.observe(prevalence, subtypes=SHARES, **{form: pm.math.log_softmax(by_clarity, axis=-1)})
        if self.anchor:
            anchors = pm.Data("anchors", self.anchors(voices), dims=("task", "label"))
            pm.Potential("anchor", (anchors * pm.math.log_softmax(graph.log_terms, axis=-1)).sum())

    def anchors(self, voices: Voices) -> Floats:
        """Return how many imagined tasks with the same votes have each class, by task."""
        majority = voices.majority(least=1)
        if np.size(self.anchor) not in (1, majority.shape[1]):
            raise DataError(f"anchor must be one number, or one for each of the {majority.shape[1]} classes.")
        return np.asarray(self.anchor) * untied_by_silence(voices.votes, majority)

    def sharpness(self, votes: Votes, n_more: int = 0) -> Floats:
        return (self.voices(votes).tally.sum(axis=1) + n_more).clip(1) ** -self.discount

    def sds(self) -> dict[str, float]:
        """Return how much workers differ in each effect."""
        return self._usual_sds() | self._given_sds()

    def patterns(self, classes: pd.Index) -> tuple[Floats, Floats, Floats]:
        """Return the crowd's expected logits, what a unit of skill adds to them, and the usual sensitivity."""
        pattern = skill_pattern(len(classes), ordinal := self.ordinal != "auto" and bool(self.ordinal))
        pattern -= pattern.mean(axis=1, keepdims=True)
        leaning = np.log(len(classes) * np.asarray(settings.for_classes(self.expected_answers, classes)))
        expected = expected_logits(self.prior_accuracy, len(classes), ordinal) + leaning * (1 - np.eye(len(classes)))
        return expected, pattern, _USUAL_SENSITIVITY * pattern

    def pseudo_tasks(self, votes: Votes) -> Floats:
        expected = "uniform" if self.expected_prevalence == "auto" else self.expected_prevalence
        shares = np.asarray(settings.for_classes(expected, votes.classes))
        return self.prevalence_strength + self.prevalence_pull * shares

    def settle(self, data: Votes) -> tuple[Self, Notices]:
        model = self.in_context(data)
        with Progress("Learning how much workers differ"):
            if self.expected_prevalence == "auto" and self.prevalence is None:
                self.plain_route(data)  # Refuses what is too large, before any work.
                model = model.expecting(DawidSkene().route(data).rough_fit()["prevalence"])
            if self.ordinal == "auto" or len(self._given_sds()) < len(self._usual_sds()):
                model = model.learned(data)
        of_scale = check_scale(data, "Hierarchical(ordinal=True)") if model.ordinal else ()
        return model, (*of_scale, *Context(model, data).unused())

    def with_random_facts(self, votes: Votes, rng: np.random.Generator) -> Votes:
        return context.with_random_levels(self, super().with_random_facts(votes, rng), rng)

    def in_context(self, votes: Votes) -> Self:
        """Return the model with the topics and the groups' terms of these votes, unless it has its own."""
        context = Context(self, votes)
        return self._with(topics=context.topics, group_terms=context.terms)

    def expecting(self, shares: Floats) -> Self:
        """Return the model with these expected class shares."""
        return replace(self, expected_prevalence=tuple(float(f"{share:.3g}") for share in shares))

    def learned(self, votes: Votes, imagined: float = 4.0) -> Self:
        """Return the model with its scales and order decided under the standard priors."""
        may_be_ordinal = votes.ordered and votes.n_classes > 2
        choices = (False, True)[: 1 + may_be_ordinal] if self.ordinal == "auto" else (self.ordinal,)
        names = [name for name in self._usual_sds() if name not in self._given_sds()]
        routes = [replace(self, ordinal=choice).plain_route(votes) for choice in choices]
        (best, sds), widening = routes[0].learn_sds(routes, names, imagined), Context(self, votes).widening()
        sds |= {name: round(widening * sds[name], 2) for name in sds.keys() & OF_WORKERS}
        return replace(self, ordinal=choices[best], **{f"{name}_sd": sd for name, sd in sds.items()})

    def plain_route(self, votes: Votes) -> Any:
        """Return the compiled route of this model's workers, whatever its priors and layers."""
        settings = {name: getattr(self, name) for name in Hierarchical().settings()}
        return replace(Hierarchical(**settings), shared_errors=False, discount=0.0, features=None).route(votes)

    def _usual_sds(self) -> dict[str, float]:
        return _USUAL_SDS | (context.USUAL_SDS if self.topic and self.topics != () else {})

    def _given_sds(self) -> dict[str, float]:
        return {name: sd for name in self._usual_sds() if (sd := getattr(self, f"{name}_sd")) != "auto"}
