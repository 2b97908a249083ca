"""The gap between the bound and the evidence, by summing over every z of a tiny corpus."""

import math
from collections.abc import Iterator
from itertools import combinations_with_replacement
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float, Int
from scipy import sparse
from scipy.special import gammaln, log_softmax, logsumexp

from ldavi import checks, information
from ldavi.corpus import Corpus
from ldavi.diagnostics.bound import elbo_terms
from ldavi.diagnostics.draws import log_dirichlet, lump_rest
from ldavi.topic_model import TopicModel

MAX_ASSIGNMENTS = 2**22
MAX_WORK = 2**28
"""The limit on assignments × topics × stored counts."""
MAX_RELABELLED_TOPICS = 12

_CHUNK = 2**18


class ExactGap(NamedTuple):
    """Totals in nats. `log_evidence` = `elbo` + `kl`, though each is computed on its own."""

    log_evidence: float
    """log p(W)."""
    elbo: float
    """F[q]."""
    kl: float
    """KL(q ‖ p(z, θ, φ | W)), never negative; lower is better."""
    relabelling: float | None
    """The part of `kl` that is only q's choice of topic numbers: a Monte Carlo estimate of
    KL(q ‖ q averaged over relabellings), from 0 to log K!. None where the priors tell topics
    apart, or above `MAX_RELABELLED_TOPICS`."""
    relabelling_error: float | None
    """Its standard error."""
    num_assignments: int
    """The terms summed. Assignments that only swap equal words in a document are one term."""


class _Problem(NamedTuple):
    """A corpus and q, cut down to the documents and words that have tokens.

    A cell is a word in a document. One last column stands for all unused words together.
    """

    counts: Int[np.ndarray, " cells"]
    docs: Int[np.ndarray, " cells"]
    words: Int[np.ndarray, " cells"]
    log_responsibilities: Float[np.ndarray, "cells topics"]
    doc_topic_concentration: Float[np.ndarray, "docs topics"]
    topic_word_concentration: Float[np.ndarray, "topics words"]
    alpha: Float[np.ndarray, " topics"]
    eta: Float[np.ndarray, "topics words"]


def exact_gap(model: TopicModel, corpus: Any, *, seed: int = 0) -> ExactGap:
    """Enumerate z, with θ and φ integrated out. `seed` only affects `relabelling`.

    A corpus with more than `MAX_ASSIGNMENTS` assignments, about K^tokens, is refused at once.
    """
    model.require_q("exact_gap")
    corpus = model.align(corpus)
    num_assignments = _count_assignments(corpus, model.num_topics)
    concentration = np.asarray(model.concentration_for(corpus), np.float64)
    problem = _reduce(model, corpus, concentration)
    log_evidence, kl = _evidence_and_kl(problem)
    kl += _unused_kl(model, corpus, concentration)
    symmetric = np.ptp(model.alpha) == 0 and (model.eta.ndim < 2 or not np.ptp(model.eta, 0).any())
    relabelling: tuple[float | None, float | None] = None, None
    if symmetric and model.num_topics <= MAX_RELABELLED_TOPICS:
        relabelling = _relabelling(model, concentration, problem, seed)
    elbo = float(elbo_terms(model, corpus).elbo)
    return ExactGap(log_evidence, elbo, max(kl, 0.0), *relabelling, num_assignments)


