"""F[q] in the trace, in the model and in the diagnostics, against float64 formulas."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import reference
from jax.scipy.special import digamma, gammaln

import ldavi
from ldavi import diagnostics

TERMS = "elbo", "log_likelihood", "kl_z", "kl_theta", "kl_phi"


@pytest.mark.parametrize("method", ["default", "cavi", "svi"])
@pytest.mark.parametrize("stop", [2, None])
def test_the_model_the_trace_and_the_diagnostic_agree_with_the_formula(simulated, method, stop):
    corpus, rng = simulated[0], np.random.default_rng(0)
    priors = {"alpha": rng.uniform(0.05, 0.5, 5), "eta": rng.uniform(0.01, 0.2, (5, 200))}
    model = ldavi.fit(corpus, 5, method=method, callback=lambda s: s.number == stop, **priors)
    found, expected = diagnostics.elbo_terms(model, corpus), reference.model_terms(model, corpus)
    for term in TERMS:
        assert getattr(found, term) == pytest.approx(expected[term], rel=1e-5)
        assert getattr(model.trace, term)[-1] == pytest.approx(expected[term], rel=1e-5)
    assert model.elbo == pytest.approx(found.elbo, rel=1e-9)


def test_terms_split_by_document_and_topic(simulated, fitted):
    corpus = simulated[0]
    terms = diagnostics.elbo_terms(fitted, corpus)
    gamma, lam = fitted.doc_topic_concentration, fitted.topic_word_concentration
    third = reference.terms(corpus.counts[3:4], gamma[3:4], lam, fitted.alpha, fitted.eta)
    for term in TERMS[1:4]:
        assert terms.by_document[term][3] == pytest.approx(third[term], rel=1e-4)
        assert terms.by_document[term].sum() == pytest.approx(getattr(terms, term))
    r = reference.responsibilities(gamma, lam)
    expected = corpus.counts.toarray()[..., None] * r
    by_topic = (expected * reference.expected_log(lam).T).sum((0, 1))
    np.testing.assert_allclose(terms.by_topic["log_likelihood"], by_topic, rtol=1e-5)
    np.testing.assert_allclose(terms.by_topic["kl_phi"], reference.dirichlet_kl(lam, 0.05))
    assert terms.by_topic["log_likelihood"].sum() == pytest.approx(terms.log_likelihood)
    assert terms.entropy_z == pytest.approx(-(expected * np.log(r + 1e-300)).sum(), rel=1e-5)


def test_anyones_q_is_scored_exactly_even_where_its_factors_underflow(simulated):
    corpus, rng = simulated[0], np.random.default_rng(1)
    gamma, lam = 1e-3 + rng.gamma(0.05, 20, (300, 7)), 1e-3 + rng.gamma(0.05, 20, (7, 200))
    model = ldavi.TopicModel.from_parameters(gamma, lam, 1e-3, 1e-3)
    found, expected = diagnostics.elbo_terms(model, corpus), reference.model_terms(model, corpus)
    assert [getattr(found, t) for t in TERMS] == pytest.approx([expected[t] for t in TERMS], 1e-5)


def test_a_pass_reports_the_bound_of_its_own_q(simulated):
    """The row is F of the model's γ and λ with the q(z) just before, so it is a little lower."""
    corpus, seen = simulated[0], []

    def compare(step):
        seen.append((step.row, reference.model_terms(step.model, corpus), step.model.topic_word))

    ldavi.fit(corpus, 5, alpha=0.1, eta=0.05, tol=1e-6, callback=compare)
    assert seen[0][0]["stage"] == "warm-up"
    for row, best, topics in seen:
        assert row["elbo"] <= best["elbo"] + 0.05
        assert row["kl_theta"] == pytest.approx(best["kl_theta"], rel=1e-4)
        assert row["kl_phi"] == pytest.approx(best["kl_phi"], rel=1e-4)
        assert row["topic_entropy"] == pytest.approx(-(topics * np.log(topics)).sum() / 5, 1e-5)
    assert [row[t] for t in TERMS] == pytest.approx([best[t] for t in TERMS], rel=1e-3)
    assert row["elbo"] == pytest.approx(best["elbo"], rel=1e-6)


def test_with_one_topic_every_pass_equals_the_evidence(simulated):
    counts = simulated[0].word_counts
    evidence = sum(
        sign * (reference.gammaln(c).sum() - reference.gammaln(c.sum()))
        for sign, c in ((1, counts + 0.3), (-1, np.full(200, 0.3)))
    )
    np.testing.assert_allclose(ldavi.fit(simulated[0], 1, eta=0.3).trace.elbo, evidence, rtol=1e-5)


