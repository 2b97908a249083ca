"""The topics as the exact rule reads them."""

import jax.numpy as jnp
from jax import Array

from ldavi.inference.programs import Program
from ldavi.inference.rules import FLOOR
from ldavi.inference.special import digamma


def _tables(
    concentration: Array, totals: Array, active: Array, power: Array, point: Array
) -> tuple[Array, Array]:
    """`Exact.weights` and `Exact.log_weights` from λ and Σλ; with `point`, of φ = λ / Σλ."""
    logs = jnp.where(active > 0, digamma(concentration, point) - digamma(totals, point), -1e30)
    return jnp.maximum(jnp.exp(power * (logs - logs.max(1, keepdims=True))), FLOOR), logs


exact_tables = Program(_tables)
