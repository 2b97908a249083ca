"""The arithmetic: special functions, the local step under both drivers, and the natural step."""

import jax
import jax.numpy as jnp
import numpy as np
import numpyro.distributions as dist
import pytest
import reference
from scipy import special as exact

import ldavi
from ldavi import model as lda
from ldavi.inference import (
    batched,
    devices,
    loop,
    programs,
    rules,
    schedule,
    shards,
    spares,
    special,
)
from ldavi.inference.natural import natural_step


def test_special_functions_match_scipy():
    x = np.geomspace(1e-4, 1e9, 2000, dtype=np.float32)
    wide = x.astype(float)
    np.testing.assert_allclose(jax.jit(special.log)(x), np.log(wide), rtol=1e-6, atol=1e-6)
    np.testing.assert_allclose(jax.jit(special.digamma)(x), exact.digamma(wide), 1e-6, 2e-6)
    x, wide = (array[x >= rules.LEAST_CONCENTRATION] for array in (x, wide))
    np.testing.assert_allclose(jax.jit(special.exp_digamma)(x), np.exp(exact.digamma(wide)), 2e-5)
    assert np.exp(exact.digamma(rules.LEAST_CONCENTRATION)) > rules.FLOOR


@pytest.mark.parametrize("prior", [1e-4, 0.1, 1e3])
def test_gamma_divergence_matches_scipy(prior):
    n = np.append(0, np.geomspace(1e-6, 1e8, 500)).astype(np.float32)
    c = prior + n.astype(float)
    expected = n * (exact.digamma(c) - 1) - exact.gammaln(c) + exact.gammaln(prior)
    found = jax.jit(special.gamma_divergence)(n, np.full_like(n, prior))
    np.testing.assert_allclose(found, expected, rtol=2e-5, atol=2e-5)


def step(lam, counts, rate, eta, model=lda.model):
    arrays = [np.asarray(a, np.float32) for a in (lam.T, counts.T, rate, np.ones(len(lam)), eta)]
    return np.asarray(jax.jit(lambda *args: natural_step(*args, model, lda.guide))(*arrays)).T


def test_the_step_is_the_inverse_fisher_matrix_times_the_gradient():
    rng = np.random.default_rng(0)
    dense, r = rng.poisson(2, (3, 4)), rng.dirichlet(np.ones(2), (3, 4))
    lam, counts, eta = rng.uniform(1, 4, (2, 4)), np.einsum("dw,dwk->kw", dense, r), 0.5

    def bound(lam):
        logs = jax.scipy.special.digamma(lam) - jax.scipy.special.digamma(lam.sum(1, keepdims=True))
        kl = dist.kl_divergence(dist.Dirichlet(lam), dist.Dirichlet(jnp.full((2, 4), eta)))
        return (counts * logs).sum() - kl.sum()

    gradient = np.asarray(jax.jit(jax.grad(bound))(lam))
    fishers = [np.diag(exact.polygamma(1, row)) - exact.polygamma(1, row.sum()) for row in lam]
    natural = np.array([np.linalg.solve(*pair) for pair in zip(fishers, gradient, strict=True)])
    np.testing.assert_allclose(step(lam, counts, 0.3, eta) - lam, 0.3 * natural, atol=2e-4)


def test_changing_the_prior_in_the_model_changes_the_step():
    def variant(words, docs, num_docs, alpha, eta, local):
        lda.model(words, docs, num_docs, alpha, eta + 2, local)

    lam, counts = np.full((2, 4), 3.0), np.arange(8.0).reshape(2, 4)
    np.testing.assert_allclose(step(lam, counts, 1, 0.5, variant), counts + 2.5)


def test_fit_steps_through_svi_update_on_the_model(simulated, monkeypatch):
    original = lda.model

    def variant(words, docs, num_docs, alpha, eta, local):
        original(words, docs, num_docs, alpha, eta + 50, local)

    monkeypatch.setattr(lda, "model", variant)
    model = ldavi.fit(simulated[0], 5, eta=0.05, method="cavi", callback=lambda step: True)
    assert model.topic_word_concentration.min() >= 50


def test_one_cavi_pass_is_the_textbook_update(simulated):
    corpus, truth = simulated
    start = ldavi.TopicModel.from_parameters(np.ones((1, 5)), 1 + 99 * truth.topic_word, 0.5, 0.2)
    model = ldavi.fit(
        corpus, 5, alpha=0.5, eta=0.2, method="cavi", init=start, callback=lambda s: True
    )
    dense, gamma = corpus.counts.toarray(), np.ones((len(corpus), 5))
    for _ in range(2):  # one refinement, and the vote that is counted
        r = reference.responsibilities(gamma, start.topic_word_concentration)
        gamma = 0.5 + np.einsum("dw,dwk->dk", dense, r)
    np.testing.assert_allclose(model.doc_topic_concentration, gamma, rtol=1e-4)
    lam = 0.2 + np.einsum("dw,dwk->kw", dense, r)
    np.testing.assert_allclose(model.topic_word_concentration, lam, rtol=1e-4)


@pytest.mark.parametrize("least", [1e-4, 0.01, rules.LEAST_CONCENTRATION])
def test_q_z_is_exact_where_a_document_and_a_word_rule_out_each_others_topics(least):
    gamma, lam = np.array([[least, 900.0]]), np.array([[50.0, 1], [1.01 * least, 50]])
    model = ldavi.TopicModel.from_parameters(gamma, lam, least, least)
    corpus = ldavi.Corpus.from_counts(np.array([[7, 0]]))
    found = ldavi.diagnostics.elbo_terms(model, corpus)
    for name, value in reference.model_terms(model, corpus).items():
        assert getattr(found, name) == pytest.approx(value, rel=1e-4), name


