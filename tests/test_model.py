"""The numpyro programs under stock numpyro, and `simulate`."""

import jax
import numpy as np
import pytest
import reference
from numpyro.infer import Predictive, Trace_ELBO
from numpyro.infer.util import log_density
from scipy import stats

import ldavi
from ldavi import diagnostics
from ldavi import model as lda


@pytest.fixture(scope="module")
def tiny():
    corpus, truth = ldavi.simulate(4, 6, 3, 5, alpha=1.5, eta=2.0, seed=1)
    words, docs = lda.tokens(corpus)
    return corpus, truth, (words, docs, 4, np.full(3, 1.5), np.full((3, 6), 2.0))


def test_log_density_is_the_joint_of_the_generative_story(tiny):
    _, truth, args = tiny
    words, docs = args[:2]
    z = np.arange(len(words)) % 3
    values = {"topic_word": truth.topic_word, "doc_topic": truth.doc_topic, "assignment": z}
    expected = (
        stats.dirichlet.logpdf(truth.topic_word.T, np.full(6, 2.0)).sum()
        + stats.dirichlet.logpdf(truth.doc_topic.T, np.full(3, 1.5)).sum()
        + np.log(truth.doc_topic[docs, z] * truth.topic_word[z, words]).sum()
    )
    found = jax.jit(lambda values: log_density(lda.model, args, {}, values)[0])(values)
    assert found == pytest.approx(expected, rel=1e-5)


def test_predictive_draws_words_from_the_mixture(tiny):
    _, truth, (_, docs, *rest) = tiny
    given = {name: np.tile(getattr(truth, name), (2000, 1, 1)) for name in truth._fields[:2]}
    draws = jax.jit(lambda key: Predictive(lda.model, given)(key, None, docs, *rest))(
        jax.random.key(0)
    )
    words = np.asarray(draws["word"])[:, docs == 0].ravel()
    expected = truth.doc_topic[0] @ truth.topic_word
    np.testing.assert_allclose(np.bincount(words) / len(words), expected, atol=0.02)


def test_the_bound_equals_numpyros_monte_carlo_estimate(tiny):
    corpus, _, args = tiny
    fitted = ldavi.fit(corpus, 3, alpha=1.5, eta=2.0)
    gamma, lam = fitted.doc_topic_concentration, fitted.topic_word_concentration
    local = lda.LocalFactors(gamma, reference.responsibilities(gamma, lam)[args[1], args[0]])

    def estimate(key):
        return -Trace_ELBO().loss(key, {lda.PARAM: lam.T}, lda.model, lda.guide, *args, local)

    draws = np.asarray(jax.jit(jax.vmap(estimate))(jax.random.split(jax.random.key(0), 8000)))
    error = draws.std() / np.sqrt(len(draws))
    assert error < 0.05
    assert diagnostics.elbo_terms(fitted, corpus).elbo == pytest.approx(draws.mean(), abs=4 * error)


def test_simulated_counts_follow_their_truth():
    corpus, truth = ldavi.simulate(3, 20, 4, 50_000, alpha=1.0, eta=0.5, seed=3)
    assert corpus.lengths.tolist() == [50_000] * 3
    expected = truth.doc_topic @ truth.topic_word
    np.testing.assert_allclose(corpus.counts.toarray() / 50_000, expected, atol=0.01)


def test_tokens_refuse_fractions():
    with pytest.raises(ValueError, match="fractional"):
        lda.tokens(ldavi.Corpus.from_counts(np.array([[0.5, 1]])))
