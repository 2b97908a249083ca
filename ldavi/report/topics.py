"""The page's record of each topic: its figures, its circle on the map and its neighbours."""

from typing import Any

import numpy as np
import pandas as pd

from ldavi import diagnostics
from ldavi.plots.circles import circles
from ldavi.report.rounding import rounded
from ldavi.topic_model import TopicModel, default_labels

NUM_NEIGHBOURS = 4
FIGURES = ("share", "entropy", "effective_words", "exclusivity", "npmi", "kl_phi")


def topics(model: TopicModel, table: pd.DataFrame) -> list[dict[str, Any]]:
    """`table` is a `topic_table`. A figure that it lacks is absent from the records too."""
    places = diagnostics.topic_map(model)
    places["share"] = table.get("share", places["share"])
    similarity = diagnostics.topic_similarity(model).to_numpy()
    columns = {
        "number": range(model.num_topics),
        "label": model.labels,
        "unnamed": default_labels(model.num_topics),
        "circle": map(rounded, circles(places)),
        "neighbours": (_neighbours(row, topic) for topic, row in enumerate(similarity)),
        **{name: rounded(table[name]) for name in FIGURES if name in table},
    }
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _neighbours(similarity: np.ndarray, topic: int) -> list[tuple[int, float]]:
    order = np.argsort(-similarity, kind="stable")
    nearest = order[order != topic][:NUM_NEIGHBOURS]
    return list(zip(nearest.tolist(), rounded(similarity[nearest]), strict=True))
