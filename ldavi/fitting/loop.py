"""The loop over passes: the trace, learned priors, callbacks, and when to stop."""

import math
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import takewhile
from typing import Any

import numpy as np

from ldavi.corpus import Corpus
from ldavi.fitting import result
from ldavi.fitting.checkpoint import Checkpoint
from ldavi.fitting.progress import Report
from ldavi.fitting.settings import Priors
from ldavi.inference import priors as learning
from ldavi.inference.objective import Objective, Outcome
from ldavi.inference.passes import Fitter
from ldavi.inference.schedule import Pass
from ldavi.topic_model import TopicModel
from ldavi.trace import Trace


class NonFiniteError(FloatingPointError, ValueError):
    """A step gave NaN or infinity."""


@dataclass
class Step:
    """What a callback sees after a pass."""

    number: int
    """Passes done, from 1."""
    row: Mapping[str, Any]
    """The pass's row of the trace."""
    _build: Callable[[], TopicModel] | None

    @cached_property
    def model(self) -> TopicModel:
        """The model as it stands. It is built on first use, which must be inside the callback."""
        if self._build is None:
            raise ValueError(
                f"the fit has left pass {self.number}: read step.model in the callback"
            )
        return self._build()


@dataclass
class Loop:
    """A fit in progress. `rows` are the trace so far."""

    corpus: Corpus
    fitter: Fitter
    priors: Priors
    plan: list[Pass]
    objectives: list[Objective]
    settings: dict[str, Any]
    began: float
    rows: list[dict[str, Any]] = field(default_factory=list)

    @property
    def warm_up_passes(self) -> int:
        return len(list(takewhile(lambda planned: planned.warm_up, self.plan)))

    def until_stopped(
        self,
        report: Report,
        callback: Callable[[Step], Any] | None,
        saver: Checkpoint | None,
    ) -> str:
        """Make passes, and return why they stopped."""
        self.began -= self.rows[-1]["seconds"] if self.rows else 0
        while True:
            outcome = self._make_pass(report)
            if callback is not None:
                step = Step(len(self.rows), dict(self.rows[-1]), partial(self.model, None))
                answer, step._build = callback(step), None
                if self.fitter.workers.gather(np.array(answer is True or answer is np.True_)).any():
                    return "callback"
            old, new = (self.fitter.alpha, self.fitter.eta), self._next_priors(outcome)
            if self._converged() and all(map(learning.settled, old, new)):
                return "converged"
            if len(self.rows) == len(self.plan):
                return "max_passes"
            if self.priors.learn_alpha or self.priors.learn_eta:
                self.fitter.set_priors(*new)
            if saver is not None:
                saver.save_if_due(self.rows)

    def model(self, stop_reason: str | None, last: bool = False) -> TopicModel:
        """The q of the latest pass. With `last`, it takes over the fitter's table of documents."""
        objective, running = self._objective(len(self.rows) - 1), self.rows[-1]["stage"] == "exact"
        model = result.current_model(self.corpus, self.fitter, objective, running, copy=not last)
        model = replace(model, stop_reason=stop_reason, settings=self.settings)
        row = self.rows[-1] | result.final_figures(model, self.corpus, self.fitter, objective)
        row["seconds"] = time.perf_counter() - self.began
        model = model.with_labels(dict(enumerate(self.settings["seed_words"])))
        trace = Trace.from_rows([*self.rows[:-1], row])
        return replace(model, trace=trace)

    def _make_pass(self, report: Report) -> Outcome:
        number = len(self.rows)
        planned, objective = self.plan[number], self._objective(number)
        rng = np.random.default_rng([self.settings["seed"], number + 1])
        with np.errstate(all="ignore"):
            outcome = self.fitter.run(planned, objective, rng, partial(report, number))
            row = outcome.figures(objective)
        if not math.isfinite(row["objective"]):
            raise NonFiniteError(
                f"a step in pass {number + 1} was not finite: counts, priors or KL weights "
                "are too extreme for float32"
            )
        stage = "warm-up" if planned.warm_up else "exact"
        self.rows.append({"stage": stage, "seconds": time.perf_counter() - self.began, **row})
        return outcome

    def _next_priors(self, outcome: Outcome) -> tuple[np.ndarray, np.ndarray]:
        alpha, eta = self.fitter.alpha, self.fitter.eta
        warm_up = self.plan[len(self.rows) - 1].warm_up
        if self.priors.learn_alpha:
            alpha = learning.next_alpha(alpha, outcome.docs, warm_up)
        if self.priors.learn_eta and not warm_up:
            eta = learning.next_eta(eta, outcome.words, self.corpus.num_words)
        return alpha, eta

    def _objective(self, number: int) -> Objective:
        exact = number - self.warm_up_passes
        return Objective() if exact < 0 else self.objectives[min(exact, len(self.objectives) - 1)]

    def _converged(self) -> bool:
        """Whether the last exact pass gained under `tol` per token, and no more than the previous.

        Gains that grow mean that topics are still parting from their even start.
        """
        number = len(self.rows) - 1
        if number < 2 or self.plan[number].warm_up:
            return False
        if any(self._objective(number - back) != self.objectives[-1] for back in (0, 1)):
            return False
        recent = [row["objective"] / self.corpus.num_tokens for row in self.rows[-3:]]
        before, gain = np.diff(recent)
        return bool(abs(gain) < self.settings["tol"] and gain <= max(before, 1e-6))
