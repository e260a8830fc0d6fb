"""Dawid-Skene's prior on confusion matrices, as arrays and as a PyMC variable.

A row is a hit rate, which is its entry on the diagonal, and the shares of its errors. The hit rate has a Beta prior and
the shares a Dirichlet. Where the Beta's second parameter is the sum of the Dirichlet's, the row is one Dirichlet.
"""

import math
from typing import NamedTuple, Self

import numpy as np
from scipy.special import betaln, gammaln, log_softmax

from bayescrowd.core.graph import SMALLEST
from bayescrowd.support.arrays import Floats, Tensor
from bayescrowd.support.compat import import_pymc

_JEFFREYS = 0.5  # Both parameters of the Beta prior that is flat in the arcsine of a rate.
_ABILITY_STRENGTH = 2.0  # The votes that the expected accuracy is worth as a belief about a worker's ability.
# The votes that it is worth directly, over all rows. Without them, a crowd that is always wrong would be nearly as
# likely as one that is always right, and one wrong gold label could swap the classes.
_DIRECT_STRENGTH = 4.0
_ERROR_STRENGTH = 5.0  # The votes in each row for the belief that errors are spread evenly.


class ConfusionPrior(NamedTuple):
    """For each worker, a mixture over levels of ability. Where the strength is stated, the levels are all alike."""

    log_shares: Floats  # The log probability of each level, by worker and level.
    right: Floats  # A row's right pseudo-votes, by worker and level.
    strength: Floats  # A row's right and wrong pseudo-votes together, by worker.
    per_error: Floats  # The pseudo-votes that are added to a flat prior on each error's share, by worker.
    base: Floats  # The parameters of the Beta before any pseudo-vote, by worker and for right and wrong answers.

    @classmethod
    def of(cls, accuracy: Floats, strength: Floats, n_classes: int) -> Self:
        """Return the prior for each worker's expected accuracy and its strength, which is NaN if it is not stated."""
        learned = np.isnan(strength) & (n_classes > 1)
        direct, of_ability = np.nan_to_num(strength, nan=_DIRECT_STRENGTH / n_classes), learned * n_classes / 2
        levels = _ability_levels(n_classes) if learned.any() else np.full(1, 0.5)
        right, strength = (direct * accuracy)[:, None] + np.outer(of_ability, levels), direct + of_ability
        log_shares = _ABILITY_STRENGTH * (
            np.outer(accuracy, np.log(levels)) + np.outer(1 - accuracy, np.log1p(-levels))
        )
        # The hit rates' density peaks higher near 0 and 1, which would draw the mode there if the classes are many.
        log_shares[learned] -= n_classes * _log_peak(right[learned], strength[learned, None] - right[learned])
        return cls(
            log_shares=log_softmax(log_shares, axis=1),
            right=right,
            strength=strength,
            per_error=np.where(learned, _ERROR_STRENGTH, direct * (1 - accuracy)) / max(n_classes - 1, 1),
            base=np.where(learned[:, None], _JEFFREYS, [1.0, n_classes - 1]),
        )

    @property
    def is_dirichlet(self) -> bool:
        """Whether no ability is learned, so that each row has the Dirichlet prior of its `pseudo_votes`."""
        return self.right.shape[1] == 1

    def pseudo_votes(self, n_classes: int) -> Floats:
        """Return the pseudo-votes by worker, true class and given label, at the first level."""
        return np.where(np.eye(n_classes), self.right[:, :1, None], self.per_error[:, None, None])

    def log_weights(self, n_classes: int) -> Floats:
        """Return the levels' log probabilities, with the constants of their rows' densities."""
        of_errors = gammaln((n_classes - 1) * (1 + self.per_error)) - (n_classes - 1) * gammaln(1 + self.per_error)
        of_hits = -betaln(self.base[:, :1] + self.right, self.base[:, 1:] + self.strength[:, None] - self.right)
        return self.log_shares + n_classes * (of_hits + of_errors[:, None])

    def variable(self, name: str, n_classes: int, dims: tuple[str, ...]) -> Tensor:
        """Add the confusion matrices to the PyMC model, with the abilities summed out.

        The density is relative to the base prior. So where the ability is learned it is that of the hit rates' arcsines
        and the errors' shares, since on the simplex it has no mode. The transform's Jacobian allows for that.
        """
        pm = import_pymc()
        if self.is_dirichlet:
            concentration = pm.Data(f"prior_of_{name}", 1 + self.pseudo_votes(n_classes), dims=dims)
            return pm.Dirichlet(name, concentration, dims=dims)
        arrays = {"log_weights": self.log_weights(n_classes), **self._asdict()}
        parts = [pm.Data(f"prior_{part}_of_{name}", value) for part, value in arrays.items()]
        return pm.CustomDist(
            name, np.eye(n_classes), *parts, dist=_draw, logp=_log_density, support_point=_centre, dims=dims,
            signature="(k,k),(w,g),(w,g),(w,g),(w),(w),(w,b)->(w,k,k)", default_transform=_transform(),
        )  # fmt: skip


