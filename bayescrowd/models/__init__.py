"""One module a model, and the table that gives each its command-line name."""

from collections.abc import Callable, Iterable
from functools import partial

from bayescrowd.data.comparisons import Comparisons
from bayescrowd.errors import DataError, check_choice
from bayescrowd.models.auto import Auto
from bayescrowd.models.base import LabelModel
from bayescrowd.models.dawid_skene import DawidSkene
from bayescrowd.models.glad import GLAD
from bayescrowd.models.hierarchical import Hierarchical
from bayescrowd.models.latent_trait import LatentTrait
from bayescrowd.models.mace import MACE
from bayescrowd.models.majority_vote import MajorityVote
from bayescrowd.models.mmce import MMCE
from bayescrowd.models.one_coin import OneCoin
from bayescrowd.models.pairwise.base import RankModel
from bayescrowd.models.pairwise.bradley_terry import BradleyTerry
from bayescrowd.models.pairwise.choice import choose
from bayescrowd.models.pairwise.noisy_bradley_terry import NoisyBradleyTerry

MODELS: dict[str, Callable[[], LabelModel]] = {
    "auto": Auto,
    "mv": MajorityVote,
    "one-coin": OneCoin,
    "mace": MACE,
    "ds": DawidSkene,
    "glad": GLAD,
    "mmce": MMCE,
    "mmce-ordinal": partial(MMCE, ordinal=True),
    "latent-trait": LatentTrait,
    "hierarchical": Hierarchical,
}
RANK_MODELS: dict[str, Callable[[Comparisons], RankModel]] = {
    "auto": choose,
    "bt": lambda _: BradleyTerry(),
    "noisy-bt": lambda _: NoisyBradleyTerry(),
}


def label_model(model: str | LabelModel) -> LabelModel:
    """Return a label model as it is, or the one that a name stands for."""
    if isinstance(model, LabelModel):
        return model
    _check_name(model, MODELS)
    return MODELS[model]()


def rank_model(model: str | RankModel, pairs: Comparisons) -> RankModel:
    """Return a pairwise model as it is, or the one that a name stands for on these comparisons."""
    if isinstance(model, RankModel):
        return model
    _check_name(model, RANK_MODELS)
    return RANK_MODELS[model](pairs)


def _check_name(model: object, names: Iterable[str]) -> None:
    if isinstance(model, type):
        raise DataError(f"model must be a model, not its class; write {model.__name__}().")
    check_choice("model", model, names)


def model_classes() -> dict[str, type]:
    """Return the models' classes by the names under which saved fits refer to them."""
    classes: set[type] = {BradleyTerry, NoisyBradleyTerry, *(type(make()) for make in MODELS.values())}
    return {model_class.__name__: model_class for model_class in classes}
