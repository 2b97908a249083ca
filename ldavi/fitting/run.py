"""`fit`: the loop over passes, and when it stops."""

import math
import os
import time
import warnings
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ldavi import checks, defaults
from ldavi.corpus import Corpus
from ldavi.fitting import checkpoint as checkpoints
from ldavi.fitting import result, settings, start
from ldavi.fitting.progress import progress_bar
from ldavi.fitting.settings import ConvergenceWarning, KlWeight, Priors
from ldavi.inference import priors as learning
from ldavi.inference import schedule
from ldavi.inference.devices import Workers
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


def fit(
    corpus: Corpus,
    num_topics: int,
    *,
    alpha: ArrayLike | str = defaults.ALPHA,
    eta: ArrayLike | str = defaults.ETA,
    seed: int = 0,
    method: str = "default",
    effort: float = defaults.EFFORT,
    max_passes: int = defaults.MAX_PASSES,
    tol: float = defaults.TOL,
    kl_weight: KlWeight = 1.0,
    seed_words: Mapping[str, Sequence[str]] | None = None,
    init: TopicModel | ArrayLike | None = None,
    callback: Callable[[Step], Any] | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    progress: bool | None = None,
) -> TopicModel:
    """Fit LDA by maximising F[q]. The same seed gives the same model on one machine's CPU.

    Args:
        alpha: The prior on topic mixes: a number, one for each topic, or "auto" to learn each.
        eta: The prior on topics: a number, one for each word, a (topics, words) table, or "auto"
            to learn one number.
        method: "default" warms up and then takes exact steps. "cavi" is full-batch coordinate
            ascent, and "svi" the stochastic natural gradient of Hoffman et al. (2013), both with
            no warm-up. "ml" and "map" give point estimates by EM; "ml" ignores the priors.
        effort: Scales the warm-up. More gives better topics and takes longer; 8 is high.
        max_passes: The most passes in all. Running out of them warns.
        tol: The fit has converged when an exact pass gains fewer nats per token than this.
        kl_weight: Weights on the KL terms in exact passes: a number, a mapping with any of "z",
            "theta" and "phi", a list of those by exact pass, or a function of its number from 0.
        seed_words: Names for the first topics, each with words that raise its eta.
        init: A model, or a (topics, words) table, to start from.
        callback: Called with a `Step` after each pass. Returning True stops the fit.
        checkpoint: A file that the fit saves to as it goes, resumes from, and removes at the end.
        progress: Whether to draw a bar on standard error. By default, only on a terminal.
    """
    began = time.perf_counter()
    _check_corpus(corpus)
    num_topics = checks.count("num_topics", num_topics)
    workers = Workers.for_entries(corpus.counts.nnz)
    start.check_memory(corpus, num_topics, workers)
    priors = settings.resolve_priors(corpus, num_topics, alpha, eta, seed_words)
    if method == "ml":
        least = np.array(settings.LEAST_PRIOR)
        priors = Priors(np.full(num_topics, least), least, False, False)
    max_passes = checks.count("max_passes", max_passes)
    objectives = settings.resolve_objectives(kl_weight, method, max_passes)
    given = {
        "num_topics": num_topics,
        "alpha": settings.describe_prior(alpha),
        "eta": settings.describe_prior(eta),
        "seed": checks.count("seed", seed, least=0),
        "method": method,
        "effort": checks.number("effort", effort),
        "max_passes": max_passes,
        "tol": checks.number("tol", tol, or_zero=True),
        "kl_weight": settings.describe_objectives(objectives),
        "seed_words": {name: list(map(str, words)) for name, words in (seed_words or {}).items()},
    }
    if objectives[0].point and (priors.learn_alpha or priors.learn_eta):
        raise ValueError('method="map" cannot learn priors: give numbers for alpha and eta')
    resumes = isinstance(init, TopicModel) and init.is_variational and init.is_training(corpus)
    size = schedule.Size(len(corpus), corpus.num_words, corpus.counts.nnz, num_topics)
    warm_up = []
    if method == "default" and not resumes:
        warm_up = schedule.warm_up(size, effort, max_passes, from_scratch=init is None)
    plan = [*warm_up, *islice(schedule.exact(method, size), max_passes - len(warm_up))]

    fitter = Fitter(corpus, num_topics, priors.alpha, priors.eta, workers)
    fitter.compile(plan[: len(warm_up) + 1][:: len(warm_up) or 1])
    concentration = start.first_concentration(corpus, num_topics, priors.eta, init, seed)
    run = _Run(corpus, fitter, priors, plan, objectives, given, began, [])
    with ExitStack() as stack:
        saver = None
        if checkpoint is not None:
            if workers.process == 0:
                stack.enter_context(checkpoints.held(checkpoint))
            key = checkpoints.key(given | {"data": corpus.fingerprint}, *priors[:2], concentration)
            size_on_disk = 4 * num_topics * (len(corpus) + corpus.num_words)
            saver = checkpoints.Checkpoint(Path(checkpoint), fitter, key, size_on_disk)
            run.rows = saver.restore()
        report = stack.enter_context(progress_bar(progress, len(warm_up)))
        if not run.rows:
            n = np.maximum(init.doc_topic_concentration - init.alpha, 0) if resumes else None  # type: ignore[union-attr]
            fitter.start(concentration, n)
        del concentration
        model = run.model(run.until_stopped(report, callback, saver), last=True)
    if model.stop_reason == "max_passes":
        message = f"the fit had not converged after {max_passes} passes: raise max_passes"
        warnings.warn(message, ConvergenceWarning, stacklevel=2)
    return model


