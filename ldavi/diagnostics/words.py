"""Which words describe a topic, and how much of the corpus each topic covers.

Without a corpus, or with the training corpus, nothing here needs JAX.
"""

from typing import Any

import numpy as np
import pandas as pd
from jaxtyping import Float, Int

from ldavi import checks, information
from ldavi.diagnostics.blocks import concentration_blocks
from ldavi.diagnostics.tables import largest, topic_columns
from ldavi.topic_model import TopicModel

RANKINGS = ("probability", "relevance", "frex", "lift")

Weight = int | float | None

_TINY = np.finfo(np.float64).tiny


def topic_shares(model: TopicModel, corpus: Any = None) -> Float[np.ndarray, " topics"]:
    """The share of tokens that q(z) gives each topic; they sum to 1.

    Without a corpus they are those of the training corpus. A model that carries no record of
    one (`from_topics`) then gives even shares.
    """
    if corpus is None:
        return _normalised(training_tokens(model))
    corpus, tokens = model.align(corpus), np.zeros(model.num_topics)
    for rows, concentration in concentration_blocks(model, corpus):
        tokens += corpus.lengths[rows] @ _normalised(np.maximum(concentration - model.alpha, 0))
    return _normalised(tokens)


def training_tokens(model: TopicModel) -> Float[np.ndarray, " topics"]:
    """Each topic's expected tokens in the training corpus; all 0 if the model does not know."""
    if model.is_variational:
        return np.maximum(model.topic_word_concentration - model.eta, 0).sum(1, dtype=np.float64)
    docs = model.doc_topic_concentration
    return np.maximum(docs.sum(0, dtype=np.float64) - len(docs) * model.alpha, 0)


def word_distribution(model: TopicModel, corpus: Any = None) -> Float[np.ndarray, " words"]:
    """p(w) = Σ_k share_k φ_kw: the corpus's word frequencies as the model smooths them."""
    return _joint(model, corpus).sum(0)


def exclusivities(model: TopicModel) -> Float[np.ndarray, "topics words"]:
    """φ_kw / Σ_j φ_jw: 1 for a word that no other topic uses, 1 / K for one that all use alike."""
    return model.topic_word / np.maximum(model.topic_word.sum(0), _TINY)


def word_scores(
    model: TopicModel, corpus: Any = None, *, by: str = "probability", weight: Weight = None
) -> Float[np.ndarray, "topics words"]:
    """How well each word describes each topic; higher is better.

    - "probability": φ_kw.
    - "lift": φ_kw / p(w), with p(w) from `word_distribution`.
    - "relevance": weight · log φ_kw + (1 - weight) · log lift; weight defaults to 0.6
      (Sievert & Shirley 2014).
    - "frex": the harmonic mean of the word's quantiles within the topic by probability and by
      exclusivity; weight, on the first, defaults to 0.5 (Bischof & Airoldi 2012).
    """
    if by not in RANKINGS:
        raise ValueError(f"words rank by {', '.join(RANKINGS)}; not by {by!r}")
    if weight is not None and (by not in ("relevance", "frex") or not 0 <= weight <= 1):
        raise ValueError(f"weight is from 0 to 1 and for relevance or frex; got {weight} for {by}")
    topic_word = model.topic_word
    if by == "probability":
        return topic_word
    if by == "frex":
        weight = 0.5 if weight is None else weight
        return 1 / (weight / _ecdf(topic_word) + (1 - weight) / _ecdf(exclusivities(model)))
    lift = topic_word / np.maximum(word_distribution(model, corpus), _TINY)
    if by == "lift":
        return lift
    weight = 0.6 if weight is None else weight
    return weight * np.log(topic_word + _TINY) + (1 - weight) * np.log(lift + _TINY)


def top_word_ids(
    model: TopicModel, num_words: int, scores: np.ndarray | None = None
) -> Int[np.ndarray, "topics rank"]:
    """Each topic's best words by `scores`, or by probability, which also settles ties."""
    count = checks.count("num_words", num_words)
    rows = zip(model.topic_word if scores is None else scores, model.topic_word, strict=True)
    return np.array([largest(score, count, probability) for score, probability in rows])


def top_words(
    model: TopicModel,
    corpus: Any = None,
    *,
    num_words: int = 10,
    by: str = "probability",
    weight: Weight = None,
) -> list[list[str]]:
    """Each topic's best words, best first, in a ranking of `word_scores`."""
    ids = top_word_ids(model, num_words, word_scores(model, corpus, by=by, weight=weight))
    return [[model.vocabulary[word] for word in row] for row in ids]


def word_table(
    model: TopicModel,
    corpus: Any = None,
    *,
    num_words: int = 10,
    by: str = "probability",
    weight: Weight = None,
) -> pd.DataFrame:
    """`top_words` as rows of topic, label, rank (from 1), word, word_id, probability and score."""
    scores = word_scores(model, corpus, by=by, weight=weight)
    ids = top_word_ids(model, num_words, scores)
    (topics, ranks), words = np.indices(ids.shape).reshape(2, -1), ids.ravel()
    return pd.DataFrame(
        {
            **topic_columns(model, topics),
            "rank": ranks + 1,
            "word": [model.vocabulary[word] for word in words],
            "word_id": words,
            "probability": model.topic_word[topics, words],
            "score": scores[topics, words],
        }
    )


def similar_words(model: TopicModel, word: str, *, num_words: int = 10) -> pd.DataFrame:
    """The words whose topic mix p(k | w) is nearest to this one's, with `js` in nats."""
    joint = _joint(model, None).T
    frequency, target = joint.sum(1), _word_id(model, word)
    if not frequency[target]:
        raise ValueError(f"no topic uses {word!r}")
    others = np.setdiff1d(np.flatnonzero(frequency), [target])
    js = np.asarray(information.js(joint[target], joint[others]))
    best = largest(-js, checks.count("num_words", num_words), frequency[others])
    return pd.DataFrame({"word": [model.vocabulary[w] for w in others[best]], "js": js[best]})


def _word_id(model: TopicModel, word: str) -> int:
    """The word as it stands, or failing that as the model's preprocessing would spell it."""
    if word in model.vocabulary:
        return model.vocabulary.index(word)
    found = model.align([word]).counts.indices if model.preprocessing else []
    if len(found) != 1:
        raise ValueError(f"{word!r} is not in the model's vocabulary")
    return int(found[0])


def _joint(model: TopicModel, corpus: Any) -> Float[np.ndarray, "topics words"]:
    """p(k, w). An unused topic keeps a trace of weight, so that its words' lift stays finite."""
    return np.maximum(topic_shares(model, corpus), 1e-12)[:, None] * model.topic_word


def _normalised(weights: np.ndarray) -> np.ndarray:
    """Rows divided by their sums; a row of zeros becomes even."""
    weights = np.where(weights.any(-1, keepdims=True), weights, 1.0)
    return weights / weights.sum(-1, keepdims=True)


def _ecdf(table: np.ndarray) -> np.ndarray:
    """The share of its row that each entry equals or exceeds."""
    return pd.DataFrame(table).rank(axis=1, method="max", pct=True).to_numpy()
