"""F[q] and its terms from the by-products of a pass, with no second pass.

For any q(z) with expected counts n and S, take γ = α + n and λ = η + S. Then

    F = E[log p(W | z, φ)] - kl_z - kl_theta - kl_phi
      = Σ S E[log φ] - (-H[q(z)] - Σ n E[log θ]) - Σ KL(Dir(γ) ‖ Dir(α)) - Σ KL(Dir(λ) ‖ Dir(η))

The two sides have the same form, so one function sums either.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from scipy import special as scipy_special

from ldavi.inference import programs, special
from ldavi.inference.programs import Program, as_one_function
from ldavi.inference.rules import row
from ldavi.inference.shards import BLOCK


class Sums(NamedTuple):
    """Sums of functions of counts n, their prior a and the concentration c = a + n."""

    divergence: Any
    """n ψ(c) - log Γ(c) + log Γ(a) - n."""
    counts_digamma: Any
    """n ψ(c)."""
    c_log_c: Any
    counts: Any
    digamma_rise: Any
    """ψ(c) - ψ(a). With `soft`, n < 1 is read as the chance of one token, which gives n / a.

    Only learned priors need it, so it is left at 0 unless `rises` are asked for.
    """


class Side(NamedTuple):
    """One family of Dirichlets, q(θ) or q(φ), summed over its entries and over its totals."""

    entries: Sums
    """For each topic."""
    totals: Sums

    @property
    def kl(self) -> float:
        return float(self.entries.divergence.sum() - self.totals.divergence.sum())

    @property
    def counts_expected_log(self) -> float:
        """Σ n E[log x]."""
        return float(self.entries.counts_digamma.sum() - self.totals.counts_digamma.sum())

    @property
    def concentration_log_mean(self) -> float:
        """Σ c log E[x]."""
        return float(self.entries.c_log_c.sum() - self.totals.c_log_c.sum())


def _block_sums(
    counts: Array,
    prior: Array,
    scale: Array,
    soft: Array,
    num_rows: Array,
    *,
    by_row: bool,
    rises: bool,
) -> tuple[Array, ...]:
    """`Sums`, without the last unless `rises`."""

    def total(function: Callable[[Array, Array], tuple[Array, ...]], number: int) -> Any:
        def add(index: Array, totals: tuple[Array, ...]) -> tuple[Array, ...]:
            own_prior = row(prior, index) if len(prior) > 1 else prior[0]
            return tuple(map(jnp.add, totals, function(scale * row(counts, index), own_prior)))

        if by_row:
            zeros = (jnp.zeros(counts.shape[1], jnp.float32),) * number
            return lax.fori_loop(0, num_rows, add, zeros)
        real = jnp.arange(len(counts))[:, None] < num_rows
        return tuple(term.sum(0, where=real) for term in function(scale * counts, prior))

    def bound(n: Array, a: Array) -> tuple[Array, ...]:
        return special.gamma_divergence(n, a), n * special.digamma(a + n)

    def entropy(n: Array, a: Array) -> tuple[Array, ...]:
        return (a + n) * special.log(a + n), n

    def rise(n: Array, a: Array) -> tuple[Array, ...]:
        exact = special.digamma(a + n) - special.digamma(a)
        return (jnp.where((n == 0) | (soft & (n < 1)), n / a, exact),)

    def totals() -> tuple[Array, ...]:
        # In one loop, these would be too many operations for jax 0.12 to emit whole.
        return total(bound, 2) + total(entropy, 2) + (total(rise, 1) if rises else ())

    return as_one_function(totals) if by_row else totals()


block_sums = Program(_block_sums, whole=True)


def over_entries(
    device: Any, counts: Any, prior: Any, scale: float, rows: slice, *, soft: bool, rises: bool
) -> np.ndarray:
    """`Sums` for each topic, of `scale` times some rows of a padded table, as (5, topics).

    A CPU takes them in blocks of one shape, so that one program serves every table.
    """
    step, by_row = len(counts), programs.loops_on(device)
    if by_row:
        counts, prior, step = np.asarray(counts), np.asarray(prior), BLOCK

    def dispatch(start: int) -> tuple[Array, ...]:
        block = slice(start, start + step)
        tables = counts[block], prior[block] if len(prior) > 1 else prior
        numbers = np.float32(scale), np.bool_(soft), np.int32(min(rows.stop - start, step))
        return block_sums(device, *tables, *numbers, by_row=by_row, rises=rises)

    total = np.zeros((len(Sums._fields), counts.shape[1]))
    for sums in list(map(dispatch, range(rows.start, rows.stop, step))):  # wait only at the end
        total[: len(sums)] += sums
    return total


def over_totals(counts: np.ndarray, prior: np.ndarray, repeats: np.ndarray | int = 1) -> Sums:
    """`Sums` for each Dirichlet's total count and total prior, in float64."""
    c = prior + counts
    digamma = scipy_special.digamma(c)
    divergence = counts * (digamma - 1) - scipy_special.gammaln(c) + scipy_special.gammaln(prior)
    rise = digamma - scipy_special.digamma(prior)
    terms = divergence, counts * digamma, c * np.log(c), counts, rise
    return Sums(*(repeats * term for term in terms))


def prepare(device: Any, num_rows: int, num_topics: int, rises: bool) -> None:
    """Start compiling the usual program of `over_entries`, for a table of this shape."""
    by_row = programs.loops_on(device)
    block = np.empty((BLOCK if by_row else num_rows, num_topics), np.float32)
    numbers = np.float32(1), np.True_, np.int32(1)
    block_sums.prepare(device, block, block[:1], *numbers, by_row=by_row, rises=rises)
