"""The CPU driver of the local step: one document at a time, one word at a time.

A document's rows of λ stay in cache between its iterations, nothing is padded, and one compiled
loop serves documents of any length.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax.numpy as jnp
from jax import Array, lax

from ldavi.inference.programs import as_one_function
from ldavi.inference.rules import Rule, Vote, row
from ldavi.inference.shards import Local, Shard
from ldavi.inference.special import log


def local_step(rule: Rule, shard: Shard, order: Array, span: Array, local: Local) -> Local:
    """Update q(z) and q(θ) for the documents `order[span[0]:span[1]]`.

    Where `local` has no `word_counts`, only n is refined.
    """
    return as_one_function(partial(_documents, rule, shard, order, span, local))


def _documents(rule: Rule, shard: Shard, order: Array, span: Array, local: Local) -> Local:
    def visit(position: Array, carry: tuple[Local, Array]) -> tuple[Local, Array]:
        return _document(rule, shard, row(order, position), *carry)

    if local.word_counts is not None:
        local = local._replace(word_counts=jnp.zeros_like(local.word_counts))
    surveys = jnp.zeros((len(rule[0]), 1), jnp.float32)  # no document outgrows the vocabulary
    return lax.fori_loop(span[0], span[1], visit, (local, surveys))[0]


def _document(
    rule: Rule, shard: Shard, doc: Array, local: Local, surveys: Array
) -> tuple[Local, Array]:
    first, last = row(shard.starts, doc), row(shard.starts, doc + 1)
    zero = jnp.zeros_like(rule.alpha)

    def sweep(vote: Vote, add: Callable[..., Any], totals: Any, surveys: Array) -> Any:
        """Fold `add(totals, word, count, r)` over the document."""

        def survey(entry: Array, surveys: Array) -> Array:
            return _put(surveys, entry - first, vote.survey(row(shard.words, entry)))

        def assign(entry: Array, totals: Any) -> Any:
            word, count = row(shard.words, entry), row(shard.counts, entry)
            return add(totals, word, count, vote.assign(word, count, row(surveys, entry - first)))

        surveys = lax.fori_loop(first, last, survey, surveys)
        return lax.fori_loop(first, last, assign, totals), surveys

    def unsettled(carry: tuple[Array, ...]) -> Array:
        iteration, moved, *_ = carry
        return rule.refinement.unsettled(iteration, moved)

    def refine(carry: Any) -> Any:
        iteration, _, n, surveys = carry
        vote = rule.refining(n, iteration)
        new, surveys = sweep(vote, lambda n, word, count, r: n + count * r, zero, surveys)
        return iteration + 1, jnp.abs(new - n).sum(), rule.refinement.next(n, new), surveys

    def record(totals: tuple[Array, ...], word: Array, count: Array, r: Array) -> Any:
        word_counts, n, entropy, likelihood = totals
        expected, logs = count * r, rule.log_likelihood(word)
        return (
            _put(word_counts, word, row(word_counts, word) + expected),
            n + expected,
            entropy - expected * log(r),
            likelihood if logs is None else likelihood + expected * logs,
        )

    n = rule.refinement.first(row(local.doc_counts, doc), rule.active)
    start = jnp.int32(0), jnp.float32(jnp.inf), n, surveys
    *_, n, surveys = lax.while_loop(unsettled, refine, start)
    if local.word_counts is None:
        return local._replace(doc_counts=_put(local.doc_counts, doc, n)), surveys
    totals, surveys = sweep(rule.final(n), record, (local.word_counts, zero, zero, zero), surveys)
    word_counts, n, entropy, likelihood = totals
    scores = jnp.where(jnp.arange(2) == 0, entropy.sum(), likelihood.sum())
    docs = _put(local.doc_counts, doc, n), _put(local.doc_scores, doc, scores)
    return Local(*docs, word_counts), surveys


def _put(table: Array, index: Array, value: Array) -> Array:
    return lax.dynamic_update_index_in_dim(table, value, index, 0, allow_negative_indices=False)
