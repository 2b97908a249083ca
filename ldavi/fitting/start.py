"""Where a fit starts, and whether it has room to."""

from pathlib import Path
from typing import Any

import numpy as np
import psutil

from ldavi import checks
from ldavi.corpus import Corpus
from ldavi.inference import shards
from ldavi.inference.devices import Workers
from ldavi.topic_model import TopicModel

TABLES = 12  # float32 copies of λ at the peak, besides one for each worker
CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def first_concentration(
    corpus: Corpus, num_topics: int, eta: np.ndarray, init: Any, seed: int
) -> np.ndarray:
    """λ before the first pass: `init`, or each word's count shared unevenly among the topics."""
    if init is None:
        noise = np.random.default_rng(seed).random((corpus.num_words, num_topics), np.float32)
        shares = (corpus.word_counts / num_topics).astype(np.float32)[:, None]
        return ((0.83 + 0.34 * noise) * shares).T + eta.astype(np.float32)
    if isinstance(init, TopicModel):
        if init.num_words == corpus.num_words and init.vocabulary != corpus.vocabulary:
            raise ValueError("init has another vocabulary: fit `init.align(corpus)` instead")
        table = init.topic_word_concentration
    else:
        table = checks.positive("init", init, or_zero=True)
    if table.shape != (num_topics, corpus.num_words):
        raise ValueError(f"init has shape {table.shape}, not {(num_topics, corpus.num_words)}")
    if isinstance(init, TopicModel) and init.is_variational:
        return table
    topics = TopicModel.from_topics(table).topic_word
    return eta + topics * (corpus.num_tokens / num_topics)


def check_memory(corpus: Corpus, num_topics: int, workers: Workers) -> None:
    """Refuse a fit whose tables cannot fit in memory."""
    words, topics = shards.table_shape(corpus.num_words, num_topics)
    docs = 0 if corpus.store else 3 * len(corpus)
    needed = 4 * topics * (words * (TABLES + len(workers.devices)) + docs)
    available = psutil.virtual_memory().total
    if CONTAINER_LIMIT.exists() and (limit := CONTAINER_LIMIT.read_text().strip()).isdigit():
        available = min(available, int(limit))
    if workers.lead.platform != "cpu":
        available = min(available, workers.lead.memory_stats()["bytes_limit"])
    if needed > available:
        raise ValueError(
            f"{num_topics:,} topics over {corpus.num_words:,} words and {len(corpus):,} documents "
            f"need about {needed / 1e9:,.1f} GB of memory, and there are {available / 1e9:,.1f} GB: "
            "use fewer topics or words, or keep the documents on disk with `ldavi prepare`"
        )
