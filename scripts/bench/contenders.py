"""Each tool, fitted to counts in memory on all cores. Imports and conversions are not timed.

Every function returns a list of `Fit`, one for each point of its course that it was asked for.
"""

import gc
import os
import subprocess
import tempfile
import warnings
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from bench.trial import ALPHA, ETA, peak_gigabytes, timed

PEERS = "tomotopy", "cvb0", "gensim", "sklearn", "mallet"
CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()


class Fit(NamedTuple):
    setting: str
    seconds: float
    topic_word: np.ndarray
    alpha: Any = ALPHA
    details: dict | None = None


def vocabulary(counts):
    return [f"w{word}" for word in range(counts.shape[1])]


def token_lists(counts):
    names = np.array(vocabulary(counts), object)
    rows = (slice(*pair) for pair in pairwise(counts.indptr))
    return [
        names[counts.indices[row].repeat(counts.data[row].astype(int))].tolist() for row in rows
    ]


def in_corpus_order(table, words, num_words):
    ordered = np.zeros((len(table), num_words))
    ordered[:, [int(word[1:]) for word in words]] = table
    return ordered


def ours(counts, topics, cache=None, cores=None, **settings):
    if cores:
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:cores])
    import jax

    from ldavi import Corpus, fit
    from ldavi.inference import enable_compile_cache

    jax.config.update("jax_compilation_cache_dir", cache)
    if cache:
        enable_compile_cache()
    settings = {"alpha": ALPHA, "eta": ETA, "progress": False} | settings
    gc.collect()  # or the garbage of the imports may fall due on the clock
    seconds, model = timed(lambda: fit(Corpus.from_counts(counts), topics, **settings))
    details = {"peak_gb": peak_gigabytes(), "pass_seconds": np.median(np.diff(model.trace.seconds))}
    setting = f"effort {model.settings['effort']:g}" + (", cache" if cache else "")
    return [Fit(setting, seconds, model.topic_word, model.alpha, details)]


def gibbs_sampler(counts, topics, seed=0):
    import tomotopy

    warnings.filterwarnings("ignore", "The training result may differ")
    model = tomotopy.LDAModel(k=topics, alpha=ALPHA, eta=ETA, seed=seed)
    model.optim_interval = 0
    for tokens in token_lists(counts):
        model.add_doc(tokens)
    return model


def gibbs_topics(model, num_words):
    table = [model.get_topic_word_dist(topic) for topic in range(model.k)]
    return in_corpus_order(table, model.used_vocabs, num_words)


def tomotopy(counts, topics, sweeps, seed):
    model, fits, seconds = gibbs_sampler(counts, topics, seed), [], 0
    for done, goal in pairwise([0, *sweeps]):
        seconds += timed(model.train, goal - done, workers=CORES)[0]
        fits.append(Fit(f"{goal} sweeps", seconds, gibbs_topics(model, counts.shape[1])))
    return fits


def cvb0(counts, topics, iterations, seed=0):
    import topica

    corpus = topica.Corpus.from_documents(token_lists(counts))
    priors = {"alpha_sum": ALPHA * topics, "beta": ETA, "optimize_interval": 0}
    model = topica.LDA(topics, seed=seed, num_threads=CORES, sampler="cvb0", **priors)
    quiet = {"num_samples": 1, "progress": False, "keep_theta_draws": False}
    seconds, _ = timed(model.fit, corpus, iters=iterations, **quiet)
    table = in_corpus_order(model.topic_word, model.vocabulary, counts.shape[1])
    return [Fit(f"{iterations} iterations", seconds, table)]


def bags(counts):
    rows = (slice(*pair) for pair in pairwise(counts.indptr))
    return [
        list(zip(counts.indices[r].tolist(), counts.data[r].tolist(), strict=True)) for r in rows
    ]


def gensim(counts, topics, passes=10):
    from gensim.models import LdaMulticore

    words = dict(enumerate(vocabulary(counts)))
    settings = {"alpha": ALPHA, "eta": ETA, "eval_every": None, "random_state": 0}
    seconds, model = timed(
        LdaMulticore, bags(counts), topics, words, workers=CORES, passes=passes, **settings
    )
    return [Fit(f"{passes} passes", seconds, model.get_topics())]


def sklearn(counts, topics, iterations=10):
    from joblib.externals.loky import get_reusable_executor
    from sklearn.decomposition import LatentDirichletAllocation

    priors = {"doc_topic_prior": ALPHA, "topic_word_prior": ETA}
    model = LatentDirichletAllocation(
        topics, max_iter=iterations, n_jobs=CORES, random_state=0, **priors
    )
    seconds, _ = timed(model.fit, counts)
    get_reusable_executor().shutdown()  # idle workers would hold this process for minutes
    return [Fit(f"{iterations} iterations", seconds, model.components_)]


def mallet(counts, topics, sweeps=500, optimise=False):
    """Needs `mallet` on the path. Its time includes starting Java and loading the documents."""
    with tempfile.TemporaryDirectory() as folder:

        def run(command):
            subprocess.run(
                ["mallet", *command.split()], cwd=folder, check=True, capture_output=True
            )

        lines = (f"{doc} x {' '.join(tokens)}\n" for doc, tokens in enumerate(token_lists(counts)))
        Path(folder, "docs").write_text("".join(lines))
        run(r"import-file --input docs --output data --keep-sequence --token-regex \w+")
        seconds, _ = timed(
            run,
            f"train-topics --input data --num-topics {topics} --num-iterations {sweeps} "
            f"--alpha {ALPHA * topics} --beta {ETA} --optimize-interval {10 * optimise} "
            f"--num-threads {CORES} --random-seed 1 --show-topics-interval 0 "
            "--output-topic-keys keys --word-topic-counts-file counts --output-state state.gz",
        )
        header = subprocess.check_output("gzip -dc state.gz | head -3", shell=True, cwd=folder)
        alpha, eta = (
            np.array(line.split()[2:], float) for line in header.decode().splitlines()[1:]
        )
        table = np.full((topics, counts.shape[1]), eta[0])
        for line in Path(folder, "counts").read_text().splitlines():
            _, word, *cells = line.split()
            for topic, count in (cell.split(":") for cell in cells):
                table[int(topic), int(word[1:])] += int(count)
    return [Fit(f"{sweeps} sweeps", seconds, table, alpha)]
