"""Each topic's words at every stop of the relevance slider, and each word's topics."""

from typing import Any

import numpy as np
from jaxtyping import Float

from ldavi import diagnostics
from ldavi.corpus import Corpus
from ldavi.diagnostics.tables import largest
from ldavi.report.rounding import rounded
from ldavi.topic_model import TopicModel

NUM_BARS = 15
WEIGHTS = np.linspace(0, 1, 11)
MAX_SEARCHED_WORDS = 60_000
MAX_TOPICS_OF_WORD = 10
LEAST_SHARE_OF_WORD = 0.02


def words(model: TopicModel, corpus: Corpus | None) -> dict[str, Any]:
    """`bars`, a record for each topic, and `search`, an index of the commonest words."""
    by_lift, by_probability = (
        diagnostics.word_scores(model, by="relevance", weight=weight) for weight in (0, 1)
    )
    frequency = diagnostics.word_distribution(model)
    rankings = list(map(_rankings, by_lift, by_probability, model.topic_word))
    common = largest(frequency, MAX_SEARCHED_WORDS, frequency)
    searched = np.union1d(common[frequency[common] > 0], rankings)
    searched = searched[np.argsort(-frequency[searched], kind="stable")]
    position = np.zeros(model.num_words, np.int64)
    position[searched] = np.arange(len(searched))
    shares = diagnostics.topic_shares(model)
    return {
        "bars": [
            _bars(*pair, frequency, position)
            for pair in zip(rankings, model.topic_word, strict=True)
        ],
        "search": {
            "words": [model.vocabulary[word] for word in searched.tolist()],
            "counts": None if corpus is None else corpus.word_counts[searched].tolist(),
            **_topics_of_words(np.exp(by_lift.T[searched]) * np.maximum(shares, 1e-12)),
        },
    }


def _rankings(by_lift: np.ndarray, by_probability: np.ndarray, phi: np.ndarray) -> np.ndarray:
    """The best words at each weight. Relevance is linear in it, so its two ends give the rest.

    A word that is worse at both ends than all the leaders at either end can never be drawn.
    """
    least_lift = by_lift[largest(by_probability, NUM_BARS, phi)].min()
    least_probability = by_probability[largest(by_lift, NUM_BARS, phi)].min()
    rivals = np.flatnonzero((by_lift >= least_lift) & (by_probability >= least_probability))
    scores = np.outer(WEIGHTS, by_probability[rivals]) + np.outer(1 - WEIGHTS, by_lift[rivals])
    return np.array([rivals[largest(row, NUM_BARS, phi[rivals])] for row in scores])


def _bars(
    rankings: np.ndarray, phi: np.ndarray, frequency: np.ndarray, position: np.ndarray
) -> dict[str, Any]:
    """`words` are positions in the search index, and `rankings` are positions in `words`."""
    used, slots = np.unique(rankings, return_inverse=True)
    return {
        "words": position[used].tolist(),
        "inTopic": rounded(phi[used]),
        "overall": rounded(frequency[used]),
        "rankings": slots.tolist(),
    }


def _topics_of_words(mixes: Float[np.ndarray, "words topics"]) -> dict[str, list[int]]:
    """The larger entries of p(topic | word), in percent: `sizes` of them for each word in turn."""
    least = np.minimum(mixes.max(1, keepdims=True), LEAST_SHARE_OF_WORD)
    rows, topics = np.nonzero((mixes >= least) & (mixes > 0))
    order = np.lexsort((-mixes[rows, topics], rows))
    order = order[np.arange(len(rows)) - rows.searchsorted(rows) < MAX_TOPICS_OF_WORD]
    rows, topics = rows[order], topics[order]
    percents = np.rint(100 * mixes[rows, topics] / mixes.sum(1)[rows])
    return {
        "sizes": np.bincount(rows, minlength=len(mixes)).tolist(),
        "topics": topics.tolist(),
        "percents": percents.astype(int).tolist(),
    }
