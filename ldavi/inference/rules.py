"""The arithmetic of the local step: q(z) for some words of a document, given its topic counts n.

A rule holds the topics as the step reads them. The drivers (`loop`, `batched`) only decide the
order of the work. Words come in tiles, with `counts` of shape (..., words, 1), and the last axis
is always topics, so one function serves one tile and a whole array of them alike.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from ldavi.inference import shards
from ldavi.inference.special import digamma, exp_digamma

FLOOR = 1e-28  # of a document's factors, so that no token vanishes
LEAST_CONCENTRATION = 0.017  # whose exp(digamma) is above FLOOR
ALWAYS = 1 << 30  # as a number of iterations

Vote = Callable[[Array, Array], Array]  # from words and their counts to q(z)


class Refinement(NamedTuple):
    """How a document's n is iterated before its counts are taken."""

    restart: Any
    """Whether it starts from an even mix, instead of from where it was left."""
    overshoot: Any
    """Each iteration goes this share of its step further."""
    least: Any
    most: Any
    tolerance: Any
    """Between `least` and `most` iterations, it stops once less than this share of n moves."""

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

    def next(self, n: Array, target: Array) -> Array:
        return jnp.maximum(target + self.overshoot * (target - n), 0.3 * target)

    def unsettled(self, iteration: Array, n: Array, target: Array) -> Array:
        """Whether to go on, after that many iterations, of which the last went to `target`."""
        moving = _total(jnp.abs(target - n) - self.tolerance * target) > 0
        return (iteration < self.most) & (moving | (iteration < self.least))


class Rule(NamedTuple):
    """r ∝ `weights` × `mix`: a word's factors times a document's. One program serves two uses.

    An exact step is coordinate ascent on F: r ∝ exp(E[log φ] + E[log θ]), γ = α + n (Blei et al.
    2003, §5.2). With weights on the KL terms, r ∝ exp(`word_power` E[log φ] + E[log θ]) and
    γ = α + `doc_scale` n.

    A warm-up step iterates EM, r ∝ (λ / Σλ) (α + n), and then votes with a multiple of r taken off
    n. A token then cannot vote for its own topic, so early choices do not freeze. This is the
    document side of CVB0 (Asuncion et al. 2009), with r worked out afresh instead of stored.
    Correcting λ too gives worse held-out scores, and correcting every iteration is slower.
    """

    weights: Any
    """(words, topics): λ, or exp(word_power * log_weights) scaled so that a word's largest is 1."""
    log_weights: Any
    """(words, topics): E[log φ], hugely negative in padding. Here it only enters the scores."""
    scale: Any
    """(topics,): 1 / Σλ in the warm-up and 1 in exact steps, and 0 in padding."""
    alpha: Any
    active: Any
    """(topics,): 1, and 0 in padding."""
    even: Any
    """1 / K."""
    leave_out: Any
    """That multiple, at least 1, or 0 in exact steps."""
    word_power: Any
    doc_scale: Any
    point_iterations: Any
    """So many first iterations take γ for exp(digamma(γ)), which is EM."""
    refinement: Refinement

    @classmethod
    def of(
        cls,
        device: Any,
        shape: tuple[int, int],
        alpha: np.ndarray,
        refinement: Refinement,
        point_iterations: int,
        leave_out: float = 0,
        word_power: float = 1,
        doc_scale: float = 1,
    ) -> "Rule":
        """A rule with only the padded `shape` of its tables, which is enough to start compiling."""
        active = shards.padded(np.ones(len(alpha)), shape[1:])
        vectors = active, shards.padded(alpha, shape[1:], fill=1), active
        numbers = map(np.float32, (1 / len(alpha), leave_out, word_power, doc_scale))
        rest = jax.device_put((*vectors, *numbers, np.int32(point_iterations), refinement), device)
        table = jax.ShapeDtypeStruct(shape, np.float32)
        return cls(table, table, *rest)

    def total(self, x: Array) -> Array:
        """The sum over topics. LLVM unrolls a plain one into scalar additions, but not this."""
        return _total(x * self.active)

    def first(self, n: Array) -> Array:
        return jnp.where(self.refinement.restart, self.even * self.total(n) * self.active, n)

    def normalised(self, x: Array) -> Array:
        return x * (1 / self.total(x))

    def mix(self, n: Array, iteration: Array) -> Array:
        gamma = self.alpha + self.doc_scale * n
        factors = jnp.where(iteration < self.point_iterations, gamma, exp_digamma(gamma))
        return self.scale * jnp.maximum(factors, FLOOR)

    def support(self, mix: Array, words: Array, counts: Array) -> Array:
        """Σ count r / mix over a tile."""
        weights = row(self.weights, words)
        return (counts / _total(weights * mix) * weights).sum(-2)

    def vote(self, n: Array) -> Vote:
        """The q(z) that is counted."""
        mix = self.mix(n, self.refinement.most)
        own_weight = self.leave_out * self.scale * mix
        least = jnp.minimum(self.leave_out, 1) * self.scale * self.alpha

        def assign(words: Array, counts: Array) -> Array:
            weights = row(self.weights, words)
            own = weights * own_weight * (jnp.minimum(counts, 1) / _total(weights * mix))
            return self.normalised(weights * jnp.maximum(mix - own, least))

        return assign


class LogRule(Rule):
    """The exact step as a softmax, for a γ so small that exp(digamma(γ)) would underflow."""

    def mix(self, n: Array, iteration: Array) -> Array:
        return self.scale * jnp.maximum(jnp.exp(self._log_mix(n, iteration)), FLOOR)

    def vote(self, n: Array) -> Vote:
        log_mix = self._log_mix(n, self.refinement.most)

        def assign(words: Array, counts: Array) -> Array:
            logits = self.word_power * row(self.log_weights, words) + log_mix
            return self.normalised(jnp.exp(logits - logits.max(-1, keepdims=True)))

        return assign

    def _log_mix(self, n: Array, iteration: Array) -> Array:
        logs = digamma(self.alpha + self.doc_scale * n, iteration < self.point_iterations)
        logs = jnp.where(self.scale > 0, logs, -1e30)
        return logs - logs.max(-1, keepdims=True)


def exact_rule(least_concentration: float, point: bool) -> type[Rule]:
    """The faster rule that is exact, when no γ is below `least_concentration`."""
    return Rule if point or least_concentration >= LEAST_CONCENTRATION else LogRule


def row(table: Array, index: Array) -> Array:
    """`table[index]`, for indices known to be in range."""
    if jnp.ndim(index):
        return table.at[index].get(mode="promise_in_bounds", wrap_negative_indices=False)
    return lax.dynamic_index_in_dim(table, index, keepdims=False, allow_negative_indices=False)


def _total(x: Array) -> Array:
    return x.sum(-1, keepdims=True)
