"""Which topics come back in another fit."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

from ldavi import information
from ldavi.diagnostics.tables import by_topic
from ldavi.diagnostics.words import top_words
from ldavi.topic_model import TopicModel

RECURS_JS = np.log(2) / 2
"""Matched topics count as the same below this divergence: half of its range."""


def match_topics(model: TopicModel, other: TopicModel) -> pd.DataFrame:
    """Pair the topics one to one, so that their total Jensen-Shannon divergence is least.

    A row per topic of `model`: label, match (a topic of `other`), match_label, js (in nats) and
    recurs. Where `other` has too few topics, match is -1 and js is log 2. Words are compared by
    spelling, and one that a vocabulary lacks has probability 0 there.

    A topic recurs if js is below `RECURS_JS`, and the two are nearer to each other than it is to
    a typical topic of `other`: heavy smoothing alone brings any two topics close.
    """
    distances = information.pairwise_js(*_on_shared_words(model, other))
    topics, partners = linear_sum_assignment(distances)
    match, js = np.full(model.num_topics, -1), np.full(model.num_topics, np.log(2))
    match[topics], js[topics] = partners, distances[topics, partners]
    distances[topics, partners] = np.nan
    typical = np.nanmedian(distances, axis=1) if other.num_topics > 1 else np.log(2)
    labels = np.array([*other.labels, ""], object)[match]
    recurs = js <= np.minimum(RECURS_JS, 0.75 * typical) + 1e-9
    return by_topic(model, {"match": match, "match_label": labels, "js": js, "recurs": recurs})


def stability(models: Sequence[TopicModel]) -> pd.DataFrame:
    """How the topics of the first model fare in the others, by `match_topics`.

    A row per topic: label, top_words, recurrence (the share of the other models in which it
    recurs), mean_js and max_js (to its matches, in nats), and stable (it recurs in most).
    """
    if len(models) < 2:
        raise ValueError(f"stability needs two models or more, not {len(models)}")
    matches = [match_topics(models[0], other) for other in models[1:]]
    js = np.array([match["js"] for match in matches])
    recurrence = np.mean([match["recurs"] for match in matches], axis=0)
    columns = {
        "top_words": [", ".join(words) for words in top_words(models[0])],
        "recurrence": recurrence,
        "mean_js": js.mean(0),
        "max_js": js.max(0),
        "stable": recurrence > 0.5,
    }
    return by_topic(models[0], columns)


def _on_shared_words(model: TopicModel, other: TopicModel) -> tuple[np.ndarray, np.ndarray]:
    """Both topic-word tables over the union of the vocabularies."""
    if model.vocabulary == other.vocabulary:
        return model.topic_word, other.topic_word
    words = pd.Index(model.vocabulary).union(pd.Index(other.vocabulary), sort=False)
    if len(words) == model.num_words + other.num_words:
        raise ValueError("the two models have no word in common, so their topics cannot be matched")
    first, second = (
        pd.DataFrame(each.topic_word, columns=each.vocabulary).reindex(columns=words, fill_value=0)
        for each in (model, other)
    )
    return first.to_numpy(), second.to_numpy()
