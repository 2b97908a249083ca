"""A corpus in blocks of rows, so that memory does not grow with a memory-mapped store."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from jaxtyping import Float, Int

from ldavi import checks
from ldavi.corpus import Corpus
from ldavi.corpus.matrices import row_runs
from ldavi.topic_model import TopicModel

Rows = Sequence[int] | np.ndarray

BLOCK_ENTRIES = 2**21
"""The most stored counts in a block, and the most entries in a dense table made for one."""


def row_blocks(corpus: Corpus, width: int = 1) -> Iterator[slice]:
    """Consecutive runs of rows, sized for a table with `width` entries per row."""
    most_rows = BLOCK_ENTRIES // max(width, 64)  # ids and metadata take room too
    return row_runs(corpus.counts, BLOCK_ENTRIES, most_rows)


def concentration_blocks(
    model: TopicModel, corpus: Corpus
) -> Iterator[tuple[slice, Float[np.ndarray, "docs topics"]]]:
    """Each block's rows and γ."""
    for rows in row_blocks(corpus, model.num_topics):
        yield rows, concentration_of(model, corpus, np.arange(rows.start, rows.stop))


def mix_blocks(
    model: TopicModel, corpus: Corpus
) -> Iterator[tuple[slice, Float[np.ndarray, "docs topics"]]]:
    """Each block's rows and E_q[θ]."""
    for rows, concentration in concentration_blocks(model, corpus):
        yield rows, concentration / concentration.sum(axis=1, keepdims=True)


def concentration_of(
    model: TopicModel, corpus: Corpus, rows: Int[np.ndarray, " docs"]
) -> Float[np.ndarray, "docs topics"]:
    """γ for some rows of an aligned corpus: stored for the training corpus, else inferred."""
    if model.is_training(corpus):
        return np.asarray(model.doc_topic_concentration[rows], np.float64)
    return np.asarray(
        model.fixed_topics.infer(Corpus(corpus.counts[rows], corpus.vocabulary)), np.float64
    )


def sample_documents(
    corpus: Corpus, max_docs: int = 200, *, seed: int = 0
) -> Int[np.ndarray, " docs"]:
    """The rows of up to `max_docs` random documents, in corpus order."""
    size = min(checks.count("max_docs", max_docs), len(corpus))
    return np.sort(np.random.default_rng(seed).choice(len(corpus), size, replace=False))


def checked_rows(corpus: Corpus, docs: Rows | None) -> Int[np.ndarray, " docs"]:
    """The rows that a user chose; all of them for None."""
    if docs is None:
        return np.arange(len(corpus))
    rows = np.array([checks.count("a document number", row, least=0) for row in docs], np.int64)
    if rows.max(initial=-1) >= len(corpus):
        raise ValueError(f"no document {rows.max()}: the corpus has {len(corpus)}")
    return rows


def ids_of(corpus: Corpus, rows: Rows) -> list[str]:
    return [corpus.ids[row] for row in np.asarray(rows).tolist()]


def metadata_of(corpus: Corpus, rows: Int[np.ndarray, " docs"]) -> pd.DataFrame:
    """The metadata of some rows. A store reads only those, so its columns and types are theirs."""
    if corpus.store:
        return corpus.subset(rows).metadata
    return corpus.metadata.iloc[rows].reset_index(drop=True)


def metadata_blocks(corpus: Corpus) -> Iterator[tuple[Int[np.ndarray, " docs"], pd.DataFrame]]:
    """Each block's rows and metadata."""
    for block in row_blocks(corpus):
        rows = np.arange(block.start, block.stop)
        yield rows, metadata_of(corpus, rows)
