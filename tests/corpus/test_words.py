import json
import math
import sys
import unicodedata
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ldavi.corpus import (
    Corpus,
    Preprocessing,
    align,
    documents,
    encoding,
    example_corpus,
    lookup,
    phrases,
    read_words,
    segmenters,
    token_spans,
)
from ldavi.corpus.passages import cut_passages

KEEP_ALL = {"language": "none", "min_df": 1, "max_df": 1.0, "min_length": 1}
JAPANESE = ["猫が庭で魚を食べました。", "東京の会社は新しい電話を発売した。"]
CHINESE = ["我们的银行在北京发行了股票和基金。", "他喜欢猫，也喜欢足球比赛。"]


def words(text):
    return [word for _, _, word in token_spans(text, None)]


def bags(corpus):
    rows = corpus.counts.toarray()
    return [{corpus.vocabulary[word]: row[word] for word in row.nonzero()[0]} for row in rows]


@pytest.fixture(scope="module")
def speeches():
    return example_corpus().texts[::6]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("L'état d’urgence à Noël", "état urgence à noël"),
        ("हिन्दी भाषा किताब", "हिन्दी भाषा किताब"),
        ("ภาษา ไทย ที่นี่", "ภาษา ไทย ที่นี่"),
        ("STRASSE Straße ＡＢＣ ﬁne İzmir", "strasse strasse abc fine izmir"),
        ("Mary's dog won't, O’Brien", "mary dog won't o'brien"),
        ("hy\xadphen well-known a_b x\u200by", "hyphen well known a b x y"),
        ("12 3.5 1,000 mp3 1990s ½", "mp3 1990s"),
        ("see https://a.org/b?c=d, www.e.com or f.g@h.co.uk now", "see or now"),
        ('<p class="k">caf&eacute;<br/>R&amp;D</p><!-- no --><script>var x</script>', "café r d"),
        ("&lt;b&gt;bold&lt;/b&gt; \x1b[31mred\x1b[0m", "bold red"),
        ("@fox.red a@b.c@d.e " + "z" * 1001, "fox red d e"),
        ("if x<y and z>w", "if x y and z w"),
    ],
)
def test_what_counts_as_a_word(text, expected):
    assert words(text) == expected.split()
    assert bags(Corpus.from_texts([text], **KEEP_ALL)) == [Counter(expected.split())]


def test_composed_and_decomposed_spellings_share_an_id():
    texts = [unicodedata.normalize(form, "Café Việt") for form in ("NFC", "NFD")]
    assert bags(Corpus.from_texts(texts)) == [{"café": 1, "việt": 1}] * 2


PIECES = st.sampled_from(
    [
        *" \n'’.-—_\0é\u0301漢Σ1\ud800",
        "abcdefgh",
        "abcdefg",
        "Z",
        "ijklmnop",
        "<b>",
        "&amp;",
        "a@b.c",
    ]
)


@settings(max_examples=150, deadline=None, derandomize=True)
@given(st.lists(st.lists(PIECES | st.text(max_size=3)).map("".join), min_size=1), st.booleans())
def test_the_fast_paths_count_what_the_plain_tokeniser_finds(texts, in_bulk):
    texts = [*texts, "anchor", *texts]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(encoding, "MANY", 0 if in_bulk else math.inf)
        patch.setattr(encoding, "MAX_REMEMBERED", 5)
        patch.setattr(lookup, "BITS", 2)  # nearly every piece collides
        patch.setattr(documents, "BATCH_SIZE", 250)
        corpus = Corpus.from_texts(texts, **KEEP_ALL)
    assert bags(corpus) == [Counter(words(text)) for text in texts]