def test_one_warm_up_pass_follows_the_documented_rule(simulated, monkeypatch):
    monkeypatch.setattr(schedule, "LEAST_BATCHES", 1)
    dense = simulated[0].counts.toarray()[:31]  # too few documents for two minibatches
    dense, alpha, eta = dense / np.arange(1, 32)[:, None] ** 0.5, 0.3, 0.2  # some counts below 1
    lam = 1 + 99 * simulated[1].topic_word
    start = ldavi.TopicModel.from_parameters(np.ones((1, 5)), lam, alpha, eta)
    corpus = ldavi.Corpus.from_counts(dense)
    model = ldavi.fit(corpus, 5, alpha=alpha, eta=eta, init=start, callback=lambda step: True)

    def normalised(x):
        return x / x.sum(-1, keepdims=True)

    refinement = schedule.search_and_warm_up(schedule.Size.of(corpus), 1, False)[1][0].refinement
    prior, phi = schedule.warm_up_rule(model.alpha, corpus)[0], lam.T / (lam - eta).sum(1)
    n = np.outer(dense.sum(1), np.full(5, 1 / 5))
    for _ in range(refinement.most):
        target = np.einsum("dw,dwk->dk", dense, normalised((prior + n)[:, None] * phi))
        n = np.maximum(target + refinement.overshoot * (target - n), 0.3 * target)
    own = 2.5 * np.minimum(dense, 1)[..., None] * normalised((prior + n)[:, None] * phi)
    r = normalised((prior + np.maximum(n[:, None] - own, 0)) * phi)
    expected = eta + np.einsum("dw,dwk->kw", dense, r)
    np.testing.assert_allclose(model.topic_word_concentration, expected, rtol=1e-4)


def test_a_tile_at_the_very_end_of_a_shard_reads_its_own_words():
    counts = np.zeros((2, shards.BLOCK))
    counts[0, 3:], counts[1, :3] = 1, 5  # as many entries as the shard has room for
    topics = np.ones((2, shards.BLOCK))
    topics[0, :3] = 1000
    model = ldavi.TopicModel.from_topics(topics, alpha=0.1)
    np.testing.assert_allclose(model.infer(counts)[1], [15.1 / 15.2, 0.1 / 15.2], atol=1e-3)


@pytest.mark.parametrize("alpha", [0.5, 0.01])
def test_the_batched_driver_agrees_with_the_loop(monkeypatch, alpha):
    counts = ldavi.simulate(120, 300, 4, 70, seed=2)[0].counts.toarray()
    counts[5], counts[7] = 0, 3  # an empty document, and one of many tiles
    corpus = ldavi.Corpus.from_counts(counts)

    def results():
        with pytest.warns(UserWarning, match="empty"):
            model = ldavi.fit(corpus, 4, alpha=alpha, eta=0.1, effort=0.3, tol=1.0)
        inferred = model.infer(corpus.subset(range(20)))
        return model.trace.elbo, model.topic_word, model.doc_topic, inferred

    looped = results()
    monkeypatch.setattr(programs, "loops_on", lambda device: False)
    monkeypatch.setattr(batched, "GROUP_SIZE", 7 * batched.TILE * shards.LANES)  # cuts documents
    for found, expected in zip(results(), looped, strict=True):
        np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-3)


def test_results_stand_without_the_speed_hooks(simulated, fitted, monkeypatch):
    monkeypatch.setitem(programs.CPU_OPTIONS, "xla_cpu_no_such_option", True)
    monkeypatch.delattr("jax.experimental.xla_metadata.set_xla_metadata")
    monkeypatch.setitem(devices.DRIVERS, "loop", programs.Program(loop.local_step, whole=True))
    model = ldavi.fit(simulated[0], 5, alpha=0.1, eta=0.05)
    np.testing.assert_allclose(model.topic_word, fitted.topic_word, atol=1e-3)


def test_a_callers_strict_promotion_rules_change_nothing(simulated, fitted, monkeypatch):
    monkeypatch.setitem(devices.DRIVERS, "loop", programs.Program(loop.local_step, whole=True))
    with jax.numpy_rank_promotion("raise"), jax.numpy_dtype_promotion("strict"):
        model = ldavi.fit(simulated[0], 5, alpha=0.1, eta=0.05)
    np.testing.assert_allclose(model.topic_word, fitted.topic_word, atol=1e-6)


def test_dealing_gives_every_document_to_one_shard():
    rng = np.random.default_rng(0)
    for _ in range(50):
        sizes = rng.integers(0, 3, rng.integers(1, 3000)) ** rng.integers(1, 9)
        dealt = shards.deal(np.append(0, sizes.cumsum()), rng.integers(1, 7))
        rows = np.concatenate([shards.rows(spans) for spans in dealt])
        assert sorted(rows) == list(range(len(sizes)))


@pytest.mark.parametrize("least_for_blas", [0, np.inf])
def test_splitting_keeps_every_count_and_merging_undoes_it(least_for_blas, monkeypatch):
    monkeypatch.setattr(spares, "LEAST_FOR_BLAS", least_for_blas)
    rng = np.random.default_rng(0)
    counts = (rng.dirichlet(np.full(500, 0.05), 6) * [[1], [9], [2], [8], [3], [4]]).astype("f")
    parts = spares.split(counts, 8, rng)
    np.testing.assert_array_equal(parts[[0, 2, 4, 5]], counts[[0, 2, 4, 5]])
    np.testing.assert_allclose(parts[[1, 3]] + parts[6:], counts[[1, 3]], rtol=1e-6)
    np.testing.assert_allclose(spares.merge(parts, 6), counts, rtol=1e-6)
