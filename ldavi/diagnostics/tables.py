"""The layouts that result tables share."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from ldavi.topic_model import TopicModel


def topic_index(num_topics: int) -> pd.Index:
    return pd.RangeIndex(num_topics, name="topic")


def by_topic(model: TopicModel, columns: Mapping[str, Any]) -> pd.DataFrame:
    """A row per topic, indexed by its number, with its label first."""
    return pd.DataFrame({"label": list(model.labels), **columns}, topic_index(model.num_topics))


def topic_columns(model: TopicModel, topics: np.ndarray) -> dict[str, Any]:
    """The `topic` and `label` columns of a table with several rows per topic."""
    return {"topic": topics, "label": np.array(model.labels, object)[topics]}


def with_metadata(
    metadata: pd.DataFrame, before: list[tuple[str, Any]], after: list[tuple[str, Any]]
) -> pd.DataFrame:
    """Named columns on either side of some documents' metadata.

    The metadata is never renamed or overwritten: a column of ours whose name is taken gets the
    prefix "ldavi_".
    """
    taken = set(metadata.columns)

    def table(columns: list[tuple[str, Any]]) -> pd.DataFrame:
        named = {}
        for name, values in columns:
            while name in taken:
                name = f"ldavi_{name}"
            taken.add(name)
            named[name] = values
        return pd.DataFrame(named, metadata.index)

    return pd.concat([table(before), metadata, table(after)], axis=1)


def largest(scores: np.ndarray, count: int, tie_break: np.ndarray) -> np.ndarray:
    """Where the `count` highest scores are, best first. Ties go by `tie_break`, then order."""
    # The best of each run of 256 are scores too, so their count-th is a floor for the cut. It is
    # far quicker than np.partition, which slows down on the many ties of a smoothed topic.
    peaks = np.sort(np.maximum.reduceat(scores, np.arange(0, len(scores), 256)))
    close = np.flatnonzero(scores >= (peaks[-count] if count <= len(peaks) else -np.inf))
    return close[np.lexsort((-tie_break[close].astype(float), -scores[close]))[:count]]