def test_counts_and_limits_equal_scikit_learns(speeches):
    from sklearn.feature_extraction.text import CountVectorizer

    texts = ["".join(c if c.isascii() and c.isalpha() else " " for c in text) for text in speeches]
    options = {"stop_words": ["the", "of"], "min_df": 3, "max_df": 0.4}
    vectorizer = CountVectorizer(**options)
    expected, corpus = vectorizer.fit_transform(texts), Corpus.from_texts(texts, **options)
    assert corpus.vocabulary == tuple(vectorizer.get_feature_names_out())
    assert (corpus.counts != expected).nnz == 0
    summary = corpus.summary
    dropped = summary.stop_tokens + summary.short_tokens + summary.rare_tokens
    assert corpus.num_tokens + dropped + summary.common_tokens == len(" ".join(texts).split())


@pytest.mark.parametrize(
    ("code", "text", "kept"),
    [
        ("en", "The war and the state are in the news, as is the computer", "war state computer"),
        ("de", "Der Staat und die Schule sind für das Recht in der Stadt", "staat schule recht"),
        ("fr", "Le chat et la souris sont dans les jardins de l'état", "chat souris état"),
        ("es", "El perro y la casa de los niños en el trabajo", "perro casa trabajo"),
        ("it", "Il gatto e la casa di un amico che non è per il mondo", "gatto casa mondo"),
        ("pt", "O gato e a casa do amigo não são para os livros da escola em um dia", "gato casa"),
        ("nl", "De kat en het huis van een vriend zijn niet op de markt", "kat huis markt"),
        ("sv", "Katten och huset är inte på ett berg som vi har för att bo", "katten huset"),
        ("pl", "Kot nie jest w domu, ale na dachu i się do nas patrzy", "kot dachu"),
        ("ru", "Война и мир не для нас, но он на стороне, как и Россия", "война россия"),
    ],
)
def test_the_language_is_recognised_and_only_its_stop_words_go(code, text, kept):
    corpus = Corpus.from_texts([text])
    assert corpus.preprocessing.languages == (code,)
    assert set(kept.split()) <= set(corpus.vocabulary)
    assert corpus.summary.stop_tokens >= 5


def test_a_second_language_late_in_the_corpus_loses_its_stop_words_too(speeches):
    german = (
        "Wir und sie sind mit der Regierung für die Steuer, das ist ein Ziel, zu dem es von uns"
    )
    corpus = Corpus.from_texts([*speeches, *[german] * 300])
    assert corpus.preprocessing.languages == ("en", "de")
    assert "steuer" in corpus.vocabulary
    assert not {"und", "the"} & set(corpus.vocabulary)


