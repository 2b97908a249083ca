"""Each document's gap with the topics held fixed, by a left-to-right particle filter."""

from typing import Any

import numpy as np
import pandas as pd
from jaxtyping import Float, Int
from scipy.special import logsumexp

from ldavi import checks, information
from ldavi.diagnostics import blocks
from ldavi.topic_model import TopicModel

MAX_DOCUMENT_TOKENS = 1_000_000  # a document's tokens are taken one at a time

_RUNS = 2
_BATCH_ENTRIES = 2**19  # documents × runs × particles × topics; small enough to stay in cache


def document_gaps(
    model: TopicModel,
    corpus: Any,
    *,
    docs: blocks.Rows | None = None,
    num_particles: int = 256,
    seed: int = 0,
) -> pd.DataFrame:
    """log p(w_d | φ) - F_d for the rows `docs` (all by default), with φ fixed at `topic_word`.

    The table is indexed by row, and its figures are nats per document unless named otherwise.

    - `id`, `num_tokens`.
    - `log_evidence`: the log of an unbiased estimate of p(w_d | φ), so it is too low on average.
      It is never put below `elbo`, which is a certain lower bound.
    - `elbo`: the bound at the model's γ_d and the best q(z) for it and φ.
    - `kl`, `kl_per_token`: their difference; biased low, less so with more particles.
    - `spread`: the standard deviation of two independent runs, which the estimate averages.

    This leaves out all that is lost by treating φ as independent of z, so it is no estimate of the
    whole gap. The cost is proportional to tokens × particles × topics.
    """
    corpus, rng = model.align(corpus), np.random.default_rng(seed)
    rows, count = blocks.checked_rows(corpus, docs), checks.count("num_particles", num_particles)
    lengths = corpus.lengths[rows]
    if lengths.max(initial=0) > MAX_DOCUMENT_TOKENS:
        raise ValueError(
            f"document {rows[lengths.argmax()]} has {lengths.max():,} tokens, and document_gaps "
            f"takes at most {MAX_DOCUMENT_TOKENS:,}; choose others with docs="
        )
    word_topic = np.ascontiguousarray(np.maximum(model.topic_word.T, 1e-100))
    elbo, runs = np.zeros(len(rows)), np.zeros((len(rows), _RUNS))
    size = max(1, _BATCH_ENTRIES // (_RUNS * count * max(model.num_topics, 16)))
    longest_first = np.argsort(-lengths.astype(float), kind="stable")
    for start in range(0, len(rows), size):
        batch = longest_first[start : start + size]
        counts = corpus.counts[rows[batch]]
        words = np.repeat(counts.indices, checks.whole_counts(counts.data, "document_gaps"))
        documents = np.split(words, np.cumsum(lengths[batch], dtype=np.int64)[:-1])
        concentration = blocks.concentration_of(model, corpus, rows[batch])
        pairs = zip(documents, concentration, strict=True)
        elbo[batch] = [_bound(word_topic, *pair, model.alpha) for pair in pairs]
        orders = [rng.permutation(document) for document in documents for _ in range(_RUNS)]
        runs[batch] = _filter(word_topic, orders, model.alpha, count, rng).reshape(-1, _RUNS)
    log_evidence = np.maximum(logsumexp(runs, axis=1) - np.log(_RUNS), elbo)
    columns = {
        "id": blocks.ids_of(corpus, rows),
        "num_tokens": lengths,
        "log_evidence": log_evidence,
        "elbo": elbo,
        "kl": log_evidence - elbo,
        "kl_per_token": (log_evidence - elbo) / np.maximum(lengths, 1),
        "spread": runs.std(axis=1, ddof=1),
    }
    return pd.DataFrame(columns, pd.Index(rows, name="row"))


def _bound(
    word_topic: Float[np.ndarray, "words topics"],
    document: Int[np.ndarray, " tokens"],
    concentration: Float[np.ndarray, " topics"],
    alpha: Float[np.ndarray, " topics"],
) -> float:
    """F_d = Σ_n log Σ_k φ_kw exp E[log θ_k] - KL(q(θ) ‖ p(θ))."""
    words, counts = np.unique(document, return_counts=True)
    log_mix = information.dirichlet_expected_log(concentration)
    per_word = np.log(word_topic[words] @ np.exp(log_mix - log_mix.max())) + log_mix.max()
    return float(counts @ per_word - information.dirichlet_kl(concentration, alpha))


def _filter(
    word_topic: Float[np.ndarray, "words topics"],
    documents: list[np.ndarray],
    alpha: Float[np.ndarray, " topics"],
    num_particles: int,
    rng: np.random.Generator,
) -> Float[np.ndarray, " docs"]:
    """log Π_n p̂(w_n | w_<n) for documents given longest first, all advancing together.

    A particle holds the topic counts so far. Every (next topic, particle) pair is weighed exactly,
    and the next particles are a systematic sample of those pairs: first the topic, and then,
    for the few topics that were picked, the particle.
    """
    lengths = np.array([len(document) for document in documents])
    words, starts = np.concatenate(documents), np.cumsum(lengths) - lengths
    particles = np.zeros((len(documents), num_particles, len(alpha)), np.float32)
    log_evidence, slots = np.zeros(len(documents)), np.arange(num_particles)
    for position in range(lengths[0]):
        active = np.arange(np.count_nonzero(lengths > position))
        mix = alpha + np.ones(num_particles, np.float32) @ particles[: len(active)] / num_particles
        weights = mix * word_topic[words[starts[active] + position]]
        log_evidence[active] += np.log(weights.sum(1) / mix.sum(1))
        points = (slots + rng.random((len(active), 1))) / num_particles
        docs = active.repeat(num_particles)
        topics, points = _invert(weights, docs, points.ravel())
        first = np.diff(docs * len(alpha) + topics, prepend=-1) > 0
        holders = particles[docs[first], :, topics[first]] + alpha[topics[first], None]
        ancestors = _invert(holders, first.cumsum() - 1, points)[0]
        chosen = particles.reshape(-1, len(alpha)).take(docs * num_particles + ancestors, axis=0)
        chosen[np.arange(len(chosen)), topics] += 1
        particles = chosen.reshape(len(active), num_particles, -1)
    return log_evidence


def _invert(
    weights: np.ndarray, rows: np.ndarray, points: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Where each point of [0, 1) falls in its row's distribution: the column, and how far
    through that column. Rows are laid end to end, so one search serves them all."""
    shares = (weights / weights.sum(1, keepdims=True)).ravel()
    ends, targets = shares.cumsum(), rows + points.clip(1e-9, 1 - 1e-9)
    found = ends.searchsorted(targets)
    return found - rows * weights.shape[1], 1 - (ends[found] - targets) / shares[found]
