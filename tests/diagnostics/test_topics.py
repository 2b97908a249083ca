import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.spatial.distance import cdist, jensenshannon, pdist

from ldavi import Corpus, TopicModel, diagnostics


def with_topics(rows, eta=0.05):
    return TopicModel.from_parameters(np.ones((1, len(rows))), rows, 0.1, eta)


def test_columns_against_scipy(recovered):
    model, corpus = recovered.model.with_labels({2: "trade"}), recovered.corpus
    table, topics = diagnostics.topic_table(model, corpus), model.topic_word
    distances = cdist(topics, topics, jensenshannon) ** 2 + np.eye(5)
    assert_allclose(table["entropy"], stats.entropy(topics, axis=1))
    assert_allclose(np.log(table["effective_words"]), table["entropy"])
    assert_allclose(table["share"], np.delete(recovered.truth.doc_topic, 7, 0).mean(0), atol=0.01)
    assert_allclose(table["nearest_js"], distances.min(1))
    assert table["nearest_topic"].tolist() == distances.argmin(1).tolist()
    frequencies = recovered.counts.sum(0) + 0.01
    assert_allclose(table["kl_corpus"], stats.entropy(topics, frequencies, axis=1), atol=0.01)
    assert table["kl_phi"].sum() == pytest.approx(diagnostics.elbo_terms(model, corpus).kl_phi)
    best = np.argsort(-topics[2])[:10]
    assert table["exclusivity"][2] == pytest.approx((topics[2] / topics.sum(0))[best].mean())


def test_topics_keep_their_number_when_sorted(recovered):
    model = recovered.model.with_labels({2: "trade"})
    table = diagnostics.topic_table(model).sort_values("share")
    assert table.loc[2, "label"] == "trade"
    assert [table.loc[k, "top_words"].split(", ") for k in range(5)] == model.top_words(10)


def test_a_good_fit_raises_no_flag(recovered):
    for corpus in None, recovered.corpus, recovered.corpus.subset([0]):
        assert diagnostics.topic_flags(diagnostics.topic_table(recovered.model, corpus)).empty


def test_dead_duplicate_and_background_topics_are_flagged_by_id(recovered):
    topics = recovered.model.topic_word_concentration
    dead = np.full(200, 0.05)
    model = with_topics([*topics, dead, topics[1] * 1.02, topics.mean(0), dead])
    flags = diagnostics.topic_flags(diagnostics.topic_table(model))
    found = flags.groupby("flag")["topic"].agg(list).to_dict()
    assert found == {"dead": [5, 8], "duplicate": [1, 6], "background": [7]}
    assert "topic 6" in flags["message"][0]


def test_a_large_topic_is_not_background():
    rows = 0.05 + np.kron(np.diag([900, 30, 30, 30]), np.ones(10))
    assert not diagnostics.topic_table(with_topics(rows))["background"].any()


def test_another_tools_table_with_zeros(recovered):
    topics = np.where(recovered.model.topic_word > 1e-3, recovered.model.topic_word, 0)
    model = TopicModel.from_topics(pd.DataFrame(topics, columns=recovered.corpus.vocabulary))
    assert not {"share", "dead", "kl_phi"} & set(diagnostics.topic_table(model))
    table = diagnostics.topic_table(model, recovered.corpus, by="relevance")
    ours = diagnostics.topic_table(recovered.model, recovered.corpus)
    assert np.isfinite(table.select_dtypes("number")).all(axis=None)
    assert_allclose(table[["npmi", "share"]], ours[["npmi", "share"]], atol=0.01)


def test_rankings():
    # "the" leads both topics, "tax" is common and mostly topic 0's, "vat" is rare and wholly so.
    words = ["the", "tax", "vat", "goal"]
    model = TopicModel.from_topics([[50, 40, 10, 0], [50, 10, 0, 40]], words)
    first = {by: diagnostics.top_words(model, by=by)[0][0] for by in diagnostics.RANKINGS}
    assert first == {"probability": "the", "relevance": "tax", "frex": "tax", "lift": "vat"}
    assert_allclose(diagnostics.word_scores(model, by="lift")[0], [1, 1.6, 2, 0])
    assert_allclose(diagnostics.word_scores(model, by="frex")[0], [2 / 3, 3 / 4, 2 / 3, 1 / 4])
    table = diagnostics.word_table(model, by="relevance", num_words=1)
    assert table["word"].tolist() == ["tax", "goal"]
    assert table["score"][0] == pytest.approx(0.6 * np.log(0.4) + 0.4 * np.log(1.6))
    assert diagnostics.top_words(model, by="relevance", weight=1) == model.top_words()
    with pytest.raises(ValueError, match="not by 'tfidf'"):
        diagnostics.top_words(model, by="tfidf")
    with pytest.raises(ValueError, match="weight"):
        diagnostics.top_words(model, by="frex", weight=2)


@pytest.mark.parametrize("count", [1, 7, 50, 5000])
def test_top_words_settle_ties_as_the_model_does(count):
    model = with_topics(0.01 + np.random.default_rng(0).poisson(0.2, (3, 3000)))
    assert diagnostics.top_words(model, num_words=count) == model.top_words(count)


def test_similar_words():
    model = TopicModel.from_topics([[6, 3, 1, 0, 0], [0, 1, 3, 6, 0]], list("abcde"))
    table = diagnostics.similar_words(model, "a")
    assert table["word"].tolist() == ["b", "c", "d"]
    assert_allclose(table["js"], [jensenshannon([1, 0], q) ** 2 for q in ([3, 1], [1, 3], [0, 1])])
    with pytest.raises(ValueError, match="'z' is not in"):
        diagnostics.similar_words(model, "z")


