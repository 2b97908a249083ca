"""What the page holds, read from its JSON and checked against the model."""

import datetime
import json
import re
import tracemalloc
from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import ldavi
from ldavi import Corpus, TopicModel, diagnostics
from ldavi.corpus import prepare
from ldavi.report import Report, trends, words


def data_of(report):
    """Parsed strictly: NaN and Infinity are not JSON."""
    [text] = re.findall(r'<script id="data"[^>]*>(.*?)</script>', report.html, re.DOTALL)
    return json.loads(text, parse_constant=pytest.fail)


def ranked(data, topic, stop=-1):
    bars = data["bars"][topic]
    return [data["search"]["words"][bars["words"][slot]] for slot in bars["rankings"][stop]]


def text_of(quote):
    return "".join(piece if isinstance(piece, str) else piece[0] for piece in quote["pieces"])


def marked(quote):
    return [piece for piece in quote["pieces"] if not isinstance(piece, str)]


@pytest.fixture(scope="module")
def report(themed_model, themed):
    return Report(themed_model, themed)


@pytest.fixture(scope="module")
def data(report):
    return data_of(report)


def test_is_one_self_contained_file(report, tmp_path):
    report.save(tmp_path / "report.html")
    [path] = tmp_path.iterdir()
    page, links = path.read_text(encoding="utf-8"), []
    parser = HTMLParser()
    parser.handle_starttag = lambda _, pairs: links.extend(
        v for k, v in pairs if k in ("href", "src")
    )
    parser.feed(page)
    assert links == ["data:,"]
    assert not re.search(r"https?://|@import|@font-face|url\(|import\(|fetch\(", page)


def test_slider_stops_are_the_rankings_by_relevance(random_model):
    corpus = Corpus.from_counts(np.random.default_rng(0).poisson(0.3, (20, 900)))
    model = random_model(corpus, 6)
    data = data_of(Report(model))
    assert [ranked(data, topic) for topic in range(6)] == model.top_words(15)
    for stop in range(11):
        best = diagnostics.top_words(model, num_words=15, by="relevance", weight=stop / 10)
        assert [ranked(data, topic, stop) for topic in range(6)] == best


def test_search_index_is_the_share_of_a_words_tokens(data, themed_model, themed):
    index = data["search"]
    starts = np.cumsum([0, *index["sizes"]])
    assert sorted(index["words"]) == sorted(themed.vocabulary)
    for position, word in enumerate(index["words"]):
        column, entries = themed.vocabulary.index(word), slice(*starts[position : position + 2])
        tokens, shown = themed_model.topic_word_concentration[:, column], np.zeros(3)
        shown[index["topics"][entries]] = index["percents"][entries]
        np.testing.assert_allclose(shown, 100 * tokens / tokens.sum(), atol=2.1)
        assert index["counts"][position] == themed.counts[:, [column]].sum()


def test_a_capped_index_still_holds_every_word_with_a_bar(themed_model, monkeypatch):
    monkeypatch.setattr(words, "MAX_SEARCHED_WORDS", 2)
    monkeypatch.setattr(words, "NUM_BARS", 3)
    data = data_of(Report(themed_model))
    assert len(data["search"]["words"]) < themed_model.num_words
    assert [ranked(data, topic) for topic in range(3)] == themed_model.top_words(3)


def test_quotes_are_the_best_documents_with_their_q(data, themed_model, themed):
    for topic, quotes in enumerate(data["quotes"]):
        rows = [themed.ids.index(quote["id"]) for quote in quotes]
        weights = themed_model.doc_topic[:, topic]
        np.testing.assert_allclose(weights[rows], np.sort(weights)[:-5:-1])
        for row, quote in zip(rows, quotes, strict=True):
            [q] = themed_model.responsibilities(themed, [row])
            assert (text_of(quote), len(marked(quote))) == (themed.texts[row], 30)
            for word, color, percent in marked(quote):
                assert percent == round(100 * q.loc[word, quote["topics"][color][0]])
                assert q.loc[word].idxmax() == quote["topics"][color][0]


def test_a_long_text_is_cut_at_a_word_with_stems_marked(random_model):
    texts = ["😀 Sailing sails, and so on and so forth. " * 60, "Sail away."]
    corpus = Corpus.from_texts(texts, stem=True, language="en", min_df=1, max_df=1.0)
    quotes = data_of(Report(random_model(corpus, 1), corpus))["quotes"][0]
    shown = text_of(quotes[0]).removesuffix("\u00a0…")
    assert 400 < len(shown) < 600
    assert texts[0].startswith(shown)
    assert not texts[0][len(shown)].isalpha()
    assert {"Sailing", "sails"} <= {piece[0] for piece in marked(quotes[0])}


