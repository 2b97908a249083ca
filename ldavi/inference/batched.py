"""The accelerator's driver of the local step: thousands of tiles at once.

A tile is up to `TILE` words of one document. Each iteration sweeps the tiles of the step's
unsettled documents, a group at a time, and sums their votes by document. There are no matrix
products, so TF32 plays no part; on a GPU the sums are atomic, so their order and last bits vary.
"""

from collections.abc import Callable
from typing import Any

import jax.numpy as jnp
from jax import Array, lax

from ldavi.inference.rules import Rule, row
from ldavi.inference.shards import Local, Shard
from ldavi.inference.special import log

TILE = 16
GROUP_SIZE = 1 << 24  # the most entries x topics in flight


def local_step(rule: Rule, shard: Shard, order: Array, span: Array, local: Local) -> Local:
    """The same step as `loop.local_step`."""
    num_docs, num_topics = local.doc_counts.shape
    group = max(min(GROUP_SIZE // num_topics, len(shard.words) // 8) // TILE, 1)
    positions = jnp.arange(num_docs, dtype=jnp.int32)
    chosen = (span[0] <= positions) & (positions < span[1])
    in_step = jnp.zeros(num_docs, bool).at[order].max(chosen)[:, None]
    tiles_by_doc = -(-jnp.diff(shard.starts) // TILE)

    def sweep(add: Callable[..., Any], totals: Any, wanted: Array) -> Any:
        """Fold `add(totals, docs, words, counts)` over groups of the wanted documents' tiles."""
        num_tiles = jnp.where(wanted[:, 0], tiles_by_doc, 0)
        ends = jnp.cumsum(num_tiles, dtype=jnp.int32)

        def add_group(number: Array, totals: Any) -> Any:
            tiles = number * group + jnp.arange(group, dtype=jnp.int32)
            docs = jnp.searchsorted(ends[:-1], tiles, side="right", method="scan_unrolled")
            first = shard.starts[docs] + (tiles - (ends - num_tiles)[docs]) * TILE
            entries = first[:, None] + jnp.arange(TILE, dtype=jnp.int32)
            real = (entries < shard.starts[docs + 1, None]) & (tiles < ends[-1])[:, None]
            entries = jnp.where(real, entries, 0)
            words = row(shard.words, entries)
            counts = jnp.where(real, row(shard.counts, entries), 0)[..., None]
            return add(totals, docs, words, counts)

        return lax.fori_loop(0, -(-ends[-1] // group), add_group, totals)

    def unsettled(carry: tuple[Array, ...]) -> Array:
        return carry[1].any()

    def refine(carry: Any) -> Any:
        iteration, moving, n, reached = carry
        mix = rule.mix(n, iteration)

        def add(support: Array, docs: Array, words: Array, counts: Array) -> Array:
            by_tile = rule.support(mix[docs, None], words, counts)
            return _added(support, docs, by_tile, counts.sum(1))

        new = mix * sweep(add, jnp.zeros_like(n), moving)
        still = moving & rule.refinement.unsettled(iteration + 1, n, new)
        n = jnp.where(moving, rule.refinement.next(n, new), n)
        return iteration + 1, still, n, jnp.where(moving, new, reached)

    def record(totals: Local, docs: Array, words: Array, counts: Array) -> Local:
        r = rule.vote(n[docs, None])(words, counts)
        expected, terms = counts * r, (-log(r), row(rule.log_weights, words))
        scores = jnp.stack([(expected * term).sum((1, 2)) for term in terms], 1)
        return Local(
            _added(totals.doc_counts, docs, expected.sum(1), counts.sum(1)),
            _added(totals.doc_scores, docs, scores, counts.sum(1)),
            _added(totals.word_counts, words, expected, counts),
        )

    moving = in_step & (rule.refinement.most > 0)
    n = jnp.where(in_step, rule.first(local.doc_counts), local.doc_counts)
    *_, n, reached = lax.while_loop(unsettled, refine, (jnp.int32(0), moving, n, n))
    if local.word_counts is None:
        return local._replace(doc_counts=reached)
    docs = (jnp.where(in_step, 0, old) for old in local[:2])
    start = Local._make([*docs, jnp.zeros_like(local.word_counts)])
    return sweep(record, start, in_step)


def _added(table: Array, rows: Array, values: Array, counts: Array) -> Array:
    """`values` added to those rows, leaving out padding, whose atomic sums would queue on one."""
    return table.at[jnp.where(counts[..., 0] > 0, rows, len(table))].add(values, mode="drop")
