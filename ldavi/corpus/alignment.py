"""Any documents, as a corpus over a model's vocabulary."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from numbers import Number
from typing import Any

import numpy as np
from scipy import sparse

from ldavi.corpus import documents as inputs
from ldavi.corpus import mapped, matrices
from ldavi.corpus.corpus import Corpus
from ldavi.corpus.counting import Counted
from ldavi.corpus.matching import Matcher, matcher_for
from ldavi.corpus.preprocessing import Preprocessing


def align(
    documents: Any, vocabulary: tuple[str, ...], preprocessing: Preprocessing | None = None
) -> Corpus:
    """A text, texts, token lists, a matrix or a `Corpus`, over exactly this vocabulary.

    Text is tokenised as `preprocessing` says, and a corpus with another vocabulary is matched by
    word. Where either side has only ids, the widths must be equal. `summary.unknown_tokens` counts
    what the vocabulary lacks.
    """
    if isinstance(documents, Corpus):
        return _align_corpus(documents, vocabulary, preprocessing)
    if _is_matrix(documents):
        return _align_corpus(Corpus.from_counts(documents), vocabulary, preprocessing)
    items: Any = (
        [documents] if isinstance(documents, str) else inputs.listed(documents, "documents")
    )
    if inputs.holds_pairs(items):
        return Corpus(matrices.from_pairs(items, len(vocabulary)), vocabulary, preprocessing)
    if _holds_rows(items):
        return align(Corpus.from_counts(items), vocabulary, preprocessing)
    raw = all(isinstance(item, str) or inputs.is_missing(item) for item in items)
    items = inputs.checked_texts(items) if raw else inputs.checked_token_lists(items)
    found = match_documents(inputs.batched(items), matcher_for(vocabulary, preprocessing))
    counts = matrices.stack(found.blocks, len(vocabulary))
    return Corpus(counts, vocabulary, preprocessing, items if raw else None, _dropped=found.dropped)


def _is_matrix(documents: Any) -> bool:
    if hasattr(documents, "columns") and any(kind.kind not in "biuf" for kind in documents.dtypes):
        raise ValueError("a DataFrame of documents must hold counts: pass its text column instead")
    numeric = getattr(getattr(documents, "dtype", None), "kind", "O") in "biuf"
    return numeric or hasattr(documents, "columns")


def _holds_rows(items: list[Any]) -> bool:
    first = items[0] if items else None
    is_row = isinstance(first, list | tuple | np.ndarray) and len(first) > 0
    return is_row and isinstance(first[0], Number)  # type: ignore[index]


def _align_corpus(
    corpus: Corpus, vocabulary: tuple[str, ...], preprocessing: Preprocessing | None
) -> Corpus:
    same_words = corpus.vocabulary is vocabulary or corpus.vocabulary == vocabulary
    if same_words and (preprocessing in (None, corpus.preprocessing) or corpus.texts is None):
        return corpus
    matcher = matcher_for(vocabulary, preprocessing)
    has_words = corpus.preprocessing is not None or not matrices.is_numbered(corpus.vocabulary)
    if not (has_words and matcher.has_words):
        check_width(corpus.num_words, len(vocabulary))
        return replace(corpus, vocabulary=vocabulary, preprocessing=preprocessing)
    if _rereads(corpus, preprocessing):
        found = match_documents(inputs.batched(corpus.texts or ()), matcher)
    else:
        found = match_counts(matrices.row_blocks(corpus.counts), corpus.vocabulary, matcher)
    return replace(
        corpus,
        counts=(mapped.stack if corpus.store else matrices.stack)(found.blocks, len(vocabulary)),
        vocabulary=vocabulary,
        preprocessing=preprocessing,
        _dropped=found.dropped,
    )


def _rereads(corpus: Corpus, preprocessing: Preprocessing | None) -> bool:
    """Whether the corpus's texts say more than its counts, which lack the words it filtered out."""
    if corpus.texts is None:
        return False
    if preprocessing is None or preprocessing.tokenizer == "given":
        own = corpus.preprocessing
        return own is not None and own.tokenizer == "unicode"
    return preprocessing.tokenizer != "custom" or preprocessing.function is not None


def check_width(width: int, expected: int) -> None:
    if width != expected:
        raise ValueError(
            f"the documents have {width} words and the model has {expected}; one of them has only "
            "word ids, so the widths must be equal"
        )


def match_documents(batches: Iterable[list[Any]], matcher: Matcher) -> Counted:
    return _tallied(map(matcher, batches), matcher)


def match_counts(
    blocks: Iterable[sparse.csr_array], vocabulary: tuple[str, ...], matcher: Matcher
) -> Counted:
    """Move each column to that of its word, or of its stem if the model has stems."""
    find = matcher.id_of if matcher.rules.stem and not matcher.phrases else lambda word: -1
    columns = np.array([matcher.columns.get(word, find(word)) for word in vocabulary], np.int64)

    def moved(block: sparse.csr_array) -> tuple[sparse.csr_array, Any]:
        target = columns[block.indices]
        parts = block.data * (target >= 0), target.clip(min=0), block.indptr
        counts = sparse.csr_array(parts, shape=(block.shape[0], len(matcher.vocabulary)))
        return matrices.narrowed(matrices.canonical(counts)), block.data[target < 0].sum().item()

    return _tallied(map(moved, blocks), matcher)


def _tallied(results: Iterable[tuple[sparse.csr_array, Any]], matcher: Matcher) -> Counted:
    """The number of unknown tokens is complete once the blocks have been read."""
    dropped = {"unknown_tokens": 0}

    def blocks() -> Iterator[sparse.csr_array]:
        for counts, unknown in results:
            dropped["unknown_tokens"] += unknown
            yield counts

    return Counted(blocks(), matcher.vocabulary, matcher.preprocessing, dropped)
