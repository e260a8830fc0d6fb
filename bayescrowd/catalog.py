"""The built-in models: their command-line names, and their compiled routes."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from bayescrowd.core.model import FAST_ROUTES
from bayescrowd.labels.auto.model import Auto
from bayescrowd.labels.fast.dawid_skene import DawidSkeneRoute
from bayescrowd.labels.fast.glad import GladRoute
from bayescrowd.labels.fast.hierarchical import HierarchicalRoute
from bayescrowd.labels.fast.latent_trait import LatentTraitRoute
from bayescrowd.labels.fast.mace import MaceRoute
from bayescrowd.labels.fast.mmce import MmceRoute
from bayescrowd.labels.fast.one_coin import OneCoinRoute
from bayescrowd.labels.fast.shared_errors import with_layers
from bayescrowd.labels.model import LabelModel
from bayescrowd.labels.models.dawid_skene import DawidSkene
from bayescrowd.labels.models.glad import GLAD
from bayescrowd.labels.models.hierarchical import Hierarchical
from bayescrowd.labels.models.latent_trait import LatentTrait
from bayescrowd.labels.models.mace import MACE
from bayescrowd.labels.models.majority_vote import MajorityVote
from bayescrowd.labels.models.mmce import MMCE
from bayescrowd.labels.models.one_coin import OneCoin
from bayescrowd.rankings.fast.bradley_terry import BradleyTerryRoute
from bayescrowd.rankings.fast.noisy_bradley_terry import NoisyRoute
from bayescrowd.rankings.model import RankModel
from bayescrowd.rankings.models.auto import AutoRanking
from bayescrowd.rankings.models.bradley_terry import BradleyTerry
from bayescrowd.rankings.models.noisy_bradley_terry import NoisyBradleyTerry
from bayescrowd.rankings.models.with_gold import WithGold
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
RANK_MODELS: dict[str, Any] = {"auto": AutoRanking, "bt": BradleyTerry, "noisy-bt": NoisyBradleyTerry}
# The names under which saved fits refer to the models.
CLASSES: dict[str, Any] = {c.__name__: c for c in [*MODELS.values(), *RANK_MODELS.values()] if isinstance(c, type)}
CLASSES[WithGold.__name__] = RankModel.OF_GOLD = WithGold

_LABEL_ROUTES: dict[type, Any] = {
    OneCoin: OneCoinRoute, MACE: MaceRoute, DawidSkene: DawidSkeneRoute, GLAD: GladRoute, MMCE: MmceRoute,
    LatentTrait: LatentTraitRoute, Hierarchical: HierarchicalRoute,
}  # fmt: skip
FAST_ROUTES.update({model: partial(with_layers, route) for model, route in _LABEL_ROUTES.items()})
FAST_ROUTES.update({BradleyTerry: BradleyTerryRoute, NoisyBradleyTerry: NoisyRoute, WithGold: BradleyTerryRoute})


def label_model(model: str | LabelModel) -> LabelModel:
    """Return a label model as it is, or the one that a name stands for."""
    return model if isinstance(model, LabelModel) else _named(model, MODELS)


def rank_model(model: str | RankModel) -> RankModel:
    """Return a pairwise model as it is, or the one that a name stands for."""
    return model if isinstance(model, RankModel) else _named(model, RANK_MODELS)


def _named(name: str, models: Mapping[str, Callable[[], Any]]) -> Any:
    if isinstance(name, type):
        raise DataError(f"model must be a model, not its class; write {name.__name__}().")
    check_choice("model", name, models)
    return models[name]()
