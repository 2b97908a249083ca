"""Counting new texts and tokens over a vocabulary that is already fixed."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from ldavi.corpus import languages, matrices
from ldavi.corpus.encoding import BREAK, Encoder, spans
from ldavi.corpus.phrases import join_phrases, locate_phrases, pair_keys
from ldavi.corpus.preprocessing import Preprocessing
from ldavi.corpus.segmenters import SEGMENTERS
from ldavi.corpus.words import Span, clean, unicode_spans

DROPPED, UNKNOWN = -1, -2
LONGEST_UNSPACED_WORD = 10  # characters; a longer piece of Japanese or Chinese is running text


class Matcher:
    """Counts documents as a corpus with this vocabulary and preprocessing counted its own."""

    def __init__(self, vocabulary: tuple[str, ...], preprocessing: Preprocessing | None) -> None:
        self.vocabulary, self.preprocessing = vocabulary, preprocessing
        self.rules = rules = preprocessing or Preprocessing("given")
        self.columns = {word: column for column, word in enumerate(vocabulary)}
        self.has_words = preprocessing is not None or not matrices.is_numbered(vocabulary)
        self.stem_columns = self.columns
        if rules.stem:
            stems = [" ".join(rules.stems(word.split(" "))) for word in vocabulary]
            self.stem_columns = {stem: column for column, stem in enumerate(stems)}
        self.phrases = PhraseTable(rules, self.stem_columns) if rules.phrases else None
        self.encoder = Encoder(rules, self.id_of, breaks=bool(rules.phrases))

    def __call__(self, documents: Sequence[Any]) -> tuple[sparse.csr_array, int]:
        """The counts of a batch of texts or of token lists, and the number of unknown tokens."""
        if not self.has_words:
            raise ValueError(
                "the model knows its words only by id, so it cannot read text or tokens: "
                "pass counts, or fit it with a vocabulary"
            )
        if self.rules.tokenizer == "given" and documents and isinstance(documents[0], str):
            documents = [self._given_tokens(text) for text in documents]
        ids, lengths = self.encoder(documents)
        if self.phrases:
            ids = self.phrases.columns_of(ids)
        counts = matrices.from_tokens(ids, lengths, len(self.vocabulary))
        return counts, int(np.count_nonzero(ids == UNKNOWN))

    def id_of(self, word: str) -> int:
        if word == BREAK or self.rules.is_stop_word(word) or self.rules.is_short(word):
            return DROPPED
        ids = self.phrases.ids if self.phrases else self.stem_columns
        return ids.get(self.rules.stems([word])[0], self.columns.get(word, UNKNOWN))

    def _given_tokens(self, text: str) -> list[str]:
        """How the model's own tokens were made is not known: try each piece as it stands first."""
        tokens = []
        for piece in text.split():
            if piece in self.columns:
                tokens.append(piece)
                continue
            piece = clean(piece)
            for start, end, word in self._spans(piece):
                tokens.append(piece[start:end] if piece[start:end] in self.columns else word)
        return tokens

    def _spans(self, piece: str) -> Iterator[Span]:
        is_unspaced = len(piece) > LONGEST_UNSPACED_WORD and languages.RUN.search(piece)
        language = self._unspaced_language if is_unspaced else None
        return SEGMENTERS[language](piece) if language else unicode_spans(piece)

    @cached_property
    def _unspaced_language(self) -> str | None:
        return languages.unspaced_language("/".join(self.vocabulary))


class PhraseTable:
    """Ids for the words of a vocabulary, followed by the parts of phrases that it lacks."""

    def __init__(self, rules: Preprocessing, columns: dict[str, int]) -> None:
        self.ids = dict(columns)
        parts = [[self.ids.setdefault(p, len(self.ids)) for p in pair] for pair in rules.phrases]
        keys = pair_keys(*np.array(parts).T)
        order = keys.argsort()
        self.keys = keys[order]
        self.names = [" ".join(rules.phrases[phrase]) for phrase in order]
        terms = [columns.get(name, UNKNOWN) for name in [*self.ids, *self.names]]
        self.columns = np.array([*terms, UNKNOWN, DROPPED], np.int32)  # -2 and -1 stay themselves

    def columns_of(self, ids: np.ndarray) -> np.ndarray:
        return self.columns.take(join_phrases(ids, self.keys, len(self.ids)))


_recent: list[Matcher] = []


def matcher_for(vocabulary: tuple[str, ...], preprocessing: Preprocessing | None) -> Matcher:
    """One of the last few matchers, found by identity: hashing a vocabulary takes too long."""
    for matcher in _recent:
        if matcher.vocabulary is vocabulary and matcher.preprocessing is preprocessing:
            return matcher
    matcher = Matcher(vocabulary, preprocessing)
    _recent[:] = [matcher, *_recent[:3]]
    return matcher


def token_spans(
    text: str, preprocessing: Preprocessing | None, vocabulary: tuple[str, ...] | None = None
) -> Iterator[Span]:
    """(start, end, word) for each token of `text` that is not a stop word or too short.

    Given a `vocabulary`, only its words come back, spelled as it spells them. Stems and phrases
    need one; without it their words come back singly, as written.
    """
    rules = preprocessing or Preprocessing()
    found = list(spans(text, rules, breaks=bool(rules.phrases)))
    if vocabulary is None:
        for start, end, word in found:
            if word != BREAK and not rules.is_stop_word(word) and not rules.is_short(word):
                yield start, end, word
        return
    matcher = matcher_for(vocabulary, preprocessing)
    ids = np.array([matcher.id_of(word) for _, _, word in found], np.int32)
    last = np.arange(len(found))
    if matcher.phrases:
        last[locate_phrases(ids, matcher.phrases.keys)[0]] += 1
        ids = matcher.phrases.columns_of(ids)
    for token in np.flatnonzero(ids >= 0):
        yield found[token][0], found[last[token]][1], vocabulary[ids[token]]