def test_content_words_that_are_another_languages_stop_words_stay():
    text = "state fine male press final total general mayor red"
    assert Corpus.from_texts([text]).num_tokens == 9


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, "cat die dog und"),
        ({"language": "German"}, "and cat dog of the"),
        ({"language": "en, de"}, "cat dog"),
        ({"extra_stop_words": ["CAT"]}, "die dog und"),
        ({"stop_words": ["dog", "und"]}, "and cat die of the"),
        ({"max_words": 1}, "cat"),
        ({"min_df": 1.0}, "cat"),
        ({"max_df": 1}, "die dog und"),
        ({"tokenizer": lambda text: text.upper().split(), "language": "en"}, "CAT DIE DOG UND"),
    ],
)
def test_options_choose_the_words(options, expected):
    texts = ["the cat and the dog of the die und", "cat"]
    assert Corpus.from_texts(texts, **options).vocabulary == tuple(expected.split())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"language": "klingon"}, "klingon"),
        ({"stop_words": "english"}, "list of words"),
        ({"min_df": -1}, "min_df"),
        ({"max_df": 2.5}, "max_df"),
        ({"phrases": 3}, "NPMI"),
        ({"min_df": 9}, "empty: min_df= dropped 2 tokens"),
        ({"stem": True}, "needs a language"),
        ({"stem": True, "language": "ko"}, "no stemmer for Korean"),
        ({"tokenizer": str.lower}, "list of tokens"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        Corpus.from_texts(["apple pear"], **options)


@pytest.mark.parametrize(
    "texts", [["apple pear"] * 2000, [f"word{row} item{row}" for row in range(2000)]]
)
def test_default_limits_give_way_before_they_gut_a_corpus(texts):
    assert Corpus.from_texts(texts).num_tokens == 4000


def test_missing_and_filtered_texts_keep_their_rows():
    corpus = Corpus.from_texts(["apple", None, "the", float("nan"), "pear"])
    assert corpus.lengths.tolist() == [1, 0, 0, 0, 1]
    assert "3 documents with no tokens" in str(corpus.summary)


def test_tokens_pass_through_unchanged_unless_asked():
    tokens = [["猫", "a", "The", "the", "New York", "42"], [], ["the"]]
    assert bags(Corpus.from_tokens(tokens)) == [Counter(row) for row in tokens]
    assert Corpus.from_tokens(tokens, min_df=2).vocabulary == ("the",)
    assert Corpus.from_tokens(tokens, language="en").vocabulary == ("42", "New York", "猫")


def test_a_stem_is_shown_by_its_commonest_spelling():
    corpus = Corpus.from_texts(["taxes taxes taxing", "tax running"], stem=True, language="en")
    assert bags(corpus) == [{"taxes": 3}, {"taxes": 1, "running": 1}]
    assert bags(align("taxed runs", corpus.vocabulary, corpus.preprocessing)) == bags(corpus)[1:]


def test_phrases_are_the_pairs_above_the_npmi_threshold():
    texts = (
        ["health care"] * 6 + ["health plan", "care", "care", "plan"] + ["x1. x2", "x3 of x4"] * 9
    )
    total = 17 + 36
    npmi = math.log((6 / total) / (7 / total * 8 / total)) / -math.log(6 / total)
    options = {"language": "en", "min_df": 1}
    below = Corpus.from_texts(texts, phrases=npmi - 0.001, **options)
    assert below.preprocessing.phrases == (("health", "care"),)
    assert bags(below)[5:7] == [{"health care": 1}, {"health": 1, "plan": 1}]
    assert Corpus.from_texts(texts, phrases=npmi + 0.001, **options).preprocessing.phrases == ()


def test_overlapping_phrases_are_joined_from_the_left():
    keys = phrases.pair_keys(np.array([0, 1, 2]), np.array([1, 2, 3]))
    joined = phrases.join_phrases(np.array([0, 1, 2, 3, -1, 1, 2, 3]), keys, first_id=10)
    assert joined.tolist() == [10, -1, 12, -1, -1, 11, -1, 3]


def test_common_phrases_survive_a_full_table_of_pairs(speeches, monkeypatch):
    monkeypatch.setattr(phrases, "MAX_PAIRS", 2000)
    monkeypatch.setattr(documents, "BATCH_SIZE", 50_000)
    vocabulary = Corpus.from_texts(speeches, phrases=True).vocabulary
    assert {"health care", "united states"} < set(vocabulary)


@pytest.mark.parametrize("options", [{}, {"stem": True}, {"stem": True, "phrases": True}])
def test_saved_preprocessing_reproduces_the_training_counts_and_spans(speeches, options):
    corpus = Corpus.from_texts(speeches, **options)
    rules = Preprocessing.from_json(json.loads(json.dumps(corpus.preprocessing.to_json())))
    assert rules == corpus.preprocessing
    again = align(speeches, corpus.vocabulary, rules)
    assert again.fingerprint == corpus.fingerprint
    summary = corpus.summary
    assert again.summary.unknown_tokens == summary.rare_tokens + summary.common_tokens
    for text, bag in zip(speeches[:20], bags(corpus), strict=False):
        assert Counter(word for *_, word in token_spans(text, rules, corpus.vocabulary)) == bag


def test_spans_point_into_the_raw_text():
    text = "<i>Die</i> Straße &amp; caf&eacute; 3"
    found = [(text[start:end], word) for start, end, word in token_spans(text, None)]
    assert found == [("Die", "die"), ("Straße", "strasse"), ("caf&eacute;", "café")]


@pytest.mark.parametrize(
    ("texts", "code", "kept", "dropped"),
    [
        (JAPANESE, "ja", "猫 魚 食べる 東京 会社", "が を の た"),
        (CHINESE, "zh", "猫 银行 北京 股票", "的 了 我们"),
    ],
)
def test_unspaced_text_is_segmented_into_content_words(texts, code, kept, dropped):
    corpus = Corpus.from_texts(texts)
    assert corpus.preprocessing.tokenizer == code
    assert set(kept.split()) <= set(corpus.vocabulary)
    assert not set(dropped.split()) & set(corpus.vocabulary)
    long = "".join(texts).replace("。", "") * 1000  # past the bytes that Sudachi takes at once
    spans = [span for span in token_spans(long, corpus.preprocessing) if span[2] == "猫"]
    assert [long[start:end] for start, end, _ in spans] == ["猫"] * 1000


@pytest.mark.parametrize(
    ("texts", "module", "extra"), [(JAPANESE, "sudachipy", "ja"), (CHINESE, "rjieba", "zh")]
)
def test_a_missing_segmenter_gives_the_install_command(texts, module, extra, monkeypatch):
    monkeypatch.setitem(sys.modules, module, None)
    segmenters._sudachi.cache_clear()
    with pytest.raises(ValueError, match=rf"pip install 'ldavi\[{extra}\]'"):
        Corpus.from_texts(texts)
    assert Corpus.from_texts(["猫 喜欢 鱼", "狗 骨头 公园"]).num_tokens == 6  # already spaced


def test_unspaced_text_is_never_counted_as_whole_sentences(monkeypatch):
    with pytest.raises(ValueError, match="pip install pythainlp"):
        Corpus.from_texts(["ภาษาไทยเป็นภาษาที่มีระดับเสียงของคำแน่นอน"])
    monkeypatch.setattr(documents, "BATCH_SIZE", 1)
    with pytest.raises(ValueError, match="language=ja"):
        Corpus.from_texts(["English first", *JAPANESE * 5])


@settings(max_examples=100, deadline=None, derandomize=True)
@given(
    st.lists(st.sampled_from(["a ", "bc ", "d. ", "\n\n", "e\n"]), max_size=60), st.integers(1, 6)
)
def test_passages_lose_no_word_and_are_long_enough(pieces, size):
    text = "".join(pieces)
    passages = [passage.split() for passage in cut_passages(text, size)]
    assert sum(passages, []) == text.split()
    assert min(map(len, passages)) >= min(size, len(text.split()))


def test_passages_end_with_paragraphs_and_keep_their_metadata():
    text = "red fox. big owl\n\nold elk tan yak\n\nshy bat"
    corpus = Corpus.from_texts([text, ""], ids=["ab", "c"], metadata={"n": [1, 2]}, passage_words=2)
    assert corpus.texts == ("red fox. big owl", "old elk tan yak", "shy bat", "")
    assert corpus.ids == ("ab#1", "ab#2", "ab#3", "c#1")
    assert corpus.metadata["n"].tolist() == [1, 1, 1, 2]


@pytest.mark.parametrize("option", ["stop_words", "extra_stop_words"])
def test_stop_words_are_split_as_the_text_is(option):
    text = "Mr. Jane Doe's COVID-19 budget: l'état, tax, army"
    entries = ["Mr.", "Jane Doe's", "covid-19", "l'état", '"tax";"army"']
    assert Corpus.from_texts([text], **{option: entries}).vocabulary == ("budget",)
    given = Corpus.from_tokens([["new york", "new"]], **{option: ["new york"]})
    assert given.vocabulary == ("new",)


def test_a_file_of_stop_words_may_have_comments(tmp_path):
    path = tmp_path / "stop.txt"
    path.write_text("# budget words\nme  | object form\n | more\n\n#tag\nc# \ntax # too common\n")
    assert read_words(path) == ["me", "#tag", "c#", "tax"]


def test_japanese_text_is_segmented_for_a_vocabulary_made_elsewhere():
    words = "映画", "監督", "東京", "試合"
    texts = ["東京で映画の監督が新しい映画について語った。", "映画 東京都庁 試合"]
    assert align(texts, words).counts.toarray().tolist() == [[2, 1, 1, 0], [1, 0, 0, 1]]
