"""The exponential and the logarithm of lanes, good to the last digit or two. The C library takes one number a call."""

import math

import numpy as np

from bayescrowd.compiled import inlined
from bayescrowd.compiled.lanes import Lanes, exponent, if_less, spread, two_to

# The first part has so few digits that its multiples are exact.
_LN2, _LN2_REST = 0.6931471803691238, 1.9082149292705877e-10
_ROUNDER = 1.5 * 2**52
_EXP_SERIES = tuple(1 / math.factorial(n) for n in range(12, -1, -1))
_ARTANH_SERIES = tuple(1 / n for n in range(19, 0, -2))
_LEAST, _MOST = 2.0**-1022, 2.0**1022


@inlined
def exp(x: Lanes) -> Lanes:
    """Return e to the x, which is 0 below -708 and infinite above 709."""
    inside = if_less(x, -708.0, 0.0, x)  # Processors are slow with numbers that underflow.
    n = (inside * (1 / math.log(2)) + _ROUNDER) - _ROUNDER
    value = _polynomial(_EXP_SERIES, inside - n * _LN2 - n * _LN2_REST) * two_to(n)
    return if_less(x, -708.0, 0.0, if_less(709.0, x, np.inf, value))


@inlined
def log(x: Lanes) -> Lanes:
    """Return the log of x, which is minus infinity below 2^-1022 and infinite above 2^1022."""
    n = exponent(x * math.sqrt(2))
    near_one = x * two_to(0.0 - n)
    ratio = (near_one - 1.0) / (near_one + 1.0)
    value = n * _LN2 + (n * _LN2_REST + 2.0 * ratio * _polynomial(_ARTANH_SERIES, ratio * ratio))
    return if_less(x, _LEAST, -np.inf, if_less(_MOST, x, np.inf, value))


@inlined
def _polynomial(coefficients: tuple[float, ...], x: Lanes) -> Lanes:
    value = spread(coefficients[0])
    for coefficient in coefficients[1:]:
        value = value * x + coefficient
    return value