def _ability_levels(n_classes: int) -> Floats:
    """Return abilities that are evenly spaced in the arcsine, and so close that no confusion matrix tells two apart."""
    n_levels = math.ceil(math.pi * math.sqrt(n_classes * (n_classes / 2 + 1)))
    return np.sin(np.pi / 2 * (np.arange(n_levels) + 0.5) / n_levels) ** 2


def _log_peak(right: Floats, wrong: Floats) -> Floats:
    """Return the highest log density of a rate's arcsine, given pseudo-votes on Jeffreys's prior."""
    rate = right / (right + wrong)
    return right * np.log(rate) + wrong * np.log1p(-rate) - betaln(_JEFFREYS + right, _JEFFREYS + wrong)


def _summed_logs(confusion: Tensor, same: Tensor) -> list[Tensor]:
    """Return for each worker the summed logs of the hit rates, of the error rates, and of the errors' shares."""
    import pytensor.tensor as pt

    logs = pt.log(pt.maximum(confusion, SMALLEST))
    log_errors = pt.log(pt.maximum((confusion * (1 - same)).sum(axis=2), SMALLEST))
    of_shares = (logs - log_errors[:, :, None]) * (1 - same)
    return [(logs * same).sum(axis=(1, 2)), log_errors.sum(axis=1), of_shares.sum(axis=(1, 2))]


def _log_density(confusion: Tensor, same: Tensor, *parts: Tensor) -> Tensor:
    import pytensor.tensor as pt

    log_weights, _, right, strength, per_error, _ = parts
    log_hits, log_errors, log_spread = _summed_logs(confusion, same)
    of_levels = log_weights + right * (log_hits - log_errors)[:, None]
    peak = of_levels.max(axis=1)
    of_hits = peak + pt.log(pt.exp(of_levels - peak[:, None]).sum(axis=1))
    return (of_hits + strength * log_errors + per_error * log_spread).sum()


def _draw(same: Tensor, *parts_and_size: Tensor) -> Tensor:
    import pytensor.tensor as pt

    pm, (_, log_shares, right, strength, per_error, base, _) = import_pymc(), parts_and_size
    right = right[pt.arange(right.shape[0]), pm.Categorical.dist(logit_p=log_shares)][:, None] * same.diagonal()
    hits = pm.Beta.dist(base[:, 0, None] + right, base[:, 1, None] + strength[:, None] - right)[:, :, None]
    errors = pm.Gamma.dist(1 + per_error[:, None, None] * (1 - same), 1) * (1 - same)
    return hits * same + (1 - hits) * errors / errors.sum(axis=2, keepdims=True)


def _centre(variable: Tensor, size: Tensor, same: Tensor, *parts: Tensor) -> Tensor:
    """Return the matrices at the mean hit rate, with even errors."""
    import pytensor.tensor as pt

    _, log_shares, right, strength, _, base = parts
    hits = ((base[:, 0] + (pt.exp(log_shares) * right).sum(axis=1)) / (base.sum(axis=1) + strength))[:, None, None]
    return hits * same + (1 - hits) * (1 - same) / (same.shape[0] - 1)


def _transform() -> Tensor:
    """Return PyMC's transform of the simplex, with a Jacobian that starts from the base prior's coordinates."""
    from pymc.logprob.transforms import SimplexTransform

    class FromBase(SimplexTransform):  # type: ignore[misc]
        def log_jac_det(self, value: Tensor, *inputs: Tensor) -> Tensor:
            same, base = inputs[1], inputs[7]  # The first input is the size.
            log_hits, log_errors, _ = _summed_logs(self.backward(value), same)
            of_base = (base[:, 0] - 1) * log_hits + (base[:, 1] - (same.shape[0] - 1)) * log_errors
            return super().log_jac_det(value).sum() + of_base.sum()

    return FromBase()
