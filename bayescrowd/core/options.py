"""How a model is to be fitted."""

from dataclasses import dataclass
from typing import Any, Literal, Self, get_args

from bayescrowd.support.errors import check_amount, check_choice, check_count

Method = Literal["em", "map", "posterior", "approximate"]

MAX_ITER, TOL = 10_000, 1e-8
DRAWS, CHAINS, MEMORY_BUDGET_MB = 1000, 4, 512
_APPROXIMATE = {"draws": 100, "chains": 2}


@dataclass(frozen=True, kw_only=True)
class Options:
    """The checked arguments of ``fit`` or of ``sample``. Without a method, it is the model's fastest point estimate."""

    method: Method | None = None
    max_iter: int = MAX_ITER
    tol: float = TOL
    draws: int = DRAWS
    tune: int | None = None  # Half as many as the draws.
    chains: int = CHAINS
    seed: int | None = 0
    sampler: str = "auto"
    memory_budget_mb: float = MEMORY_BUDGET_MB

    def __post_init__(self) -> None:
        if self.method is not None:
            check_choice("method", self.method, get_args(Method))
        for name in ("max_iter", "draws", "chains"):
            check_count(name, getattr(self, name))
        for name in ("tol", "memory_budget_mb"):
            check_amount(name, getattr(self, name))
        check_count("tune", self.warm_up, least=0)
        check_choice("sampler", self.sampler, ("auto", "gibbs", "nuts"))

    @classmethod
    def of(cls, method: Method | None, **given: Any) -> Self:
        """Return the options, with the method's own number of draws, chains or warm-up where that is None."""
        sizes = {name: size for name in ("draws", "chains", "tune") if (size := given.pop(name, None)) is not None}
        usual: dict[str, Any] = _APPROXIMATE if method == "approximate" else {}
        return cls(method=method, **usual | sizes, **given)

    @property
    def posterior(self) -> bool:
        return self.method in ("posterior", "approximate")

    @property
    def to_start(self) -> "Options":
        """How far to climb before sampling. Short chains cannot make up for a start that is short of the mode."""
        return Options(tol=1e-6) if self.method == "approximate" else ROUGH

    @property
    def warm_up(self) -> int:
        return self.draws // 2 if self.tune is None else self.tune


ROUGH = Options(max_iter=200, tol=1e-4)  # Enough to tell which mode a start leads to.
SHORT_POSTERIOR = Options(method="posterior", draws=200, tune=300, chains=2)  # For work that the package does unasked.
