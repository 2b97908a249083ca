"""The layouts that result tables share."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from ldavi.corpus import Corpus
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
    corpus: Corpus, rows: np.ndarray, before: list[tuple[str, Any]], after: list[tuple[str, Any]]
) -> pd.DataFrame:
    """Named columns on either side of the metadata of some rows.

    The metadata is never renamed or overwritten: a column of ours whose name is taken gets the
    prefix "ldavi_".
    """
    metadata = corpus.metadata.iloc[rows].reset_index(drop=True)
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
    """The positions of the `count` highest scores, best first; ties go by `tie_break`, then order."""
    last = max(len(scores) - count, 0)
    close = np.flatnonzero(scores >= np.partition(scores, last)[last : last + 1])
    return close[np.lexsort((-tie_break[close].astype(float), -scores[close]))[:count]]
