"""Checks on the numbers that users pass. Each returns the value in the form the package uses."""

import numbers
from typing import Any

import numpy as np


def count(name: str, value: Any, least: int = 1) -> int:
    """A whole number of at least `least`."""
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or int(value) < least:
        raise ValueError(f"{name} must be a whole number of at least {least}, not {value!r}")
    return int(value)


def positive(name: str, value: Any, *, or_zero: bool = False) -> np.ndarray:
    """A float64 copy of `value`, whose entries are all finite and above 0 (or 0, if allowed)."""
    try:
        array = np.array(value, dtype=np.float64)
    except (TypeError, ValueError):
        raise ValueError(f"{name} must be a number or an array of numbers, not {value!r}") from None
    good = np.isfinite(array) & (array >= 0 if or_zero else array > 0)
    if not good.all():
        sign = "non-negative" if or_zero else "positive"
        shown = array[~good].flat[0] if array.ndim else value
        raise ValueError(f"{name} must be {sign} and finite, but it holds {shown}")
    return array


def number(name: str, value: Any, *, or_zero: bool = False) -> float:
    """One finite number above 0 (or 0, if allowed)."""
    array = positive(name, value, or_zero=or_zero)
    if array.ndim:
        raise ValueError(f"{name} must be one number, not {value!r}")
    return float(array)


def alpha(value: Any, num_topics: int) -> np.ndarray:
    """α, the prior on each document's topic mix, with one entry per topic."""
    array = positive("alpha", value)
    if array.shape not in ((), (num_topics,)):
        raise ValueError(
            f"alpha has shape {array.shape}: give a number, or one for each of {num_topics} topics"
        )
    return np.full(num_topics, array)


def eta(value: Any, num_topics: int, num_words: int) -> np.ndarray:
    """η, the prior on each topic's words, of shape (), (words,) or (topics, words)."""
    array = positive("eta", value)
    if array.shape not in ((), (num_words,), (num_topics, num_words)):
        raise ValueError(
            f"eta has shape {array.shape}: give a number, one for each of {num_words} words, "
            f"or a table of shape {(num_topics, num_words)}"
        )
    return array


def whole_counts(counts: np.ndarray, purpose: str) -> np.ndarray:
    """Counts as integers, for a method that gives each token its own topic."""
    whole = counts.astype(np.int64)
    if (whole != counts).any():
        raise ValueError(f"{purpose} needs whole tokens, but the corpus has fractional counts")
    return whole
