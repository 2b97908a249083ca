"""A posterior predictive check of each topic, after Mimno & Blei (2011).

The model says that a token's word depends on its topic alone. If a topic's words still tell which
document they came from, it is bursty or it joins several themes.
"""

from typing import Any

import numpy as np
import pandas as pd

from ldavi import checks, information
from ldavi.corpus import Corpus
from ldavi.diagnostics import blocks
from ldavi.diagnostics.draws import categorical
from ldavi.diagnostics.tables import by_topic
from ldavi.topic_model import TopicModel


def predictive_check(
    model: TopicModel,
    corpus: Any,
    *,
    num_draws: int = 20,
    max_tokens: int = 500_000,
    seed: int = 0,
) -> pd.DataFrame:
    """Compare I(word; document | topic), in nats per token, with its value in replicated data.

    z is drawn once from q(z), on random documents that hold up to `max_tokens` tokens. A replicate
    deals each topic's words out again among its tokens. That is the posterior predictive given
    the topic's word totals, which needs no estimate of φ and keeps the check calibrated.

    - `num_tokens`: those drawn for the topic.
    - `mutual_information`: as observed. Small samples inflate it, and the replicates equally.
    - `replicated`, `replicated_std`: the mean and standard deviation over replicates.
    - `excess`: observed minus replicated; 0 for a perfect fit, and the figure to compare topics by.
    - `z_score`: excess / replicated_std, or 0 where the replicates do not vary.
    - `p_value`: the share of replicates at least as high, the observation included.
    """
    corpus, rng = model.align(corpus), np.random.default_rng(seed)
    num_draws = checks.count("num_draws", num_draws, least=2)
    docs, words, topics = _assigned_tokens(
        model, corpus, checks.count("max_tokens", max_tokens), rng
    )
    values = np.zeros((model.num_topics, 1 + num_draws))
    for topic in np.unique(topics):
        values[topic] = _informations(docs[topics == topic], words[topics == topic], num_draws, rng)
    observed, replicates = values[:, 0], values[:, 1:]
    excess, std = observed - replicates.mean(1), replicates.std(1, ddof=1)
    columns = {
        "num_tokens": np.bincount(topics, minlength=model.num_topics),
        "mutual_information": observed,
        "replicated": replicates.mean(1),
        "replicated_std": std,
        "excess": excess,
        "z_score": np.divide(excess, std, out=np.zeros_like(std), where=std > 1e-12),
        "p_value": (values >= observed[:, None] - 1e-12).mean(1),
    }
    return by_topic(model, columns)


def _assigned_tokens(
    model: TopicModel, corpus: Corpus, max_tokens: int, rng: np.random.Generator
) -> np.ndarray:
    """The document, word and drawn topic of each sampled token: (3, tokens).

    A document above a tenth of the budget is thinned at random to that, so none takes it all.
    """
    rows = rng.permutation(np.flatnonzero(corpus.lengths))
    most = max_tokens if corpus.num_tokens <= max_tokens else max(max_tokens // 10, 1)
    rows = np.sort(rows[np.minimum(corpus.lengths[rows], most).cumsum() <= max_tokens])
    counts, found = corpus.counts[rows], [np.zeros((3, 0), np.int64)]
    for doc, concentration in enumerate(blocks.concentration_of(model, corpus, rows)):
        cells = slice(*counts.indptr[doc : doc + 2])
        repeats = checks.whole_counts(counts.data[cells], "predictive_check")
        if repeats.sum() > most:
            repeats = rng.binomial(repeats, most / repeats.sum())
        words = counts.indices[cells]
        topics = categorical(
            np.repeat(model.fixed_topics.assign(words, concentration), repeats, 0), rng
        )
        found.append(np.stack([np.full(len(topics), doc), np.repeat(words, repeats), topics]))
    return np.hstack(found)


def _informations(
    docs: np.ndarray, words: np.ndarray, num_draws: int, rng: np.random.Generator
) -> list[float]:
    """H(D) + H(W) - H(D, W) of one topic's tokens, as they are and then for each shuffle."""
    marginal, offsets = _entropy(docs) + _entropy(words), docs * (words.max() + 1)
    deals = (rng.permutation(words) if draw else words for draw in range(1 + num_draws))
    return [max(marginal - _entropy(offsets + deal), 0.0) for deal in deals]


def _entropy(outcomes: np.ndarray) -> float:
    return float(information.entropy(np.unique(outcomes, return_counts=True)[1]))
