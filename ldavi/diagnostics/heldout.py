"""How well topics predict unseen text, by document completion.

Half of a document's tokens set its topic mix, and the other half are scored. No prior on the
topics is charged, so scores add up over documents and compare across tools and numbers of topics.
"""

import zlib
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import xlogy

from ldavi import checks
from ldavi.corpus import Corpus
from ldavi.diagnostics.blocks import row_blocks
from ldavi.topic_model import TopicModel

ITERATIONS = 50


def perplexity(model: TopicModel, test: Any, *, seed: int = 0) -> float:
    """exp(-log-likelihood per scored token). Lower is better; uniform topics score `num_words`."""
    scores = heldout_log_likelihood(model, test, seed=seed)
    if not scores["num_scored"].any():
        raise ValueError("the test documents have too few known words to hold any out")
    return float(np.exp(-scores["log_likelihood"].sum() / scores["num_scored"].sum()))


def heldout_log_likelihood(model: TopicModel, test: Any, *, seed: int = 0) -> pd.DataFrame:
    """For each document: id, num_scored, and their total log_likelihood in nats.

    A document's split depends on its own counts and `seed`, not on the documents around it.
    """
    from ldavi.inference.posterior import Topics

    corpus, seed = model.align(test), checks.count("seed", seed, least=0)
    topics = Topics(model.topic_word, model.alpha, variational=False)
    word_topic = np.ascontiguousarray(model.topic_word.T)
    scored, totals = np.zeros(len(corpus), np.int64), np.zeros(len(corpus))
    for rows in row_blocks(corpus, model.num_topics):
        shown = corpus.subset(rows).counts.copy()
        tokens = checks.whole_counts(shown.data, "perplexity")
        docs = [slice(*pair) for pair in pairwise(shown.indptr)]
        words = shown.indices.copy()
        hidden = np.concatenate([_hide(words[doc], tokens[doc], seed) for doc in docs])
        shown.data = tokens - hidden
        mixes = topics.complete(Corpus.from_counts(shown), ITERATIONS).astype(float)
        for row, (doc, mix) in enumerate(zip(docs, mixes, strict=True), rows.start):
            scored[row] = hidden[doc].sum()
            totals[row] = xlogy(hidden[doc], word_topic[words[doc]] @ (mix / mix.sum())).sum()
    return pd.DataFrame({"id": list(corpus.ids), "num_scored": scored, "log_likelihood": totals})


def _hide(words: np.ndarray, counts: np.ndarray, seed: int) -> np.ndarray:
    """Toss a coin for each token."""
    own = zlib.crc32(np.array([words, counts], "<i8").tobytes())
    return np.random.default_rng([seed, own]).binomial(counts, 0.5)
