"""log, digamma and a log-gamma divergence in float32, as short polynomials.

JAX's own take several times longer to compile and to run. These are good to about 1e-6.
"""

import math

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

_LOG1P_OVER_T = np.polynomial.Chebyshev.interpolate(lambda t: np.log1p(t) / t, 7, [0, 1])
_C = _LOG1P_OVER_T.convert(kind=np.polynomial.Polynomial).coef.tolist()
SHIFT = 3  # the asymptotic series below are evaluated at x + SHIFT


@jax.jit  # so that a program traces it once
def log(x: Array) -> Array:
    """log x, from x = 2^e (1 + t). It is finite at 0, so that 0 log 0 = 0."""
    bits = lax.bitcast_convert_type(x, jnp.int32)
    t = lax.bitcast_convert_type(bits & 0x7FFFFF | 0x3F800000, jnp.float32) - 1
    t2 = t * t
    low = (_C[0] + _C[1] * t) + t2 * (_C[2] + _C[3] * t)
    high = (_C[4] + _C[5] * t) + t2 * (_C[6] + _C[7] * t)
    return ((bits >> 23) - 127).astype(jnp.float32) * math.log(2) + t * (low + t2 * t2 * high)


def digamma(x: Array, or_log: Array | None = None) -> Array:
    """ψ(x), or log x where `or_log`: the two share their logarithm."""
    if or_log is None:
        return log(x + SHIFT) + _digamma_rest(x)
    return log(jnp.where(or_log, x, x + SHIFT)) + jnp.where(or_log, 0, _digamma_rest(x))


def exp_digamma(x: Array) -> Array:
    """exp ψ(x), with no logarithm."""
    return (x + SHIFT) * jnp.exp(_digamma_rest(x))


def gamma_divergence(counts: Array, prior: Array) -> Array:
    """n ψ(a + n) - log Γ(a + n) + log Γ(a) - n, for n = `counts` and a = `prior`.

    KL(Dir(a + n) ‖ Dir(a)) is the sum of this over entries, less its value at the totals.
    Stirling's series cancels the terms in n log n on paper, so large counts lose no precision.
    """
    x, shifted = prior + counts, prior + SHIFT
    ratio = (x + SHIFT) / shifted
    log_ratio = log(ratio) + (counts / shifted - (ratio - 1)) / ratio  # rounding error put back
    return (
        counts * _digamma_rest(x)
        - (prior - 0.5) * log_ratio
        + log(_shift_factor(x) / _shift_factor(prior))
        - (_stirling_rest(x + SHIFT) - _stirling_rest(shifted))
    )


def _shift_factor(x: Array) -> Array:
    """Γ(x + SHIFT) / Γ(x), over (x + SHIFT)^SHIFT so that it cannot overflow."""
    u = 1 / (x + SHIFT)
    return (x * u) * ((x + 1) * u) * ((x + 2) * u)


@jax.jit
def _digamma_rest(x: Array) -> Array:
    """ψ(x) - log(x + SHIFT), by the recurrence and the asymptotic series (DLMF 5.5.2, 5.11.2)."""
    u = 1 / (x + SHIFT)
    v = u * u
    series = u / 2 + v * (1 / 12 - v * (1 / 120 - v * (1 / 252 - v / 240)))
    return -series - 1 / x - (2 * x + 3) / ((x + 1) * (x + 2))


def _stirling_rest(y: Array) -> Array:
    """log Γ(y) - (y - ½) log y + y - ½ log 2π, for y ≥ SHIFT (DLMF 5.11.1)."""
    u = 1 / y
    v = u * u
    return u * (1 / 12 - v * (1 / 360 - v * (1 / 1260 - v / 1680)))
