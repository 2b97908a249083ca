"""What each pass of a fit does. It depends on the sizes of the problem and on nothing else."""

import math
from collections.abc import Iterator
from itertools import count, repeat
from typing import NamedTuple

import numpy as np

from ldavi.corpus import Corpus
from ldavi.inference.rules import Refinement

ONE_BATCH_PASSES = 20  # at an effort of 1; with B minibatches in each, 1 / √B as many will do
LEAST_LEARNING_PASSES = 10  # a learned α moves once a pass
# With fewer, a document mostly meets its own counts in λ, and a small corpus is merely clustered.
LEAST_BATCHES, MOST_BATCHES = 8, 200
# At these efforts: the search's share of the passes, and the power of time with which the rate
# falls. Extra passes do most for coherence while the rate is high and there are spare topics.
EFFORTS, SEARCH_SHARES, COOLING = (1, 8), (0.3, 0.6), (2, 8)
STEPS_PER_ROUND, MOST_ROUNDS = 40, 8  # of the search; topics take about that long to form
ENTRIES_PER_WORD = 2  # in a minibatch; with fewer, the dense global step dominates
# Topics that have formed need fewer steps, so the warm-up joins minibatches while it has enough.
JOINED_BATCHES, ENOUGH_BATCHES = 3, 32
DOCS_PER_BATCH, SVI_DOCS_PER_BATCH = 32, 128  # at least, unless that leaves too few batches
FORGETTING = 0.55  # κ
SETTLED = 5e-4  # the share of a document's tokens that an iteration moves

MOST_LEAVE_OUT, LEAVE_OUT_BY_TOKEN = 2.5, 0.6  # held-out scores are better than with 1
TILT = 0.01  # between the α of neighbouring topics
MOST_ALPHA, ALPHA_BY_TOKEN = 6.5, 0.2  # Σα; tokens are those of the mean document
# Iterations and their overshoot, for documents of up to so many distinct words on average. More
# would let a short one settle on its own votes. Overshooting makes n swing, and even numbers of
# iterations score far better than odd ones.
REFINEMENTS = {32: (2, 1.0), 256: (4, 1.4), math.inf: (6, 1.4)}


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
        return int(np.clip(most, np.clip(self.docs // 2, 1, LEAST_BATCHES), MOST_BATCHES))


def search_and_warm_up(size: Size, effort: float, learning: bool) -> tuple[list[Pass], list[Pass]]:
    """Leave-one-out passes, with a rate that falls from large and noisy to about 1 / batches.

    The first list finds the start, with spare topics; the second is the warm-up.
    """
    usual = ONE_BATCH_PASSES / math.sqrt(size.batches)
    passes = math.ceil(effort * max(usual, LEAST_LEARNING_PASSES * learning))
    # Documents start afresh on each visit, which keeps them from holding on to early topics.
    longest = min(words for words in REFINEMENTS if size.entries <= words * size.docs)
    iterations, overshoot = REFINEMENTS[longest]
    afresh = Refinement.of(iterations, 0, restart=True, overshoot=overshoot)

    def plan(batches: int) -> list[Pass]:
        cooled = np.linspace(0, 1, passes * batches) ** np.interp(effort, EFFORTS, COOLING)
        rates = 1 - (1 - min(1.5 / batches, 1)) * cooled
        return [Pass(True, afresh, tuple(row)) for row in rates.reshape(passes, -1)]

    search = round(np.interp(effort, EFFORTS, SEARCH_SHARES) * passes)
    joined = max(size.batches // JOINED_BATCHES, min(size.batches, ENOUGH_BATCHES))
    return plan(size.batches)[:search], plan(joined)[search:]


def turns(search: list[Pass]) -> list[float]:
    """When, in passes, a long search merges its spare topics and makes new ones."""
    rounds = min(sum(len(each.rates) for each in search) // STEPS_PER_ROUND, MOST_ROUNDS)
    return [len(search) * turn / rounds for turn in range(1, rounds)]


def warm_up_rule(alpha: np.ndarray, corpus: Corpus) -> tuple[np.ndarray, float]:
    """The warm-up's α and `Rule.leave_out`, both small enough for a document to outweigh them.

    α is a little uneven: on weak data, topics could otherwise end up identical, and exact steps
    never part them.
    """
    length = corpus.num_tokens / len(corpus)
    shrink = min(min(MOST_ALPHA, ALPHA_BY_TOKEN * length) / alpha.sum(), 1)
    tilt = 1 + TILT * (np.arange(len(alpha)) % 16 - 7.5)
    return alpha * shrink * tilt, max(min(MOST_LEAVE_OUT, LEAVE_OUT_BY_TOKEN * length), 1)


def exact(method: str, size: Size) -> Iterator[Pass]:
    """The exact passes of a method, without end.

    With no warm-up, early passes refine each document only a little: one that settles while the
    topics are still random never recovers.
    """
    if method == "default":
        yield from repeat(Pass(False, Refinement.of(2, SETTLED)))
    batches = min(size.batches, max(size.docs // SVI_DOCS_PER_BATCH, 1))
    for number in count(1):
        if method == "svi":  # step t has size t^-κ (Hoffman et al. 2013)
            steps = np.arange((number - 1) * batches, number * batches) + 1
            refinement = Refinement.of(5 * number, SETTLED, restart=True)
            yield Pass(False, refinement, tuple(steps**-FORGETTING))
        else:
            yield Pass(False, Refinement.of(number, SETTLED))