def test_half_an_emoji_does_not_stop_the_page_being_saved(random_model, tmp_path):
    corpus = Corpus.from_texts(["cut short \ud83d"], min_df=1, max_df=1.0)
    report = Report(random_model(corpus, 1), corpus)
    report.save(tmp_path / "report.html")
    assert text_of(data_of(report)["quotes"][0][0]) == corpus.texts[0]


def test_a_saved_model_without_its_tokenizer_still_quotes(themed, tmp_path):
    corpus = Corpus.from_texts(themed.texts, tokenizer=str.split, min_df=1, max_df=1.0)
    stored = replace(corpus, preprocessing=replace(corpus.preprocessing, function=None))
    ldavi.fit(corpus, 3).save(tmp_path / "model.ldavi")
    quote = data_of(Report(ldavi.load(tmp_path / "model.ldavi"), stored))["quotes"][0][0]
    assert text_of(quote) in themed.texts
    assert len(marked(quote)) > 20


def test_counts_alone_show_each_documents_commonest_words():
    corpus = Corpus.from_counts([[1, 0, 1500], [0, 0, 0]], ["a", "b", "c"])
    data = data_of(Report(ldavi.fit(corpus.subset([0]), 1), corpus))
    assert [text_of(quote).split() for quote in data["quotes"][0]] == [["c", "×1,500", "a"]]
    assert "empty documents" in [flag["name"] for flag in data["flags"]]


def test_no_quotes_leaves_out_texts_ids_and_textual_metadata(report, themed_model, themed):
    private = Report(themed_model, themed, quote_documents=False)
    for secret in "and then the", "letter-", "desk of":
        assert secret in report.html
        assert secret not in private.html
    assert "private-" not in report.html
    assert [trend["column"] for trend in data_of(private)["trends"]] == ["year"]


def test_trends_are_group_means(data, themed_model):
    year, desk = data["trends"]
    assert (year["kind"], year["groups"]) == ("numbers", list(range(2000, 2012)))
    expected = themed_model.doc_topic.reshape(12, 20, 3).mean(1).T
    np.testing.assert_allclose(year["prevalence"], expected, atol=1e-4)
    assert (desk["kind"], len(desk["groups"])) == ("names", 3)


DAYS = pd.date_range("2020-01-01", periods=240)
COLUMNS = {
    "text dates": (DAYS.strftime("%Y-%m-%d"), "dates"),
    "zoned dates": (DAYS.tz_localize("Asia/Tokyo"), "dates"),
    "date objects": (DAYS.date, "dates"),
    "months": (DAYS.to_period("M"), "dates"),
    "seasons": (["2019-20", "2020-21"] * 120, "names"),
    "price": (np.linspace(0, 1, 240), "numbers"),
    "mixed numbers": (pd.Series([1, 2.5, None] * 80, dtype=object), "codes"),
    "stars": (pd.array([1, 2, None, 5] * 60, "Int64"), "codes"),
    "topic": ([True, False] * 120, "names"),
    "row": (range(240), None),
    "category": (pd.Categorical(["b", "a", ""] * 80), "names"),
    "mixed": ([1, "a", ""] * 80, "names"),
    7: (["a", "b"] * 120, "names"),
    "userId": (range(240), None),
    "constant": (["a"] * 240, None),
    "missing": ([None] * 240, None),
    "infinite": ([np.inf, 1.0] * 120, None),
    "prose": (["word " * 30, "other " * 30] * 120, None),
    "lists": ([["a"], ["b"]] * 120, None),
    "arrays": ([np.arange(2), np.arange(3)] * 120, None),
    "jumble": ([datetime.date(2020, 1, 1), "soon"] * 120, None),
}


def test_any_metadata_is_plotted_or_passed_over(themed_model, themed, monkeypatch):
    monkeypatch.setattr(trends, "MAX_COLUMNS", len(COLUMNS))
    metadata = pd.DataFrame({name: values for name, (values, _) in COLUMNS.items()})
    metadata = pd.concat([metadata, metadata[["constant"]]], axis=1)
    corpus = Corpus.from_counts(themed.counts, themed.vocabulary, metadata=metadata)
    found = {trend["column"]: trend for trend in data_of(Report(themed_model, corpus))["trends"]}
    expected = {str(name): kind for name, (_, kind) in COLUMNS.items() if kind}
    assert {name: trend["kind"] for name, trend in found.items()} == expected
    assert found["months"]["groups"][0] == 1_577_836_800_000


