"""A corpus larger than memory, and the check and timing of an accelerator."""

import tempfile
import threading
import time
from unittest import mock

import numpy as np
import psutil

import ldavi
from bench.trial import ALPHA, ETA, fresh, timed

WORDS, TOPICS, DOC_LENGTH, BLOCK = 100_000, 100, 200, 50_000


def scale(trial):
    """Fit simulated stores of a tenth and all of `--tokens`, and the smaller one in memory too."""
    from ldavi.model import draw_counts

    rng, rows = np.random.default_rng(0), []
    topics = rng.dirichlet(np.full(WORDS, ETA), TOPICS)
    for tokens, places in (
        (trial.options.tokens / 10, (False, True)),
        (trial.options.tokens, (True,)),
    ):
        docs = int(tokens // DOC_LENGTH)
        sizes = (min(BLOCK, docs - start) for start in range(0, docs, BLOCK))
        mixes = (rng.dirichlet(np.full(TOPICS, ALPHA), size) for size in sizes)
        with tempfile.TemporaryDirectory(dir=trial.options.out) as folder:
            ldavi.corpus.prepare((draw_counts(topics, m, DOC_LENGTH, rng) for m in mixes), folder)
            rows += [fresh(_fit_store, folder, on_disk, topics) for on_disk in places]
    return rows


def _fit_store(folder, on_disk, truth):
    corpus, fit, peak = ldavi.read_corpus(folder), ldavi.fit, [0]
    if not on_disk:
        corpus = ldavi.Corpus.from_counts(corpus.counts.copy())

    def watch():
        while True:
            memory = psutil.Process().memory_info()
            peak[0] = max(peak[0], memory.rss - getattr(memory, "shared", 0))  # less mapped files
            time.sleep(0.02)

    threading.Thread(target=watch, daemon=True).start()
    seconds, model = timed(fit, corpus, TOPICS, alpha=ALPHA, eta=ETA, progress=False)
    row = {
        "tokens": corpus.num_tokens,
        "on_disk": on_disk,
        "seconds": seconds,
        "peak_gb": peak[0] / 1e9,
    }
    matches = ldavi.diagnostics.match_topics(ldavi.TopicModel.from_topics(truth), model)
    return row | {
        "passes": len(model.trace),
        "tokens_per_second": corpus.num_tokens / np.median(np.diff(model.trace.seconds)[:-1]),
        "recovered": matches["recurs"].mean(),
        "worst_js": matches["js"].max(),
    }


def device(trial):
    """Check the batched driver on JAX's default device against the loop on the CPU, and time it."""
    rows, traces, counts = [], [], trial.split[0].counts
    for driver in "loop", "batched":
        row, trace, topic_word = fresh(_fit_on_device, counts, trial.topics, driver)
        rows.append(row | trial.score(topic_word))
        traces.append(trace)
    np.testing.assert_allclose(traces[1], traces[0], rtol=1e-4, err_msg="the drivers disagree")
    return rows


def _fit_on_device(counts, topics, driver):
    import jax

    if driver == "loop":
        jax.config.update("jax_platforms", "cpu")
    corpus, settings = ldavi.Corpus.from_counts(counts), {"alpha": ALPHA, "eta": ETA}
    with mock.patch("ldavi.inference.programs.loops_on", return_value=driver == "loop"):
        first, _ = timed(ldavi.fit, corpus, topics, **settings)
        compiled, model = timed(ldavi.fit, corpus, topics, **settings)
        textbook = ldavi.fit(
            corpus, topics, method="cavi", callback=lambda s: s.number == 3, **settings
        )
    row = {
        "driver": driver,
        "device": jax.devices()[0].device_kind,
        "first_seconds": first,
        "compiled_seconds": compiled,
        "tokens_per_second": corpus.num_tokens / np.median(np.diff(model.trace.seconds)),
    }
    return row, textbook.trace.elbo, model.topic_word
