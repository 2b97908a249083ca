"""What each pass of a fit does. It depends on the sizes of the problem and on nothing else."""

import math
from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

import numpy as np

from ldavi.corpus import Corpus
from ldavi.inference.rules import Refinement

WARM_UP_STEPS = 170  # minibatches, at an effort of 1
WARM_UP_PASSES = 3, 16  # the least and the most that they are spread over
SEARCH_SHARE = 0.4  # of those passes
ENTRIES_PER_WORD = 2  # in a minibatch; with fewer, the dense global step dominates
DOCS_PER_BATCH = 32  # at least

# Documents start afresh on each visit, which keeps them from holding on to early topics.
AFRESH = Refinement.of(4, 0, restart=True, overshoot=1.2)


class Pass(NamedTuple):
    """The settings of one pass over the corpus."""

    warm_up: bool
    refinement: Refinement
    rates: tuple[float, ...] = ()
    """The step size for each minibatch. With none, the pass ends in one full step."""


class Size(NamedTuple):
    docs: int
    words: int
    entries: int

    @classmethod
    def of(cls, corpus: Corpus) -> "Size":
        return cls(len(corpus), corpus.num_words, corpus.counts.nnz)

    @property
    def batches(self) -> int:
        most = min(self.entries // (ENTRIES_PER_WORD * self.words), self.docs // DOCS_PER_BATCH)
        return max(int(most), 1)


def search_and_warm_up(size: Size, effort: float) -> tuple[list[Pass], list[Pass]]:
    """Leave-one-out passes, with a rate that falls from large and noisy to about 1 / batches.

    The first list finds the start, with spare topics; the second is the warm-up.
    """
    passes = math.ceil(effort * np.clip(round(WARM_UP_STEPS / size.batches), *WARM_UP_PASSES))
    rates = np.linspace(min(1.5 / size.batches, 1), 0.95, passes)[::-1]
    plan = [Pass(True, AFRESH, (rate,) * size.batches) for rate in rates]
    search = round(SEARCH_SHARE * passes)
    return plan[:search], plan[search:]


def exact(method: str, size: Size) -> Iterator[Pass]:
    """The exact passes of a method, without end."""
    for number in count():
        if method == "svi":  # step sizes (τ + t)^-κ as in Hoffman et al. (2013): τ = 1, κ = 0.7
            steps = number * size.batches + np.arange(size.batches)
            yield Pass(False, Refinement.of(100, 0.05, restart=True), tuple((1 + steps) ** -0.7))
        else:
            yield Pass(False, Refinement.of(3 if method == "default" else 100, 0.05))
