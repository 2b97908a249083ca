"""Models made without `ldavi.fit`, and answers found without the code under test."""

import itertools
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.special import digamma, logsumexp

import ldavi
from ldavi import Corpus, TopicModel


def _cavi(corpus, alpha, eta, start, passes=30):
    """Dense coordinate ascent from λ = start."""
    counts, topics = corpus.counts.toarray(), np.asarray(start, float)
    docs = np.ones((len(counts), len(topics)))
    for _ in range(passes):
        words = np.exp(digamma(topics) - digamma(topics.sum(1, keepdims=True)))
        for _ in range(3):
            mixes = np.exp(digamma(docs))
            ratio = counts / (mixes @ words)
            docs = alpha + mixes * (ratio @ words.T)
        topics = eta + words * (mixes.T @ ratio)
    return TopicModel.from_parameters(docs, topics, alpha, eta, corpus.vocabulary)


def _urn_evidence(counts, alpha, eta):
    """log p(W) as a sum, over every token-level z, of a product of Pólya urn draws."""
    tokens = [cell for cell in np.ndindex(counts.shape) for _ in range(counts[cell])]
    terms = []
    for topics in itertools.product(range(len(alpha)), repeat=len(tokens)):
        in_doc, in_topic, term = np.tile(alpha, (len(counts), 1)), eta.copy(), 0.0
        for (doc, word), k in zip(tokens, topics, strict=True):
            term += np.log(
                in_doc[doc, k] / in_doc[doc].sum() * in_topic[k, word] / in_topic[k].sum()
            )
            in_doc[doc, k] += 1
            in_topic[k, word] += 1
        terms.append(term)
    return logsumexp(terms)


@pytest.fixture(scope="session")
def cavi():
    return _cavi


@pytest.fixture(scope="session")
def urn_evidence():
    return _urn_evidence


@pytest.fixture(scope="session")
def recovered():
    """Five planted topics, fitted from the truth. Document 7 is empty, and there is metadata."""
    corpus, truth = ldavi.simulate(300, 200, 5, 60, alpha=0.1, eta=0.05, seed=0)
    counts = corpus.counts.toarray()
    counts[7] = 0
    metadata = {"side": np.where(truth.doc_topic[:, 0] > 0.5, "a", "b"), "n": np.arange(300)}
    vocabulary, ids = [f"w{w}" for w in range(200)], [f"d{d}" for d in range(300)]
    corpus = Corpus.from_counts(counts, vocabulary, ids=ids, metadata=metadata)
    model = _cavi(corpus, 0.1, 0.05, 0.05 + 3600 * truth.topic_word)
    return SimpleNamespace(corpus=corpus, truth=truth, model=model, counts=counts)


@pytest.fixture
def small_blocks(monkeypatch):
    """Call it to make a small corpus span many blocks."""
    return lambda: monkeypatch.setattr("ldavi.diagnostics.blocks.BLOCK_ENTRIES", 150)