def _count_assignments(corpus: Corpus, num_topics: int) -> int:
    limit = min(MAX_ASSIGNMENTS, MAX_WORK // max(num_topics * corpus.counts.nnz, 1))
    total = 1
    # With two topics or more, each stored count at least doubles the total.
    for count in checks.whole_counts(corpus.counts.data[:64], "exact_gap").tolist():
        total *= math.comb(count + num_topics - 1, count)
        if total > limit:
            raise ValueError(
                f"exact_gap can sum over {limit:,} assignments here, and {corpus.num_tokens:,} "
                f"tokens in {num_topics} topics have more; use annealed_gap for hundreds of "
                "documents, or document_gaps for any corpus"
            )
    return total


def _reduce(model: TopicModel, corpus: Corpus, concentration: np.ndarray) -> _Problem:
    cells = corpus.counts.tocoo()
    used_docs, docs = np.unique(cells.row, return_inverse=True)
    used_words, words = np.unique(cells.col, return_inverse=True)
    doc_topic = concentration[used_docs]
    topic_word = lump_rest(model.topic_word_concentration, used_words)
    eta = lump_rest(np.broadcast_to(model.eta, model.topic_word.shape), used_words)
    expected_log = information.dirichlet_expected_log
    log_r = log_softmax(expected_log(doc_topic)[docs] + expected_log(topic_word).T[words], axis=1)
    counts = checks.whole_counts(cells.data, "exact_gap")
    return _Problem(counts, docs, words, log_r, doc_topic, topic_word, model.alpha, eta)


def _evidence_and_kl(problem: _Problem) -> tuple[float, float]:
    """log Σ_z p(z, W), and the KL by the chain rule, which never uses the bound:

    KL = Σ_z q(z) [log q(z) / p(z | W) + KL(q(θ) ‖ p(θ | z)) + KL(q(φ) ‖ p(φ | z, W))].
    """
    doc_topic, topic_word = problem.doc_topic_concentration, problem.topic_word_concentration
    log_evidence, kl = -np.inf, 0.0
    for split, log_orders in _assignments(problem.counts, len(problem.alpha)):
        by_doc = _sum_by(split, problem.docs, len(doc_topic))
        by_topic = _sum_by(split, problem.words, topic_word.shape[1]).swapaxes(0, 1)
        log_joint, conditional = np.add(
            _given_z(doc_topic, problem.alpha, by_doc), _given_z(topic_word, problem.eta, by_topic)
        )
        log_evidence = np.logaddexp(log_evidence, logsumexp(log_orders + log_joint))
        log_q = np.einsum("ck,ckz->z", problem.log_responsibilities, split)
        kl += (np.exp(log_orders + log_q) * (log_q - log_joint + conditional)).sum()
    return float(log_evidence), float(kl + log_evidence)


def _given_z(
    q: Float[np.ndarray, "rows size"],
    prior: np.ndarray,
    counts: Float[np.ndarray, "rows size ways"],
) -> tuple[np.ndarray, np.ndarray]:
    """For θ or for φ, and each z: its factor of log p(z, W), and KL(q ‖ its posterior given z).

    Both need log B(posterior), which is most of the cost, so `dirichlet_kl` is spelt out here.
    """
    prior = np.broadcast_to(prior, q.shape)
    posterior = prior[..., None] + counts
    log_beta = information.log_beta(posterior, axis=1).sum(0)
    cross = np.einsum("rs,rsz->z", information.dirichlet_expected_log(q), q[..., None] - posterior)
    kl = log_beta - information.log_beta(q).sum() + cross
    return log_beta - information.log_beta(prior).sum(), kl


def _assignments(counts: np.ndarray, num_topics: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Chunks of all ways to split each cell's count over the topics, (cells, topics, ways), with
    the log of the number of token-level z that each stands for."""
    tables = {count: _splits(count, num_topics) for count in np.unique(counts).tolist()}
    starts = dict(zip(tables, np.cumsum([0, *map(len, tables.values())]), strict=False))
    splits = np.concatenate([np.empty((0, num_topics)), *tables.values()]).T.copy()
    log_orders = gammaln(splits.sum(0) + 1) - gammaln(splits + 1).sum(0)
    sizes, first = np.array([(len(tables[c]), starts[c]) for c in counts], int).reshape(-1, 2).T
    strides, total = np.cumprod(sizes) // sizes, int(sizes.prod())
    step = max(1, _CHUNK // (num_topics * max(len(counts), 1)))
    for start in range(0, total, step):
        ways = np.arange(start, min(start + step, total))
        chosen = first[:, None] + ways // strides[:, None] % sizes[:, None]
        yield splits.take(chosen, axis=1).swapaxes(0, 1), log_orders[chosen].sum(0)


def _splits(count: int, num_topics: int) -> Int[np.ndarray, "ways topics"]:
    """Every way to write `count` as an ordered sum of `num_topics` whole numbers."""
    if num_topics == 1:  # spares building range(count)
        return np.array([[count]])
    cuts = np.array(list(combinations_with_replacement(range(count + 1), num_topics - 1)))
    return np.diff(cuts, prepend=0, append=count)


def _sum_by(split: np.ndarray, owners: np.ndarray, size: int) -> np.ndarray:
    """Add up (cells, topics, ways) over the cells of each owner: (owners, topics, ways)."""
    cells, topics, ways = split.shape
    member = sparse.csr_array((np.ones(cells), (owners, np.arange(cells))), (size, cells))
    return (member @ split.reshape(cells, topics * ways)).reshape(size, topics, ways)


def _unused_kl(model: TopicModel, corpus: Corpus, concentration: np.ndarray) -> float:
    """The KL of what no token informs, whose posterior is its prior whatever z is: θ of empty
    documents, and the split of each topic's mass among the unused words."""
    total = information.dirichlet_kl(concentration[corpus.lengths == 0], model.alpha).sum()
    unused = corpus.word_counts == 0
    if unused.any():
        eta = np.broadcast_to(model.eta, model.topic_word.shape)[:, unused]
        total += information.dirichlet_kl(model.topic_word_concentration[:, unused], eta).sum()
    return float(total)


def _relabelling(
    model: TopicModel, concentration: np.ndarray, problem: _Problem, seed: int
) -> tuple[float, float]:
    """KL(q ‖ q̄) = log K! - E_q log Σ_σ q(σ x) / q(x), with its standard error.

    Up to a factor that σ leaves alone, q(σ x) = Π_k exp fit[k, σ(k)], where fit[k, j] scores what
    the draw x holds for topic k under q's factors for topic j. So the sum is a permanent.
    """
    rng, num_topics = np.random.default_rng(seed), model.num_topics
    if num_topics == 1:
        return 0.0, 0.0
    topic_word = np.asarray(model.topic_word_concentration, np.float64)
    cost = topic_word.size + concentration.size + 2**num_topics * num_topics
    log_r, ratios = problem.log_responsibilities, []
    size = int(np.clip(2**21 // cost, 5, 500))
    for _ in range(8):
        split = rng.multinomial(problem.counts, np.exp(log_r), (size, len(log_r)))
        fit = split.swapaxes(1, 2) @ log_r + log_dirichlet(topic_word, size, rng) @ topic_word.T
        fit += log_dirichlet(concentration, size, rng).swapaxes(1, 2) @ concentration
        ratios.append(_log_permanent(fit - np.diagonal(fit, 0, 1, 2)[..., None]))
    draws, most = np.concatenate(ratios), math.lgamma(num_topics + 1)
    return max(most - float(draws.mean()), 0.0), float(draws.std(ddof=1) / np.sqrt(len(draws)))


def _log_permanent(logs: Float[np.ndarray, "draws topics topics"]) -> Float[np.ndarray, " draws"]:
    """log Σ_σ exp Σ_k logs[k, σ(k)], by recursion on the set of columns already taken."""
    size = logs.shape[-1]
    partial = np.zeros((len(logs), 2**size))
    for subset in range(1, 2**size):
        columns = np.flatnonzero(subset >> np.arange(size) & 1)
        terms = partial[:, subset - 2**columns] + logs[:, len(columns) - 1, columns]
        partial[:, subset] = np.logaddexp.reduce(terms, axis=1)
    return partial[:, -1]
