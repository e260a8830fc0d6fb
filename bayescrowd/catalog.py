"""The built-in models: their command-line names, and their compiled routes."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import pandas as pd

from bayescrowd.core.model import FAST_ROUTES, Model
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
from bayescrowd.numbers.fast.noisy_numbers import NoisyNumbersRoute
from bayescrowd.numbers.model import NumberModel
from bayescrowd.numbers.models.baselines import Mean, Median
from bayescrowd.numbers.models.noisy_numbers import NoisyNumbers
from bayescrowd.orders.data import Rankings
from bayescrowd.orders.fast.plackett_luce import PlackettLuceRoute
from bayescrowd.orders.forms import has_rankings
from bayescrowd.orders.model import OrderModel
from bayescrowd.orders.models.plackett_luce import AutoOrders, NoisyPlackettLuce, PlackettLuce
from bayescrowd.rankings.columns import has_comparisons
from bayescrowd.rankings.fast.bradley_terry import BradleyTerryRoute
from bayescrowd.rankings.fast.noisy_bradley_terry import NoisyRoute
from bayescrowd.rankings.model import RankModel
from bayescrowd.rankings.models.auto import AutoRanking
from bayescrowd.rankings.models.bradley_terry import BradleyTerry
from bayescrowd.rankings.models.noisy_bradley_terry import NoisyBradleyTerry
from bayescrowd.rankings.models.with_gold import WithGold
from bayescrowd.support.errors import DataError, check_choice
from bayescrowd.tags.fast.pooled_tags import PooledTagsRoute
from bayescrowd.tags.model import TagModel
from bayescrowd.tags.models.per_tag import PerTag
from bayescrowd.tags.models.pooled_tags import PooledTags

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
NUMBER_MODELS: dict[str, Any] = {"auto": NoisyNumbers, "noisy": NoisyNumbers, "mean": Mean, "median": Median}
TAG_MODELS: dict[str, Any] = {name: lambda make=make: PerTag(make()) for name, make in MODELS.items()}
TAG_MODELS = {"auto": PooledTags, "pooled": PooledTags} | {n: x for n, x in TAG_MODELS.items() if n != "auto"}
ORDER_MODELS: dict[str, Any] = {"auto": AutoOrders, "pl": PlackettLuce, "noisy-pl": NoisyPlackettLuce}
# For each kind of answer, the base of its models and their names.
KINDS: dict[Any, Mapping[str, Any]] = {
    LabelModel: MODELS, RankModel: RANK_MODELS, NumberModel: NUMBER_MODELS, TagModel: TAG_MODELS,
    OrderModel: ORDER_MODELS,
}  # fmt: skip
# The names under which saved fits refer to the models.
CLASSES: dict[str, Any] = {c.__name__: c for names in KINDS.values() for c in names.values() if isinstance(c, type)}
CLASSES[PerTag.__name__] = PerTag
CLASSES[WithGold.__name__] = RankModel.OF_GOLD = WithGold

_LABEL_ROUTES: dict[type, Any] = {
    OneCoin: OneCoinRoute, MACE: MaceRoute, DawidSkene: DawidSkeneRoute, GLAD: GladRoute, MMCE: MmceRoute,
    LatentTrait: LatentTraitRoute, Hierarchical: HierarchicalRoute,
}  # fmt: skip
FAST_ROUTES.update({model: partial(with_layers, route) for model, route in _LABEL_ROUTES.items()})
FAST_ROUTES.update({BradleyTerry: BradleyTerryRoute, NoisyBradleyTerry: NoisyRoute, WithGold: BradleyTerryRoute})
FAST_ROUTES.update({NoisyNumbers: NoisyNumbersRoute, PooledTags: PooledTagsRoute})
FAST_ROUTES.update(dict.fromkeys((PlackettLuce, NoisyPlackettLuce), PlackettLuceRoute))


def model_for(base: Any, model: Any) -> Any:
    """Return a model for the same kind of answer as a base, or the one that a name stands for."""
    if base is TagModel and isinstance(model, LabelModel):
        return PerTag(model)
    if isinstance(model, Model) and model.KIND is base.KIND:
        return model
    if isinstance(model, type):
        raise DataError(f"model must be a model, not its class; write {model.__name__}().")
    check_choice("model", model, KINDS[base])
    return KINDS[base][model]()


def are_whole(data: object, model: object) -> bool:
    """Return whether data or a table to rank hold whole rankings, and not comparisons."""
    if not isinstance(data, pd.DataFrame):
        return isinstance(data, Rankings)
    if model != "auto":
        return isinstance(model, OrderModel) or (isinstance(model, str) and model in ORDER_MODELS)
    return has_rankings(data, has_comparisons(data))


def label_model(model: str | LabelModel) -> LabelModel:
    return model_for(LabelModel, model)
