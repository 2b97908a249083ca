"""Black-box SVI and NUTS, against enumeration and coordinate ascent."""

from itertools import product

import numpy as np
import numpyro
import pytest
from numpyro import handlers
from numpyro.infer.util import log_density
from scipy import special, stats

import ldavi
from ldavi import diagnostics, experiments
from ldavi.experiments import nuts, programs

COUNTS = np.array([[4, 1, 0], [0, 1, 4]])
TINY = ldavi.Corpus.from_counts(COUNTS, ["a", "b", "c"])
# Uneven priors tell the topics apart, so that the posterior has one mode to compare with.
PRIORS = {"alpha": np.array([0.8, 1.5]), "eta": np.array([[3.0, 1.0, 0.7], [0.7, 1.0, 2.0]])}


@pytest.fixture(scope="module")
def exact():
    """log p(W), and the posterior means of θ and φ, by summing over every z."""
    words, docs = ldavi.model.tokens(TINY)
    logs, means = [], []
    for z in product(range(2), repeat=len(words)):
        mixes, topics = np.tile(PRIORS["alpha"], (2, 1)), PRIORS["eta"].copy()
        before = sum(map(log_beta, (mixes, topics)))
        np.add.at(mixes, (docs, z), 1)
        np.add.at(topics, (z, words), 1)
        logs.append(log_beta(mixes) + log_beta(topics) - before)
        means.append([table / table.sum(1, keepdims=True) for table in (mixes, topics)])
    weights = special.softmax(logs)
    return special.logsumexp(logs), *(np.average(m, 0, weights) for m in zip(*means, strict=True))


def log_beta(rows):
    return special.gammaln(rows).sum() - special.gammaln(rows.sum(1)).sum()


def test_summing_z_out_gives_the_density_of_the_mixture():
    mixes, topics = np.array([[0.3, 0.7], [0.9, 0.1]]), np.array([[0.2, 0.3, 0.5], [0.6, 0.3, 0.1]])
    problem = programs.small_problem(TINY, 2, **PRIORS, method="a test")
    values = {"doc_topic": mixes, "topic_word": topics}
    found, _ = log_density(programs.summed_out(ldavi.model.model, 2), (problem,), {}, values)
    expected = (COUNTS * np.log(mixes @ topics)).sum()
    expected += stats.dirichlet.logpdf(mixes.T, PRIORS["alpha"]).sum()
    expected += sum(map(stats.dirichlet.logpdf, topics, PRIORS["eta"]))
    assert found == pytest.approx(expected, abs=1e-4)


def test_the_score_estimator_reaches_the_optimum_of_coordinate_ascent():
    best = ldavi.fit(TINY, 2, **PRIORS, method="cavi", tol=1e-7)
    optimizer = numpyro.optim.Adagrad(0.1)
    model = experiments.fit_black_box(
        TINY, 2, **PRIORS, estimator="score", optimizer=optimizer, num_steps=20_000
    )
    assert best.elbo - 0.05 < model.elbo < best.elbo + 1e-4
    assert model.trace.objective[-5:].mean() == pytest.approx(best.elbo, abs=0.2)


@pytest.mark.filterwarnings("ignore::ldavi.fitting.ConvergenceWarning")
def test_the_summed_bound_lies_between_the_mean_field_one_and_the_evidence(exact, tmp_path):
    best = ldavi.fit(TINY, 2, **PRIORS, method="cavi", tol=1e-7)
    model = experiments.fit_black_box(TINY, 2, **PRIORS, num_steps=20_000, learning_rate=0.01)
    assert model.elbo < best.elbo < model.trace.objective[-10:].mean() < exact[0]
    np.testing.assert_allclose(model.topic_word, exact[2], atol=0.05)
    model.save(tmp_path / "m.ldavi")
    assert diagnostics.elbo_terms(ldavi.load(tmp_path / "m.ldavi"), TINY).elbo == model.elbo
    with pytest.raises(ValueError, match="not finite by step"):
        experiments.fit_black_box(TINY, 2, learning_rate=1e4)