def test_the_fit_and_the_call_that_repeats_it(data, themed_model, themed):
    terms = diagnostics.elbo_terms(themed_model, themed)
    for name, value in data["fit"]["terms"].items():
        assert value == pytest.approx(getattr(terms, name) / themed.num_tokens, rel=1e-4)
    assert data["run"]["read"] == str(themed.summary).splitlines()
    again = eval(data["run"]["call"], {"ldavi": ldavi, "corpus": themed})
    np.testing.assert_array_equal(again.topic_word, themed_model.topic_word)


def test_other_documents_are_inferred_and_the_trace_stays_in_totals(themed_model, themed):
    texts = ["apple banana zebra", "anchor boat", "alto bass chord"]
    data = data_of(Report(themed_model, texts))
    best = [text_of(quotes[0]) for quotes in data["quotes"]]
    assert best == [texts[row] for row in themed_model.infer(texts).argmax(0)]
    assert (data["fit"]["unit"], data["fit"]["terms"]["elbo"]) == ("nats", themed_model.elbo)
    assert "1 outside the vocabulary" in " ".join(data["run"]["read"])
    assert {flag["name"] for flag in data["flags"]} == {"absent words"}


def test_dead_and_duplicate_topics_and_an_unfinished_fit_are_flagged(themed_model):
    topics = themed_model.topic_word_concentration
    topics = np.vstack([topics, topics[1], np.full(topics.shape[1], 0.05)])
    model = TopicModel.from_parameters(np.ones((1, 5)), topics, 0.1, 0.05)
    flags = data_of(Report(replace(model, stop_reason="max_passes")))["flags"]
    expected = [("unfinished", []), ("duplicate", [1]), ("duplicate", [3]), ("dead", [4])]
    assert [(flag["name"], flag["topics"]) for flag in flags] == expected


@pytest.mark.parametrize(
    "table", [[[1]], [[1, 2, 3]], [[1, 0, 0], [0, 1, 0]], [[1, 2, 3]] * 2, [[1e-300, 1, 1e9]] * 3]
)
def test_one_topic_two_topics_and_copies_give_strict_json(table):
    model = TopicModel.from_topics(table)
    for corpus in None, np.ones((1, model.num_words)), np.zeros((2, model.num_words)):
        topics = data_of(Report(model, corpus))["topics"]
        assert [topic["number"] for topic in topics] == list(range(len(table)))
        assert np.abs([topic["circle"] for topic in topics]).max() <= 1


def test_a_store_gives_the_same_page(data, themed_model, themed, tmp_path):
    frame = themed.metadata.assign(id=list(themed.ids), text=list(themed.texts))
    store = prepare(frame, tmp_path / "store", text_column="text", min_df=1, max_df=1.0)
    stored = data_of(Report(themed_model, store))
    for part in "topics", "bars", "search", "trends", "quotes", "fit":
        assert stored[part] == data[part]


def test_a_large_store_is_sampled_and_never_loaded(random_model, tmp_path, monkeypatch):
    size = 40_000
    counts = sparse.random_array((size, 50), density=0.1, format="csr", rng=0).ceil()
    metadata = {"half": np.arange(size) // (size // 2), "note": "x" * 1000}
    store = prepare([Corpus.from_counts(counts, metadata=metadata)], tmp_path / "store")
    model = random_model(store, 2)
    monkeypatch.setattr(trends, "MAX_DOCS", 1000)
    Report(random_model(store.subset(slice(9)), 2), store.subset(slice(9)))  # imports come first
    tracemalloc.start()
    [trend] = data_of(Report(model, store))["trends"]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < size * 1000 / 2
    assert trend["sample"] == 1000
    expected = model.doc_topic.reshape(2, -1, 2).mean(1).T
    np.testing.assert_allclose(trend["prevalence"], expected, atol=0.06)


def test_wrong_input_is_named(themed_model, themed):
    with pytest.raises(ValueError, match="from_topics"):
        Report(themed_model.topic_word)
    with pytest.raises(ValueError, match="no documents"):
        Report(themed_model, themed.subset([]))
