"""The CPU driver of the local step: one document at a time, one tile of words at a time.

A document's rows of λ stay in cache between its iterations, and one compiled loop serves
documents of any length.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax.numpy as jnp
from jax import Array, lax

from ldavi.inference.programs import as_one_function
from ldavi.inference.rules import Rule, row
from ldavi.inference.shards import LANES, TILE, Local, Shard
from ldavi.inference.special import log


def local_step(rule: Rule, shard: Shard, order: Array, span: Array, local: Local) -> Local:
    """Update q(z) and q(θ) for the documents `order[span[0]:span[1]]`.

    Where `local` has no `word_counts`, only n is refined.
    """
    return as_one_function(partial(_documents, rule, shard, order, span, local))


def _documents(rule: Rule, shard: Shard, order: Array, span: Array, local: Local) -> Local:
    def visit(position: Array, local: Local) -> Local:
        # A function of its own, or jax 0.12 runs a loop over many documents op by op.
        return as_one_function(lambda: _document(rule, shard, row(order, position), local))

    if local.word_counts is not None:
        local = local._replace(word_counts=jnp.zeros_like(local.word_counts))
    return lax.fori_loop(span[0], span[1], visit, local)


def _document(rule: Rule, shard: Shard, doc: Array, local: Local) -> Local:
    first, last = row(shard.starts, doc), row(shard.starts, doc + 1)
    zero = jnp.zeros_like(rule.alpha)

    def sweep(add: Callable[[Array, Any], Any], totals: Any) -> Any:
        """Fold `add(start, totals)` over the tiles. The last one runs into the next document."""

        def step(carry: tuple[Array, Any]) -> tuple[Array, Any]:
            return carry[0] + TILE, add(*carry)

        return lax.while_loop(lambda carry: carry[0] < last, step, (first, totals))[1]

    def refine(carry: Any) -> Any:
        _, iteration, n, _ = carry
        mix = rule.mix(n, iteration)

        def add(start: Array, support: Array) -> Array:
            words, counts = _tile(shard, start)
            counts = jnp.where(lax.iota(jnp.int32, TILE)[:, None] < last - start, counts, 0)
            if local.word_counts is not None:
                counts += _prefetch(local.word_counts, words)
            return support + rule.support(mix, words, counts)

        new = mix * sweep(add, zero)
        unsettled = rule.refinement.unsettled(iteration + 1, n, new)[0]
        return unsettled, iteration + 1, rule.refinement.next(n, new), new

    def record(start: Array, totals: tuple[Array, ...]) -> tuple[Array, ...]:
        # A function of its own, or jax 0.12 finds too many operations here to emit them whole.
        votes = as_one_function(lambda: vote(*_tile(shard, start)))

        def add(entry: Array, totals: tuple[Array, ...]) -> tuple[Array, ...]:
            word_counts, n, entropy, likelihood = totals
            word, r = row(shard.words, entry), row(votes, entry - start)
            expected = row(shard.counts, entry) * r
            return (
                _put(word_counts, word, row(word_counts, word) + expected),
                n + expected,
                entropy - expected * log(r),
                likelihood + expected * row(rule.log_weights, word),
            )

        return lax.fori_loop(start, jnp.minimum(start + TILE, last), add, totals)

    n = rule.first(row(local.doc_counts, doc))
    start = rule.refinement.most > 0, jnp.int32(0), n, n
    *_, n, reached = lax.while_loop(lambda carry: carry[0], refine, start)
    if local.word_counts is None:
        return local._replace(doc_counts=_put(local.doc_counts, doc, reached))
    vote = rule.vote(n)
    word_counts, n, entropy, likelihood = sweep(record, (local.word_counts, zero, zero, zero))
    scores = jnp.where(jnp.arange(2) == 0, rule.total(entropy), rule.total(likelihood))
    return Local(_put(local.doc_counts, doc, n), _put(local.doc_scores, doc, scores), word_counts)


def _tile(shard: Shard, start: Array) -> tuple[Array, Array]:
    words, counts = (
        lax.dynamic_slice_in_dim(column, start, TILE, allow_negative_indices=False)
        for column in (shard.words, shard.counts)
    )
    return words, counts[:, None]


def _prefetch(table: Array, rows: Array) -> Array:
    """Zeros, got by reading each cache line of these rows, so that their misses overlap."""
    return 0 * row(table, rows)[:, ::LANES].sum(1, keepdims=True)


def _put(table: Array, index: Array, value: Array) -> Array:
    return lax.dynamic_update_index_in_dim(table, value, index, 0, allow_negative_indices=False)
