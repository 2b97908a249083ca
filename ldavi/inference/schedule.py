"""What each pass of a fit does. It depends on the sizes of the problem and on nothing else."""

import math
from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

import numpy as np


class Pass(NamedTuple):
    """The settings of one pass over the corpus."""

    warm_up: bool
    iterations: int
    """The most refinements of a document before its counts are taken."""
    rates: tuple[float, ...] = ()
    """The step size for each minibatch. With none, the pass ends in one full step."""
    sharpness: float = 1.0
    tolerance: float = 0.0
    """A document has settled when an iteration moves fewer tokens than this."""
    restart: bool = False
    """Whether documents start afresh, instead of from their last n."""
    learn_priors: bool = True


class Size(NamedTuple):
    docs: int
    words: int
    entries: int
    topics: int

    @property
    def batches(self) -> int:
        """With under 3 nonzeros per word in a batch, the dense global step would dominate."""
        return int(np.clip(self.entries // (3 * self.words), 1, max(self.docs // 32, 1)))


def warm_up(size: Size, effort: float, max_passes: int, from_scratch: bool) -> list[Pass]:
    passes = min(math.ceil(effort * np.clip(160 / size.batches, 7, 24)), int(0.8 * max_passes))
    rates = np.linspace(0.95, min(1.5 / size.batches, 1), passes)
    plan = [
        Pass(True, 3, (rate,) * size.batches, 1.3 if number >= 0.7 * (passes - 1) else 1.0)
        for number, rate in enumerate(rates)
    ]
    return plan if from_scratch else plan[-passes // 3 :]


def exact(method: str, size: Size) -> Iterator[Pass]:
    """The exact passes of a method, without end."""
    for number in count():
        if method == "svi":  # the step sizes of Hoffman et al. (2013), with τ = 1 and κ = 0.7
            steps = number * size.batches + np.arange(size.batches)
            yield Pass(False, 100, tuple((1 + steps) ** -0.7), tolerance=0.05, restart=True)
        else:
            yield Pass(False, 3 if method == "default" else 100, tolerance=0.05)
