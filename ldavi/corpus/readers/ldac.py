"""Blei's LDA-C format: a line per document, `entries id:count id:count ...`, ids from 0."""

import re
from collections.abc import Iterator

import numpy as np
from scipy import sparse

from ldavi.corpus import matrices
from ldavi.corpus.readers.files import TextFile
from ldavi.corpus.readers.source import ReadOptions, Source, excerpt
from ldavi.corpus.readers.vocabularies import find_vocabulary

LINE = re.compile(r"\s*+(\d{1,9})((?:\s++\d++:[\d.eE+-]++)*+)\s*+", re.ASCII)


def read_ldac(file: TextFile, options: ReadOptions) -> Source:
    vocabulary = find_vocabulary(file.path, options, file.notes)
    blocks = _blocks(file, None if vocabulary is None else len(vocabulary))
    return Source("counts", blocks, file.notes, vocabulary=vocabulary, open_ended=not vocabulary)


def _blocks(file: TextFile, num_words: int | None) -> Iterator[sparse.csr_array]:
    for first, lines in file.line_blocks():
        try:
            yield _parse(lines, num_words)
        except ValueError:
            for number, line in enumerate(lines, first):
                try:
                    _parse([line], num_words)
                except ValueError as error:
                    raise file.error(number, str(error)) from None
            raise


def _parse(lines: list[str], num_words: int | None) -> sparse.csr_array:
    """An empty document is written "0", so a blank line is none."""
    lengths, entries = [], []
    for line in filter(str.strip, lines):
        match = LINE.fullmatch(line)
        if not match:
            raise ValueError(f"{excerpt(line)} is not LDA-C's 'N id:count ...'; is format= right?")
        if int(match[1]) != line.count(":"):
            raise ValueError(f"{match[1]} entries are declared, and {line.count(':')} follow")
        lengths.append(int(match[1]))
        entries.append(match[2])
    ids, data = np.fromstring("".join(entries).replace(":", " "), sep=" ").reshape(-1, 2).T
    if len(ids) != sum(lengths):
        raise ValueError("a count is not a number")
    return matrices.from_entries(data, ids, np.array(lengths, int), num_words)
