"""A model in a saved fit. A built-in one is kept by its settings; of any other, only a description can be kept."""

from dataclasses import dataclass, replace
from typing import Any, NoReturn

import numpy as np

from bayescrowd.catalog import CLASSES, KINDS
from bayescrowd.core import tree as trees
from bayescrowd.core.fit import Fit
from bayescrowd.core.model import Model
from bayescrowd.io.saved import codec
from bayescrowd.labels.model import LabelModel
from bayescrowd.support.errors import DataError, listing, show

_CHECKED_DRAWS, _PLAIN = 8, (bool, int, float, str)


@dataclass(frozen=True, kw_only=True)
class Absent(Model[Any, Any]):
    """Stands in for a model whose code the file does not hold."""

    header: dict[str, Any]

    def describe(self) -> str:
        return self.header["model"]

    def settings(self) -> dict[str, Any]:
        return {name: codec.decode(value) for name, value in self.header["settings"].items()}

    def route(self, *_: Any, **__: Any) -> NoReturn:
        raise DataError(
            f"this needs the code of the model, {self.describe()}, which a saved fit does not hold; open the file in "
            "Python with bayescrowd.load(path, model=...)."
        )

    graph_route = settle = route


_ABSENT = {base: type(f"Absent{base.__name__}", (Absent, base), {"__module__": __name__}) for base in KINDS}
globals().update({absent.__name__: absent for absent in _ABSENT.values()})  # So that they can be pickled.


def write(model: Model[Any, Any]) -> dict[str, Any]:
    if isinstance(model, Absent):
        return model.header
    if type(model) in CLASSES.values() and not model.replaced_priors:
        settings = {name: write(x) if isinstance(x, Model) else codec.encode(x) for name, x in model.settings().items()}
        return {"model": type(model).__name__, "settings": settings}
    settings = {name: x if x is None or type(x) in _PLAIN else show(x) for name, x in model.settings().items()}
    return {"model": model.describe(), "settings": settings, "own": True}


def read(header: dict[str, Any], base: type) -> Any:
    if header.get("own"):
        return _ABSENT[base](header={key: header[key] for key in ("model", "settings", "own")})
    if header["model"] not in CLASSES:
        raise DataError(f"the fit is of the model {header['model']}, which this version lacks; upgrade bayescrowd.")
    settings = {
        name: read(value, LabelModel) if isinstance(value, dict) and "settings" in value else codec.decode(value)
        for name, value in header["settings"].items()
    }
    return CLASSES[header["model"]](**settings)


def with_model(fit: Fit, requested: Any) -> Any:
    """Return a loaded fit with the model that made it, refusing any other."""
    if not isinstance(requested, Model):
        given = f"its class; write {requested.__name__}()" if isinstance(requested, type) else show(requested)
        raise DataError(f"model must be the model that was fitted, not {given}.")
    model, cause = requested, "it is for another kind of answer"
    if fit.log_density is None:  # Counts and predictions have none, so the description must do.
        cause = "" if write(requested) in (write(fit.model), write(fit.requested or fit.model)) else "they differ"
    elif requested.KIND is fit.model.KIND:
        model = requested.settled(fit.data)[0]
        cause = _mismatch(replace(fit, model=model))
    if cause:
        settings = ", ".join(f"{name}={show(value)}" for name, value in fit.model.settings().items())
        raise DataError(
            f"this {requested.describe()} is not the model that was fitted: {cause}. The file is of "
            f"{fit.model.describe()}{f' ({settings})' * bool(settings)}; pass that one, or leave out model=."
        )
    return replace(fit, model=model, requested=requested)


def _mismatch(fit: Fit) -> str:
    """Return how the model fails to give the stored log density, if it does."""
    route, draws = fit.route, trees.complete_draws(fit.tree, _CHECKED_DRAWS)
    if lacking := [name for name in route.dims if name not in draws]:
        return f"the fit has no variable {listing(lacking)}"
    if any(draws[name].shape[2:] != tuple(len(route.coords[dim]) for dim in dims) for name, dims in route.dims.items()):
        return "its variables have other shapes"
    stored: Any = fit.tree["sample_stats"]["lp"].sel(draw=draws["draw"]) if fit.is_posterior else fit.log_density
    stored = np.ravel(stored)
    found = np.array([route.log_density(params, route.e_step(params)) for params in trees.each_draw(draws)])
    worst = np.abs(found - stored).argmax()
    same = np.allclose(found, stored, rtol=1e-9, atol=1e-6)
    return "" if same else f"it gives a log density of {found[worst]:.8g} where the file has {stored[worst]:.8g}"
