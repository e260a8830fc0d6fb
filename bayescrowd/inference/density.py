"""A PyMC graph as a compiled function of one flat, unconstrained vector."""

import pickle
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Lock
from typing import Any

import numpy as np

from bayescrowd.support.arrays import Floats, Params, flatten, split
from bayescrowd.support.compat import import_pymc, quiet_old_stack
from bayescrowd.support.progress import Progress

_IN_USE = Lock()  # A PyTensor function keeps its inputs and outputs in storage of its own.


@contextmanager
def without_c_compiler() -> Iterator[None]:
    """Keep PyTensor from building C modules on the side, which takes most of a minute and gains nothing here."""
    import_pymc()
    import pytensor

    with quiet_old_stack(), pytensor.config.change_flags(cxx=""):
        yield


def compile_function(inputs: list[Any], outputs: list[Any], *, compiled: bool) -> Any:
    """Return a PyTensor function: machine code, or NumPy calls that run slower but are ready at once."""
    mode = "NUMBA" if compiled else "FAST_COMPILE"
    return import_pymc().pytensorf.compile(inputs, outputs, mode=mode, on_unused_input="ignore")


class Density:
    """The log density of a graph and its gradient, with the maps between parameters and the vector.

    The variables stay separate inputs of the compiled code, so that its cache serves every data shape. nutpie
    calls this code rather than compiling the graph itself, which it would do anew for every fit.
    """

    def __init__(self, graph: Any, example: Params, *, jacobian: bool, compiled: bool, progress: bool) -> None:
        pm = import_pymc()
        import pytensor

        variables, values = graph.free_RVs, graph.value_vars
        self._free, self._names = [variable.name for variable in variables], list(example)
        with Progress("Compiling the graph", shown=progress), without_c_compiler():
            log_density = pm.pytensorf.rewrite_pregrad(graph.logp(jacobian=jacobian))
            gradients = pytensor.grad(log_density, values)
            self._evaluate = compile_function(values, [log_density, *gradients], compiled=compiled)
            natural = graph.replace_rvs_by_values([graph[name] for name in self._names])
            self._constrain = compile_function(values, natural, compiled=False)
            self._unconstrain = _compile_forward(graph)
            self.shapes = {name: value.shape for name, value in self.unconstrain(example).items()}
            self(flatten(self.unconstrain(example)))  # Numba compiles on the first call.

    def __call__(self, vector: Floats) -> tuple[float, Floats]:
        """Return the log density and its gradient."""
        with _IN_USE:
            value, *gradients = self._evaluate(*split(vector, self.shapes).values())
            return float(value), np.concatenate([gradient.ravel() for gradient in gradients])

    def __getstate__(self) -> bytes:
        import cloudpickle  # Gradients hold closures, which a process pool could not send.

        return cloudpickle.dumps(vars(self))

    def __setstate__(self, state: bytes) -> None:
        with _IN_USE, without_c_compiler():
            vars(self).update(pickle.loads(state))

    def unconstrain(self, params: Params) -> Params:
        """Return the graph's free variables on their unconstrained scale."""
        values = self._unconstrain(*(params[name] for name in self._free))
        return dict(zip(self._free, values, strict=True))

    def constrain(self, vector: Floats) -> Params:
        """Return the example's parameters, free or deterministic, on their natural scale."""
        with _IN_USE:
            values = self._constrain(*split(vector, self.shapes).values())
            return {name: np.array(value) for name, value in zip(self._names, values, strict=True)}


def _compile_forward(graph: Any) -> Any:
    outputs = []
    for variable in graph.free_RVs:
        transform = graph.rvs_to_transforms[variable]
        outputs.append(variable.copy() if transform is None else transform.forward(variable, *variable.owner.inputs))
    return compile_function(graph.free_RVs, outputs, compiled=False)
