import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from ldavi.corpus import Corpus, Preprocessing, align, read_corpus

TRAIN = Corpus.from_texts(["The apple and the pear", "A fig"])
MODEL = TRAIN.vocabulary, TRAIN.preprocessing
IDS_ONLY = ("0", "1", "2"), None


@pytest.mark.parametrize(
    ("documents", "unknown"),
    [
        ("Pear, the APPLE, pear and kiwi", 1),
        (["Pear, the APPLE, pear and kiwi"], 1),
        (pd.Series(["pear apple pear"]), 0),
        (np.array(["pear apple pear"]), 0),
        ([["Pear", "the", "apple", "pear", "kiwi"]], 1),
        ([[(0, 1), (2, 2)]], 0),
        ([[1, 0, 2]], 0),
        (np.array([[1.0, 0, 2]]), 0),
        (sparse.csr_matrix([[1, 0, 2]]), 0),
        (Corpus.from_counts([[1, 0, 2]]), 0),
        (Corpus.from_counts([[2, 7, 1]], ["pear", "kiwi", "apple"]), 7),
        (pd.DataFrame({"pear": [2], "kiwi": [1], "apple": [1]}), 1),
        (Corpus.from_texts(["pear apple pear kiwi"], stop_words=["pear"]), 1),
    ],
)
def test_every_kind_of_document_lands_on_the_models_words(documents, unknown):
    corpus = align(documents, *MODEL)
    assert corpus.vocabulary == ("apple", "fig", "pear")
    assert corpus.counts.toarray().tolist() == [[1, 0, 2]]
    assert corpus.summary.unknown_tokens == unknown


def test_a_matching_corpus_is_returned_itself_and_labels_survive_otherwise():
    assert align(TRAIN, *MODEL) is TRAIN
    other = Corpus.from_texts(["fig", "kiwi"], ids=["a", "b"], metadata={"year": [1, 2]})
    aligned = align(other, *MODEL)
    assert (aligned.ids, aligned.metadata["year"].tolist()) == (("a", "b"), [1, 2])
    assert align([], *MODEL).counts.shape == (0, 3)
    assert align(["", None], *MODEL).lengths.tolist() == [0, 0]


@pytest.mark.parametrize(
    ("documents", "model", "message"),
    [
        (np.ones((1, 4)), MODEL, "4 words and the model has 3"),
        (Corpus.from_tokens([["a", "b"]]), IDS_ONLY, "2 words and the model has 3"),
        ([[(3, 1)]], MODEL, "word id 3"),
        ("some text", IDS_ONLY, "only by id"),
        (pd.DataFrame({"text": ["apple"]}), MODEL, "text column"),
        (["apple", ["pear"]], MODEL, "list of tokens"),
    ],
)
def test_documents_that_cannot_be_matched_are_refused(documents, model, message):
    with pytest.raises(ValueError, match=message):
        align(documents, *model)


def test_text_reaches_a_model_that_was_made_from_tokens():
    train = Corpus.from_tokens([["C++", "Paris", "apple"]])
    corpus = align("C++ in Paris, Apple!", train.vocabulary, train.preprocessing)
    assert (corpus.counts.toarray().tolist(), corpus.summary.unknown_tokens) == ([[1, 1, 1]], 1)


def test_an_own_tokenizer_is_reused_and_never_silently_replaced():
    train = Corpus.from_texts(["C++|New York"], tokenizer=lambda text: text.split("|"))
    assert align("New York|x", train.vocabulary, train.preprocessing).num_tokens == 1
    loaded = Preprocessing.from_json(train.preprocessing.to_json())
    with pytest.raises(ValueError, match="your own tokenizer"):
        align("New York|x", train.vocabulary, loaded)
    assert align([["New York", "x"]], train.vocabulary, loaded).num_tokens == 1


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"a.txt": "the\nkiwi FIG\n"}, [[0, 0, 0], [0, 1, 0]]),
        ({"a.ldac": "1 1:4\n"}, [[0, 4, 0]]),
        ({"a.ldac": "2 0:3 1:4\n", "vocab.txt": "pear\nkiwi\n"}, [[0, 0, 3]]),
    ],
)
def test_files_are_read_over_a_models_vocabulary(tmp_path, files, expected):
    for name, content in files.items():
        (tmp_path / name).write_text(content)
    corpus = read_corpus(tmp_path / next(iter(files)), like=TRAIN)
    assert (corpus.vocabulary, corpus.counts.toarray().tolist()) == (TRAIN.vocabulary, expected)


def test_a_file_of_ids_must_fit_the_model(tmp_path):
    for name, content in {"a.ldac": "1 3:1\n", "a.uci": "1\n2\n1\n1 1 1\n"}.items():
        (tmp_path / name).write_text(content)
        with pytest.raises(ValueError, match="widths must be equal"):
            read_corpus(tmp_path / name, like=TRAIN)


def test_options_that_a_model_overrides_are_refused(tmp_path):
    (tmp_path / "a.txt").write_text("apple")
    with pytest.raises(ValueError, match="stem= would have no effect"):
        read_corpus(tmp_path / "a.txt", like=TRAIN, stem=True)
