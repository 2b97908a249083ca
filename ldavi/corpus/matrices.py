"""Checked, canonical count matrices and vocabularies."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice
from typing import Any

import numpy as np
from scipy import sparse

from ldavi.corpus.limits import MAX_COUNT, MAX_WORDS

PIECE = 1 << 18  # entries handled at a time, so that a mapped matrix is never copied whole
KEPT_DTYPES = (np.int32, np.int64, np.float32, np.float64)


def canonical(matrix: Any) -> sparse.csr_array:
    """Counts as CSR with sorted indices, no duplicates and no zeros. Clean input is not copied."""
    if not sparse.issparse(matrix):
        matrix = np.asarray(matrix)
    if matrix.ndim != 2 or matrix.dtype.kind not in "biuf":
        raise ValueError(
            "counts must be a documents x words matrix of numbers, "
            f"not of shape {matrix.shape} and type {matrix.dtype}"
        )
    if matrix.shape[1] > MAX_WORDS:
        raise ValueError(f"{matrix.shape[1]:,} words is over the limit of {MAX_WORDS:,}")
    if getattr(matrix, "format", None) in ("csr", "csc"):
        _check_structure(matrix)
    if matrix.dtype not in KEPT_DTYPES:
        matrix = matrix.astype(np.float64 if matrix.dtype.kind == "f" else np.int64)
    counts = sparse.csr_array(matrix)
    if _smallest_count(counts) == 0 or not counts.has_canonical_format:
        counts = counts.copy()
        counts.sum_duplicates()
        counts.eliminate_zeros()
    return counts


def _check_structure(matrix: Any) -> None:
    """scipy trusts the index arrays that it is given, and reads out of bounds if they lie."""
    if np.any(matrix.indptr[1:] < matrix.indptr[:-1]):
        raise ValueError("the matrix is damaged: its indptr decreases")
    name, size = ("word", matrix.shape[1]) if matrix.format == "csr" else ("row", matrix.shape[0])
    for index in (matrix.indices.min(), matrix.indices.max()) if matrix.nnz else ():
        if not 0 <= index < size:
            raise ValueError(f"{name} id {index} is outside 0 to {size - 1}")


def _smallest_count(counts: sparse.csr_array) -> float:
    smallest = float(counts.data.min()) if counts.nnz else 1.0
    if smallest >= 0 and (counts.dtype == np.int32 or counts.data.max(initial=0) <= MAX_COUNT):
        return smallest
    entry = np.flatnonzero(~((counts.data >= 0) & (counts.data <= MAX_COUNT)))[0]
    row = np.searchsorted(counts.indptr, entry, side="right") - 1
    raise ValueError(
        f"counts must be finite, not negative and at most {MAX_COUNT:.0e}, but document {row} has "
        f"{counts.data[entry]} for word {counts.indices[entry]}"
    )


def assemble(
    data: np.ndarray, indices: np.ndarray, indptr: np.ndarray, num_words: int
) -> sparse.csr_array:
    """Wrap arrays already known to be canonical. scipy's constructor would scan or copy them."""
    counts = sparse.csr_array.__new__(sparse.csr_array)
    vars(counts).update(vars(_EMPTY), data=data, indices=indices, indptr=indptr)
    counts._shape = (len(indptr) - 1, num_words)
    return counts


_EMPTY = sparse.csr_array((1, 1))
_EMPTY.has_canonical_format = True


def from_tokens(ids: np.ndarray, lengths: np.ndarray, num_words: int) -> sparse.csr_array:
    """Count consecutive documents of `lengths` word ids each. Negative ids are left out."""
    shift = num_words.bit_length()
    dtype: Any = np.int32 if (len(lengths) + 1) << shift < 2**31 else np.int64
    starts = np.arange(len(lengths) + 1, dtype=dtype) << shift
    keys = (starts[:-1].repeat(lengths) | ids).compress(ids >= 0)
    keys.sort()
    is_edge = np.ones(len(keys) + 1, bool)
    np.not_equal(keys[1:], keys[:-1], out=is_edge[1:-1])
    edges = is_edge.nonzero()[0]
    keys = keys[edges[:-1]]
    parts = edges[1:] - edges[:-1], keys & ((1 << shift) - 1), keys.searchsorted(starts)
    data, indices, indptr = (part.astype(np.int32, copy=False) for part in parts)
    return assemble(data, indices, indptr, num_words)


def stack(blocks: Iterable[sparse.csr_array], num_words: int = 0) -> sparse.csr_array:
    """Canonical blocks, one below the other, at least `num_words` wide.

    The arrays grow in place as blocks arrive, where scipy's vstack would hold everything twice.
    """
    blocks = iter(blocks)
    head = list(islice(blocks, 2))
    if len(head) == 1 and head[0].shape[1] >= num_words:
        return head[0]
    data, indices, offsets = np.empty(0, np.int32), np.empty(0, np.int32), [np.zeros(1, np.int64)]
    for block in chain(head, blocks):
        start, num_words = len(data), max(num_words, block.shape[1])
        data = data.astype(np.result_type(data, block.data), copy=False)
        for whole, part in (data, block.data), (indices, block.indices):
            whole.resize(start + len(part), refcheck=False)
            whole[start:] = part
        offsets.append(block.indptr[1:].astype(np.int64) + start)
    return narrowed(assemble(data, indices, np.concatenate(offsets), num_words))


