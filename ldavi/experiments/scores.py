"""The figures by which runs are compared."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any

import numpy as np

from ldavi import diagnostics
from ldavi.experiments.corpora import Data
from ldavi.topic_model import TopicModel

_FROM_TRACE = "elbo", "log_likelihood", "kl_z", "kl_theta", "kl_phi", "objective"
FIGURES = (
    *("perplexity", "npmi", "exclusivity", "stability", "elbo_per_token", *_FROM_TRACE),
    *("topic_entropy", "live_topics", "num_passes", "seconds"),
)


def score(model: TopicModel, data: Data) -> dict[str, Any]:
    """The figures that one fit has by itself. Those that do not apply to it are left out."""
    topics, last = diagnostics.topic_table(model, data.train), model.trace.rows()[-1]
    figures = {
        "perplexity": np.nan if data.test is None else diagnostics.perplexity(model, data.test),
        "npmi": float(topics["npmi"].mean()),
        "exclusivity": float(topics["exclusivity"].mean()),
        "elbo_per_token": last["elbo"] / data.train.num_tokens,
        **{name: last[name] for name in (*_FROM_TRACE, "topic_entropy", "seconds")},
        "live_topics": int((~topics["dead"]).sum()),
        "num_passes": len(model.trace),
    }
    return {name: value for name, value in figures.items() if not np.isnan(value)}


def stabilities(models: Sequence[TopicModel]) -> list[float]:
    """For each of two models or more, the mean of 1 - JS / log 2 between its topics and their
    matches in the others: 1 if all agree, and 0 if no matched topics share a word."""
    agreement = np.zeros((len(models), len(models)))
    for first, second in combinations(range(len(models)), 2):
        js = diagnostics.match_topics(models[first], models[second])["js"].mean()
        agreement[first, second] = agreement[second, first] = 1 - js / np.log(2)
    return (agreement.sum(1) / (len(models) - 1)).tolist()
