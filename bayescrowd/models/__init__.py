"""One module a model, and the table that gives each its command-line name."""

from collections.abc import Callable

from bayescrowd.models.base import LabelModel
from bayescrowd.models.dawid_skene import DawidSkene
from bayescrowd.models.majority_vote import MajorityVote

MODELS: dict[str, Callable[[], LabelModel]] = {
    "auto": DawidSkene,
    "mv": MajorityVote,
    "ds": DawidSkene,
}


def model_classes() -> dict[str, type[LabelModel]]:
    """Return the models' classes by the names under which saved fits refer to them."""
    classes = {type(make()) for make in MODELS.values()}
    return {model_class.__name__: model_class for model_class in classes}