@pytest.mark.parametrize("rows", [[[1, 2]], [[1, 2], [2, 1]], [[1, 2]] * 3, [[1]] * 2])
def test_degenerate_models_give_strict_json(rows):
    model = with_topics(rows)
    corpus = Corpus.from_counts(np.ones((1, model.num_words), int))
    tables = [diagnostics.topic_table(model, corpus), diagnostics.topic_map(model)]
    for table in *tables, diagnostics.topic_similarity(model), diagnostics.stability([model] * 2):
        parsed = json.loads(json.dumps(table.to_dict("records"), allow_nan=False))
        assert len(parsed) == len(rows)


def test_map_reproduces_distances_that_fit_in_a_plane():
    model = with_topics([[9, 1, 1], [1, 5, 1], [3, 3, 4], [9, 1, 1]])
    distances = pdist(model.topic_word, jensenshannon)
    assert_allclose(pdist(diagnostics.topic_map(model)[["x", "y"]]), distances, atol=1e-6)
    assert diagnostics.topic_similarity(model).loc[0, 1] == pytest.approx(
        1 - distances[0] ** 2 / np.log(2)
    )


def test_coherence_equals_gensims(recovered, small_blocks):
    gensim = pytest.importorskip("gensim")
    model, words = recovered.model, np.array(recovered.corpus.vocabulary)
    texts = [np.repeat(words, row).tolist() for row in recovered.counts]
    lists = [*model.top_words(10), [topic[2] for topic in model.top_words(3)] + ["w0"]]
    lists[-1][-1] = str(words[recovered.counts.sum(0) == 1][0])  # gives pairs that never meet
    small_blocks()
    ours = diagnostics.coherence(lists, recovered.corpus)
    pd.testing.assert_frame_equal(ours[:5], diagnostics.coherence(model, recovered.corpus))
    dictionary = gensim.corpora.Dictionary(texts)
    for column, name in {"npmi": "c_npmi", "umass": "u_mass", "c_v": "c_v"}.items():
        theirs = gensim.models.CoherenceModel(
            topics=lists,
            texts=texts,
            dictionary=dictionary,
            coherence=name,
            window_size=1000,
            processes=1,
        )
        assert_allclose(ours[column], theirs.get_coherence_per_topic(), atol=1e-6)


def test_coherence_with_absent_words_and_an_empty_document():
    corpus = Corpus.from_counts([[1, 2, 0, 0], [0, 0, 0, 0], [0, 0, 3, 0]], list("abcd"))
    table = diagnostics.coherence([["a", "b"], ["a", "d", "b", "new"], ["d", "new"], ["a"]], corpus)
    assert table["absent_words"].tolist() == ["", "d, new", "d, new", ""]
    for column in "npmi", "umass", "c_v":
        assert np.isfinite(table[column]).all()
        assert table[column][0] > table[column][1] > table[column][2]
    assert diagnostics.coherence([["a", "c"]], corpus, epsilon=0)["npmi"][0] == -1


def test_matching_undoes_a_shuffle_of_topics_and_words(recovered):
    model, order = recovered.model, [3, 0, 4, 1, 2]
    other = TopicModel.from_topics(model.topic_word[order, :2:-1], model.vocabulary[:2:-1])
    table = diagnostics.match_topics(model, other)
    assert table["match"].tolist() == np.argsort(order).tolist()
    assert table["recurs"].all()


def test_matching_is_optimal_where_greedy_is_not():
    model, other = (TopicModel.from_topics(t) for t in ([[5, 5], [2, 8]], [[4, 6], [8, 2]]))
    assert diagnostics.match_topics(model, other)["match"].tolist() == [1, 0]


def test_stability_finds_the_topic_that_others_lack(recovered):
    model, rng = recovered.model, np.random.default_rng(1)
    replaced = np.vstack([model.topic_word[:4], rng.dirichlet(np.full(200, 0.05))])
    others = [TopicModel.from_topics(t, model.vocabulary) for t in (replaced, replaced[:4])]
    table = diagnostics.stability([model, *others, model])
    assert_allclose(table["recurrence"], [1, 1, 1, 1, 1 / 3])
    assert table["stable"].tolist() == [True] * 4 + [False]
    assert diagnostics.match_topics(model, others[1])["match"][4] == -1
    with pytest.raises(ValueError, match="two models"):
        diagnostics.stability([model])
    with pytest.raises(ValueError, match="no word in common"):
        diagnostics.match_topics(model, TopicModel.from_topics(replaced))


def test_smoothing_alone_does_not_make_topics_recur():
    first, second = np.random.default_rng(0).dirichlet(np.full(500, 5.0), (2, 6))
    table = diagnostics.match_topics(TopicModel.from_topics(first), TopicModel.from_topics(second))
    assert table["js"].max() < 0.1
    assert not table["recurs"].any()


def test_describing_topics_needs_no_heavy_library():
    script = """
import sys
from ldavi import TopicModel, diagnostics
model = TopicModel.from_parameters([[1, 2]], [[1, 2, 3], [3, 2, 1]], 0.1, 0.1)
for by in diagnostics.RANKINGS:
    diagnostics.topic_table(model, by=by)
print(sorted({"jax", "arviz", "matplotlib"} & set(sys.modules)))
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.stdout == "[]\n", result.stderr
