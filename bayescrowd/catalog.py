"""One module a model, and the table that gives each its command-line name."""

from collections.abc import Callable, Iterable
from functools import partial

from bayescrowd.labels.model import LabelModel
from bayescrowd.labels.models.auto import Auto
from bayescrowd.labels.models.dawid_skene import DawidSkene
from bayescrowd.labels.models.glad import GLAD
from bayescrowd.labels.models.hierarchical import Hierarchical
from bayescrowd.labels.models.latent_trait import LatentTrait
from bayescrowd.labels.models.mace import MACE
from bayescrowd.labels.models.majority_vote import MajorityVote
from bayescrowd.labels.models.mmce import MMCE
from bayescrowd.labels.models.one_coin import OneCoin
from bayescrowd.rankings.data import Comparisons
from bayescrowd.rankings.model import RankModel
from bayescrowd.rankings.models.auto import choose
from bayescrowd.rankings.models.bradley_terry import BradleyTerry
from bayescrowd.rankings.models.noisy_bradley_terry import NoisyBradleyTerry
from bayescrowd.support.errors import DataError, check_choice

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
