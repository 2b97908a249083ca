"""From a stream of texts or token lists to a vocabulary and blocks of counts.

The input is read once. Its word ids wait in a temporary file while the language, stop words, stems,
phrases and frequency limits are settled, so memory follows the vocabulary and not the corpus.
"""

import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from ldavi.corpus import languages, matrices
from ldavi.corpus.encoding import BREAK, Encoder, Tokens, spans
from ldavi.corpus.frequency import frequency_limits
from ldavi.corpus.phrases import find_phrases, join_phrases
from ldavi.corpus.preprocessing import Preprocessing, TextOptions
from ldavi.corpus.segmenters import SEGMENTERS
from ldavi.corpus.summary import counted
from ldavi.corpus.words import clean, fold, normalise

SPOOL_IN_MEMORY = 16 * 2**20
SCRIPT_SAMPLE = 200  # documents, and characters of each
COMMONEST = 300  # words that the language is recognised by
DEFAULT_NPMI = 0.5


class Counted(NamedTuple):
    """`blocks` can be read once. `dropped` holds fields of `Summary`."""

    blocks: Iterable[sparse.csr_array]
    vocabulary: tuple[str, ...]
    preprocessing: Preprocessing | None
    dropped: dict[str, Any]

    def with_notes(self, notes: list[str]) -> dict[str, Any]:
        return self.dropped | {"notes": (*notes, *self.dropped.get("notes", ()))}


class Spool:
    """Blocks of tokens that can be read again and again."""

    def __init__(self, folder: Path | None) -> None:
        place = None if folder is None else str(folder)
        self.file = tempfile.SpooledTemporaryFile(SPOOL_IN_MEMORY, dir=place)  # noqa: SIM115
        self.sizes: list[tuple[int, int]] = []

    def append(self, tokens: Tokens) -> None:
        self.file.write(tokens.ids.data)
        self.file.write(tokens.lengths.data)
        self.sizes.append((tokens.ids.nbytes, tokens.lengths.nbytes))

    def __iter__(self) -> Iterator[Tokens]:
        self.file.seek(0)
        for ids, lengths in self.sizes:
            yield Tokens(
                np.frombuffer(self.file.read(ids), np.int32),
                np.frombuffer(self.file.read(lengths), np.int64),
            )

    def __del__(self) -> None:
        with suppress(OSError):  # a full disk has been reported already
            self.file.close()


class Terms(NamedTuple):
    """What is counted: words less stop words, merged by stem, then phrases of those."""

    names: list[str]
    of_word: np.ndarray
    phrase_keys: np.ndarray

    def ids(self, tokens: Tokens) -> np.ndarray:
        first_phrase = len(self.names) - len(self.phrase_keys)
        return join_phrases(self.of_word.take(tokens.ids), self.phrase_keys, first_phrase)


def count_words(
    batches: Iterable[Sequence[Any]], options: TextOptions, raw: bool, folder: Path | None = None
) -> Counted:
    """Count batches of `raw` texts, or else of token lists. Scratch space is taken in `folder`."""
    batches = iter(batches)
    head = next(batches, [])
    preprocessing = _tokenizer(head, options, raw)
    spool = Spool(folder)
    words, counts, num_docs = _encode(chain([head], batches), preprocessing, options, spool)
    preprocessing = _word_rules(words, counts, preprocessing, options)
    is_stop = np.array([preprocessing.is_stop_word(word) for word in words])
    is_short = np.array([preprocessing.is_short(word) for word in words]) & ~is_stop
    terms, preprocessing = _terms(
        words, counts * ~(is_stop | is_short), spool, preprocessing, options
    )

    doc_counts, tokens = _frequencies(spool, terms)
    limits = frequency_limits(doc_counts, tokens, num_docs, options, defaults=raw)
    kept = sorted(np.flatnonzero(~(limits.is_rare | limits.is_common)), key=terms.names.__getitem__)
    preprocessing = replace(preprocessing, min_df=limits.min_df, max_df=limits.max_df)
    dropped = {
        "stop_tokens": int(counts[is_stop].sum()),
        "short_tokens": int(counts[is_short].sum()),
        "rare_tokens": int(tokens[limits.is_rare].sum()),
        "common_tokens": int(tokens[limits.is_common].sum()),
    }
    if not kept:
        raise ValueError(_why_empty(num_docs, dropped))
    common = [terms.names[term] for term in np.flatnonzero(limits.is_common)]
    notes = _notes(preprocessing, common, num_docs) if raw else ()
    vocabulary = tuple(terms.names[term] for term in kept)
    return Counted(
        _blocks(spool, terms, kept), vocabulary, preprocessing, dropped | {"notes": notes}
    )