def row_blocks(counts: sparse.csr_array) -> Iterator[sparse.csr_array]:
    """Views of consecutive rows, each with about `PIECE` entries and at most `PIECE` rows."""
    for rows in row_runs(counts, PIECE, PIECE):
        indptr = counts.indptr[rows.start : rows.stop + 1]
        entries, offsets = slice(indptr[0], indptr[-1]), indptr - indptr[0]
        yield assemble(counts.data[entries], counts.indices[entries], offsets, counts.shape[1])


def row_runs(counts: sparse.csr_array, most_entries: int, most_rows: int) -> Iterator[slice]:
    """Consecutive runs of rows within both limits. A run always has one row, however long."""
    start = 0
    while start < counts.shape[0]:
        indptr = counts.indptr[start : start + most_rows + 1]
        size = max(int((indptr - indptr[0]).searchsorted(most_entries, side="right")) - 1, 1)
        yield slice(start, start + size)
        start += size


def empty_rows(counts: sparse.csr_array) -> int:
    return int(np.count_nonzero(np.diff(counts.indptr) == 0))


def total_dtype(counts: sparse.csr_array) -> Any:
    return np.float64 if counts.dtype.kind == "f" else np.int64


def fingerprint(shape: tuple[int, ...], indptr: Any, indices: Any, data: Any) -> str:
    """A hash of a CSR matrix that does not depend on the types of its arrays."""
    digest = hashlib.sha256(np.array(shape, "<i8").tobytes())
    for array, dtype in (indptr, "<i8"), (indices, "<i4"), (data, "<f8"):
        for start in range(0, len(array), PIECE):
            digest.update(np.ascontiguousarray(array[start : start + PIECE], dtype).data)
    return digest.hexdigest()[:32]


def numbered(size: int) -> tuple[str, ...]:
    return tuple(map(str, range(size)))


def is_numbered(vocabulary: tuple[str, ...]) -> bool:
    """Whether the words are only their own ids."""
    return all(word == str(number) for number, word in enumerate(vocabulary))


def checked_vocabulary(vocabulary: Any) -> tuple[str, ...]:
    """Distinct words, from a sequence, a CountVectorizer, or a mapping between words and ids."""
    if hasattr(vocabulary, "get_feature_names_out"):
        vocabulary = vocabulary.get_feature_names_out()
    if isinstance(vocabulary, Mapping):
        vocabulary = _in_order_of_id(vocabulary)
    if isinstance(vocabulary, str | bytes | set | frozenset):
        raise ValueError(f"a vocabulary is a list of words, not a {type(vocabulary).__name__}")
    words = tuple(map(str, vocabulary))
    if len(set(words)) < len(words):
        raise ValueError(f"the vocabulary repeats the word {Counter(words).most_common(1)[0][0]!r}")
    return words


def check_width(width: int, num_words: int) -> None:
    if width != num_words:
        raise ValueError(f"the counts have {width} columns but the vocabulary {num_words} words")


def _in_order_of_id(mapping: Mapping) -> list[str]:
    by_id = dict(mapping.items())
    if all(isinstance(key, str) for key in by_id):
        by_id = {number: word for word, number in by_id.items()}
    for number in range(len(mapping)):
        if number not in by_id:
            raise ValueError(f"the vocabulary of {len(mapping)} words has none with id {number}")
    return [by_id[number] for number in range(len(mapping))]


def from_pairs(documents: Iterable[Any], num_words: int | None) -> sparse.csr_array:
    """Counts from lists of (word id, count), which is how gensim holds a corpus."""
    rows = [np.asarray(document, np.float64) for document in documents]
    if any(row.size and row.shape[1:] != (2,) for row in rows):
        raise ValueError("each document must be a list of (word id, count) pairs")
    ids, data = np.concatenate([np.empty((0, 2)), *(row.reshape(-1, 2) for row in rows)]).T
    return from_entries(data, ids, np.array([len(row) for row in rows], int), num_words)


def from_entries(
    data: np.ndarray, ids: np.ndarray, lengths: np.ndarray, num_words: int | None
) -> sparse.csr_array:
    """Counts from consecutive documents of `lengths` (id, count) entries, parsed as floats."""
    limit = MAX_WORDS if num_words is None else num_words
    bad = ids[~((ids >= 0) & (ids < limit) & (ids == np.floor(ids)))]
    if bad.size:
        raise ValueError(f"word id {bad[0]:.15g} is not a whole number from 0 to {limit - 1}")
    width = int(ids.max(initial=-1)) + 1 if num_words is None else num_words
    indptr = np.concatenate([[0], np.cumsum(lengths)]).astype(np.int64)
    counts = sparse.csr_array((data, ids.astype(np.int32), indptr), shape=(len(lengths), width))
    return narrowed(canonical(counts))


def narrowed(counts: sparse.csr_array) -> sparse.csr_array:
    """The same counts in 32-bit integers, where those hold them exactly."""
    data = counts.data
    if data.max(initial=0) < 2**31 and (data.dtype.kind == "i" or np.all(data == np.floor(data))):
        data = data.astype(np.int32, copy=False)
    index = np.int32 if counts.nnz < 2**31 else np.int64
    indices, indptr = (part.astype(index, copy=False) for part in (counts.indices, counts.indptr))
    return assemble(data, indices, indptr, counts.shape[1])
