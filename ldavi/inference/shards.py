"""Cutting a corpus into shards: padded CSR arrays of a few standard shapes, one for each worker."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

LANES = 16  # topics are padded to whole vector registers
TILE = 8  # entries that a CPU takes at once; a shard has as many to spare at its end
BLOCK = 1024  # rows are padded to whole blocks
SPANS = 256  # runs of documents in a shard of a fit


class Shard(NamedTuple):
    """Document d has `words[starts[d]:starts[d + 1]]`, with `counts`."""

    starts: Any
    words: Any
    counts: Any


class Local(NamedTuple):
    """What a local step writes."""

    doc_counts: Any
    """(docs, topics): n, the expected tokens of each topic. The step starts from it."""
    doc_scores: Any
    """(docs, 2): H[q(z)] and Σ count r `Rule.log_weights`, which is E[log p(w | z, φ)]."""
    word_counts: Any
    """(words, topics): S, the expected counts of the documents in this step."""


Spans = Sequence[slice]


def bucket(size: int, least: int = BLOCK, per_octave: int = 2) -> int:
    """`size` rounded up to a multiple of `least`, and to one of `per_octave` in each doubling."""
    step = max(least, (1 << (max(size, 2) - 1).bit_length()) // (2 * per_octave))
    return max(-(-size // step), 1) * step


def lanes(num_topics: int) -> int:
    """The padded number of topics, which leaves room for some spare ones."""
    registers = -(-(num_topics + max(4, num_topics // 12)) // LANES)
    return LANES * (3 if registers == 2 else registers)  # XLA fails to vectorise a loop of two


def table_shape(num_words: int, num_topics: int) -> tuple[int, int]:
    """The padded shape of λ. Padding costs time in every global step, so a large λ gets little."""
    width = lanes(num_topics)
    return bucket(num_words, per_octave=4 if num_words * width < 1 << 20 else 16), width


def zeros(shape: tuple[int, ...], dtype: type = np.float32) -> np.ndarray:
    """Zeros aligned to 64 bytes, which JAX's CPU back end can read without a copy."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.zeros(size + 64, np.uint8)
    return raw[-raw.ctypes.data % 64 :][:size].view(dtype).reshape(shape)


def padded(array: np.ndarray, shape: tuple[int, ...], fill: float = 0.0) -> np.ndarray:
    """`array` as float32, in the corner of a larger one."""
    result = zeros(shape)
    if fill:
        result.fill(fill)
    result[tuple(map(slice, array.shape))] = array
    return result


def deal(indptr: np.ndarray, num_shards: int) -> list[list[slice]]:
    """Deal short runs of documents round the shards, so that each samples the whole corpus."""
    num_docs = len(indptr) - 1
    marks = np.linspace(0, indptr[-1], num_shards * SPANS, endpoint=False).astype(indptr.dtype)
    edges = np.unique(np.append(indptr.searchsorted(marks), num_docs)).tolist()
    spans = [slice(*pair) for pair in pairwise(edges)]
    return [spans[shard::num_shards] for shard in range(num_shards)]


def size(indptr: np.ndarray, spans: Spans) -> tuple[int, int]:
    """The documents and nonzero counts in `spans`."""
    docs = sum(span.stop - span.start for span in spans)
    return docs, sum(int(indptr[span.stop] - indptr[span.start]) for span in spans)


def pack(counts: Any, spans: Spans, num_docs: int, num_entries: int) -> Shard:
    """Copy some rows of a CSR matrix into a shard with room for that many documents and entries."""
    entries = (num_entries + TILE,)
    shard = Shard(zeros((num_docs + 1,), np.int32), zeros(entries, np.int32), zeros(entries))
    doc = entry = 0
    for span in spans:
        indptr = counts.indptr[span.start : span.stop + 1]
        first, last = int(indptr[0]), int(indptr[-1])
        end = entry + last - first
        shard.starts[doc : doc + len(indptr)] = indptr - (first - entry)
        shard.words[entry:end] = counts.indices[first:last]
        shard.counts[entry:end] = counts.data[first:last]
        doc, entry = doc + len(indptr) - 1, end
    shard.starts[doc:] = entry
    return shard


def rows(spans: Spans) -> np.ndarray:
    """The corpus's row for each document of a shard."""
    return np.concatenate([np.arange(0), *(np.arange(span.start, span.stop) for span in spans)])


def room(num_docs: int, num_entries: int) -> tuple[int, int]:
    """Room for that many documents and entries. Few sizes, so that corpora share programs."""
    return bucket(num_docs, 4 * BLOCK, per_octave=1), bucket(num_entries, 1 << 18, per_octave=1)


def split(num_rows: int, parts: int) -> list[slice]:
    """Up to `parts` runs of whole blocks that cover the rows."""
    step = -(-num_rows // (parts * BLOCK)) * BLOCK
    return [slice(start, min(start + step, num_rows)) for start in range(0, num_rows, step or 1)]
