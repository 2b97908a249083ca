"""Known failings of topic-model tools, and slips in the mathematics, that no other test catches."""

import csv
import subprocess
import sys
from pathlib import Path

import jax
import numpy as np
import pytest
import reference
from numpyro import handlers
from scipy.optimize import brentq

import ldavi
from ldavi import Corpus, diagnostics
from ldavi import model as lda
from ldavi.inference.natural import NaturalELBO

LARGE_FIT = """
import ldavi
corpus, _ = ldavi.simulate(100_000, 50_000, 20, doc_length=50)
model = ldavi.fit(corpus, 20, effort=0.1)
print(model.stop_reason, open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
"""


@pytest.mark.skipif(not Path("/proc/self/status").exists(), reason="only Linux keeps the peak")
def test_a_corpus_of_20_dense_gigabytes_trains_in_under_two():
    stop_reason, kibibytes = subprocess.check_output([sys.executable, "-c", LARGE_FIT]).split()
    assert stop_reason == b"converged"
    assert int(kibibytes) * 1024 < 2e9


def test_500_topics_with_tiny_priors_stay_finite_and_still_predict(simulated):
    train, test = simulated[0].split(0.2)
    model = ldavi.fit(train, 500, alpha=1e-3, eta=1e-3, effort=0.3)
    assert np.isfinite(model.trace.to_frame().drop(columns="stage")).all(axis=None)
    for table in model.topic_word, model.doc_topic, model.infer(test):
        np.testing.assert_allclose(table.sum(1), 1, atol=1e-5)
    assert diagnostics.perplexity(model, test) < train.num_words


def test_the_loss_and_its_gradient_hold_at_the_edge_of_a_large_simplex():
    rng, shape, eta = np.random.default_rng(0), (2, 50_000), 1e-3
    old, counts = rng.poisson(0.02, (2, *shape)).astype(np.float32)
    counts[old == 0] *= 1e-3  # or E[log φ] = -1000 there would hide kl_phi in the sum
    lam, token, mix = eta + old, np.zeros(1, np.int32), np.full((1, 2), 0.5, np.float32)
    args = token, token, 1, np.full(2, eta), np.full(shape, eta), lda.LocalFactors(mix, mix)

    def loss(concentration):
        programs = (handlers.seed(program, 0) for program in (lda.model, lda.guide))
        return NaturalELBO(counts.T, 1.0).loss(None, {lda.PARAM: concentration}, *programs, *args)

    value, gradient = jax.jit(jax.value_and_grad(loss))(lam.T)
    kl_phi = reference.dirichlet_kl(lam, eta).sum()
    assert value + (counts * reference.expected_log(lam)).sum() == pytest.approx(kl_phi, rel=1e-3)
    np.testing.assert_allclose(-gradient.T, counts - old, atol=1e-6)


def test_a_cell_of_a_megabyte_is_one_document(tmp_path):
    texts = ['apple, "pear"\nplum', "melon, fig\n" * 100_000, "", "cherry"]
    with open(tmp_path / "a.csv", "w", newline="") as file:
        csv.writer(file).writerows([("id", "text"), *enumerate(texts)])
    corpus = ldavi.read_corpus(tmp_path / "a.csv", text_column="text")
    assert (list(corpus.texts), corpus.lengths.tolist()) == (texts, [3, 200_000, 0, 1])


def test_an_empty_vocabulary_is_an_error():
    with pytest.raises(ValueError, match="no (words|tokens)"):
        Corpus.from_texts(["1 2 3", "?!"])


def test_minibatches_keep_the_weight_on_kl_phi():
    """With weight w, the optimal λ is η + S / w."""
    corpus, _ = ldavi.simulate(2000, 100, 4, 50, seed=0)
    model = ldavi.fit(corpus, 4, eta=0.05, method="svi", kl_weight={"phi": 4.0})
    total = (model.topic_word_concentration - 0.05).sum()
    assert total == pytest.approx(corpus.num_tokens / 4, rel=0.03)


def test_a_test_set_of_the_training_size_does_not_borrow_the_stored_mixes(simulated, fitted):
    backwards = simulated[0].subset(np.arange(300)[::-1])
    assert np.abs(fitted.doc_topic_for(backwards) - fitted.doc_topic[::-1]).mean() < 0.01


def test_completion_scores_with_the_settled_mix():
    """Only word 0 occurs, so the mix t solves t = (α + shown r) / (2α + shown), with r ∝ t φ."""
    model = ldavi.TopicModel.from_topics([[0.6, 0.4], [0.3, 0.7]], alpha=0.5)
    row = diagnostics.heldout_log_likelihood(model, np.array([[40, 0]])).iloc[0]
    shown = 40 - row["num_scored"]
    mix = brentq(lambda t: (0.5 + shown * 2 * t / (1 + t)) / (1 + shown) - t, 0, 1)
    expected = row["num_scored"] * np.log(0.6 * mix + 0.3 * (1 - mix))
    assert row["log_likelihood"] == pytest.approx(expected, rel=1e-5)