@pytest.mark.filterwarnings("ignore:.*runs failed")
def test_the_runner_takes_it_as_a_method():
    grid = {"num_topics": 2, "method": ["cavi", "black-box"], "num_steps": [40, 80], "effort": 2}
    weighted = {"num_topics": 2, "method": "black-box", "kl_weight": 2}
    study = {"corpora": {"tiny": TINY}, "grid": [grid, weighted], "test_fraction": 0}
    table = experiments.run(study).table
    assert table["status"].tolist() == ["ok", "ok", "ok", "failed"]
    assert table["num_steps"][1:3].tolist() == [40, 80]
    assert "neither kl_weight" in table["error"][3]


@pytest.mark.filterwarnings("ignore::ldavi.fitting.ConvergenceWarning")
def test_a_variant_sets_the_priors_and_may_learn_them():
    def variant(words, docs, num_docs, alpha, eta):
        extra = numpyro.param("extra", 1.0, constraint=numpyro.distributions.constraints.positive)
        ldavi.model.model(words, docs, num_docs, alpha + extra, 1000 * eta)

    fit = experiments.fit_variant(variant, TINY, 2, eta=PRIORS["eta"], num_steps=2000)
    np.testing.assert_allclose(fit.model.eta, 1000 * PRIORS["eta"])
    np.testing.assert_allclose(fit.model.alpha, 0.5 + fit.params["extra"], rtol=1e-5)
    assert fit.params["extra"] < 0.5  # each document keeps to one topic
    prior_mean = PRIORS["eta"] / PRIORS["eta"].sum(1, keepdims=True)
    np.testing.assert_allclose(fit.model.topic_word, prior_mean, atol=0.02)


def test_nuts_agrees_with_enumeration_and_exports(exact):
    posterior = experiments.sample_posterior(TINY, 2, **PRIORS, num_draws=3000)
    np.testing.assert_allclose(posterior.doc_topic.mean((0, 1)), exact[1], atol=0.02)
    np.testing.assert_allclose(posterior.topic_word.mean((0, 1)), exact[2], atol=0.02)
    data = posterior.to_arviz()
    assert data.posterior["topic_word"].sel(word="c").dims == ("chain", "draw", "topic")
    assert not data.sample_stats["diverging"].any()
    assert diagnostics.arviz_summary(data, "topic_word")["r_hat"].max() < 1.02


def test_draws_are_renumbered_together():
    rng = np.random.default_rng(0)
    topics = np.array([rng.dirichlet(row, (2, 20)) for row in 1 + 50 * np.eye(3, 5)])
    topics, mixes = np.moveaxis(topics, 0, 2), rng.dirichlet(np.ones(3), (2, 20, 4))
    order = rng.permuted(np.tile(np.arange(3), (2, 20, 1)), axis=2)
    shuffled = {
        "topic_word": np.take_along_axis(topics, order[..., None], 2),
        "doc_topic": np.take_along_axis(mixes, order[:, :, None], 3),
    }
    restored = nuts._renumbered(shuffled, topics[0, 0])
    np.testing.assert_array_equal(restored["topic_word"], topics)
    np.testing.assert_array_equal(restored["doc_topic"], mixes)


@pytest.mark.parametrize("method", ["fit_black_box", "sample_posterior"])
@pytest.mark.parametrize(
    ("corpus", "num_topics", "options", "message"),
    [
        (TINY, 2, {"alpha": 0.1}, "alpha of at least 0.5"),
        (TINY, 2, {"eta": "auto"}, "eta must be a number"),
        (TINY, 1, {}, "at least 2"),
        (TINY, 10**9, {}, "is for small corpora"),
        (TINY, 2, {"init": ldavi.TopicModel.from_topics(np.ones((2, 3)))}, "init must be"),
        (["some text"], 2, {}, "needs a Corpus"),
    ],
)
def test_what_they_cannot_do_is_refused(method, corpus, num_topics, options, message):
    with pytest.raises(ValueError, match=message):
        getattr(experiments, method)(corpus, num_topics, **options)


def test_a_variant_must_keep_the_sites():
    with pytest.raises(ValueError, match="no site named 'word'"):
        experiments.fit_variant(handlers.block(ldavi.model.model, hide=["word"]), TINY, 2)
