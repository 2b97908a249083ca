"""How far apart a model's topics are, as a matrix and as a map."""

from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from jaxtyping import Float

from ldavi import information
from ldavi.diagnostics.tables import by_topic, topic_index
from ldavi.diagnostics.words import topic_shares
from ldavi.topic_model import TopicModel

# Several diagnostics need the matrix, and a model never changes.
_DISTANCES: WeakKeyDictionary[TopicModel, np.ndarray] = WeakKeyDictionary()


def topic_distances(model: TopicModel) -> pd.DataFrame:
    """The Jensen-Shannon divergence of each pair of topics: 0 if equal, log 2 nats if disjoint."""
    if model not in _DISTANCES:
        _DISTANCES[model] = information.pairwise_js(model.topic_word)
    topics = topic_index(model.num_topics)
    return pd.DataFrame(_DISTANCES[model], topics, topics, copy=True)


def topic_similarity(model: TopicModel) -> pd.DataFrame:
    """1 - JS / log 2 for each pair of topics: 1 if equal, 0 if they share no words."""
    return 1 - topic_distances(model) / np.log(2)


def topic_map(model: TopicModel, corpus: Any = None) -> pd.DataFrame:
    """Places `x`, `y` for the topics, whose distances approximate √JS, with each one's `share`.

    The axes mean nothing. The layout is deterministic, and equal topics share a place.
    """
    distances = np.sqrt(topic_distances(model).to_numpy())
    x, y = _reduce_stress(_classical_scaling(distances), distances).T
    return by_topic(model, {"x": x, "y": y, "share": topic_shares(model, corpus)})


def _classical_scaling(
    distances: Float[np.ndarray, "topics topics"],
) -> Float[np.ndarray, "topics 2"]:
    """The two principal coordinates. `eigh` keeps them real, whatever rounding does."""
    squares = distances**2
    inner = (squares.mean(0) + squares.mean(1)[:, None] - squares.mean() - squares) / 2
    values, vectors = np.linalg.eigh(inner)
    points = (vectors * np.sqrt(np.maximum(values, 0)))[:, :-3:-1]
    points *= np.sign(points[np.abs(points).argmax(0), range(points.shape[1])])
    return np.pad(points, ((0, 0), (0, 2 - points.shape[1])))


def _reduce_stress(
    points: Float[np.ndarray, "topics 2"], distances: Float[np.ndarray, "topics topics"]
) -> Float[np.ndarray, "topics 2"]:
    """SMACOF steps on Σ (distance on the map - true distance)².

    Topics are all nearly equally far apart, so principal coordinates alone pile most of them up.
    """
    from scipy.spatial.distance import cdist

    distances, pull = np.ascontiguousarray(distances), np.empty(distances.shape)
    for _ in range(100):
        cdist(points, points, out=pull)
        pull[pull < 1e-6] = np.inf  # equal topics exert none
        np.divide(distances, pull, out=pull)
        points = (pull.sum(1, keepdims=True) * points - pull @ points) / len(points)
    return points
