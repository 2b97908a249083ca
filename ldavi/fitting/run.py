"""`fit`: from its arguments to a model."""

import os
import time
import warnings
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from itertools import islice
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

from ldavi import checks, defaults
from ldavi.corpus import Corpus
from ldavi.fitting import checkpoint as checkpoints
from ldavi.fitting import settings
from ldavi.fitting.loop import Loop, Step
from ldavi.fitting.memory import check_memory
from ldavi.fitting.progress import progress_bar
from ldavi.fitting.settings import ConvergenceWarning, KlWeight
from ldavi.fitting.start import Start
from ldavi.inference import schedule
from ldavi.inference.devices import Workers
from ldavi.inference.passes import Fitter
from ldavi.inference.schedule import Pass
from ldavi.topic_model import TopicModel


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
    save: str | os.PathLike[str] | None = None,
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
        save: A file for the model, written before the checkpoint is removed.
        progress: Whether to draw a bar on standard error. By default, only on a terminal.
    """
    began = time.perf_counter()
    _check_corpus(corpus)
    _check_paths(checkpoint, save)
    given: dict[str, Any] = {
        "num_topics": checks.count("num_topics", num_topics),
        "seed": checks.count("seed", seed, least=0),
        "method": method,
        "effort": checks.number("effort", effort),
        "max_passes": checks.count("max_passes", max_passes),
        "tol": checks.number("tol", tol, or_zero=True),
        "init": init is not None,
    }
    workers = Workers.for_entries(corpus.counts.nnz)
    check_memory(corpus, given["num_topics"], workers)
    objectives = settings.resolve_objectives(kl_weight, method, max_passes)
    priors = settings.resolve_priors(corpus, given["num_topics"], alpha, eta, seed_words, method)
    given |= settings.describe(alpha, eta, objectives, seed_words)

    start = Start(corpus, priors, init, given)
    plan = _plan(corpus, given, start.warm_up)
    fitter = Fitter(
        corpus, priors.alpha, priors.eta, priors.learn_alpha or priors.learn_eta, workers
    )
    fitter.compile([*start.search[:1], plan[0], plan[len(start.warm_up)]], objectives[0])
    loop, saver = Loop(corpus, fitter, priors, plan, objectives, given, began), None
    with ExitStack() as stack:
        if checkpoint is not None:
            if workers.process == 0:
                stack.enter_context(checkpoints.held(checkpoint))
            saver = checkpoints.Checkpoint(Path(checkpoint), fitter, corpus, given, start.topics)
            loop.rows = saver.restore()
            loop.plan = _plan(corpus, given, _as_traced(start.warm_up, loop.rows))
        report = stack.enter_context(progress_bar(progress, len(start.search), loop.warm_up_passes))
        if not loop.rows:
            start.apply(fitter, report)
        model = loop.model(loop.until_stopped(report, callback, saver), last=True)
        if save is not None and workers.process == 0:
            model.save(save)
    if model.stop_reason == "max_passes":
        message = f"the fit had not converged after {max_passes} passes: raise max_passes"
        warnings.warn(message, ConvergenceWarning, stacklevel=2)
    return model


def _plan(corpus: Corpus, given: Mapping[str, Any], warm_up: list[Pass]) -> list[Pass]:
    exact = schedule.exact(given["method"], schedule.Size.of(corpus))
    return [*warm_up, *islice(exact, given["max_passes"] - len(warm_up))]


def _as_traced(warm_up: list[Pass], rows: list[dict[str, Any]]) -> list[Pass]:
    """The warm-up, at the length that a checkpoint shows if it is over: releases differ in that."""
    done = sum(row["stage"] == "warm-up" for row in rows)
    return warm_up if done == len(rows) <= len(warm_up) else warm_up[-1:] * done


def _check_paths(*given: str | os.PathLike[str] | None) -> None:
    paths = [Path(path).resolve() for path in given if path is not None]
    for path in paths:
        if path.is_dir() or not path.parent.is_dir():
            raise ValueError(f"cannot write {path}: it must be a file in a folder that exists")
    if len(set(paths)) < len(paths):
        raise ValueError(f"checkpoint and save must be two files, but both are {paths[0]}")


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
