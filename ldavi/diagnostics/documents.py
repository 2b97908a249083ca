"""Tables with a row per document, each with the corpus's ids and metadata.

Metadata columns are passed on unchanged. A column of ours whose name they take gets the prefix
"ldavi_", except that `id` is not repeated where the metadata's `id` already holds the ids.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ldavi import checks, information
from ldavi.corpus import Corpus
from ldavi.diagnostics import blocks
from ldavi.diagnostics.bound import document_terms
from ldavi.diagnostics.tables import largest, topic_columns, with_metadata
from ldavi.topic_model import TopicModel


def document_table(model: TopicModel, corpus: Any) -> pd.DataFrame:
    """A row for every document, in order, indexed by its row in the corpus.

    - `id`, then the metadata.
    - `num_tokens`, `empty`: an empty document's weights are the prior mean.
    - `main_topic`, `main_label`: the topic with the largest weight.
    - `entropy`: of the weights, in nats; low means one topic.
    - `elbo_per_token`: (log-likelihood - kl_z - kl_theta) / tokens, in nats; higher is better.
      It is 0 for an empty document, and left out for a point estimate.
    - E_q[θ_dk], in a column per topic named by its label. These come last and sum to 1.
    """
    corpus = model.align(corpus)
    # As one table, a store's metadata is read whole, so that a column has one type throughout.
    return pd.concat(
        document_tables(model, replace(corpus, store=None) if corpus.store else corpus)
    )


def document_tables(model: TopicModel, corpus: Any) -> Iterator[pd.DataFrame]:
    """`document_table` in consecutive pieces of bounded size, all with the same columns."""
    corpus = model.align(corpus)
    names: dict[Any, None] = {}
    has_ids = True
    for rows, metadata in blocks.metadata_blocks(corpus):
        names |= dict.fromkeys(metadata.columns)
        has_ids = has_ids and _has_ids(corpus, rows, metadata)
    for block, concentration in blocks.concentration_blocks(model, corpus):
        rows = np.arange(block.start, block.stop)
        metadata = blocks.metadata_of(corpus, rows)
        metadata = metadata.reindex(columns=list(names)) if corpus.store else metadata
        ids = [] if has_ids else [("id", blocks.ids_of(corpus, rows))]
        table = with_metadata(metadata, ids, _document_columns(model, corpus, block, concentration))
        yield table.set_axis(pd.RangeIndex(block.start, block.stop))


def top_documents(model: TopicModel, corpus: Any, *, num_docs: int = 5) -> pd.DataFrame:
    """For each topic, the documents that give it the most weight; empty ones never count.

    The columns are topic, label, rank (from 1), row, id, weight, num_tokens and the metadata.
    """
    corpus = model.align(corpus)
    best, weights = _best(model, corpus, num_docs, model.num_topics, lambda mixes: mixes.T)
    (topics, ranks), rows = np.indices(best.shape).reshape(2, -1), best.ravel()
    columns = [
        *topic_columns(model, topics).items(),
        ("rank", ranks + 1),
        ("row", rows),
        ("id", blocks.ids_of(corpus, rows)),
        ("weight", weights.ravel()),
        ("num_tokens", corpus.lengths[rows]),
    ]
    return _listing(corpus, rows, columns)


def similar_documents(
    model: TopicModel, corpus: Any, document: int | np.integer | str, *, num_docs: int = 10
) -> pd.DataFrame:
    """The documents whose topic mix is nearest to that of `document`, a row number or an id.

    The columns are row, id, js (in nats, nearest first) and the metadata.
    """
    corpus, count = model.align(corpus), checks.count("num_docs", num_docs)
    if isinstance(document, str) and document not in corpus.ids:
        raise ValueError(f"no document has the id {document!r}")
    row = corpus.ids.index(document) if isinstance(document, str) else document
    target = blocks.concentration_of(model, corpus, blocks.checked_rows(corpus, np.array([row])))
    best, scores = _best(
        model, corpus, count + 1, 1, lambda mix: -information.js(mix[None], target)
    )
    rows, js = best[best != row][:count], -scores[best != row][:count]
    columns = [("row", rows), ("id", blocks.ids_of(corpus, rows)), ("js", js)]
    return _listing(corpus, rows, columns)


def _document_columns(
    model: TopicModel, corpus: Corpus, block: slice, concentration: np.ndarray
) -> list[tuple[str, Any]]:
    lengths, weights = corpus.lengths[block], concentration / concentration.sum(1, keepdims=True)
    main = topic_columns(model, weights.argmax(1))
    columns = [
        ("num_tokens", lengths),
        ("empty", lengths == 0),
        ("main_topic", main["topic"]),
        ("main_label", main["label"]),
        ("entropy", information.entropy(weights)),
    ]
    if model.is_variational:
        elbo = document_terms(model, corpus.counts[block], concentration)["elbo"].to_numpy()
        columns.append(("elbo_per_token", elbo / np.where(lengths > 0, lengths, np.inf) + 0.0))
    return [*columns, *zip(model.labels, weights.T, strict=True)]


def _listing(corpus: Corpus, rows: np.ndarray, columns: list[tuple[str, Any]]) -> pd.DataFrame:
    """Some documents' columns, and then their metadata."""
    metadata = blocks.metadata_of(corpus, rows)
    if _has_ids(corpus, rows, metadata):
        columns = [column for column in columns if column[0] != "id"]
    return with_metadata(metadata, columns, [])


def _has_ids(corpus: Corpus, rows: np.ndarray, metadata: pd.DataFrame) -> bool:
    return "id" in metadata and list(map(str, metadata["id"])) == blocks.ids_of(corpus, rows)


def _best(
    model: TopicModel, corpus: Corpus, count: int, num_lists: int, score_fn: Callable
) -> tuple[np.ndarray, np.ndarray]:
    """The rows and scores of the best non-empty documents in each of several rankings.

    `score_fn` maps topic mixes (docs, topics) to scores (lists, docs). Longer documents win ties.
    """
    count = checks.count("num_docs", count)
    best, scores = np.zeros((num_lists, 0), np.int64), np.zeros((num_lists, 0))
    for block, mixes in blocks.mix_blocks(model, corpus):
        filled = np.flatnonzero(corpus.lengths[block])
        best = np.hstack([best, np.tile(block.start + filled, (num_lists, 1))])
        scores = np.hstack([scores, score_fn(mixes[filled])])
        pairs = zip(scores, best, strict=True)
        kept = np.array([largest(score, count, corpus.lengths[rows]) for score, rows in pairs])
        best, scores = np.take_along_axis(best, kept, 1), np.take_along_axis(scores, kept, 1)
    return best, scores
