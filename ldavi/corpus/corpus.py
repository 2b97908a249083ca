"""`Corpus`: word counts, with the vocabulary and whatever else is known of each document."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from html import escape
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from ldavi.corpus import documents, mapped, matrices
from ldavi.corpus import metadata as tables
from ldavi.corpus.counting import count_words
from ldavi.corpus.passages import cut_documents
from ldavi.corpus.preprocessing import Preprocessing, TextOptions
from ldavi.corpus.summary import Summary

WORDS_SHOWN = 20


@dataclass(frozen=True, eq=False, repr=False)
class Corpus:
    """Documents as bags of words, in the order given. Build one with a `from_*` method.

    counts: documents x words, in CSR form with sorted indices and no duplicates or stored zeros.
    vocabulary: the word of each column; "0", "1", ... where only ids are known.
    texts: the raw texts, if the corpus was made from any.
    store: the store that the documents are from, if the counts are mapped and not in memory.
    """

    counts: sparse.csr_array
    vocabulary: tuple[str, ...]
    preprocessing: Preprocessing | None = None
    texts: Sequence[str] | None = None
    store: Path | None = None
    _ids: Sequence[str] | None = None
    _metadata: Any = None
    _dropped: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def from_counts(
        cls, matrix: Any, vocabulary: Any = None, *, ids: Any = None, metadata: Any = None
    ) -> "Corpus":
        """From a sparse or dense matrix, a DataFrame or a gensim corpus. Nothing is filtered.

        `vocabulary` is a list of words, a fitted CountVectorizer, or a mapping between words and
        ids such as a gensim Dictionary. A clean CSR matrix is shared, not copied: leave it as is.
        """
        if vocabulary is None and hasattr(matrix, "columns"):
            vocabulary = matrix.columns
        words = None if vocabulary is None else matrices.checked_vocabulary(vocabulary)
        if not hasattr(matrix, "shape"):
            matrix = documents.listed(matrix, "counts")
            if documents.holds_pairs(matrix):
                matrix = matrices.from_pairs(matrix, None if words is None else len(words))
        counts = matrices.canonical(matrix)
        if words is not None:
            matrices.check_width(counts.shape[1], len(words))
        labels = _labels(ids, metadata, counts.shape[0])
        return cls(counts, words or matrices.numbered(counts.shape[1]), **labels)

    @classmethod
    def from_tokens(
        cls, tokens: Any, *, ids: Any = None, metadata: Any = None, **options: Any
    ) -> "Corpus":
        """From a list of tokens for each document, kept as given unless `TextOptions` ask."""
        tokens = documents.checked_token_lists(tokens)
        settings = TextOptions(**options)
        settings.check_for_tokens()
        return cls._counted(tokens, None, settings, _labels(ids, metadata, len(tokens)))

    @classmethod
    def from_texts(
        cls, texts: Any, *, ids: Any = None, metadata: Any = None, **options: Any
    ) -> "Corpus":
        """From raw texts, cleaned by default and as `TextOptions` ask. `summary` says how."""
        texts, settings = tuple(documents.checked_texts(texts)), TextOptions(**options)
        labels = _labels(ids, metadata, len(texts))
        if settings.passage_words:
            names = labels["_ids"] or matrices.numbered(len(texts))
            whole = map(documents.Document, texts, names, range(len(texts)))
            cut = list(cut_documents(whole, settings.passage_words))
            texts, ids = tuple(part.content for part in cut), [part.id for part in cut]
            rows = np.array([part.record for part in cut], int)
            labels = _labels(ids, tables.take(labels["_metadata"], rows), len(texts))
        return cls._counted(texts, texts, settings, labels)

    @classmethod
    def _counted(cls, items: Any, texts: Any, options: TextOptions, labels: Any) -> "Corpus":
        found = count_words(documents.batched(items), options, raw=texts is not None)
        counts = matrices.stack(found.blocks, len(found.vocabulary))
        return cls(
            counts, found.vocabulary, found.preprocessing, texts, _dropped=found.dropped, **labels
        )

    def __len__(self) -> int:
        return self.num_docs

    def __repr__(self) -> str:
        return f"Corpus({self.num_docs:,} documents, {self.num_words:,} words)"

    def _repr_html_(self) -> str:
        """For notebooks: the summary and the commonest words. It quotes no documents."""
        commonest = np.argsort(-self.word_counts, kind="stable")[:WORDS_SHOWN]
        words = ", ".join(self.vocabulary[word] for word in commonest)
        text = escape(f"Corpus: {self.summary}\nCommonest words: {words}")
        return f'<pre style="white-space:pre-wrap">{text}</pre>'

    @property
    def num_docs(self) -> int:
        return int(self.counts.shape[0])

    @property
    def num_words(self) -> int:
        return int(self.counts.shape[1])

    @cached_property
    def num_tokens(self) -> int | float:
        """An int, unless some counts are fractional."""
        total = self.counts.data.sum(dtype=matrices.total_dtype(self.counts)).item()
        return int(total) if total == int(total) else total

    @cached_property
    def ids(self) -> Sequence[str]:
        """A name for each document; its row number unless the source had better."""
        return matrices.numbered(self.num_docs) if self._ids is None else self._ids

    @cached_property
    def metadata(self) -> Any:
        """A pandas DataFrame with a row for each document, and perhaps no columns."""
        return tables.to_frame(self._metadata, self.num_docs)

    @cached_property
    def lengths(self) -> np.ndarray:
        """Tokens in each document."""
        dtype = matrices.total_dtype(self.counts)
        ones = np.ones(self.num_words, dtype)
        blocks = matrices.row_blocks(self.counts)
        return np.concatenate([np.empty(0, dtype), *(block @ ones for block in blocks)])

    @cached_property
    def word_counts(self) -> np.ndarray:
        """Tokens of each word."""
        totals = np.zeros(self.num_words, matrices.total_dtype(self.counts))
        for block in matrices.row_blocks(self.counts):
            totals += np.ones(block.shape[0], totals.dtype) @ block
        return totals

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the shape and counts, whatever their type and wherever they are kept."""
        counts = self.counts
        return matrices.fingerprint(counts.shape, counts.indptr, counts.indices, counts.data)

    @cached_property
    def summary(self) -> Summary:
        empty = sum(map(matrices.empty_rows, matrices.row_blocks(self.counts)))
        return Summary(self.num_docs, self.num_words, self.num_tokens, empty, **self._dropped)

    def subset(self, rows: Any) -> "Corpus":
        """The documents picked by row numbers, a slice or a mask, over the same vocabulary."""
        rows = _row_numbers(rows, self.num_docs)
        ids = tuple(map(str, rows.tolist())) if self._ids is None else tables.take(self._ids, rows)
        stays_mapped = self.store and len(rows) * self.counts.nnz > mapped.IN_MEMORY * self.num_docs
        return replace(
            self,
            counts=mapped.take_rows(self.counts, rows) if stays_mapped else self.counts[rows],
            texts=tables.take(self.texts, rows),
            store=self.store if stays_mapped else None,
            _ids=ids,
            _metadata=tables.take(self._metadata, rows),
            _dropped={},
        )

    def split(self, test_fraction: float = 0.1, seed: int = 0) -> tuple["Corpus", "Corpus"]:
        """Random (train, test) parts, each in the original order and with at least one document."""
        if not 0 < test_fraction < 1:
            raise ValueError(f"the test fraction must be between 0 and 1, not {test_fraction!r}")
        if self.num_docs < 2:
            raise ValueError(f"a split needs at least 2 documents, not {self.num_docs}")
        size = min(max(round(test_fraction * self.num_docs), 1), self.num_docs - 1)
        is_test = np.zeros(self.num_docs, bool)
        is_test[np.random.default_rng(seed).choice(self.num_docs, size, replace=False)] = True
        return self.subset(~is_test), self.subset(is_test)


