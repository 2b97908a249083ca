"""Where a fit starts: from a model, from a table, or from a short search with spare topics."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment

from ldavi import checks
from ldavi.corpus import Corpus
from ldavi.fitting.progress import Report
from ldavi.fitting.settings import Priors
from ldavi.inference import schedule, spares
from ldavi.inference.objective import Objective
from ldavi.inference.passes import Fitter
from ldavi.topic_model import TopicModel


class Start:
    """All that comes before the exact passes.

    `search` fits a model with more topics, so it has no bound on this one and no rows in the trace.
    """

    def __init__(self, corpus: Corpus, priors: Priors, init: Any, settings: Mapping[str, Any]):
        self._corpus, self._priors, self._seed = corpus, priors, settings["seed"]
        self.topics = None if init is None else _given_topics(corpus, priors, init)
        resumes = isinstance(init, TopicModel) and init.is_variational and init.is_training(corpus)
        self._resumed = init if resumes else None
        size = schedule.Size.of(corpus)
        search, warm_up = schedule.search_and_warm_up(size, settings["effort"], priors.learn_alpha)
        self._seeded = bool(settings["seed_words"])  # searched without its seeds, then matched
        interchangeable = np.ptp(priors.alpha) == 0 and (priors.eta.ndim < 2 or self._seeded)
        if settings["method"] != "default" or resumes:
            search, warm_up = [], []
        elif init is not None:
            search = []
        elif not interchangeable or len(priors.alpha) == 1:
            search, warm_up = [], search + warm_up
        self.search = search
        self.warm_up = warm_up[max(len(warm_up) - int(0.8 * settings["max_passes"]), 0) :]

    def apply(self, fitter: Fitter, report: Report) -> None:
        """Give the fitter its first λ and n."""
        alpha, eta = self._priors[:2]
        rng = np.random.default_rng(self._seed)
        self._fill(fitter.windows.unload())
        if not self.search:
            topics = self._shared_out(len(alpha), eta, rng) if self.topics is None else self.topics
            return fitter.set_concentration(topics)
        num_topics = len(alpha) + spares.num_spares(len(alpha))
        common = eta.min(0) if self._seeded else eta
        fitter.set_priors(np.full(num_topics, alpha[0]), common)
        fitter.set_concentration(self._shared_out(num_topics, common, rng))
        counts = self._searched(fitter, common.astype(np.float32), rng, report)
        fitter.set_priors(alpha, eta)
        if self._seeded:
            counts = _matched(counts, eta > common)
        return fitter.set_concentration(counts + eta.astype(np.float32))

    def _searched(
        self, fitter: Fitter, eta: np.ndarray, rng: np.random.Generator, report: Report
    ) -> np.ndarray:
        """Each topic's word counts after the search, with the spares merged away."""

        def merged() -> np.ndarray:
            counts = np.maximum(fitter.concentration() - eta, 1e-20)
            return spares.merge(counts, len(self._priors.alpha))

        turns = schedule.turns(self.search)
        for number, planned in enumerate(self.search):
            for done in fitter.sweep(planned, Objective(), rng):
                report(number - len(self.search), done)
                if turns and number + done >= turns[0]:
                    del turns[0]
                    fitter.set_concentration(spares.split(merged(), len(fitter.alpha), rng) + eta)
        return merged()

    def _fill(self, n: np.ndarray) -> None:
        """Take up a model's own documents where it left them, or else share their tokens evenly."""
        if self._resumed is None:
            n[:] = (self._corpus.lengths / n.shape[1]).astype(np.float32)[:, None]
        else:
            np.subtract(self._resumed.doc_topic_concentration, self._resumed.alpha, out=n)
            np.maximum(n, 0, out=n)

    def _shared_out(self, num_topics: int, eta: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """λ with each word's count shared among the topics, each ½ to 1½ times the mean."""
        table = rng.random((self._corpus.num_words, num_topics), np.float32).T
        table += 0.5  # in place, since fresh memory costs more than the arithmetic
        table *= (self._corpus.word_counts / num_topics).astype(np.float32)
        table += eta.astype(np.float32)
        return table


def _matched(counts: np.ndarray, is_seed: np.ndarray) -> np.ndarray:
    """The topics reordered, so that each seeded one starts where its seed words mostly are.

    A prior alone does not hold a topic to its words: it can drift to any theme that is left over.
    """
    held = is_seed @ (counts / counts.sum(0)).T  # each word counts once, however common it is
    shares = held / np.maximum(is_seed.sum(1, keepdims=True), 1)
    return counts[linear_sum_assignment(shares, maximize=True)[1]]


def _given_topics(corpus: Corpus, priors: Priors, init: Any) -> np.ndarray:
    """λ from `init`. A table of probabilities is scaled to the corpus's tokens."""
    shape = len(priors.alpha), corpus.num_words
    is_model = isinstance(init, TopicModel)
    table = (
        init.topic_word_concentration if is_model else checks.positive("init", init, or_zero=True)
    )
    if table.shape != shape:
        raise ValueError(f"init has shape {table.shape}, not {shape}")
    if is_model and init.vocabulary not in (corpus.vocabulary, tuple(map(str, range(shape[1])))):
        raise ValueError("init has another vocabulary: fit `init.align(corpus)` instead")
    if is_model and init.is_variational:
        return table
    return priors.eta + TopicModel.from_topics(table).topic_word * (corpus.num_tokens / shape[0])
