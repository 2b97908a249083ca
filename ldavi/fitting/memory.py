"""Whether a fit has room to run."""

from pathlib import Path

import psutil

from ldavi.corpus import Corpus
from ldavi.inference import shards
from ldavi.inference.devices import Workers

TABLES = 12  # float32 copies of λ at the peak, besides one for each worker
CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def check_memory(corpus: Corpus, num_topics: int, workers: Workers) -> None:
    """Refuse a fit whose tables cannot fit in memory."""
    words, topics = shards.table_shape(corpus.num_words, num_topics)
    tables = 4 * topics * words * (TABLES + len(workers.devices))
    host = psutil.virtual_memory().total
    if CONTAINER_LIMIT.exists() and (limit := CONTAINER_LIMIT.read_text().strip()).isdigit():
        host = min(host, int(limit))
    needed, available = tables + (0 if corpus.store else 12 * topics * len(corpus)), host
    if workers.device_bytes and tables > workers.device_bytes:
        needed, available = tables, workers.device_bytes
    if needed > available:
        raise ValueError(
            f"{num_topics:,} topics over {corpus.num_words:,} words and {len(corpus):,} documents "
            f"need about {needed / 1e9:,.1f} GB of memory, but there is {available / 1e9:,.1f} GB: "
            "use fewer topics or words, or keep the documents on disk with `ldavi prepare`"
        )
