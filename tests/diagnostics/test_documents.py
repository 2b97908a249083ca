import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.spatial.distance import cdist, jensenshannon

from ldavi import Corpus, TopicModel, diagnostics
from ldavi.corpus import prepare


def grouped(values, first_weight=None):
    """A two-topic model of one-token documents, with the metadata column "g"."""
    weight = np.full(len(values), 0.5) if first_weight is None else np.asarray(first_weight)
    model = TopicModel.from_parameters(np.c_[weight, 1 - weight], [[1], [1]], 0.1, 0.1)
    return model, Corpus.from_counts(np.ones((len(values), 1), int), metadata={"g": values})


def test_document_table(recovered):
    model, corpus = recovered.model.with_labels({1: "trade"}), recovered.corpus
    table = diagnostics.document_table(model, corpus)
    assert table["id"].tolist() == list(corpus.ids)
    pd.testing.assert_frame_equal(table[["side", "n"]], corpus.metadata)
    assert_allclose(table[list(model.labels)], model.doc_topic)
    assert_allclose(table["entropy"], stats.entropy(model.doc_topic, axis=1))
    assert table["main_topic"].tolist() == model.doc_topic.argmax(1).tolist()
    assert (table["main_label"] == "trade").equals(table["main_topic"] == 1)
    assert table.index[table["empty"]].tolist() == [7]
    assert_allclose(table.loc[7, list(model.labels)].tolist(), 0.2)
    terms = diagnostics.elbo_terms(model, corpus)
    assert table["elbo_per_token"] @ table["num_tokens"] == pytest.approx(terms.elbo + terms.kl_phi)


def test_metadata_and_labels_never_overwrite_a_column():
    metadata = pd.DataFrame({"id": ["=1+1"], "ldavi_id": [2], "entropy": ["x"], "topic 0": [None]})
    model = grouped([0])[0].with_labels({1: "empty"})
    corpus = Corpus.from_counts([[1]], ids=["doc"], metadata=metadata)
    table = diagnostics.document_table(model, corpus)
    assert table.columns.is_unique
    pd.testing.assert_frame_equal(table[metadata.columns], corpus.metadata)
    ours = ["ldavi_ldavi_id", "empty", "ldavi_topic 0", "ldavi_empty"]
    assert table.loc[0, ours].tolist() == ["doc", False, 0.5, 0.5]


def test_ids_that_came_from_the_metadata_are_not_repeated():
    corpus = Corpus.from_counts([[1]], ids=["7"], metadata={"id": [7]})
    assert diagnostics.document_table(grouped([0])[0], corpus).columns[:2].tolist() == [
        "id",
        "num_tokens",
    ]


def test_new_documents_are_inferred(recovered):
    new = recovered.corpus.subset(range(20))
    for model in (
        recovered.model,
        TopicModel.from_topics(recovered.truth.topic_word, new.vocabulary),
    ):
        table = diagnostics.document_table(model, new)
        assert_allclose(table[list(model.labels)], model.infer(new), atol=1e-6)
        assert ("elbo_per_token" in table) == model.is_variational


def test_top_and_similar_documents(recovered):
    model, corpus, mixes = recovered.model, recovered.corpus, recovered.model.doc_topic
    top = diagnostics.top_documents(model, corpus, num_docs=300)
    assert 7 not in top["row"].tolist()
    assert_allclose(top["weight"], -np.sort(-np.delete(mixes, 7, 0).T).ravel())
    assert_allclose(top["weight"], mixes[top["row"], top["topic"]])
    assert top["n"].tolist() == top["row"].tolist() == top["id"].str[1:].astype(int).tolist()
    similar = diagnostics.similar_documents(model, corpus, "d3", num_docs=4)
    distances = cdist(mixes[3:4], mixes, jensenshannon)[0] ** 2
    assert_allclose(similar["js"], np.sort(np.delete(distances, [3, 7]))[:4], atol=1e-12)
    assert_allclose(similar["js"], distances[similar["row"]], atol=1e-12)
    for missing in "nope", 300, -1:
        with pytest.raises(ValueError, match=str(missing)):
            diagnostics.similar_documents(model, corpus, missing)


