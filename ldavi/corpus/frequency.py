"""Which words to keep, by the number of documents that they occur in."""

import math
from numbers import Integral
from typing import NamedTuple

import numpy as np

from ldavi.corpus.preprocessing import TextOptions

DEFAULT_MAX_WORDS = 100_000
DEFAULT_MAX_SHARE = 0.5
MIN_DF_BY_SIZE = ((1000, 5), (200, 3), (20, 2), (0, 1))
SMALL_CORPUS = 50  # documents, below which a word in half of them may well be a topic's
MAX_RARE_LOSS = 0.3  # a default limit gives way rather than drop a larger share of the tokens
MAX_COMMON_LOSS = 0.2


class Limits(NamedTuple):
    min_df: int
    max_df: int
    is_rare: np.ndarray
    is_common: np.ndarray


def frequency_limits(
    doc_counts: np.ndarray, tokens: np.ndarray, num_docs: int, options: TextOptions, defaults: bool
) -> Limits:
    """Apply the limits asked for. With `defaults`, choose the others to suit the corpus."""
    min_df, max_df, max_words = 1, num_docs, options.max_words
    if defaults:
        min_df, max_df = _default_limits(doc_counts, tokens, num_docs)
        max_words = max_words or DEFAULT_MAX_WORDS
    if options.min_df is not None:
        min_df = max(math.ceil(_as_documents(options.min_df, num_docs)), 1)
    if options.max_df is not None:
        max_df = math.floor(_as_documents(options.max_df, num_docs))
    is_rare, is_common = doc_counts < min_df, doc_counts > max_df
    if max_words is not None:
        ranked = np.lexsort((-tokens, -doc_counts, is_common))
        is_rare[ranked[max_words:]] = True
    return Limits(min_df, max_df, is_rare & ~is_common, is_common)


def _as_documents(limit: float, num_docs: int) -> float:
    return limit if isinstance(limit, Integral) else round(limit * num_docs, 6)


def _default_limits(doc_counts: np.ndarray, tokens: np.ndarray, num_docs: int) -> tuple[int, int]:
    min_df = next(limit for size, limit in MIN_DF_BY_SIZE if num_docs >= size)
    while min_df > 1 and tokens[doc_counts < min_df].sum() > MAX_RARE_LOSS * tokens.sum():
        min_df -= 1
    max_df = int(DEFAULT_MAX_SHARE * num_docs)
    too_costly = tokens[doc_counts > max_df].sum() > MAX_COMMON_LOSS * tokens.sum()
    return min_df, num_docs if num_docs < SMALL_CORPUS or too_costly else max_df
