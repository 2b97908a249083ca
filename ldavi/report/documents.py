"""Each topic's best documents, quoted with q(z) for their words."""

from collections.abc import Hashable, Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from ldavi import diagnostics
from ldavi.corpus import Corpus, token_spans
from ldavi.corpus.segmenters import SEGMENTERS
from ldavi.corpus.words import Span
from ldavi.report.trends import value_text
from ldavi.topic_model import TopicModel

NUM_DOCS = 4
NUM_CHARACTERS = 520
LOOK_AHEAD = 80  # characters read past the end of a quotation, so that its last word is whole
NUM_BAG_WORDS = 30
NUM_COLORS = 3
LEAST_WEIGHT = 0.03  # of a further topic in a document, for it to get a colour

Marks = dict[str, tuple[int, int]]
"""For each word, which of the document's coloured topics is likeliest, and its q(z) in percent."""


def quotes(model: TopicModel, corpus: Corpus, columns: list[Hashable]) -> list[list[Any]]:
    """For each topic, its documents. Of their metadata, only `columns` are shown.

    `model` holds this corpus's γ.
    """
    best = diagnostics.top_documents(model, corpus, num_docs=NUM_DOCS)
    topics, rows = (_ours(best, name).tolist() for name in ("topic", "row"))
    chosen = corpus.subset(np.array(rows, np.int64))
    metadata = chosen.metadata.loc[:, chosen.metadata.columns.isin(columns)]
    details = metadata.to_numpy(object)
    quoted: list[list[Any]] = [[] for _ in model.labels]
    for place, q in enumerate(model.responsibilities(corpus, rows)):
        topic, concentration = topics[place], model.doc_topic_concentration[rows[place]]
        mix = concentration / concentration.sum()
        colored = _colored_topics(mix, topic)
        quoted[topic].append(
            {
                "id": chosen.ids[place][:NUM_CHARACTERS],
                "details": [text for value in details[place] if (text := value_text(value))],
                "tokens": chosen.lengths[place].item(),
                "topics": [(k, round(float(mix[k]), 3)) for k in colored],
                **_body(chosen, place, _marks(q, colored)),
            }
        )
    return quoted


def _ours(table: pd.DataFrame, name: str) -> pd.Series:
    """Our column, whatever prefix the metadata forced on it. Ours come before the metadata."""
    return table[next(column for column in table if column.split("ldavi_")[-1] == name)]


def _colored_topics(mix: np.ndarray, topic: int) -> list[int]:
    heaviest = np.argsort(-mix, kind="stable")[:NUM_COLORS].tolist()
    return [topic, *(k for k in heaviest if k != topic and mix[k] >= LEAST_WEIGHT)][:NUM_COLORS]


def _marks(q: pd.DataFrame, topics: list[int]) -> Marks:
    shares = q.to_numpy()[:, topics]
    pairs = zip(shares.argmax(1).tolist(), np.rint(100 * shares.max(1)).tolist(), strict=True)
    return {word: (slot, int(share)) for word, (slot, share) in zip(q.index, pairs, strict=True)}


def _body(corpus: Corpus, row: int, marks: Marks) -> dict[str, Any]:
    """The document's opening; or its commonest words, if it has no text that shows any of them.

    A piece is plain text, or (text, which coloured topic, percent).
    """
    text = "" if corpus.texts is None else corpus.texts[row].strip()
    is_wide = corpus.preprocessing is not None and corpus.preprocessing.tokenizer in SEGMENTERS
    limit = NUM_CHARACTERS // 2 if is_wide else NUM_CHARACTERS
    if len(text) <= limit + LOOK_AHEAD:
        limit = len(text)
    pieces = list(_opening(text, limit, _spans(text[: limit + LOOK_AHEAD], corpus), marks))
    if any(isinstance(piece, tuple) for piece in pieces):
        return {"isText": True, "pieces": pieces}
    return {"isText": False, "pieces": list(_bag(corpus, row, marks))}


def _spans(text: str, corpus: Corpus) -> Iterable[Span]:
    """A saved model has lost its user's tokenizer; then only words spelled as they are match."""
    rules = corpus.preprocessing
    is_lost = rules is not None and rules.tokenizer == "custom" and rules.function is None
    return token_spans(text, None if is_lost else rules, corpus.vocabulary) if text else ()


def _opening(text: str, limit: int, spans: Iterable[Span], marks: Marks) -> Iterator[Any]:
    """The text up to about `limit` characters, ending at the end of a word."""
    position = 0
    for start, end, word in spans:
        if word in marks and position <= start < min(end, limit):
            yield text[position:start]
            yield text[start:end], *marks[word]
            position = end
    rest = text[position:limit]
    yield rest if limit == len(text) else rest.rpartition(" ")[0] + "\u00a0…"


def _bag(corpus: Corpus, row: int, marks: Marks) -> Iterator[Any]:
    counts = corpus.counts[row : row + 1]
    for entry in np.argsort(-counts.data, kind="stable")[:NUM_BAG_WORDS]:
        word, count = corpus.vocabulary[counts.indices[entry]], counts.data[entry]
        yield word, *marks[word]
        yield " " if count == 1 else f"\u00a0×{count:,.10g} "
    yield "…" if counts.nnz > NUM_BAG_WORDS else ""