def _check_corpus(corpus: Any) -> None:
    if not isinstance(corpus, Corpus):
        raise ValueError(
            f"fit needs a Corpus, not a {type(corpus).__name__}: make one with ldavi.read_corpus, "
            "or Corpus.from_texts, .from_tokens or .from_counts"
        )
    if not corpus.counts.nnz:
        raise ValueError(f"the corpus has no tokens in its {len(corpus)} documents")
    if empty := corpus.summary.empty_docs:
        message = f"{empty:,} of {len(corpus):,} documents are empty, and get the prior mean"
        warnings.warn(message, stacklevel=3)


@dataclass
class _Run:
    corpus: Corpus
    fitter: Fitter
    priors: Priors
    plan: list[Pass]
    objectives: list[Objective]
    settings: dict[str, Any]
    began: float
    rows: list[dict[str, Any]]

    def until_stopped(
        self,
        report: Callable[[float], Any],
        callback: Callable[[Step], Any] | None,
        saver: checkpoints.Checkpoint | None,
    ) -> str:
        """Make passes, and return why they stopped."""
        self.began -= self.rows[-1]["seconds"] if self.rows else 0
        while True:
            self._make_pass(report)
            if callback is not None:
                step = Step(len(self.rows), dict(self.rows[-1]), partial(self.model, None))
                answer, step._build = callback(step), None
                if self.fitter.workers.gather(np.array(answer is True or answer is np.True_)).any():
                    return "callback"
            if self._converged():
                return "converged"
            if len(self.rows) == len(self.plan):
                return "max_passes"
            if saver is not None:
                saver.save_if_due(self.rows)

    def model(self, stop_reason: str | None, last: bool = False) -> TopicModel:
        """The q of the latest pass. With `last`, it takes over the fitter's table of documents."""
        objective, running = self._objective(len(self.rows) - 1), self.settings["method"] == "svi"
        model = result.current_model(self.corpus, self.fitter, objective, running, copy=not last)
        row = self.rows[-1] | result.final_figures(model, self.corpus, self.fitter, objective)
        row["seconds"] = time.perf_counter() - self.began
        model = model.with_labels(dict(enumerate(self.settings["seed_words"])))
        trace = Trace.from_rows([*self.rows[:-1], row])
        return replace(model, trace=trace, stop_reason=stop_reason, settings=self.settings)

    def _make_pass(self, report: Callable[[float], Any]) -> None:
        number = len(self.rows)
        planned, objective = self.plan[number], self._objective(number)
        rng = np.random.default_rng([self.settings["seed"], number + 1])
        outcome = self.fitter.run(planned, objective, rng, lambda share: report(number + share))
        with np.errstate(all="ignore"):
            row = outcome.figures(objective)
        if not math.isfinite(row["objective"]):
            raise NonFiniteError(
                f"a step in pass {number + 1} was not finite: counts, priors or KL weights "
                "are too extreme for float32"
            )
        stage = "warm-up" if planned.warm_up else "exact"
        self.rows.append({"stage": stage, "seconds": time.perf_counter() - self.began, **row})
        if planned.learn_priors:
            self._learn_priors(outcome)

    def _learn_priors(self, outcome: Outcome) -> None:
        alpha, eta = self.fitter.alpha, self.fitter.eta
        if self.priors.learn_alpha:
            alpha = learning.next_alpha(alpha, outcome.docs)
        if self.priors.learn_eta:
            eta = learning.next_eta(eta, outcome.words, self.corpus.num_words)
        if self.priors.learn_alpha or self.priors.learn_eta:
            self.fitter.set_priors(alpha, eta)

    def _objective(self, number: int) -> Objective:
        exact = number - sum(planned.warm_up for planned in self.plan)
        return Objective() if exact < 0 else self.objectives[min(exact, len(self.objectives) - 1)]

    def _converged(self) -> bool:
        """Whether the last exact pass gained under `tol` per token, and no more than the one before.

        Gains that grow mean that topics are still parting from their even start.
        """
        number = len(self.rows) - 1
        if number < 2 or self.plan[number].warm_up:
            return False
        if any(self._objective(number - back) != self.objectives[-1] for back in (0, 1)):
            return False
        before, gain = (
            np.diff([row["objective"] for row in self.rows[-3:]]) / self.corpus.num_tokens
        )
        return bool(abs(gain) < self.settings["tol"] and gain <= max(before, 1e-6))