@pytest.mark.parametrize("priors", [(0.1, 0.05), (1e-4, 1e-4), ("auto", "auto")])
def test_cavi_never_falls(simulated, priors):
    model = ldavi.fit(simulated[0], 8, alpha=priors[0], eta=priors[1], method="cavi", tol=1e-4)
    assert np.diff(model.trace.elbo).min() > 1e-6 * model.elbo
    assert model.elbo > model.trace.elbo[0]


def test_tiny_concentrations_on_a_large_vocabulary_stay_exact():
    corpus, _ = ldavi.simulate(6, 50_000, 3, 200, eta=1e-3, seed=0)
    model = ldavi.fit(corpus, 3, alpha=1e-3, eta=1e-3, effort=0.2)
    assert model.elbo == pytest.approx(reference.model_terms(model, corpus)["elbo"], rel=1e-5)


def test_weighted_updates_are_stationary_for_the_weighted_objective():
    corpus, _ = ldavi.simulate(12, 9, 2, 30, alpha=0.5, eta=0.5, seed=4)
    weights = {"z": 1.3, "theta": 0.6, "phi": 2.0}
    with pytest.warns(UserWarning, match="not converged"):
        model = ldavi.fit(corpus, 2, alpha=0.7, eta=0.9, kl_weight=weights, tol=0, max_passes=150)

    def logs(a):
        return digamma(a) - digamma(a.sum(-1, keepdims=True))

    def kl(a, b):
        normalisers = gammaln(a.sum(-1)) - gammaln(a).sum(-1) - gammaln(b * a.shape[1])
        return (normalisers + a.shape[1] * gammaln(b) + ((a - b) * logs(a)).sum(-1)).sum()

    def objective(gamma, lam, logits):
        r = jax.nn.softmax(logits)
        expected = corpus.counts.toarray()[..., None] * r
        kl_z = (expected * (jnp.log(r) - logs(gamma)[:, None])).sum()
        penalty = 1.3 * kl_z + 0.6 * kl(gamma, 0.7) + 2.0 * kl(lam, 0.9)
        return (expected * logs(lam).T).sum() - penalty

    gamma, lam = model.doc_topic_concentration, model.topic_word_concentration
    logits = reference.expected_log(gamma)[:, None] + reference.expected_log(lam).T / 1.3
    value, gradients = jax.jit(jax.value_and_grad(objective, (0, 1, 2)))(gamma, lam, logits)
    assert max(np.abs(np.asarray(gradient)).max() for gradient in gradients) < 2e-3
    assert model.trace.objective[-1] == pytest.approx(float(value), rel=1e-5)
    assert model.elbo == pytest.approx(reference.model_terms(model, corpus)["elbo"], rel=1e-5)


def test_a_schedule_runs_to_its_end_and_the_trace_keeps_the_plain_bound(simulated):
    schedule = [0.2, 0.4, 0.6, 0.8, 0.8, 0.8, 0.8, 2.0]
    trace = ldavi.fit(simulated[0], 5, method="cavi", kl_weight=schedule, tol=10).trace
    penalty = trace.kl_z + trace.kl_theta + trace.kl_phi
    np.testing.assert_allclose(trace.log_likelihood - penalty, trace.elbo)
    weights = (trace.log_likelihood - trace.objective) / penalty
    np.testing.assert_allclose(weights[:8], schedule)


@pytest.mark.parametrize(("method", "alpha", "eta"), [("ml", 0, 0), ("map", 0.3, 0.2)])
def test_point_estimates_are_fixed_points_of_em(simulated, method, alpha, eta):
    corpus = simulated[0]
    model = ldavi.fit(corpus, 5, alpha=0.3, eta=0.2, method=method, tol=1e-7)
    theta, phi, dense = model.doc_topic, model.topic_word, corpus.counts.toarray()
    ratio = dense / (theta @ phi)
    counts = eta + phi * (theta.T @ ratio)
    np.testing.assert_allclose(counts / counts.sum(1, keepdims=True), phi, atol=1e-3)
    logs = (
        (dense * np.log(theta @ phi)).sum() + alpha * np.log(theta).sum() + eta * np.log(phi).sum()
    )
    assert model.trace.objective[-1] == pytest.approx(logs, rel=1e-5)
    assert model.elbo is None
    assert np.isnan(model.trace.elbo).all()
    with pytest.raises(ValueError, match="point estimate"):
        diagnostics.elbo_terms(model, corpus)
