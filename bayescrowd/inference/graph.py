"""A PyMC graph as functions of plain arrays."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from threading import RLock
from typing import Any, Protocol

import numpy as np

from bayescrowd.support.arrays import Floats, Params, Tensor, flatten, split
from bayescrowd.support.compat import import_pymc, quiet_old_stack
from bayescrowd.support.kernel import expendable_caches
from bayescrowd.support.progress import Progress

_IN_USE = RLock()  # PyTensor's settings are global, and its functions keep their arguments in storage of their own.


class Likelihood(Protocol):
    """A PyMC model whose observed variable ``votes`` has a log density that is made of weighted terms."""

    model: Any
    log_terms: Tensor

    def expectation(self, log_terms: Tensor) -> tuple[Tensor, Tensor]:
        """Return the log-likelihood's derivative in each term, and the log-likelihood of each row of terms."""


@contextmanager
def using_pytensor() -> Iterator[None]:
    """Keep PyTensor to one thread, and from building C modules, which takes most of a minute and gains nothing here.

    With fast math, code from the cache rounds otherwise than when it was compiled, so one seed would give two results.
    """
    with _IN_USE, quiet_old_stack(), expendable_caches():
        import pytensor

        with pytensor.config.change_flags(cxx="", numba__fastmath=False):
            yield


class Function:
    """Named quantities of a graph as a function of named inputs. Any other random variable is drawn anew.

    Unless it is ``compiled`` it makes NumPy calls, which run slower but are ready at once.
    """

    def __init__(self, outputs: Mapping[str, Tensor], inputs: Mapping[str, Tensor], *, compiled: bool = False) -> None:
        with using_pytensor():
            from pytensor.graph import clone_replace

            pytensorf, used = import_pymc().pytensorf, sources(outputs.values(), inputs.values())
            self.inputs = {name: variable.type() for name, variable in inputs.items() if variable in used}
            arguments, replaced = list(self.inputs.values()), {inputs[name]: new for name, new in self.inputs.items()}
            results = clone_replace([output.copy() for output in outputs.values()], replaced)
            self._names = list(outputs)
            self._generators = list(pytensorf.collect_default_updates(inputs=arguments, outputs=results))
            mode = "NUMBA" if compiled else "FAST_COMPILE"
            self._function = pytensorf.compile(arguments, results, mode=mode, on_unused_input="ignore")

    def __call__(self, values: Mapping[str, Any], rng: np.random.Generator | None = None) -> Params:
        with _IN_USE, np.errstate(all="ignore"):
            for generator in self._generators:
                generator.set_value(np.random.default_rng(rng).spawn(1)[0], borrow=True)
            results = self._function(*(np.asarray(values[name], new.dtype) for name, new in self.inputs.items()))
            return {name: np.array(result, float) for name, result in zip(self._names, results, strict=True)}


class Density:
    """A graph's log density and its gradient, as a function of one flat, unconstrained vector.

    The variables stay separate inputs of the compiled code, so that its cache serves every data shape. Without the
    Jacobian, each entry of a probability vector has a logit of its own, which suits a diagonal preconditioner.
    """

    def __init__(self, graph: Likelihood, example: Params, jacobian: bool, compiled: bool) -> None:
        self._arguments, self._example, model = (graph, example, jacobian, compiled), example, graph.model
        with Progress("Compiling the graph"), using_pytensor():
            import pytensor.tensor as pt
            from pytensor.graph import graph_replace

            free, inputs, forward, replaced = by_name(model.free_RVs), {}, {}, {}
            for name, variable in free.items():
                transform, inputs[name] = model.rvs_to_transforms[variable], model.rvs_to_values[variable]
                forward[name] = variable if transform is None else transform.forward(variable, *variable.owner.inputs)
                if not jacobian and getattr(transform, "name", None) == "simplex":
                    logits, forward[name] = variable.type(), pt.log(variable)
                    replaced[inputs[name]] = (logits - logits.mean(axis=-1, keepdims=True))[..., :-1]
                    inputs[name] = logits
            others = [variable for variable in model.basic_RVs + model.potentials if variable.name != "votes"]
            log_prior = model.logp(others, jacobian=jacobian) if others else pt.zeros(())
            of_values = [log_prior, *model.replace_rvs_by_values([graph.log_terms, *free.values()])]
            log_prior, log_terms, *natural = graph_replace(of_values, replaced, strict=False)
            self._constrain = Function(dict(zip(free, natural, strict=True)), inputs)
            self._unconstrain = Function(forward, free)
            self._evaluate = _with_gradient(graph, log_prior, log_terms, inputs, compiled)
            self.shapes = {name: value.shape for name, value in self.unconstrain(example).items()}
            self(flatten(self.unconstrain(example)))  # Numba compiles on the first call.

    def __call__(self, vector: Floats, weights: Floats | None = None) -> tuple[float, Floats]:
        """Return the log density and its gradient or, given the terms' weights, those of the expected log density."""
        given = {"(weights)": np.empty((0, 0)) if weights is None else weights}
        results = self._evaluate(split(vector, self.shapes) | given)
        return float(results.pop("(value)")), flatten(results)

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return Density, self._arguments

    def unconstrain(self, params: Params) -> Params:
        """Return the graph's free variables on their unconstrained scale."""
        return self._unconstrain(params)

    def constrain(self, vector: Floats) -> Params:
        """Return the example's parameters, with the free ones at the vector's values on their natural scale."""
        return self._example | self._constrain(split(vector, self.shapes))