@pytest.mark.parametrize(
    "diagnose",
    [
        diagnostics.document_table,
        diagnostics.topic_table,
        diagnostics.top_documents,
        lambda model, corpus: diagnostics.similar_documents(model, corpus, 5),
        lambda model, corpus: diagnostics.prevalence(model, corpus, "side"),
    ],
)
def test_a_store_in_small_blocks_gives_the_same_table(recovered, tmp_path, small_blocks, diagnose):
    whole = diagnose(recovered.model, recovered.corpus)
    store = prepare([recovered.corpus], tmp_path / "store")
    small_blocks()
    assert len(list(diagnostics.document_tables(recovered.model, store))) > 20
    pd.testing.assert_frame_equal(diagnose(recovered.model, store), whole, check_dtype=False)


def test_pieces_of_a_store_agree_on_columns_and_groups(tmp_path, small_blocks):
    records = [{"text": "apple pear", "g": value} for value in (1, 1, "1", "x")]
    records[3]["late"] = "only here"
    (tmp_path / "in.jsonl").write_text("\n".join(map(json.dumps, records)))
    store = prepare(tmp_path / "in.jsonl", tmp_path / "store", min_df=1, max_df=1.0)
    model = TopicModel.from_parameters(np.ones((4, 2)), np.ones((2, 2)), 1, 1, store.vocabulary)
    small_blocks()
    first, second = diagnostics.document_tables(model, store)
    assert first.columns.equals(second.columns)
    assert second["late"][3] == "only here"
    assert diagnostics.prevalence(model, store, "g")["num_docs"][::2].tolist() == [3, 1]
    diagnostics.top_documents(model, store)
    assert "metadata" not in vars(store)  # it was never read whole


def test_prevalence_is_the_group_mean_of_documents_with_tokens(recovered):
    table = diagnostics.prevalence(recovered.model, recovered.corpus, "side")
    sides = recovered.corpus.metadata["side"].drop(7)
    expected = pd.DataFrame(recovered.model.doc_topic).drop(7).groupby(sides).mean()
    assert_allclose(table.pivot(index="group", columns="topic", values="prevalence"), expected)
    assert table["num_docs"][::5].tolist() == sides.value_counts().sort_index().tolist()


@pytest.mark.parametrize("size", [200, 5500])
def test_intervals_have_the_width_of_the_standard_error(size):
    weight = np.sort(np.random.default_rng(0).beta(0.5, 0.5, size))
    row = diagnostics.prevalence(*grouped([1] * size, weight), "g", level=0.9).iloc[0]
    assert row["lower"] < weight.mean() < row["upper"]
    assert row["upper"] - row["lower"] == pytest.approx(2 * 1.645 * stats.sem(weight), rel=0.1)


@pytest.mark.parametrize(
    ("values", "bins", "groups", "sizes"),
    [
        (["10", "9", "", None, "10"], None, ["9", "10"], [1, 2]),
        (["b", "a", "b"], None, ["a", "b"], [1, 2]),
        ([2.0, np.nan, 1.0], None, [1, 2], [1, 1]),
        ([True, False, True], None, [False, True], [1, 2]),
        (pd.Categorical(["hi", "lo"], ["lo", "no", "hi"]), None, ["lo", "hi"], [1, 1]),
        (["0", "1", "10"], 2, [2.5, 7.5], [2, 1]),
        ([3, 3], 4, [3], [2]),
        (["2020-03-01", "2020-12-31T10:00", "2021-01-02"], "Y", ["2020", "2021"], [2, 1]),
        ([1999, None, 2001], "Y", ["1999", "2001"], [1, 1]),
        (pd.to_datetime(["2020-01-01", "2020-01-05"]), 2, ["2020-01-02", "2020-01-04"], [1, 1]),
    ],
)
def test_groups(values, bins, groups, sizes):
    table = diagnostics.prevalence(*grouped(values), "g", bins=bins, num_draws=10)[::2]
    is_date = table["group"].dtype.kind == "M"
    assert table["group"].tolist() == (list(pd.to_datetime(groups)) if is_date else groups)
    assert table["num_docs"].tolist() == sizes


@pytest.mark.parametrize(
    ("values", "options", "message"),
    [
        ([1], {"by": "year"}, r"'year'; there are \['g'\]"),
        ([None], {"by": "g"}, "has a value"),
        (["03/04/2020"], {"by": "g", "bins": "Y"}, "'03/04/2020' is not a date"),
        ([1], {"by": "g", "bins": "decade"}, "bins must be"),
        ([1], {"by": "g", "level": 95.0}, "level"),
        ([["a", "b"]], {"by": "g"}, "lists"),
        (range(2001), {"by": "g"}, "2,001 groups"),
    ],
)
def test_bad_groups(values, options, message):
    with pytest.raises(ValueError, match=message):
        diagnostics.prevalence(*grouped(values), **options)
