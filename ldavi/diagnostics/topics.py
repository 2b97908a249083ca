"""One row of figures and flags for each topic."""

from typing import Any

import numpy as np
import pandas as pd

from ldavi import information
from ldavi.corpus import Corpus
from ldavi.diagnostics import words
from ldavi.diagnostics.cooccurrence import coherence
from ldavi.diagnostics.similarity import topic_distances
from ldavi.diagnostics.tables import by_topic
from ldavi.topic_model import TopicModel

DEAD_SHARE = 0.01
"""A topic is dead below this fraction of an even share of the tokens."""
DUPLICATE_JS = 0.1
"""Two live topics are duplicates below this Jensen-Shannon divergence, in nats."""
BACKGROUND_KL = 0.5
"""A background topic has less than this fraction of the median live topic's `kl_corpus`."""
BACKGROUND_DISTINCTNESS = 0.85
"""And less than this fraction of the median distinctness, so that size alone never flags it."""

_MESSAGES = {
    "dead": "It explains almost none of the tokens. Try fewer topics.",
    "duplicate": "It is nearly the same as topic {nearest}. Try fewer topics or a smaller eta.",
    "background": (
        "Its words are close to those of the whole corpus, so it names no theme. "
        "Add its top words to the stop words, or leave it to absorb them."
    ),
}


def topic_table(
    model: TopicModel, corpus: Any = None, *, num_words: int = 10, by: str = "probability"
) -> pd.DataFrame:
    """A row per topic, indexed by its number. A column that does not apply is left out.

    - `label`, `top_words`: the latter ranked `by` a rule of `word_scores`.
    - `share`: of the tokens; see `topic_shares`.
    - `entropy`, `effective_words`: H of the `topic_word` row in nats, and exp H.
    - `kl_corpus`: KL(topic ‖ the corpus's word distribution), in nats.
    - `kl_phi`: KL(q(φ_k) ‖ p(φ_k)), the topic's term in the bound. Variational models only.
    - `exclusivity`: the mean of φ_kw / Σ_j φ_jw over the most probable words; from 0 to 1.
    - `nearest_topic`, `nearest_js`: the closest other topic (the topic itself if K = 1).
    - `npmi`, `umass`, `c_v`, `absent_words`: the most probable words' `coherence` in `corpus`.
    - `dead`, `duplicate`, `background`: flags, which `topic_flags` explains.

    A `from_topics` model has no `share` or `dead` without a corpus.
    """
    corpus = None if corpus is None else model.align(corpus)
    ranked = words.top_words(model, corpus, num_words=num_words, by=by)
    shares = words.topic_shares(model, corpus)
    table = by_topic(model, {"top_words": [", ".join(row) for row in ranked], "share": shares})
    table["entropy"] = information.entropy(model.topic_word)
    table["effective_words"] = np.exp(table["entropy"])
    table["kl_corpus"] = information.kl(model.topic_word, _word_frequencies(model, corpus))
    if model.is_variational:
        table["kl_phi"] = information.dirichlet_kl(model.topic_word_concentration, model.eta)
    probable = words.top_word_ids(model, num_words)
    table["exclusivity"] = np.take_along_axis(words.exclusivities(model), probable, 1).mean(1)
    table["nearest_topic"], table["nearest_js"] = _nearest(model)
    if corpus is not None:
        table = table.join(coherence(model, corpus, num_words=num_words))
    table = table.assign(**_flags(model, corpus, table))
    knows_shares = corpus is not None or words.training_tokens(model).any()
    return table if knows_shares else table.drop(columns=["share", "dead"])


def topic_flags(table: pd.DataFrame) -> pd.DataFrame:
    """The flags raised in a `topic_table`, as rows of topic, label, flag and message."""
    rows = [
        (topic, row["label"], flag, message.format(nearest=row["nearest_topic"]))
        for topic, row in table.iterrows()
        for flag, message in _MESSAGES.items()
        if row.get(flag, False)
    ]
    return pd.DataFrame(rows, columns=["topic", "label", "flag", "message"])


def _word_frequencies(model: TopicModel, corpus: Corpus | None) -> np.ndarray:
    """One extra token, spread as the model would, keeps KL finite on words the corpus lacks."""
    return words.word_distribution(model) + (0 if corpus is None else corpus.word_counts)


def _nearest(model: TopicModel) -> tuple[np.ndarray, np.ndarray]:
    distances = topic_distances(model).to_numpy()
    nearest = (distances + np.eye(model.num_topics)).argmin(1)  # JS < 1, so the diagonal loses
    return nearest, distances[range(model.num_topics), nearest]


def _flags(model: TopicModel, corpus: Corpus | None, table: pd.DataFrame) -> dict[str, np.ndarray]:
    """Flags describe the model, so where it knows its training corpus they ignore any other."""
    shares, divergence = table["share"].to_numpy(), table["kl_corpus"].to_numpy()
    if words.training_tokens(model).any():
        in_corpus = shares if corpus is not None and model.is_training(corpus) else 1.0
        shares = np.minimum(words.topic_shares(model), in_corpus)
        divergence = np.asarray(information.kl(model.topic_word, words.word_distribution(model)))
    live = shares * model.num_topics >= DEAD_SHARE
    close = topic_distances(model).to_numpy() + np.eye(model.num_topics) < DUPLICATE_JS
    return {
        "dead": ~live,
        "duplicate": live & close[:, live].any(1),
        "background": live & _is_background(divergence, shares, live),
    }


def _is_background(divergence: np.ndarray, shares: np.ndarray, live: np.ndarray) -> np.ndarray:
    """A large topic shapes the corpus, so its KL from it is at most -log share. Distinctness is the
    part of that which it reaches: 1 if its words are its own, and 0 if they are the corpus's."""
    if live.sum() < 2:
        return np.zeros_like(live)
    distinctness = divergence / -np.log(np.clip(shares, 1e-12, 1 - 1e-12))
    is_close = divergence + 1e-9 < BACKGROUND_KL * np.median(divergence[live])
    return is_close & (distinctness < BACKGROUND_DISTINCTNESS * np.median(distinctness[live]))
