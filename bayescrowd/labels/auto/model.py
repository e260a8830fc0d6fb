"""The label model for those who choose none."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bayescrowd.core.columns import Names
from bayescrowd.core.route import Notices
from bayescrowd.core.terms import check_column, checked_columns
from bayescrowd.labels import caveats
from bayescrowd.labels.auto.copies import find_copies
from bayescrowd.labels.auto.dealing import as_dealt
from bayescrowd.labels.auto.readings import Reading, keeping_every_class, safest
from bayescrowd.labels.auto.thinning import shows_referees, thinned
from bayescrowd.labels.context import with_random_levels
from bayescrowd.labels.data import Votes
from bayescrowd.labels.dependence import edges, independent_reading
from bayescrowd.labels.error_prior import ErrorPrior
from bayescrowd.labels.fit import LabelFit
from bayescrowd.labels.model import LabelModel
from bayescrowd.labels.models.dawid_skene import DawidSkene
from bayescrowd.labels.models.hierarchical import Hierarchical
from bayescrowd.labels.models.mace import MACE
from bayescrowd.labels.models.one_coin import OneCoin
from bayescrowd.labels.one_sided import find_rules
from bayescrowd.labels.voices import Copies, Voices
from bayescrowd.support.arrays import Floats, most_probable, normalise
from bayescrowd.support.errors import listing, plural
from bayescrowd.support.progress import Progress

_MOST_CLASSES = 20
_LEAST_PULL, _PULL = 20.0, 0.3  # The expected class shares count as this many tasks, and this share of the real ones.
# Ever closer to the majority. The last can follow it even where a source gives only one label.
_ANCHORED: tuple[dict[str, Any], ...] = ({"anchor": 0.3}, {"anchor": 1.0}, {"anchor": 1.0, "class_mix_sd": 3.0})
_NO_SKILL, _FAVOURITE = 0.2, 0.25  # Of a good worker's lead over chance, and an answer's share above the usual.
_IMAGINED_EFFECTS = 0.3  # So few that even five workers can show themselves to be alike.
_ALIKE = 200.0  # Imagined votes.
_DISCOUNT, _MOST_DISCOUNT = 4.0, 0.7  # For each unit of the residual correlation.
_IF_CAUTIOUS = 2.0  # Where the free model fails, workers have more in common than that correlation shows.


@dataclass(frozen=True, kw_only=True)
class Auto(LabelModel):
    """The default label model. How it gets its labels and probabilities may improve from one release to the next.

    At present it fits `Hierarchical` with shared errors, or `MACE` with them if there are over 20 classes. The votes
    decide the settings: who copies whom, whether the classes depend on who answered, how closely to follow the
    majority, and how far workers err together. ``fit.model`` has them, and ``fit.notices`` says them in words.

    Parameters
    ----------
    features
        Columns of the votes' task table that predict a task's class, or ``"all"``.
    topic
        A column of that table by which workers' skills may differ.
    groups
        Columns of the votes' worker table by which skill and leaning may differ. See ``fit.effects()``.

    Examples
    --------
    >>> import bayescrowd as bc
    >>> crowd = bc.Hierarchical(prior_accuracy=0.8).simulate(n_tasks=300, seed=1)
    >>> fit = bc.Auto().fit(crowd.data)
    >>> bool((fit.labels == crowd.truth).mean() > 0.85), type(fit.model).__name__
    (True, 'Hierarchical')
    """

    shared_errors: bool = True
    topic: str | None = None
    groups: Names = None

    def __post_init__(self) -> None:
        super().__post_init__()
        check_column("topic", self.topic)
        self._keep(groups=checked_columns("groups", self.groups))

    def settle(self, data: Votes) -> tuple[LabelModel, Notices]:
        with Progress("Choosing the model"):
            copies, unchecked = suspects = find_copies(data)
            base = Hierarchical(copies=copies, topic=self.topic, groups=self.groups).in_context(data)
            part = thinned(data)
            first, *cautious = (
                _with_matrices(base, data, part) if self._has_matrices(data) else _with_skills(part, copies)
            )
            free = Reading.of(first, part)
            reading = safe = safest(free, cautious, part)
            if isinstance(first, Hierarchical):
                reading = keeping_every_class(safe, part)
            model, probabilities = reading.model, reading.on(data)
            if isinstance(model, Hierarchical):
                model = replace(model, prevalence_pull=_pull(data))
            n_differing = 0 if reading is free else data.total(probabilities.argmax(1) != free.on(data).argmax(1))
            notices = [_choice(model, n_differing), *model.settle(data)[1]]
            if self.shared_errors:
                boost = 1.0 if safe is free else _IF_CAUTIOUS
                voices = Voices.of(
                    data, (*copies, *unchecked)
                )  # Unchecked experts cannot show that they are independent.
                prior = ErrorPrior.of(self, voices, probabilities, reading.confusion, boost)
                model, notices = replace(model, **prior.settings), [*notices, *prior.notices]
                if isinstance(model, Hierarchical):
                    model = replace(model, discount=round(min(_DISCOUNT * prior.correlation, _MOST_DISCOUNT), 2))
        model = replace(model, features=self.features, feature_sd=self.feature_sd, feature_terms=self.feature_terms)
        return model, (*notices, *suspects.notices())

    def review(self, fit: LabelFit) -> LabelFit:
        fit = fit.model.review(fit)
        return fit.noting(*caveats.without_gold(fit))

    def fast_route(self, data: Votes, posterior: bool = False) -> Any:
        """Before anything is learned, as in a simulation, the model is the one that the number of classes decides."""
        settings = {name: value for name, value in self.settings().items() if value is not None}
        model = (Hierarchical if self._has_matrices(data) else MACE)(**settings)
        return model.with_priors(**dict(self.replaced_priors)).route(data, posterior)

    def with_random_facts(self, votes: Votes, rng: np.random.Generator) -> Votes:
        return with_random_levels(self, super().with_random_facts(votes, rng), rng)

    def _has_matrices(self, votes: Votes) -> bool:
        return bool(votes.n_classes <= _MOST_CLASSES or self.topic or self.groups)


def _with_matrices(base: Hierarchical, votes: Votes, part: Votes) -> list[LabelModel]:
    """Return the hierarchical model with its scales learned on a ``part`` of the votes, and ever more cautious ones."""
    answers = normalise(1 + votes.total(base.voices(votes).tally))
    model = replace(base, expected_answers=tuple(float(f"{x:.3g}") for x in answers))
    dealt = part if shows_referees(part) else votes
    model = replace(model.expecting(_expected_shares(base.voices(part))), prevalence_pull=_pull(dealt))
    model = as_dealt(model, dealt.without_gold())  # Gold would pass its shared errors off as differences between tasks.
    model = replace(model, prevalence_pull=_pull(part)).learned(part.without_gold(), _IMAGINED_EFFECTS)
    # The last would take a group's leaning for the classes of its tasks.
    anchored = _ANCHORED[:-1] if model.groups and not find_rules(votes).any() else _ANCHORED
    return [model, *(replace(model, **settings) for settings in anchored)]


def _pull(votes: Votes) -> int:
    """Shared errors can pass for a commoner class however many tasks there are, so the pull grows with their number."""
    return round(_LEAST_PULL + _PULL * votes.n_tasks)


def _expected_shares(voices: Voices) -> Floats:
    """Return the median of three estimates of the class shares, each of which has its own way of going wrong.

    Noise draws the majority's toward equal shares, a bias draws those of one coin for all workers away from them, and
    shared errors mislead Dawid-Skene. Guessers with a favourite answer have no say in the majority.
    """
    votes = voices.distinct()
    skills, answers = edges(independent_reading(votes)[1]), votes.answers_by_worker()
    good = np.quantile(skills, 0.75, weights=answers.sum(axis=1), method="inverted_cdf")
    guesses = skills < _NO_SKILL * good.clip(0)
    has_favourite = (normalise(answers) - normalise(answers[~guesses].sum(axis=0))).max(axis=1) > _FAVOURITE
    says = np.where(guesses & has_favourite, 1e-3, 1.0)[voices.votes.worker_codes]
    tally = voices.votes.tally(says * voices.weights)
    by_majority = normalise(1 + votes.total(normalise(most_probable(tally) * tally)))
    if not voices.majority().any():
        return by_majority
    as_one = replace(votes, workers=votes.workers[:1], worker_codes=np.zeros_like(votes.worker_codes))
    routes = OneCoin(prevalence=None).route(as_one), DawidSkene().route(votes)
    return normalise(np.median([by_majority, *(route.rough_fit()["prevalence"] for route in routes)], axis=0))


def _with_skills(votes: Votes, copies: Copies) -> list[LabelModel]:
    """Return MACE, and a model of like workers and equal classes, which gives nearly the majority's labels."""
    tally = Voices.of(votes, copies).tally
    agreement = float(np.clip(votes.total(tally.max(axis=1)) / votes.total(tally).sum(), 0.1, 0.9).round(2))
    alike = OneCoin(prior_accuracy=agreement, prior_strength=_ALIKE, copies=copies)
    return [MACE(copies=copies), alike]


def _choice(model: LabelModel, n_differing: int) -> str:
    if isinstance(model, Hierarchical):
        parts = {
            "the labels as a scale": model.ordinal,
            "class shares that may depend on who answered": model.class_mix_sd,
        }
        chosen_parts = " and ".join(part for part, is_on in parts.items() if is_on)
        text = (
            f"Chose the hierarchical model, with {chosen_parts}." if chosen_parts else "Chose the hierarchical model."
        )
    else:
        text = (
            f"Chose {model.describe()}, since over {_MOST_CLASSES} classes are too many for one confusion matrix per "
            "worker."
        )
    if isinstance(model, Hierarchical) and model.referees:
        text += f" It assumes that the others' votes decided which tasks went to {listing(model.referees, 5)}."
    if n_differing:
        text += (
            " It stays close to the majority, since the votes do not support a less constrained fit, which differs on "
            f"{plural(n_differing, 'task')}."
        )
    return text
