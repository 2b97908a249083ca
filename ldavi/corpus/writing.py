"""Writing counts for other tools: LDA-C, UCI bag of words and Matrix Market."""

import gzip
import os
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np

from ldavi.corpus import matrices
from ldavi.corpus.corpus import Corpus
from ldavi.corpus.readers.formats import format_by_name
from ldavi.corpus.readers.vocabularies import customary_names
from ldavi.storage import atomic_path

HEADERS = {
    "ldac": "",
    "uci": "{}\n{}\n{}\n",
    "mm": "%%MatrixMarket matrix coordinate real general\n{} {} {}\n",
}


def write_corpus(corpus: Corpus, path: str | os.PathLike[str], format: str | None = None) -> None:
    """Write the counts, gzipped if `path` ends in .gz, and the vocabulary beside them.

    `format` is "ldac", "uci" or "mm"; by default it follows from the name.
    """
    path = Path(path)
    format = format or format_by_name(path)
    if format not in HEADERS or path.suffix.lower() in (".bz2", ".xz"):
        raise ValueError(
            f"cannot write {path}: name it .ldac, .uci or .mm (.gz too), or set format="
        )
    for word in corpus.vocabulary:
        if not word or word != word.strip(" \t\ufeff") or "\n" in word or "\r" in word:
            raise ValueError(f"the word {word!r} cannot stand on a line of a vocabulary file")
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    with atomic_path(path) as counts, atomic_path(path.parent / customary_names(path)[0]) as words:
        words.write_bytes("".join(f"{word}\n" for word in corpus.vocabulary).encode())
        with opener(counts, "wb") as file:
            file.write(HEADERS[format].format(*corpus.counts.shape, corpus.counts.nnz).encode())
            for lines in _ldac_blocks(corpus) if format == "ldac" else _entry_blocks(corpus):
                file.write("".join(lines).encode())


def _ldac_blocks(corpus: Corpus) -> Iterator[list[str]]:
    for block in map(matrices.narrowed, matrices.row_blocks(corpus.counts)):
        pairs = list(map(" {}:{}".format, block.indices.tolist(), block.data.tolist()))
        yield [f"{b - a}{''.join(pairs[a:b])}\n" for a, b in pairwise(block.indptr.tolist())]


def _entry_blocks(corpus: Corpus) -> Iterator[list[str]]:
    first = 1
    for block in map(matrices.narrowed, matrices.row_blocks(corpus.counts)):
        rows = np.arange(first, first + block.shape[0]).repeat(np.diff(block.indptr))
        columns = rows.tolist(), (block.indices + 1).tolist(), block.data.tolist()
        yield list(map("{} {} {}\n".format, *columns))
        first += block.shape[0]
