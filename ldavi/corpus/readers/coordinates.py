"""Counts as `document word count` entries with ids from 1: UCI bag of words and Matrix Market.

Entries may come in any order. Each block of them is sorted into a temporary file, and the blocks
are then merged a range of documents at a time, so memory does not follow the size of the file.
"""

import re
import tempfile
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ldavi.corpus import limits, matrices
from ldavi.corpus.readers.files import TextFile
from ldavi.corpus.readers.source import ReadOptions, Source, excerpt
from ldavi.corpus.readers.vocabularies import find_vocabulary

BANNER = re.compile(
    r"\s*%%?matrixmarket\s+matrix\s+(?:(array)\s+(?:real|double|integer)\s+general"
    r"|coordinate\s+(?:real|double|(?:unsigned-)?integer|(pattern))\s+(?:general|(symmetric)))\s",
    re.IGNORECASE,
)
Blocks = Iterator[tuple[int, list[str]]]


class Layout(NamedTuple):
    """`fields` is 3 for entries with counts, 2 for a pattern, and 1 for a dense array."""

    rows: int
    columns: int
    entries: int
    fields: int = 3
    symmetric: bool = False
    either_way: bool = False  # the format does not say whether rows are documents or words


def read_uci(file: TextFile, options: ReadOptions) -> Source:
    sizes, blocks = _header(file, 3)
    return _source(file, options, Layout(*sizes), blocks)  # type: ignore[arg-type]


def read_matrix_market(file: TextFile, options: ReadOptions) -> Source:
    banner = BANNER.match(file.head)
    if not banner:
        raise file.error(
            1, "expected a banner like '%%MatrixMarket matrix coordinate real general'"
        )
    dense, pattern, symmetric = map(bool, banner.groups())
    (rows, columns, *entries), blocks = _header(file, 2 if dense else 3)
    if symmetric and rows != columns:
        raise file.error(1, f"a symmetric matrix cannot be {rows} x {columns}")
    fields = 1 if dense else 2 if pattern else 3
    size = rows * columns if dense else entries[0]
    layout = Layout(rows, columns, size, fields, symmetric, either_way=True)
    return _source(file, options, layout, blocks)


def _header(file: TextFile, number: int) -> tuple[list[int], Blocks]:
    sizes: list[str] = []
    blocks = file.line_blocks()
    for first, lines in blocks:
        for offset, line in enumerate(lines):
            sizes += _fields(line)
            if len(sizes) > number or not all(re.fullmatch("[0-9]{1,18}", size) for size in sizes):
                raise file.error(first + offset, f"expected the matrix's size, not {excerpt(line)}")
            if len(sizes) == number:
                rest = first + offset + 1, lines[offset + 1 :]
                return list(map(int, sizes)), chain([rest], blocks)
    raise ValueError(f"{file.name} ends before its header does")


def _fields(line: str) -> list[str]:
    return line.partition("%")[0].split()


def check_shape(name: str, num_docs: int, num_words: int, entries: int) -> None:
    """Refuse a declared size that would take much memory with little in the file to show for it."""
    if num_words > limits.MAX_WORDS:
        raise ValueError(f"{name} declares {num_words:,} words; the limit is {limits.MAX_WORDS:,}")
    if num_docs > min(limits.MAX_DOCS, entries + limits.MAX_EMPTY_DOCS):
        raise ValueError(
            f"{name} declares {num_docs:,} documents and {entries:,} entries; the limit is "
            f"{limits.MAX_DOCS:,} documents, and {limits.MAX_EMPTY_DOCS:,} more than entries"
        )


def _source(file: TextFile, options: ReadOptions, layout: Layout, blocks: Blocks) -> Source:
    vocabulary = find_vocabulary(file.path, options, file.notes)
    shape, entries = layout[:2], _entries(file, layout, blocks)
    size = layout.columns if vocabulary is None else len(vocabulary)
    if layout.either_way and size == layout.rows != layout.columns:
        file.notes.append("The rows match the vocabulary, so the columns are the documents.")
        shape, entries = shape[::-1], (block[:, [1, 0, 2]] for block in entries)
    elif size < layout.columns:
        raise ValueError(
            f"{file.name} has {layout.columns:,} words and its vocabulary only {size:,}: "
            "set vocabulary="
        )
    elif vocabulary and size > layout.columns:  # as in some copies of UCI's own corpora
        file.notes.append(f"Only the first {layout.columns:,} of its {size:,} words are used.")
        vocabulary = vocabulary[: layout.columns]
    check_shape(file.name, shape[0], shape[1], layout.entries)
    return Source("counts", _by_document(entries, *shape), file.notes, vocabulary=vocabulary)


