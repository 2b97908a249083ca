"""The topics as an exact step reads them."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from scipy import special as scipy_special

from ldavi.inference import shards
from ldavi.inference.programs import Program
from ldavi.inference.special import digamma


def _tables(concentration: Array, log_totals: Array, power: Array, point: Array) -> Any:
    logs = digamma(concentration, point) - log_totals
    return jnp.exp(power * (logs - logs.max(1, keepdims=True))), logs


_program = Program(_tables)


def exact_tables(
    device: Any, concentration: Any, totals: np.ndarray, power: float, point: bool
) -> tuple[Array, Array]:
    """`Rule.weights` and `Rule.log_weights` from a padded λ and each real topic's Σλ.

    With `point`, they are those of φ = λ / Σλ.
    """
    logs = (np.log if point else scipy_special.digamma)(totals.astype(float))
    log_totals = shards.padded(logs, concentration.shape[1:], fill=1e30)
    return _program(device, concentration, log_totals, np.float32(power), np.bool_(point))


def prepare(device: Any, shape: tuple[int, int]) -> None:
    """Start compiling `exact_tables` for a λ of this padded shape."""
    table = jax.ShapeDtypeStruct(shape, np.float32)
    _program.prepare(device, table, shards.zeros(shape[1:]), np.float32(1), np.True_)
