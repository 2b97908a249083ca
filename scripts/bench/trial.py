"""One corpus, split and scored in the same way for every tool, and fresh processes to time in."""

import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor
from functools import cached_property
from pathlib import Path

import numpy as np
import psutil

import ldavi
from ldavi import diagnostics

ALPHA, ETA = 0.1, 0.01
MOST_HELD_OUT = 2000


def vectorizer():
    from sklearn.feature_extraction.text import CountVectorizer

    return CountVectorizer(stop_words="english", min_df=5, max_df=0.5, token_pattern="[a-zA-Z]{3,}")


def timed(function, *args, **kwargs):
    """The seconds that a call takes, and its result."""
    began = time.perf_counter()
    result = function(*args, **kwargs)
    return time.perf_counter() - began, result


def fresh(function, *args, **kwargs):
    """Call `function` in a new process."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *args, **kwargs).result()


def peak_gigabytes():
    """The most memory that this process has held. Only Linux keeps the peak."""
    status = Path("/proc/self/status")
    if not status.exists():
        return psutil.Process().memory_info().rss / 1e9
    return int(status.read_text().split("VmHWM:")[1].split()[0]) * 1024 / 1e9


class Trial:
    def __init__(self, options):
        self.options, self.topics = options, options.topics
        self.path = options.corpus or ldavi.corpus.example_path()
        self.name = options.corpus.name.split(".")[0] if options.corpus else "example"
        self.gibbs_seconds = None

    @cached_property
    def corpus(self):
        return ldavi.read_corpus(self.path, text_column=self.options.text_column)

    @cached_property
    def split(self):
        """Train and test counts: a tenth of the documents, over the words seen in training."""
        counts, texts = self.corpus.counts, self.corpus.texts
        if texts is not None and not self.options.own_words:
            counts = ldavi.Corpus.from_counts(vectorizer().fit_transform(texts)).counts
        counts = counts[counts.sum(1) >= 2]
        order = np.random.default_rng(0).permutation(counts.shape[0])
        test, train = np.split(order, [min(MOST_HELD_OUT, len(order) // 10)])
        seen = counts[train].sum(0) > 0
        return [ldavi.Corpus.from_counts(counts[rows][:, seen]) for rows in (train, test)]

    def score(self, topic_word, alpha=ALPHA):
        """Held-out perplexity, and the mean NPMI of the ten top words in the training documents."""
        train, test = self.split
        model = ldavi.TopicModel.from_topics(topic_word, alpha=alpha)
        npmi = diagnostics.coherence(model, train, epsilon=0)["npmi"].mean()
        return {"perplexity": diagnostics.perplexity(model, test), "npmi": npmi}
