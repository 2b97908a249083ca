"""Documents as word counts: reading, tokenising, matching vocabularies and the on-disk store."""

from ldavi.corpus.alignment import align
from ldavi.corpus.corpus import Corpus
from ldavi.corpus.example import example_corpus, example_path
from ldavi.corpus.matching import token_spans
from ldavi.corpus.preprocessing import Preprocessing, TextOptions
from ldavi.corpus.readers.formats import FORMATS
from ldavi.corpus.readers.source import ReadOptions
from ldavi.corpus.readers.vocabularies import read_words
from ldavi.corpus.reading import prepare, read_corpus
from ldavi.corpus.summary import Summary
from ldavi.corpus.writing import write_corpus

__all__ = [
    "FORMATS",
    "Corpus",
    "Preprocessing",
    "ReadOptions",
    "Summary",
    "TextOptions",
    "align",
    "example_corpus",
    "example_path",
    "prepare",
    "read_corpus",
    "read_words",
    "token_spans",
    "write_corpus",
]
