"""Counts that are already in Python: corpora, matrices, or the documents of a gensim corpus."""

from collections.abc import Iterable, Iterator
from typing import Any

from scipy import sparse

from ldavi.corpus import matrices
from ldavi.corpus.corpus import Corpus
from ldavi.corpus.documents import batched
from ldavi.corpus.metadata import Records, to_records
from ldavi.corpus.readers.files import STDIN
from ldavi.corpus.readers.source import ReadOptions, Source
from ldavi.corpus.readers.vocabularies import find_vocabulary

BLOCK_DOCS = 4096


def read_objects(first: Any, items: Iterable[Any], options: ReadOptions, sink: Any) -> Source:
    """`items` start with `first`, and are like it. A corpus's labels go to `sink` as they pass."""
    words = find_vocabulary(STDIN, options, [])
    if isinstance(first, Corpus):
        untyped = isinstance(first._metadata, Records) and first._metadata.untyped
        blocks = _corpus_blocks(items, first, sink)
        return Source("counts", blocks, [], untyped, words or first.vocabulary, first.preprocessing)
    if isinstance(first, list | tuple):
        width = len(words) if words else None
        blocks = (matrices.from_pairs(batch, width) for batch in batched(items))
        return Source("counts", blocks, [], vocabulary=words, open_ended=not words)
    if getattr(first, "ndim", 0) == 2:
        vocabulary = words or matrices.numbered(first.shape[1])
        return Source("counts", map(matrices.canonical, items), [], vocabulary=vocabulary)
    raise ValueError(
        f"cannot read a {type(first).__name__}: give paths, a DataFrame, corpora or matrices"
    )


def _corpus_blocks(corpora: Iterable[Any], first: Corpus, sink: Any) -> Iterator[sparse.csr_array]:
    for corpus in corpora:
        if not isinstance(corpus, Corpus) or corpus.vocabulary != first.vocabulary:
            raise ValueError("the blocks must all be corpora with one vocabulary: align them first")
        if (corpus.texts is None) != (first.texts is None):
            raise ValueError("some of the corpora hold texts and others do not")
        for start in range(0, len(corpus), BLOCK_DOCS):
            part = corpus.subset(slice(start, start + BLOCK_DOCS))
            ids = None if corpus._ids is None else list(part.ids)
            sink.add(len(part), ids, part.texts, to_records(part._metadata))
            yield part.counts
