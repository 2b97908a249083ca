"""Documents to streams of word ids.

A text is split at ASCII separators by C string methods. The full tokeniser then runs once for each
distinct piece, not once for each token, and its answer is remembered as packed ids.
"""

import re
import string
import struct
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from ldavi.corpus.limits import MAX_WORD_LENGTH
from ldavi.corpus.lookup import PieceTable
from ldavi.corpus.preprocessing import Preprocessing
from ldavi.corpus.segmenters import SEGMENTERS
from ldavi.corpus.words import PADDING, Span, clean, normalise, unicode_spans

BREAK = ""  # stands between words that may not form a phrase
BLANK_LINE = re.compile(r"\n[^\S\n]*+\n")
PUNCTUATION = re.compile(rf"[^\s\-{PADDING}]|{BLANK_LINE.pattern}")
MANY = 50_000  # characters, from which a batch repays the fixed cost of `PieceTable`
MAX_REMEMBERED = 1_000_000
PACK = struct.Struct("=i").pack


class Tokens(NamedTuple):
    """Consecutive documents: all their ids in reading order, and how many each one has."""

    ids: np.ndarray
    lengths: np.ndarray


def _lowering_table() -> bytes:
    separators = bytes(b for b in range(128) if not chr(b).isalnum() and chr(b) != "'")
    upper, lower = string.ascii_uppercase.encode(), string.ascii_lowercase.encode()
    return bytes.maketrans(upper + separators, lower + b" " * len(separators))


LOWERING = _lowering_table()


def _lowered(text: str) -> bytes:
    return clean(text).encode(errors="replace").translate(LOWERING)


class Memo(dict):
    """A function's answers, forgotten when there are too many."""

    def __init__(self, function: Callable[[Any], bytes]) -> None:
        self.function = function

    def __missing__(self, key: Any) -> bytes:
        if len(self) >= MAX_REMEMBERED:
            self.clear()
        value = self[key] = self.function(key)
        return value


class Encoder:
    """Turns texts or token lists into `Tokens`, asking `id_of` once for each distinct word.

    With `breaks`, the id of `BREAK` marks punctuation and the end of each document. Without,
    it may still stand in for a piece that holds no word.
    """

    def __init__(
        self, preprocessing: Preprocessing, id_of: Callable[[str], int], breaks: bool
    ) -> None:
        self.preprocessing, self.id_of, self.breaks = preprocessing, id_of, breaks
        self.end = PACK(id_of(BREAK)) if breaks else b""
        self.piece_ids = Memo(partial(_piece_ids, id_of, breaks)).__getitem__
        self.word_id = Memo(lambda word: PACK(id_of(word))).__getitem__
        as_given = preprocessing.tokenizer in ("given", "custom")
        self.token_id = Memo(partial(_token_id, id_of, as_given)).__getitem__

    @cached_property
    def table(self) -> PieceTable:
        return PieceTable(self.piece_ids, self.id_of(BREAK))

    def __call__(self, documents: Sequence[Any]) -> Tokens:
        is_plain = self.preprocessing.tokenizer == "unicode" and not self.breaks
        if is_plain and sum(map(len, documents)) > MANY and isinstance(documents[0], str):
            return Tokens(*self.table([_lowered(text) for text in documents]))
        packed = [self._encode(document) + self.end for document in documents]
        lengths = np.array([len(ids) >> 2 for ids in packed], np.int64)
        return Tokens(np.frombuffer(b"".join(packed), np.int32), lengths)

    def _encode(self, document: Any) -> bytes:
        if not isinstance(document, str):
            try:
                return b"".join(map(self.token_id, document))
            except TypeError as error:
                raise ValueError(f"each token must be a string ({error})") from error
        if self.preprocessing.tokenizer != "unicode":
            found = spans(document, self.preprocessing, self.breaks)
            return b"".join([self.word_id(word) for _, _, word in found])
        if self.breaks:
            pieces = BLANK_LINE.sub(" . ", clean(document)).encode(errors="replace").split()
        else:
            pieces = _lowered(document).split()
        return b"".join(map(self.piece_ids, pieces))


def _piece_ids(id_of: Callable[[str], int], breaks: bool, piece: bytes) -> bytes:
    if piece.isalpha() and len(piece) <= MAX_WORD_LENGTH:
        return PACK(id_of(piece.decode().lower()))
    text = piece.decode()
    found = _with_breaks(text, unicode_spans(text)) if breaks else unicode_spans(text)
    return b"".join([PACK(id_of(word)) for _, _, word in found])


def _token_id(id_of: Callable[[str], int], as_given: bool, token: Any) -> bytes:
    if not isinstance(token, str | int | np.integer):
        raise TypeError(repr(token))
    return PACK(id_of(str(token) if as_given else normalise(str(token))))


def spans(text: str, preprocessing: Preprocessing, breaks: bool) -> Iterator[Span]:
    """Every word of a text with its place, before stop words, stems and phrases."""
    if preprocessing.tokenizer == "custom":
        return _custom_spans(text, preprocessing)
    text = clean(text)
    found = SEGMENTERS.get(preprocessing.tokenizer, unicode_spans)(text)
    return _with_breaks(text, found) if breaks else found


def _with_breaks(text: str, found: Iterator[Span]) -> Iterator[Span]:
    position = 0
    for start, end, word in found:
        if PUNCTUATION.search(text, position, start):
            yield position, start, BREAK
        yield start, end, word
        position = end
    if PUNCTUATION.search(text, position):
        yield position, len(text), BREAK


def _custom_spans(text: str, preprocessing: Preprocessing) -> Iterator[Span]:
    """A token that is not found just ahead in the text, such as a lemma, gets an empty span."""
    if preprocessing.function is None:
        raise ValueError(
            "the model was made with your own tokenizer, which a saved file cannot hold: "
            "pass lists of tokens, such as [tokenizer(text) for text in texts]"
        )
    tokens = preprocessing.function(text)
    if isinstance(tokens, str):
        raise ValueError("the tokenizer must return a list of tokens, not one string")
    lowered, position = text.lower(), 0
    for token in filter(str.strip, map(str, tokens)):
        start = lowered.find(token.lower(), position, position + len(token) + 200)
        start, position = (position, position) if start < 0 else (start, start + len(token))
        yield start, position, token
