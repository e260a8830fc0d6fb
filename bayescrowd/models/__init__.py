"""One module a model, and the table that gives each its command-line name."""

from collections.abc import Callable
from functools import partial

from bayescrowd.data.comparisons import Comparisons
from bayescrowd.models.base import LabelModel
from bayescrowd.models.dawid_skene import DawidSkene
from bayescrowd.models.glad import GLAD
from bayescrowd.models.latent_trait import LatentTrait
from bayescrowd.models.majority_vote import MajorityVote
from bayescrowd.models.mmce import MMCE
from bayescrowd.models.pairwise.base import RankModel
from bayescrowd.models.pairwise.bradley_terry import BradleyTerry
from bayescrowd.models.pairwise.choice import choose
from bayescrowd.models.pairwise.noisy_bradley_terry import NoisyBradleyTerry

MODELS: dict[str, Callable[[], LabelModel]] = {
    "auto": DawidSkene,
    "mv": MajorityVote,
    "ds": DawidSkene,
    "glad": GLAD,
    "mmce": MMCE,
    "mmce-ordinal": partial(MMCE, ordinal=True),
    "latent-trait": LatentTrait,
}
RANK_MODELS: dict[str, Callable[[Comparisons], RankModel]] = {
    "auto": choose,
    "bt": lambda _: BradleyTerry(),
    "noisy-bt": lambda _: NoisyBradleyTerry(),
}


def model_classes() -> dict[str, type]:
    """Return the models' classes by the names under which saved fits refer to them."""
    classes: set[type] = {BradleyTerry, NoisyBradleyTerry, *(type(make()) for make in MODELS.values())}
    return {model_class.__name__: model_class for model_class in classes}
