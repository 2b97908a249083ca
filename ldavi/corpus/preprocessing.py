"""What a user may ask of the way from text to words, and the record of what was done."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from typing import Any

import regex

from ldavi.corpus.languages import language_codes, stemmer
from ldavi.corpus.words import fold

Tokenizer = Callable[[str], Iterable[str]]
TOKENIZERS = ("unicode", "ja", "zh", "given", "custom")
WHOLE_CHARACTER = regex.compile(r"[\p{Han}\p{Hangul}]")  # one of these can be a word


@dataclass(frozen=True)
class TextOptions:
    """The keyword options of `Corpus.from_texts`, `.from_tokens`, `read_corpus` and `prepare`.

    None means the default, which for texts is chosen from the corpus and for tokens is "leave".

    language: codes or names ("de", "German", "en,fr"), or "none". Picks stop words and segmenter.
    stop_words: replaces the language's list; () keeps every word.
    extra_stop_words: adds to the list.
    min_df, max_df: keep words in at least, or at most, this many documents (an int) or this share
        of them (a float up to 1.0).
    max_words: keep at most this many words, those in most documents.
    min_length: the fewest characters in a word, Han and Hangul aside.
    stem: merge words with one Snowball stem, under their commonest spelling.
    phrases: join pairs of words with NPMI above this number; True means 0.5.
    passage_words: cut documents into passages of at least this many words.
    tokenizer: a function from a text to its tokens, in place of the built-in one.
    """

    language: str | Collection[str] | None = None
    stop_words: Collection[str] | None = None
    extra_stop_words: Collection[str] = ()
    min_df: int | float | None = None
    max_df: int | float | None = None
    max_words: int | None = None
    min_length: int | None = None
    stem: bool = False
    phrases: bool | float = False
    passage_words: int | None = None
    tokenizer: Tokenizer | None = None

    def __post_init__(self) -> None:
        language_codes(self.language or ())
        for name in "stop_words", "extra_stop_words":
            if isinstance(value := getattr(self, name), str):
                raise ValueError(f"{name} must be a list of words, not the string {value!r}")
        for name in "max_words", "min_length", "passage_words", "min_df", "max_df":
            value: Any = getattr(self, name)  # type: ignore[no-redef]
            is_share = name.endswith("df") and isinstance(value, Real) and 0 <= float(value) <= 1
            if not (value is None or is_share or (isinstance(value, Integral) and int(value) > 0)):
                share = " or a share from 0.0 to 1.0" if name.endswith("df") else ""
                raise ValueError(f"{name} must be a positive whole number{share}, not {value!r}")
        if not 0 <= self.phrases <= 1:
            raise ValueError(f"phrases must be True or an NPMI from 0 to 1, not {self.phrases!r}")

    def check_for_tokens(self) -> None:
        if self.tokenizer or self.passage_words:
            raise ValueError("tokenizer= and passage_words= apply to texts, not to lists of tokens")


@dataclass(frozen=True)
class Preprocessing:
    """Everything but the vocabulary that is needed to treat new text like a corpus's own.

    tokenizer: "unicode", a segmenter ("ja", "zh"), "given" for a corpus made from tokens, or
        "custom" for the user's `function`, which is not saved.
    stem: the language of the stemmer, if any.
    phrases: the pairs of words (of stems, if stemmed) that are joined.
    min_df, max_df: the limits that chose the vocabulary, as numbers of documents.
    """

    tokenizer: str = "unicode"
    languages: tuple[str, ...] = ()
    stop_words: frozenset[str] = field(default=frozenset(), repr=False)
    min_length: int = 1
    stem: str | None = None
    phrases: tuple[tuple[str, str], ...] = field(default=(), repr=False)
    min_df: int = 1
    max_df: int | None = None
    function: Tokenizer | None = field(default=None, repr=False, compare=False)

    def is_stop_word(self, word: str) -> bool:
        return fold(word) in self.stop_words

    def is_short(self, word: str) -> bool:
        return len(word) < self.min_length and not WHOLE_CHARACTER.match(word)

    def stems(self, words: list[str]) -> list[str]:
        return stemmer(self.stem).stemWords(words) if self.stem else words

    def to_json(self) -> dict[str, Any]:
        record = {item.name: getattr(self, item.name) for item in fields(self) if item.compare}
        return record | {
            "languages": list(self.languages),
            "stop_words": sorted(self.stop_words),
            "phrases": [list(pair) for pair in self.phrases],
        }

    @classmethod
    def from_json(cls, record: Mapping[str, Any]) -> "Preprocessing":
        if record["tokenizer"] not in TOKENIZERS:
            raise ValueError(f"unknown tokenizer {record['tokenizer']!r}")
        collections = {
            "languages": tuple(record["languages"]),
            "stop_words": frozenset(record["stop_words"]),
            "phrases": tuple((first, second) for first, second in record["phrases"]),
        }
        return cls(**{**record, **collections})