def _labels(ids: Any, metadata: Any, num_docs: int) -> dict[str, Any]:
    ids = None if ids is None else tuple(map(str, documents.listed(ids, "ids")))
    metadata = None if metadata is None else tables.checked(metadata)
    rows = metadata.rows if isinstance(metadata, tables.Records) else metadata
    for name, values in ("ids", ids), ("rows of metadata", rows):
        if values is not None and len(values) != num_docs:
            raise ValueError(f"there are {len(values)} {name} for {num_docs} documents")
    return {"_ids": ids, "_metadata": metadata}


def _row_numbers(rows: Any, num_docs: int) -> np.ndarray:
    if isinstance(rows, slice):
        return np.arange(*rows.indices(num_docs))
    rows = np.atleast_1d(rows)
    if rows.dtype == bool and rows.shape == (num_docs,):
        return np.flatnonzero(rows)
    if rows.ndim != 1 or (rows.size and rows.dtype.kind not in "iu"):
        raise ValueError(f"rows must be row numbers, a slice or a mask of {num_docs} booleans")
    outside = rows[(rows < -num_docs) | (rows >= num_docs)]
    if outside.size:
        raise ValueError(f"row {outside[0]} is outside the corpus of {num_docs} documents")
    return rows.astype(np.int64) % max(num_docs, 1)