def _entries(file: TextFile, layout: Layout, blocks: Blocks) -> Iterator[np.ndarray]:
    """Arrays of (row, column, count), with ids from 0."""
    seen = 0
    for first, lines in blocks:
        block = _parse(lines, layout, seen)
        if block is None:
            number, line = _first_fault(first, lines, layout)
            raise file.error(
                number,
                f"{excerpt(line)} is not an entry of a {layout.rows} x {layout.columns} matrix of "
                "counts, with ids from 1",
            )
        seen += len(block)
        if seen > layout.entries:
            break
        yield block
        if layout.symmetric:
            yield block[block[:, 0] != block[:, 1]][:, [1, 0, 2]]
    if seen != layout.entries:
        found = "more" if seen > layout.entries else f"only {seen:,}"
        raise ValueError(f"{file.name} declares {layout.entries:,} entries, and has {found}")


def _parse(lines: list[str], layout: Layout, seen: int) -> np.ndarray | None:
    if not any(map(_fields, lines)):
        return np.empty((0, 3))
    try:
        values = np.loadtxt(lines, comments="%", ndmin=2)
    except ValueError:
        return None
    if values.shape[1] != layout.fields:
        return None
    if layout.fields == 1:
        column, row = np.divmod(seen + np.arange(len(values)), max(layout.rows, 1))
        ids = np.column_stack([row, column.clip(max=layout.columns - 1)])
    else:
        ids = values[:, :2] - 1
    counts = np.ones(len(values)) if layout.fields == 2 else values[:, -1]
    is_id = (ids >= 0) & (ids < layout[:2]) & (ids == np.floor(ids))
    is_valid = is_id.all() and np.all((counts >= 0) & (counts <= limits.MAX_COUNT))
    return np.column_stack([ids, counts]) if is_valid else None


def _first_fault(first: int, lines: list[str], layout: Layout) -> tuple[int, str]:
    while len(lines) > 1:
        half = len(lines) // 2
        if _parse(lines[:half], layout, 0) is None:
            lines = lines[:half]
        else:
            first, lines = first + half, lines[half:]
    return first, lines[0]


def _by_document(
    entries: Iterable[np.ndarray], num_docs: int, num_words: int
) -> Iterator[sparse.csr_array]:
    with tempfile.TemporaryFile() as file:
        runs, total = [], 0
        for block in filter(len, entries):
            block = block[block[:, 0].argsort(kind="stable")]
            file.write(block.tobytes())
            runs.append((total, total + len(block), block[0, 0]))
            total += len(block)
        file.write(bytes(24))  # an empty file cannot be mapped
        file.flush()
        stored = np.asarray(np.memmap(file, np.float64, "r", shape=(total + 1, 3)))
        cursors, ends, next_docs = np.array(runs, np.int64).reshape(-1, 3).T
        step = min(max(matrices.PIECE * num_docs // max(total, 1), 1), matrices.PIECE)
        for start in range(0, max(num_docs, 1), step):
            stop, parts = min(start + step, num_docs), [np.empty((0, 3))]
            for run in np.flatnonzero((next_docs < stop) & (cursors < ends)):
                rest = stored[cursors[run] : ends[run]]
                parts.append(rest[: bisect_left(rest[:, 0], stop)])
                cursors[run] += len(parts[-1])
                next_docs[run] = stored[cursors[run], 0]
            docs, words, counts = np.concatenate(parts).T
            places = docs.astype(np.int32) - start, words.astype(np.int32)
            block = sparse.coo_array((counts, places), shape=(stop - start, num_words))
            yield matrices.narrowed(matrices.canonical(block))
