"""Documents as word counts: reading, tokenising, matching vocabularies and the on-disk store."""

from ldavi.corpus.alignment import align
from ldavi.corpus.corpus import Corpus
from ldavi.corpus.example import example_corpus
from ldavi.corpus.matching import token_spans
from ldavi.corpus.preprocessing import Preprocessing, TextOptions
from ldavi.corpus.summary import Summary

__all__ = [
    "Corpus",
    "Preprocessing",
    "Summary",
    "TextOptions",
    "align",
    "example_corpus",
    "token_spans",
]
