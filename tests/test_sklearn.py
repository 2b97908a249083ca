"""The scikit-learn estimator, against scikit-learn's own checks and its own LDA."""

import inspect
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.special import digamma
from sklearn import decomposition
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

import ldavi
from ldavi import diagnostics
from ldavi.sklearn import LDA, LatentDirichletAllocation

PRIORS = {"doc_topic_prior": 0.1, "topic_word_prior": 0.05}


@pytest.fixture(scope="module")
def counts(simulated):
    return simulated[0].counts


@pytest.fixture(scope="module")
def lda(counts):
    return LDA(5, random_state=0, **PRIORS).fit(counts)


@pytest.mark.filterwarnings("ignore")
def test_it_passes_check_estimator():
    results = check_estimator(LDA(), on_fail=None)
    assert len(results) > 40
    assert [(r["check_name"], r["exception"]) for r in results if r["status"] == "failed"] == []


def test_it_has_the_parameters_and_attributes_of_the_original(lda, counts):
    original = decomposition.LatentDirichletAllocation(5, max_iter=1).fit(counts[:20])
    ours = LDA().get_params()
    theirs = inspect.signature(type(original)).parameters
    assert {name for name in theirs if ours[name] != theirs[name].default} == {"max_iter"}
    for name in (name for name in vars(original) if name.endswith("_")):
        assert np.shape(getattr(lda, name)) == np.shape(getattr(original, name)), name


def test_it_is_ldavi_fit(lda, fitted, counts):
    np.testing.assert_array_equal(lda.components_, fitted.topic_word_concentration)
    np.testing.assert_allclose(lda.transform(counts), fitted.infer(counts))
    assert lda.n_iter_ == len(fitted.trace)


def test_the_original_agrees_when_given_our_topics(lda, counts):
    original = decomposition.LatentDirichletAllocation(5, max_iter=0, **PRIORS).fit(counts)
    topics = original.components_ = lda.components_
    original.exp_dirichlet_component_ = np.exp(digamma(topics) - digamma(topics.sum(1))[:, None])
    np.testing.assert_allclose(
        lda.exp_dirichlet_component_, original.exp_dirichlet_component_, rtol=1e-4
    )
    assert np.abs(lda.transform(counts) - original.transform(counts)).mean() < 2e-3
    assert lda.bound_ == pytest.approx(original.perplexity(counts), rel=2e-3)
    lengths = lda.transform(counts, normalize=False).sum(1) - 5 * 0.1
    np.testing.assert_allclose(lengths, counts.sum(1), rtol=1e-4)


def test_scores_add_up_over_documents(lda, counts):
    assert lda.score(counts[:7]) + lda.score(counts[7:]) == pytest.approx(lda.score(counts))
    assert lda.perplexity(counts) == diagnostics.perplexity(lda.model_, counts)


@pytest.mark.parametrize("weighting", [[], [TfidfTransformer()]], ids=["counts", "tf-idf"])
def test_a_grid_search_prefers_the_planted_number_of_topics(counts, weighting):
    pipeline = make_pipeline(*weighting, LDA(random_state=0, **PRIORS))
    search = GridSearchCV(pipeline, {"lda__n_components": [1, 2, 5]}, cv=2, error_score="raise")
    assert search.fit(counts).best_params_ == {"lda__n_components": 5}


@pytest.mark.parametrize("most_kept", [1, 10**6])
def test_partial_fit_keeps_topics_and_counts_every_token(counts, monkeypatch, most_kept):
    monkeypatch.setattr("ldavi.sklearn.MAX_KEPT", most_kept)
    lda = LDA(5, random_state=0, **PRIORS).partial_fit(counts[:100])
    first = lda.model_
    for batch in counts[100:110], 0 * counts[:3], counts[110:200], counts[200:]:
        lda.partial_fit(batch)
    assert diagnostics.match_topics(first, lda.model_)["match"].tolist() == list(range(5))
    assert (lda.components_ - 0.05).sum() == pytest.approx(counts.sum(), rel=1e-4)
    assert pickle.loads(pickle.dumps(lda))._kept == []


