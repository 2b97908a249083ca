"""Local steps with the topics held fixed: inferring γ, and scoring a q."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

import jax
import numpy as np
from scipy.special import digamma, softmax

from ldavi import information
from ldavi.corpus import Corpus
from ldavi.inference import shards, topics, windows
from ldavi.inference.devices import Workers, in_parallel, num_cores
from ldavi.inference.rules import ALWAYS, Refinement, Rule, exact_rule
from ldavi.inference.windows import Loaded, Windows

FEW_DOCS = 8  # so few skip the machinery of windows and threads
POINT_ITERATIONS = 2
SETTLED_BY_TOPIC, MOST_SETTLED = 5e-5, 3e-3  # the share of a document's tokens that still moves
TINY = 1e-30  # stands for a probability of 0 in another tool's table


class DocTerms(NamedTuple):
    """Each document's share of the bound, in nats."""

    log_likelihood: np.ndarray
    kl_z: np.ndarray
    kl_theta: np.ndarray
    entropy_z: np.ndarray


class Topics:
    """q(φ), or with `variational` false a point estimate proportional to `concentration`."""

    def __init__(self, concentration: np.ndarray, alpha: np.ndarray, variational: bool) -> None:
        self.concentration, self.alpha, self.variational = concentration, alpha, variational
        self._totals = concentration.sum(1, dtype=float)
        self._shape = shards.table_shape(*concentration.shape[::-1])
        self._device = jax.local_devices()[0]

    def infer(self, corpus: Corpus) -> np.ndarray:
        """γ for each document, at a fixed point of the exact updates.

        A few EM iterations come first: from the prior, exp(digamma) drops topics too early.
        """
        return self._refine(corpus, self._inferring)

    def complete(self, corpus: Corpus, iterations: int) -> np.ndarray:
        """α + n after that many EM iterations from the prior mean."""
        return self._refine(corpus, self._rule(Refinement.of(iterations, 0), ALWAYS))

    def assign(self, words: np.ndarray, concentration: np.ndarray) -> np.ndarray:
        """The optimal q(z), (words, topics), for these words of a document with this γ."""
        log = digamma if self.variational else np.log
        logs = log(np.maximum(self.concentration[:, words].T, TINY)) - log(self._totals)
        return softmax(logs + log(concentration.astype(float)), axis=1)

    def score(
        self, corpus: Corpus, concentration: np.ndarray, loader: Windows | None = None
    ) -> Iterator[tuple[np.ndarray, DocTerms, np.ndarray]]:
        """Take the optimal q(z) given γ, and yield the bound in pieces.

        Each has its rows of the corpus, their terms, and each topic's part of their likelihood.
        """
        if loader is None:
            workers = Workers.for_entries(corpus.counts.nnz, alone=True)
            loader = Windows(corpus, concentration, workers)
        loader = loader.reading(concentration)
        rule = self._rule(Refinement.of(0, 0), 0, concentration)
        loader.prepare(rule)
        rule = self._with_tables(rule)
        log_weights = np.asarray(rule.log_weights)[:, : len(self.alpha)]

        def likelihood(loaded: Loaded) -> np.ndarray:
            table = jax.device_put(shards.zeros(self._shape), loaded.device)
            counts = np.asarray(loaded.step(jax.device_put(rule, loaded.device), table))
            return np.einsum("wk,wk->k", counts[:, : len(self.alpha)], log_weights, dtype=float)

        for window in loader:
            by_topic = np.sum(in_parallel(likelihood, window), 0)
            rows = np.concatenate([loaded.rows for loaded in window])
            yield rows, self._doc_terms(window, rows, concentration), by_topic

    def kl_phi(self, eta: np.ndarray) -> np.ndarray:
        """KL(q(φ_k) ‖ p(φ)) for each topic."""

        def some(group: np.ndarray) -> list[Any]:
            priors = (eta[k] if eta.ndim == 2 else eta for k in group)
            return list(map(information.dirichlet_kl, self.concentration[group], priors))

        groups = np.array_split(np.arange(len(self.alpha)), num_cores())
        return np.concatenate(in_parallel(some, groups))

    def _doc_terms(
        self, window: list[Loaded], rows: np.ndarray, concentration: np.ndarray
    ) -> DocTerms:
        """The host's share of scoring. It takes every core, even if one device took the steps."""
        n = np.concatenate([loaded.doc_counts(len(self.alpha)) for loaded in window])
        scores = [np.asarray(loaded.local.doc_scores)[: len(loaded.rows)] for loaded in window]
        entropy, likelihood = np.concatenate(scores, dtype=float).T
        kl_z, kl_theta = np.empty((2, len(rows)))

        def fill(start: int) -> None:
            block = slice(start, start + shards.BLOCK)
            gamma = concentration[rows[block]].astype(float)
            expected_log = information.dirichlet_expected_log(gamma)
            kl_z[block] = -entropy[block] - (n[block] * expected_log).sum(1)
            kl_theta[block] = information.dirichlet_kl(gamma, self.alpha)

        in_parallel(fill, range(0, len(rows), shards.BLOCK))
        return DocTerms(likelihood, kl_z, kl_theta, entropy)

    def _refine(self, corpus: Corpus, rule: Rule) -> np.ndarray:
        """α + n, with n iterated by `rule` from 0."""
        num_topics = len(self.alpha)
        n = windows.doc_table(corpus, num_topics)
        if len(corpus) <= FEW_DOCS and corpus.counts.nnz <= self._shape[0]:
            room = FEW_DOCS, self._shape[0]
            loaded = windows.load(corpus, [slice(0, len(corpus))], n, room, self._device)
            loaded.step(self._with_tables(rule), None)
            return loaded.doc_counts(num_topics) + self.alpha.astype(np.float32)
        loader = Windows(corpus, n, Workers.for_entries(corpus.counts.nnz, alone=True))
        loader.prepare(rule, counting=False)
        rule = self._with_tables(rule)
        for window in loader:
            in_parallel(lambda loaded: loaded.step(rule, None), window)
        return np.add(loader.unload(), self.alpha.astype(np.float32), out=n)

    @cached_property
    def _inferring(self) -> Rule:
        settled = min(SETTLED_BY_TOPIC * len(self.alpha), MOST_SETTLED)
        refinement = Refinement.of(100, settled, least=POINT_ITERATIONS + 1, overshoot=0.5)
        return self._rule(refinement, POINT_ITERATIONS if self.variational else ALWAYS)

    def _rule(self, refinement: Refinement, points: int, given: np.ndarray | None = None) -> Rule:
        """A rule without its tables. With γ `given`, it has no prior, so that n stands for γ."""
        least = self.alpha.min() if given is None else given.min(initial=np.inf)
        kind, prior = exact_rule(least, points == ALWAYS), self.alpha * (given is None)
        return kind.of(self._device, self._shape, prior, refinement, points)

    def _with_tables(self, rule: Rule) -> Rule:
        return rule._replace(weights=self._tables[0], log_weights=self._tables[1])

    @cached_property
    def _tables(self) -> tuple[Any, Any]:
        topics.prepare(self._device, self._shape)
        table, totals = self.concentration, self._totals
        if not self.variational:
            table, totals = np.maximum(table / totals[:, None], TINY), np.ones_like(totals)
        table = shards.padded(table.T, self._shape, fill=1)
        return topics.exact_tables(self._device, table, totals, 1, not self.variational)