def _tokenizer(head: Sequence[Any], options: TextOptions, raw: bool) -> Preprocessing:
    if not raw:
        return Preprocessing("given")
    if options.tokenizer:
        return Preprocessing("custom", function=options.tokenizer)
    if options.language is None:
        texts = head[:: len(head) // SCRIPT_SAMPLE + 1]
        sample = " ".join(" ".join(clean(text).split())[:SCRIPT_SAMPLE] for text in texts)
        return Preprocessing(languages.unspaced_language(sample) or "unicode")
    codes = languages.language_codes(options.language)
    return Preprocessing(next((code for code in codes if code in SEGMENTERS), "unicode"))


def _encode(
    batches: Iterable[Sequence[Any]],
    preprocessing: Preprocessing,
    options: TextOptions,
    spool: Spool,
) -> tuple[list[str], np.ndarray, int]:
    """Fill `spool`. Returns the distinct words, the tokens of each, and the number of documents."""
    lexicon = {BREAK: 0}
    encoder = Encoder(
        preprocessing, lambda word: lexicon.setdefault(word, len(lexicon)), bool(options.phrases)
    )
    counts, num_docs = np.zeros(1, np.int64), 0
    for batch in batches:
        tokens = encoder(batch)
        spool.append(tokens)
        if len(lexicon) > len(counts):
            counts = np.pad(counts, (0, len(lexicon)))
        np.add.at(counts, tokens.ids, 1)
        num_docs += len(batch)
    counts[lexicon[BREAK]] = 0
    return list(lexicon), counts[: len(lexicon)], num_docs


def _word_rules(
    words: list[str], counts: np.ndarray, preprocessing: Preprocessing, options: TextOptions
) -> Preprocessing:
    """Settle the languages, stop words, shortest word and stemmer."""
    as_given = preprocessing.tokenizer == "given"
    if options.language is not None:
        codes = languages.language_codes(options.language)
    elif as_given and not options.stem:
        codes = ()
    else:
        codes = _recognised(words, counts, preprocessing.tokenizer)
    listed = options.stop_words
    if listed is None:
        asked = () if as_given and options.language is None else codes
        listed = frozenset().union(*map(languages.stop_words, asked))
    if options.stem and not codes:
        raise ValueError("stemming needs a language, and none was recognised: set language=")
    own_tokens = as_given or preprocessing.tokenizer == "custom"
    entries = [*(() if options.stop_words is None else listed), *options.extra_stop_words]
    parts = () if own_tokens else _parts(entries, words, preprocessing)
    return replace(
        preprocessing,
        languages=codes,
        stop_words=frozenset(map(fold, chain(listed, entries, parts))),
        min_length=int(options.min_length or (1 if own_tokens else 2)),
        stem=codes[0] if options.stem else None,
    )


def _parts(entries: list[str], words: list[str], preprocessing: Preprocessing) -> Iterator[str]:
    """The words of stop entries such as "Mr." or "Jane Doe", which no token could equal."""
    for entry in set(map(fold, entries)).difference(words) if entries else ():
        yield from (word for _, _, word in spans(entry, preprocessing, breaks=False))


def _recognised(words: list[str], counts: np.ndarray, tokenizer: str) -> tuple[str, ...]:
    if tokenizer in SEGMENTERS:
        return tokenizer, "en"
    if tokenizer == "unicode":
        sample = np.searchsorted(counts.cumsum(), np.linspace(0, counts.sum(), 2000))
        if code := languages.unspaced_language(" ".join(words[word][:50] for word in sample)):
            raise ValueError(
                f"much of the text is {languages.NAMES[code]}, but the first documents are not: "
                f"set language={code} to segment it, or another language to leave it"
            )
    frequencies: dict[str, int] = {}
    for number in np.argsort(-counts, kind="stable")[:COMMONEST]:
        word = normalise(words[number])
        frequencies[word] = frequencies.get(word, 0) + int(counts[number])
    return languages.recognise(frequencies, int(counts.sum()))


def _terms(
    words: list[str],
    counts: np.ndarray,
    spool: Spool,
    preprocessing: Preprocessing,
    options: TextOptions,
) -> tuple[Terms, Preprocessing]:
    """Number the words that have a count. A stem is named by its commonest spelling."""
    used = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    spellings = [words[word] for word in used.tolist()]
    stems: dict[str, int] = {}
    of_word = np.full(len(words), -1, np.int32)
    of_word[used] = [stems.setdefault(stem, len(stems)) for stem in preprocessing.stems(spellings)]
    names = [spellings[first] for first in np.unique(of_word[used], return_index=True)[1].tolist()]
    if not options.phrases:
        return Terms(names, of_word, np.empty(0, np.int64)), preprocessing

    threshold = DEFAULT_NPMI if options.phrases is True else options.phrases
    streams = (of_word.take(tokens.ids) for tokens in spool)
    keys = find_phrases(streams, np.bincount(of_word[used], counts[used]), threshold)
    taken = set(names)  # a given token may already be spelled like a phrase
    pairs = [divmod(key, 2**32) for key in keys.tolist()]
    is_new = [f"{names[a]} {names[b]}" not in taken for a, b in pairs]
    pairs = [pair for pair, new in zip(pairs, is_new, strict=True) if new]
    stem = list(stems)
    return (
        Terms(names + [f"{names[a]} {names[b]}" for a, b in pairs], of_word, keys[is_new]),
        replace(preprocessing, phrases=tuple((stem[a], stem[b]) for a, b in pairs)),
    )


def _frequencies(spool: Spool, terms: Terms) -> tuple[np.ndarray, np.ndarray]:
    """For each term, the number of documents that it is in and its number of tokens."""
    doc_counts, totals = np.zeros((2, len(terms.names)), np.int64)
    for tokens in spool:
        block = matrices.from_tokens(terms.ids(tokens), tokens.lengths, len(terms.names))
        np.add.at(doc_counts, block.indices, 1)
        np.add.at(totals, block.indices, block.data.astype(np.int64))
    return doc_counts, totals


def _blocks(spool: Spool, terms: Terms, kept: list[Any]) -> Iterator[sparse.csr_array]:
    column = np.full(len(terms.names) + 1, -1, np.int32)  # the extra entry maps -1 to itself
    column[kept] = np.arange(len(kept))
    for tokens in spool:
        yield matrices.from_tokens(column.take(terms.ids(tokens)), tokens.lengths, len(kept))


def _why_empty(num_docs: int, dropped: dict[str, int]) -> str:
    options = "stop_words", "min_length", "min_df", "max_df"
    causes = [
        f"{option}= dropped {counted(count, 'token')}"
        for option, count in zip(options, dropped.values(), strict=True)
        if count
    ]
    if not num_docs:
        return "there are no documents"
    cause = ", ".join(causes) or "they have no tokens"
    return f"the vocabulary of the {counted(num_docs, 'document')} is empty: {cause}"


def _notes(preprocessing: Preprocessing, common: list[str], num_docs: int) -> tuple[str, ...]:
    segmented = preprocessing.tokenizer in SEGMENTERS
    codes = [preprocessing.tokenizer] if segmented else preprocessing.languages
    names = " and ".join(languages.NAMES[code] for code in codes)
    notes = [f"Language: {names or 'none'}."]
    if preprocessing.min_df > 1:
        notes[0] += f" Kept words that are in at least {preprocessing.min_df:,} documents."
    if common:
        listed = ", ".join(common[:10]) + (", ..." if len(common) > 10 else ".")
        notes.append(
            f"Too common, in over {preprocessing.max_df:,} of {num_docs:,} documents: {listed}"
        )
    if preprocessing.phrases:
        notes.append(f"Joined {counted(len(preprocessing.phrases), 'phrase')}.")
    return tuple(notes)
