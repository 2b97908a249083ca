import numpy as np
import pytest
from matplotlib import pyplot as plt
from numpy.testing import assert_allclose
from scipy import stats

from ldavi import Corpus, TopicModel, diagnostics
from ldavi.diagnostics.importance import import_arviz

arviz = import_arviz()


@pytest.fixture(scope="module")
def small(cavi):
    corpus = Corpus.from_counts(
        [[6, 1, 0], [0, 0, 0], [1, 2, 7]], ["tax", "the", "試合"], ids=["x", "y", "x"]
    )
    model = cavi(corpus, 0.5, 0.5, [[5, 1, 1], [1, 1, 5]]).with_labels({1: "sport"})
    return model, corpus, diagnostics.to_arviz(model, corpus, num_draws=2000)


def test_draws_come_from_q_with_named_axes(small):
    model, corpus, data = small
    topic_word, doc_topic = data.posterior["topic_word"], data.posterior["doc_topic"]
    assert topic_word.dims == ("chain", "draw", "topic", "word")
    assert doc_topic.dims == ("chain", "draw", "document", "topic")
    assert topic_word["topic"].values.tolist() == [0, 1]
    assert data.constant_data["label"].values.tolist() == ["topic 0", "sport"]
    assert doc_topic["document"].values.tolist() == ["x (0)", "y (1)", "x (2)"]
    assert_allclose(doc_topic[0].mean("draw"), model.doc_topic, atol=0.03)
    variance = [stats.dirichlet.var(row) for row in model.topic_word_concentration]
    assert_allclose(topic_word[0].var("draw"), variance, rtol=0.25)
    counts = corpus.counts.toarray()
    assert_allclose(data.observed_data["counts"], counts)
    expected = (counts * np.log(doc_topic.values @ topic_word.values)).sum(-1)
    assert_allclose(data.log_likelihood["tokens"], expected)


def test_summaries_show_no_r_hat(small):
    data = small[2]
    assert data.attrs["inference"] == data.posterior.attrs["inference"] == "variational"
    summary = diagnostics.arviz_summary(data, "topic_word")
    assert not summary.columns.str.contains("r_hat|ess|mcse").any()
    assert_allclose(summary["mean"], small[0].topic_word.ravel(), atol=0.02)
    assert arviz.summary(data, round_to="none")["r_hat"].isna().all()


def test_forest_plot_and_netcdf(fitted, simulated, tmp_path):
    data = diagnostics.to_arviz(fitted, simulated[0], num_draws=50, max_docs=2, max_words=5)
    arviz.plot_forest(data, var_names=["doc_topic"], backend="matplotlib")
    assert any(ax.collections or ax.lines for ax in plt.gcf().axes)
    plt.close("all")
    data.to_netcdf(str(tmp_path / "q.nc"))
    loaded = arviz.from_netcdf(str(tmp_path / "q.nc"))
    assert loaded.posterior.equals(data.posterior)
    assert loaded.posterior.attrs["inference"] == "variational"
    assert_allclose(loaded.trace["elbo"], fitted.trace.elbo)


def test_a_large_vocabulary_is_cut_without_rescaling():
    topics = np.full((4, 50_000), 1e-3)
    topics[range(4), [40_000, 5, 49_999, 7]] = 50
    model = TopicModel.from_parameters(np.full((1, 4), 1e-3), topics, 1e-3, 1e-3)
    counts = np.zeros((1, 50_000), int)
    counts[0, 30_000:30_020] = 1  # words that every draw of every topic all but rules out
    data = diagnostics.to_arviz(model, counts, num_draws=100)
    topic_word = data.posterior["topic_word"]
    assert topic_word.sizes["word"] == 1500
    assert topic_word.sel(topic=2, word="49999").mean() == pytest.approx(0.5, abs=0.02)
    assert np.isfinite(data.log_likelihood["tokens"]).all()
    assert np.isfinite(data.importance["pareto_k"]).all()


def test_chains_keep_r_hat():
    draws = np.random.default_rng(0).normal(size=(2, 200, 2)) + [[[0, 0]], [[0, 5]]]
    data = diagnostics.arviz_container({"posterior": {"x": draws}}, dims={"x": ["topic"]})
    mixed, stuck = diagnostics.arviz_summary(data)["r_hat"]
    assert mixed < 1.05 < stuck


def test_pareto_k_recovers_a_known_tail_and_so_has_the_right_sign():
    shapes = np.array([0.2, 0.9])
    log_weights = shapes[:, None] * np.random.default_rng(0).exponential(size=(2, 50_000))
    assert_allclose(diagnostics.pareto_k(log_weights), shapes, atol=0.12)
    assert diagnostics.pareto_k(np.zeros(100)) == 0
    with pytest.raises(ValueError, match="100 or more"):
        diagnostics.pareto_k([1.0, 2.0])


def test_importance_check_accepts_the_posterior_and_rejects_a_narrow_q():
    # The topics share no word, so the posterior is exactly Dir(α + counts).
    topics = [[1e6, 1e-12], [1e-12, 1e6]]
    model = TopicModel.from_parameters([[5, 4], [3, 2.5], [500, 100]], topics, 1.0, 1.0)
    table = diagnostics.importance_check(model, np.array([[4, 3]] * 3), num_draws=50_000)
    assert table["reliable"].tolist() == [True, True, False]
    assert table["pareto_k"][0] == 0
