"""The part of a corpus that is on the devices: all of it if it fits, else one window at a time."""

import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from copy import copy
from dataclasses import dataclass, replace
from typing import Any

import jax
import numpy as np

from ldavi.corpus import Corpus
from ldavi.inference import devices, shards
from ldavi.inference.devices import Workers, in_parallel
from ldavi.inference.rules import Rule
from ldavi.inference.shards import Local, Shard

STORE_BYTES = 16 << 20  # of a worker's shard, when the corpus is on disk
MEMORY_BYTES = 64 << 20  # and when it is in memory; a lone worker may take twice that
DEVICE_BYTES = 4 << 30  # and at most on an accelerator, wherever the corpus is


@dataclass
class Loaded:
    """One worker's shard of a window, on its device."""

    device: Any
    rows: np.ndarray
    """The corpus's row for each of its documents."""
    entries: np.ndarray
    """The number of nonzero counts in each."""
    shard: Shard
    local: Local

    def step(self, rule: Rule, table: Any, batch: tuple[Any, np.ndarray] | None = None) -> Any:
        """Run the local step on a batch, or on every document, and return its word counts.

        `table` lends them its memory. If it is None, only n is refined.
        """
        if batch is None:
            order = np.arange(len(self.local.doc_counts), dtype=np.int32)
            batch = order, np.array([0, len(self.rows)], np.int32)
        local = self.local._replace(word_counts=table)
        local = devices.driver(self.device)(self.device, rule, self.shard, *batch, local)
        self.local = local._replace(word_counts=None)
        local.doc_counts.block_until_ready()
        return local.word_counts

    def doc_counts(self, num_topics: int) -> np.ndarray:
        return np.asarray(self.local.doc_counts)[: len(self.rows), :num_topics]


def load(
    corpus: Corpus, spans: shards.Spans, doc_counts: np.ndarray, room: tuple[int, int], device: Any
) -> Loaded:
    """Some documents and their n, for a device, in a shard with `room` for them."""
    shard, rows = shards.pack(corpus.counts, spans, *room), shards.rows(spans)
    entries = np.diff(shard.starts[: len(rows) + 1])
    return Loaded(device, rows, entries, shard, _local(doc_counts[rows], room[0]))


def _local(doc_counts: np.ndarray, room: int) -> Local:
    n = shards.padded(doc_counts, (room, shards.lanes(doc_counts.shape[1])))
    return Local(n, shards.zeros((room, 2)), None)


def doc_table(corpus: Corpus, num_topics: int) -> np.ndarray:
    """Zeros for each document and topic: in a temporary file, if the corpus is on disk too."""
    if corpus.store is None or not len(corpus):
        return np.zeros((len(corpus), num_topics), np.float32)
    with tempfile.TemporaryFile() as file:
        # Written, not left sparse: a full disk is then an error now, not a crash later.
        for start in range(0, len(corpus), shards.BLOCK):
            file.write(bytes(min(shards.BLOCK, len(corpus) - start) * num_topics * 4))
        file.flush()
        return np.memmap(file, np.float32, "r+", shape=(len(corpus), num_topics))


class Windows:
    """Iterating loads each window in turn, and the next one ahead of time.

    The documents start from `doc_counts`, and their n goes back there unless it is read-only.
    """

    def __init__(self, corpus: Corpus, doc_counts: np.ndarray, workers: Workers) -> None:
        self._corpus, self._doc_counts, self._workers = corpus, doc_counts, workers
        self._table = shards.table_shape(corpus.num_words, doc_counts.shape[1])
        indptr, width = corpus.counts.indptr, len(workers.devices)
        everyone = width * workers.num_processes
        size = 8 * corpus.counts.nnz + 4 * len(corpus) * self._table[1]
        dealt = shards.deal(indptr, everyone * (size // (everyone * self._shard_bytes()) + 1))
        starts = range(workers.process * width, len(dealt), everyone)
        self._spans = [dealt[start : start + width] for start in starts]
        self.room = shards.room(*np.max([shards.size(indptr, s) for s in dealt], 0).tolist())
        self._resident: list[Loaded] = []
        self._packed: list[Loaded] = []  # the one window without its n, once it has been loaded

    def __len__(self) -> int:
        return len(self._spans)

    def __iter__(self) -> Iterator[list[Loaded]]:
        if len(self) == 1:
            if not self._resident:
                self._resident = self._load(0)
                self._packed = [
                    replace(each, local=Local(None, None, None)) for each in self._resident
                ]
            yield self._resident
            return
        with ThreadPoolExecutor(1) as prefetcher:
            upcoming = prefetcher.submit(self._load, 0)
            for number in range(1, len(self) + 1):
                window = upcoming.result()
                if number < len(self):
                    upcoming = prefetcher.submit(self._load, number)
                yield window
                in_parallel(self._keep, window)

    def unload(self) -> np.ndarray:
        """`doc_counts`, up to date for this process's documents. Changes to it take effect."""
        in_parallel(self._keep, self._resident)
        self._resident = []
        return self._doc_counts

    def reading(self, doc_counts: np.ndarray) -> "Windows":
        """The same windows, starting from another table, which they leave as it is."""
        other = copy(self)
        other._resident = []
        other._doc_counts = doc_counts.view()
        other._doc_counts.flags.writeable = False
        return other

    def own_rows(self) -> np.ndarray:
        """A mask of this process's documents."""
        own = np.zeros(len(self._corpus), bool)
        for span in (span for window in self._spans for spans in window for span in spans):
            own[span] = True
        return own

    def prepare(self, rule: Rule, counting: bool = True) -> None:
        """Start compiling the local step for rules like this one, with or without word counts."""
        (docs, entries), like = self.room, jax.ShapeDtypeStruct
        entries += shards.TILE
        starts, words, order, span = (like((n,), np.int32) for n in (docs + 1, entries, docs, 2))
        shapes = (docs, self._table[1]), (docs, 2), self._table
        local = Local(*(like(shape, np.float32) for shape in shapes))
        local = local if counting else local._replace(word_counts=None)
        shard = Shard(starts, words, like((entries,), np.float32))
        for device in set(self._workers.devices):
            devices.driver(device).prepare(device, rule, shard, order, span, local)

    def _shard_bytes(self) -> int:
        if self._workers.device_bytes:
            return min(self._workers.device_bytes // 16, DEVICE_BYTES)
        if self._corpus.store is not None:
            return STORE_BYTES
        return MEMORY_BYTES * (2 if len(self._workers.devices) == 1 else 1)

    def _load(self, number: int) -> list[Loaded]:
        def one(worker: int, device: Any) -> Loaded:
            if self._packed:
                old = self._packed[worker]
                loaded = replace(old, local=_local(self._doc_counts[old.rows], self.room[0]))
            else:
                spans = self._spans[number][worker]
                loaded = load(self._corpus, spans, self._doc_counts, self.room, device)
            loaded.shard, loaded.local = jax.device_put((loaded.shard, loaded.local), device)
            return loaded

        each = in_parallel if len(self) == 1 else map  # a prefetch leaves the cores to the step
        return list(each(one, range(len(self._workers.devices)), self._workers.devices))

    def _keep(self, loaded: Loaded) -> None:
        if self._doc_counts.flags.writeable:
            self._doc_counts[loaded.rows] = loaded.doc_counts(self._doc_counts.shape[1])