def test_a_stream_of_small_batches_is_as_good_as_one_fit(lda, counts):
    streamed = LDA(5, random_state=0, **PRIORS)
    for start in range(0, 300, 10):
        streamed.partial_fit(counts[start : start + 10])
    assert streamed.perplexity(counts) < 1.03 * lda.perplexity(counts)


def test_a_text_pipeline_pickles_and_becomes_a_model(tmp_path):
    texts = ["apple pear plum apple", "bus tram train tram"] * 10
    pipeline = make_pipeline(CountVectorizer(), LatentDirichletAllocation(2, random_state=0))
    pipeline[-1].set_output(transform="pandas")
    mixes = pipeline.fit(texts).transform(texts[:2])
    assert list(mixes) == ["latentdirichletallocation0", "latentdirichletallocation1"]
    pd.testing.assert_frame_equal(pickle.loads(pickle.dumps(pipeline)).transform(texts[:2]), mixes)
    pipeline[-1].to_model(pipeline[0]).save(tmp_path / "m.ldavi")
    model = ldavi.load(tmp_path / "m.ldavi")
    assert sorted(model.top_words(1)) == [["apple"], ["tram"]]
    np.testing.assert_allclose(model.infer(texts[:2]), mixes, atol=1e-5)
    with pytest.raises(ValueError, match="6"):
        pipeline[-1].to_model(["too", "few"])


def test_column_names_become_the_vocabulary():
    table = pd.DataFrame({"tax": [9, 0, 8], "war": [0, 7, 1]})
    assert LDA(2, random_state=0).fit(table).model_.vocabulary == ("tax", "war")


def test_priors_default_as_in_the_original_and_can_be_learned(counts, simulated):
    plain = LDA(4, random_state=0).fit(counts)
    assert plain.doc_topic_prior_ == plain.topic_word_prior_ == 0.25
    learned = LDA(5, doc_topic_prior="auto", random_state=0).fit(counts).doc_topic_prior_
    assert len(set(learned)) == 5
    np.testing.assert_array_equal(learned, ldavi.fit(simulated[0], 5, alpha="auto", eta=0.2).alpha)


def test_components_can_be_normalised_in_place(counts):
    lda = LDA(5, random_state=0).fit(counts)
    before = lda.transform(counts[:3])
    lda.components_ /= lda.components_.sum(axis=1, keepdims=True)
    np.testing.assert_array_equal(lda.transform(counts[:3]), before)


@pytest.mark.parametrize("setting", [{"n_components": 0}, {"max_iter": -1}, {"effort": 0}])
def test_a_bad_setting_is_named_and_leaves_it_unfitted(counts, setting):
    lda = LDA(**setting)
    with pytest.raises(ValueError, match=next(iter(setting))):
        lda.fit(counts)
    with pytest.raises(NotFittedError):
        lda.score(counts)


def test_a_vectoriser_with_its_own_words_is_never_replaced_by_another_tokeniser(tmp_path):
    texts = ["映画の監督と映画", "試合の選手と試合"] * 10
    vectorizer = CountVectorizer(analyzer="char", ngram_range=(2, 2))
    pipeline = make_pipeline(vectorizer, LDA(2, random_state=0)).fit(texts)
    model, expected = pipeline[-1].to_model(vectorizer), pipeline.transform(texts)
    np.testing.assert_allclose(model.infer(texts), expected, atol=1e-5)
    model.save(tmp_path / "m.ldavi")
    loaded = ldavi.load(tmp_path / "m.ldavi")
    np.testing.assert_allclose(loaded.infer(vectorizer.transform(texts)), expected, atol=1e-5)
    with pytest.raises(ValueError, match="your own tokenizer"):
        loaded.infer(texts)
