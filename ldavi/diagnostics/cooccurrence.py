"""Coherence: whether a topic's top words turn up in the same documents."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from jaxtyping import Float, Int

from ldavi import checks, information
from ldavi.corpus import Corpus
from ldavi.diagnostics.blocks import row_blocks
from ldavi.diagnostics.tables import topic_index
from ldavi.diagnostics.words import top_word_ids
from ldavi.topic_model import TopicModel


def coherence(
    topics: TopicModel | Sequence[Sequence[str]],
    corpus: Any,
    *,
    num_words: int = 10,
    epsilon: int | float = 1e-12,
) -> pd.DataFrame:
    """Score each topic's first `num_words` words. Higher is better in every column.

    `topics` is a model, or lists of words, best first, together with a `Corpus`. Probabilities
    are shares of documents, and `epsilon` is added to those of pairs (Röder, Both & Hinneburg
    2015), so the scores are gensim's with a window longer than any document.

    - `npmi`: the mean NPMI of the pairs, from -1 to 1.
    - `umass`: the mean of log p(w_i | w_j), with w_j the better-ranked word; at most 0.
    - `c_v`: the mean cosine between a word's vector of NPMIs and the sum of those vectors.
    - `absent_words`: those that the corpus lacks. Their pairs get the worst scores: NPMI -1,
      UMass log epsilon, and cosine 0.

    With `epsilon=0` a pair that never meets has NPMI -1 and UMass -inf. One word alone scores 0.
    """
    epsilon = checks.number("epsilon", epsilon, or_zero=True)
    if isinstance(topics, TopicModel):
        corpus, ids = topics.align(corpus), top_word_ids(topics, num_words)
        words = [[topics.vocabulary[word] for word in row] for row in ids]
    else:
        words, ids = _look_up(topics, corpus, checks.count("num_words", num_words))
    rows = []
    for names, together in zip(words, _document_frequencies(corpus, ids), strict=True):
        together = together[: len(names), : len(names)]
        absent = [name for name, p in zip(names, together.diagonal(), strict=True) if not p]
        rows.append((*_scores(together, epsilon), ", ".join(absent)))
    return pd.DataFrame(rows, topic_index(len(rows)), ["npmi", "umass", "c_v", "absent_words"])


def _look_up(
    topics: Sequence[Sequence[str]], corpus: Any, num_words: int
) -> tuple[list[list[str]], np.ndarray]:
    """The words to score and their ids. Unknown words and padding get an id that no word has."""
    if not isinstance(corpus, Corpus):
        raise ValueError("lists of words are scored against a Corpus; see Corpus.from_texts")
    if not topics or any(isinstance(topic, str) or not len(topic) for topic in topics):
        raise ValueError("topics must be a model, or a list of words for each topic")
    words = [list(topic[:num_words]) for topic in topics]
    known = {word: number for number, word in enumerate(corpus.vocabulary)}
    ids = np.full((len(words), max(map(len, words))), corpus.num_words)
    for row, names in zip(ids, words, strict=True):
        row[: len(names)] = [known.get(name, corpus.num_words) for name in names]
    return words, ids


def _document_frequencies(
    corpus: Corpus, ids: Int[np.ndarray, "topics rank"]
) -> Float[np.ndarray, "topics rank rank"]:
    """The share of documents that hold each pair of a topic's words, counted on bit sets."""
    needed, slots = np.unique(ids, return_inverse=True)
    slot_of = np.full(corpus.num_words + 1, -1, np.int32)
    slot_of[needed] = np.arange(len(needed))
    together = np.zeros((*ids.shape, ids.shape[1]))
    for rows in row_blocks(corpus, 1 + ids.size // 8):
        starts = corpus.counts.indptr[rows.start : rows.stop + 1]
        found = slot_of.take(corpus.counts.indices[starts[0] : starts[-1]])
        hits = np.flatnonzero(found >= 0)
        docs = np.repeat(np.arange(len(starts) - 1), np.diff(hits.searchsorted(starts - starts[0])))
        present = np.zeros((len(needed), 64 * (1 + len(starts) // 64)), bool)
        present[found[hits], docs] = True
        bits = np.packbits(present, axis=1).view(np.uint64)[slots]
        for rank in range(ids.shape[1]):
            together[:, rank] += np.bitwise_count(bits & bits[:, [rank]]).sum(-1)
    return together / max(len(corpus), 1)


def _scores(together: Float[np.ndarray, "rank rank"], epsilon: float) -> tuple[float, float, float]:
    """NPMI, UMass and C_v of one topic."""
    alone = together.diagonal()
    if len(alone) < 2:
        return 0.0, 0.0, 0.0
    seen = np.outer(alone, alone) > 0
    joint = np.where(seen, np.minimum(together + epsilon, 1), 0)
    npmi = np.asarray(information.npmi(joint, marginals=(alone[:, None], alone)))
    later, earlier = np.tril_indices(len(alone), -1)
    conditional = np.divide(joint, alone, out=np.full_like(joint, epsilon), where=seen)
    umass = -information.self_information(np.minimum(conditional[later, earlier], 1)).mean()
    context = npmi * seen
    norms = np.linalg.norm(context, axis=1) * np.linalg.norm(context.sum(0))
    cosines = context @ context.sum(0) / np.where(norms > 0, norms, 1)
    return float(npmi[later, earlier].mean()), float(umass), float(cosines.mean())
