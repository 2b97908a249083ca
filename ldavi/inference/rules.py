"""The arithmetic of the local step: q(z) for one word of a document, given its topic counts n.

A rule holds the topics as the step reads them, and turns n into a `Vote`. The drivers (`loop`,
`batched`) only decide the order of the work. Every function here acts on the last axis, topics,
so it serves one word and a whole array of them alike.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from ldavi.inference.special import digamma

# Factors are floored here, so that no product of two underflows and no token vanishes.
FLOOR = 1e-18
TILT = 0.01  # between the α of neighbouring topics in the warm-up
MOST_ALPHA = 6.5  # Σα in the warm-up
ALWAYS = 1 << 30  # as a number of iterations


class Vote(NamedTuple):
    """q(z) = `assign(word, count, survey(word))`.

    It comes in two halves because a processor overlaps short chains of work better than long ones.
    """

    survey: Callable[[Array], Array]
    assign: Callable[[Array, Array, Array], Array]


class Refinement(NamedTuple):
    """How a document's n is iterated before its counts are taken."""

    restart: Any
    """Whether it starts from an even mix, instead of from where it was left."""
    overshoot: Any
    """Each iteration goes this share of its step further."""
    least: Any
    most: Any
    tolerance: Any
    """Between `least` and `most` iterations, it stops once fewer tokens than this move."""

    @classmethod
    def of(
        cls,
        most: int,
        tolerance: float,
        least: int = 0,
        restart: bool = False,
        overshoot: float = 0,
    ) -> "Refinement":
        counts = np.int32(least), np.int32(most)
        return cls(np.bool_(restart), np.float32(overshoot), *counts, np.float32(tolerance))

    def first(self, n: Array, active: Array) -> Array:
        return jnp.where(self.restart, active * (_total(n) / active.sum()), n)

    def next(self, n: Array, target: Array) -> Array:
        return jnp.maximum(target + self.overshoot * (target - n), 0.3 * target)

    def unsettled(self, iteration: Array, moved: Array) -> Array:
        return (iteration < self.most) & ((moved > self.tolerance) | (iteration < self.least))


class Exact(NamedTuple):
    """Coordinate ascent on F: r ∝ exp(E[log θ] + E[log φ]), γ = α + n (Blei et al. 2003, §5.2).

    With weights on the KL terms, r ∝ exp(E[log θ] + `word_power` E[log φ]) and
    γ = α + `doc_scale` n. The first `point_iterations` take log γ for E[log θ], which is EM.
    """

    weights: Any
    """(words, topics): exp(word_power * log_weights), scaled so that each word's largest is 1."""
    log_weights: Any
    """(words, topics): E[log φ], hugely negative in padding."""
    alpha: Any
    active: Any
    """(topics,): 1, and 0 in padding."""
    word_power: Any
    doc_scale: Any
    point_iterations: Any
    refinement: Refinement

    def refining(self, n: Array, iteration: Array) -> Vote:
        """The vote as a product of two floored factors, which needs no exp for each word."""
        mix = jnp.maximum(jnp.exp(self._log_mix(n, iteration)), FLOOR)
        return Vote(
            lambda word: 1 / _total(row(self.weights, word) * mix),
            lambda word, count, scale: row(self.weights, word) * mix * scale,
        )

    def final(self, n: Array) -> Vote:
        """The vote as a softmax, which is exact however small the factors are."""
        log_mix = self._log_mix(n, self.refinement.most)

        def logits(word: Array) -> Array:
            return self.word_power * row(self.log_weights, word) + log_mix

        return Vote(
            lambda word: logits(word).max(-1, keepdims=True),
            lambda word, count, top: _normalised(jnp.exp(logits(word) - top)),
        )

    def log_likelihood(self, word: Array) -> Array:
        return row(self.log_weights, word)

    def _log_mix(self, n: Array, iteration: Array) -> Array:
        logs = digamma(self.alpha + self.doc_scale * n, iteration < self.point_iterations)
        logs = jnp.where(self.active > 0, logs, -1e30)
        return logs - logs.max(-1, keepdims=True)


class LeaveOneOut(NamedTuple):
    """The warm-up: r ∝ (α + n) λ / Σλ, then once more with r taken off the document's counts.

    A token then cannot vote for its own topic, so early choices do not freeze. This is the
    document side of CVB0 (Asuncion et al. 2009), with r worked out afresh instead of stored.
    Taking off twice r gives better held-out scores than once; correcting λ too gives worse ones.
    """

    concentration: Any
    """(words, topics): λ."""
    totals: Any
    """(topics,): Σλ."""
    flat_prior: Any
    alpha: Any
    active: Any
    refinement: Refinement

    def refining(self, n: Array, iteration: Array) -> Vote:
        return self.final(n)

    def final(self, n: Array) -> Vote:
        alpha, per_topic = self._alpha(), self._per_topic()
        mix, least = (alpha + n) * per_topic, alpha * per_topic
        own_weight = 2 * mix * per_topic

        def assign(word: Array, count: Array, scale: Array) -> Array:
            weights = row(self.concentration, word)
            own = weights * own_weight * (scale * jnp.minimum(count, 1))
            return _normalised(weights * jnp.maximum(mix - own, least))

        return Vote(lambda word: 1 / _total(row(self.concentration, word) * mix), assign)

    def log_likelihood(self, word: Array) -> None:
        """The warm-up has no use for it."""

    def _alpha(self) -> Array:
        """α, made small enough for a document to outweigh it, and a little uneven.

        On weak data, topics could otherwise end up identical, and exact steps never part them.
        """
        tilt = 1 + TILT * (jnp.arange(len(self.alpha)) % 16 - 7.5).astype(jnp.float32)
        return self.alpha * tilt * jnp.minimum(MOST_ALPHA / _total(self.alpha * self.active), 1)

    def _per_topic(self) -> Array:
        """1 / Σλ, leaving out the prior's share, which starves small topics when K is large."""
        return self.active / jnp.maximum(self.totals - self.flat_prior, 0.05 * self.flat_prior)


Rule = Exact | LeaveOneOut


def row(table: Array, index: Array) -> Array:
    """`table[index]`, for indices known to be in range."""
    if jnp.ndim(index):
        return table.at[index].get(mode="promise_in_bounds", wrap_negative_indices=False)
    return lax.dynamic_index_in_dim(table, index, keepdims=False, allow_negative_indices=False)


def _total(x: Array) -> Array:
    return x.sum(-1, keepdims=True)


def _normalised(x: Array) -> Array:
    return x * (1 / _total(x))
