import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from ldavi.corpus import Corpus, example_corpus, matrices, read_corpus

DENSE = np.array([[1, 0, 2], [0, 0, 0], [0, 5, 1]])


@pytest.mark.parametrize(
    "form", [np.asarray, np.ndarray.tolist, sparse.csr_matrix, sparse.csc_array, sparse.coo_array]
)
@pytest.mark.parametrize("dtype", ["uint8", "int64", "float32"])
def test_every_form_of_one_matrix_gives_one_corpus(form, dtype):
    corpus = Corpus.from_counts(form(DENSE.astype(dtype)))
    assert corpus.counts.toarray().tolist() == DENSE.tolist()
    assert corpus.vocabulary == corpus.ids == ("0", "1", "2")
    assert (len(corpus), corpus.num_tokens, corpus.summary.empty_docs) == (3, 9, 1)
    assert corpus.metadata.shape == (3, 0)
    assert corpus.fingerprint == Corpus.from_counts(DENSE).fingerprint


def test_the_fingerprint_sees_counts_words_rows_and_width():
    others = [DENSE, DENSE * 2, DENSE[:, ::-1], DENSE[[1, 0, 2]], np.pad(DENSE, ((0, 0), (0, 1)))]
    assert len({Corpus.from_counts(other).fingerprint for other in others}) == len(others)


def test_a_clean_matrix_is_shared_and_a_messy_one_is_left_untouched():
    clean = sparse.csr_array(DENSE)
    assert np.shares_memory(Corpus.from_counts(clean).counts.data, clean.data)
    messy = sparse.csr_array(([1, 2, 0, 3], [2, 0, 1, 2], [0, 4]), shape=(1, 3))
    counts = Corpus.from_counts(messy).counts
    assert (counts.indices.tolist(), counts.data.tolist()) == ([0, 2], [2, 4])
    assert messy.indices.tolist() == [2, 0, 1, 2]


def test_totals_are_exact_across_blocks_and_past_32_bits(monkeypatch):
    monkeypatch.setattr(matrices, "PIECE", 4)
    dense = (np.random.default_rng(0).integers(0, 3, (30, 7)) * 10**9).astype(np.int32)
    corpus = Corpus.from_counts(dense)
    assert corpus.lengths.tolist() == dense.sum(1, np.int64).tolist()
    assert corpus.word_counts.tolist() == dense.sum(0, np.int64).tolist()
    assert Corpus.from_counts([[0.5, 0.25]]).num_tokens == 0.75


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([[1, -2]],), "-2"),
        (([[1, np.nan]],), "nan"),
        (([[np.inf, 1]],), "inf"),
        (([1, 2],), "matrix"),
        (([["a"]],), "numbers"),
        ((DENSE, ["a", "b"]), "3 columns"),
        ((DENSE, ["a", "b", "a"]), "repeats the word 'a'"),
        ((DENSE, {"a": 0, "b": 1, "c": 5}), "id 2"),
        (([[(7, 1)]], ["a"]), "word id 7"),
        (([[(-1, 1)]],), "word id -1"),
        ((sparse.csr_array(([1], [9], [0, 1]), shape=(1, 3)),), "word id 9"),
    ],
)
def test_bad_counts_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        Corpus.from_counts(*arguments)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Corpus.from_texts("one text"), "one item per document"),
        (lambda: Corpus.from_texts(["fine", 3]), "document 1 is a int"),
        (lambda: Corpus.from_texts([]), "no documents"),
        (lambda: Corpus.from_tokens(["not tokens"]), "list of tokens"),
        (lambda: Corpus.from_tokens([[["nested"]]]), "token must be a string"),
        (lambda: Corpus.from_counts(DENSE, ids=["a"]), "1 ids for 3"),
        (lambda: Corpus.from_counts(DENSE).subset([3]), "row 3"),
        (lambda: Corpus.from_counts(DENSE).split(1.5), "1.5"),
        (lambda: Corpus.from_counts([[1]]).split(), "at least 2"),
    ],
)
def test_other_bad_arguments_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize("read", [Corpus.from_counts, read_corpus])
def test_output_of_scikit_learn_and_gensim(read):
    from gensim.corpora import Dictionary
    from sklearn.feature_extraction.text import CountVectorizer

    texts = ["pear apple pear", "", "fig apple"]
    expected = [{"apple": 1, "pear": 2}, {}, {"apple": 1, "fig": 1}]
    vectorizer, dictionary = CountVectorizer(), Dictionary(text.split() for text in texts)
    matrix = vectorizer.fit_transform(texts)
    for counts, vocabulary in [
        (matrix, vectorizer),
        (matrix, vectorizer.vocabulary_),
        ([dictionary.doc2bow(text.split()) for text in texts], dictionary),
    ]:
        corpus = read(counts, vocabulary=vocabulary)
        rows = pd.DataFrame(corpus.counts.toarray(), columns=corpus.vocabulary).to_dict("records")
        assert [{word: n for word, n in row.items() if n} for row in rows] == expected


def test_a_split_partitions_the_documents_with_all_that_belongs_to_them():
    texts = [f"word{row} common" for row in range(18)]
    corpus = Corpus.from_texts(texts, metadata={"row": range(18)})
    train, test = corpus.split(0.25, seed=1)
    assert (len(train), len(test)) == (14, 4)
    assert sorted([*train.ids, *test.ids], key=int) == list(corpus.ids)
    rows = test.metadata["row"].tolist()
    assert rows == sorted(rows) == list(map(int, test.ids))
    assert list(test.texts) == [texts[row] for row in rows]
    assert (test.counts != corpus.counts[rows]).nnz == 0
    assert corpus.split(0.25, seed=1)[1].ids == test.ids != corpus.split(0.25, seed=2)[1].ids
    assert corpus.subset(slice(2, 4)).ids == corpus.subset([2, -15]).ids == ("2", "3")


def test_the_example_is_passages_of_real_addresses():
    corpus = example_corpus()
    assert 2500 < len(corpus) == len(set(corpus.ids)) < 2900
    assert list(corpus.metadata) == ["president", "party", "year"]
    assert corpus.metadata["year"].min() == 1946
    assert min(len(text.split()) for text in corpus.texts) >= 120
    assert {"congress", "soviet", "medicare"} < set(corpus.vocabulary)


def test_counting_loads_no_slow_library_and_ignores_the_hash_seed():
    script = (
        "import sys, ldavi; c = ldavi.example_corpus(); print(c.fingerprint, c.vocabulary[::500]);"
        "assert not {'jax', 'pandas', 'chardet', 'rich'} & set(sys.modules)"
    )
    outputs = {
        subprocess.check_output([sys.executable, "-c", script], env={"PYTHONHASHSEED": seed})
        for seed in "12"
    }
    assert len(outputs) == 1


def test_a_notebook_shows_the_summary_and_words_as_text():
    corpus = Corpus.from_tokens([["<script>", "<script>", "tax"], []])
    page = corpus._repr_html_()
    assert "2 documents, 2 words, 3 tokens" in page
    assert "words: &lt;script&gt;, tax" in page
    shown = []
    corpus.summary._repr_pretty_(SimpleNamespace(text=shown.append), False)
    assert shown == [str(corpus.summary)]