def _with_gradient(
    graph: Likelihood, log_prior: Tensor, log_terms: Tensor, inputs: dict[str, Tensor], compiled: bool
) -> Function:
    """Return one function for the marginal and the expected log density, whose gradients differ only in the weights."""
    import pytensor
    import pytensor.tensor as pt

    log_prior, log_terms = import_pymc().pytensorf.rewrite_pregrad([log_prior, log_terms])
    (own, log_likelihood), given = graph.expectation(log_terms), pt.matrix()
    is_given = given.shape[0] > 0
    weights = pt.set_subtensor(own[: given.shape[0], : given.shape[1]], given)
    value = log_prior + pt.where(is_given, (weights * log_terms).sum(), log_likelihood.sum())
    weighted = (pytensor.gradient.disconnected_grad(weights) * log_terms).sum()
    gradients = pytensor.grad(log_prior + weighted, list(inputs.values()), disconnected_inputs="ignore")
    outputs = {"(value)": value, **dict(zip(inputs, gradients, strict=True))}
    return Function(outputs, inputs | {"(weights)": given}, compiled=compiled)


def by_name(variables: Iterable[Tensor]) -> dict[str, Tensor]:
    return {variable.name: variable for variable in variables}


def is_flat(variable: Tensor) -> bool:
    """Return whether a free variable has no prior."""
    return "flat" in (variable.owner.op.name or "")


def sources(outputs: Iterable[Tensor], candidates: Iterable[Tensor]) -> set[Tensor]:
    """Return the candidates on which the outputs depend, other than through another candidate."""
    from pytensor.graph import ancestors

    blockers = set(candidates)
    return blockers.intersection(ancestors(list(outputs), blockers))


def initial_point(model: Any) -> Params:
    """Return PyMC's start for the free variables, on their natural scale, moved a little to break any symmetry."""
    with using_pytensor():
        from pymc.initial_point import make_initial_point_fn

        values = make_initial_point_fn(model=model, jitter_rvs=set())(0)
        rng, free = np.random.default_rng(0), by_name(model.free_RVs)
        natural = dict(zip(free, model.replace_rvs_by_values(list(free.values())), strict=True))
        moved = {name: value + rng.uniform(-0.01, 0.01, value.shape) for name, value in values.items()}
        return Function(natural, by_name(model.value_vars))(moved)


def log_densities(model: Any) -> dict[str, Tensor]:
    """Return the log density of each random variable and each potential, in terms of the free variables."""
    with using_pytensor():
        from pymc.logprob import conditional_logp
        from pytensor.graph import graph_replace

        free = {variable: variable.type() for variable in model.free_RVs}
        values = free | {variable: model.rvs_to_values[variable] for variable in model.observed_RVs}
        of_values = conditional_logp(values)
        totals = [of_values[value].sum() for value in values.values()]
        terms = graph_replace(totals, {value: variable for variable, value in free.items()}, strict=False)
        potentials = {potential.name: potential.sum() for potential in model.potentials}
        return dict(zip(by_name(values), terms, strict=True)) | potentials
