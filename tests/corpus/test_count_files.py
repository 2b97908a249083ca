import random

import numpy as np
import pytest
import scipy.io
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy import sparse

from ldavi.corpus import Corpus, matrices, read_corpus, write_corpus
from ldavi.corpus.readers import files

DENSE = np.array([[1, 0, 2], [0, 0, 0], [0, 5, 1], [0, 0, 0]])
WORDS = ("a", "health care", "猫")
BANNER = "%%MatrixMarket matrix coordinate real general\n"
COUNTS = st.sampled_from([0, 0, 0, 1, 3, 0.1, 1e-7, 3e9])


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    arrays(float, array_shapes(min_dims=2, max_dims=2, max_side=8), elements=COUNTS),
    st.sampled_from(["a.ldac", "a.dat.gz", "docword.a.txt.gz", "a.uci", "a.mm", "A.MTX"]),
)
def test_what_is_written_is_read_back(tmp_path_factory, dense, name):
    corpus = Corpus.from_counts(dense, [f"wörd {n}" for n in range(dense.shape[1])])
    path = tmp_path_factory.mktemp("counts") / name
    write_corpus(corpus, path)
    for source in path, path.parent:
        again = read_corpus(source)
        assert (again.counts.toarray().tolist(), again.vocabulary) == (
            dense.tolist(),
            corpus.vocabulary,
        )


@pytest.mark.parametrize(("name", "kind"), [("a.ldac", "Blei"), ("a.uci", "Uci"), ("a.mm", "Mm")])
def test_gensim_reads_our_files_and_we_read_its(tmp_path, name, kind):
    from gensim import corpora

    theirs, path = getattr(corpora, f"{kind}Corpus"), str(tmp_path / name)
    bags = [
        [(word, count) for word, count in enumerate(row) if count] for row in DENSE[:3].tolist()
    ]
    write_corpus(Corpus.from_counts(DENSE[:3], WORDS), path)
    assert list(theirs(path)) == bags
    theirs.serialize(path, bags, id2word=dict(enumerate(WORDS)))
    corpus = read_corpus(path)
    assert (corpus.counts.toarray().tolist(), corpus.vocabulary) == (DENSE[:3].tolist(), WORDS)


@pytest.mark.parametrize(
    ("matrix", "options"),
    [
        (sparse.csc_array(DENSE), {}),
        (DENSE, {}),
        (sparse.coo_array(DENSE.T @ DENSE), {"symmetry": "symmetric"}),
        (sparse.coo_array(DENSE.clip(max=1)), {"field": "pattern", "comment": "a note"}),
    ],
)
def test_matrix_market_as_scipy_writes_it(tmp_path, matrix, options):
    scipy.io.mmwrite(tmp_path / "a.mtx", matrix, **options)
    assert (read_corpus(tmp_path / "a.mtx").counts != sparse.csr_array(matrix)).nnz == 0


def test_a_term_document_matrix_is_turned_round(tmp_path):
    scipy.io.mmwrite(tmp_path / "a.mtx", sparse.coo_array(DENSE.T))
    assert (
        read_corpus(tmp_path / "a.mtx", vocabulary=WORDS).counts.toarray().tolist()
        == DENSE.tolist()
    )


def test_shuffled_and_repeated_entries_are_merged_across_blocks(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "BLOCK", 200)
    monkeypatch.setattr(matrices, "PIECE", 16)
    entries = np.random.default_rng(0).integers(1, [40, 10, 4], (500, 3))
    np.savetxt(tmp_path / "a.uci", entries, "%d", header="45\n9\n500", comments="")
    expected = np.zeros((45, 9))
    np.add.at(expected, (entries[:, 0] - 1, entries[:, 1] - 1), entries[:, 2])
    assert read_corpus(tmp_path / "a.uci").counts.toarray().tolist() == expected.tolist()


@pytest.mark.parametrize(
    ("name", "vocabulary", "content"),
    [
        ("ap.dat", "vocab.txt", "a\r\nhealth care\r\n猫\r\n\r\n"),
        ("ap.ldac", "ap.tokens", "a\nhealth care\n猫"),
        ("docword.kos.txt", "vocab.kos.txt", "a\nhealth care\n猫\nspare\n"),
        ("wiki_bow.mm", "wiki_wordids.txt", "4\n2\t猫\t2\n0\ta\t1\n1\thealth care\t1\n"),
    ],
)
def test_the_vocabulary_is_found_where_custom_puts_it(tmp_path, name, vocabulary, content):
    write_corpus(Corpus.from_counts(DENSE), tmp_path / name)
    (own,) = set(tmp_path.iterdir()) - {tmp_path / name}
    own.unlink()
    assert read_corpus(tmp_path / name).vocabulary == ("0", "1", "2")
    (tmp_path / vocabulary).write_bytes(content.encode())
    assert read_corpus(tmp_path / name).vocabulary == WORDS


def test_npz_is_read_and_its_indices_are_not_trusted(tmp_path):
    sparse.save_npz(tmp_path / "a.npz", sparse.csc_matrix(DENSE))
    assert read_corpus(tmp_path / "a.npz").counts.toarray().tolist() == DENSE.tolist()
    np.savez(tmp_path / "a.npz", format="csc", shape=(1, 1), data=[1], indices=[99], indptr=[0, 1])
    with pytest.raises(ValueError, match="id 99"):
        read_corpus(tmp_path / "a.npz")


@pytest.mark.parametrize(
    ("name", "content", "vocabulary", "message"),
    [
        ("a.ldac", "1 0:1\n2 0:1\n", None, "line 2: 2 entries are declared, and 1 follow"),
        ("a.ldac", "1 0:1\n\n1 2:1\n", "a\nb\n", "line 3: word id 2"),
        ("a.ldac", "1 0:-1\n", None, "line 1: .*-1"),
        ("a.ldac", "1 99999999999:1\n", None, "word id 99999999999"),
        ("a.dat", "some words\n", None, "line 1: 'some words' is not LDA-C"),
        ("a.ldac", "1 0:1\n", "a\n\nb\n", "line 2: the line is blank"),
        ("a.ldac", "1 0:1\n", "a\nb\na\n", "line 3: 'a' is also on line 1"),
        ("a.uci", "2\n2\n3\n1 1 1\n2 2 1\n", None, "declares 3 entries, and has only 2"),
        ("a.uci", "2\n2\n2\n1 1 1\n0 2 1\n", None, "line 5: '0 2 1'"),
        ("a.uci", "3\n2\n1\n1 1 1\n", "a\n", "2 words and its vocabulary only 1"),
        ("a.uci", "2000000000\n2\n1\n1 1 1\n", None, "declares 2,000,000,000 documents"),
        ("a.mm", BANNER + "1 99999999999 1\n1 1 1\n", None, "declares 99,999,999,999 words"),
        ("a.mm", BANNER + "1 1 1\n1 1 nan\n", None, "line 3"),
        ("a.mm", BANNER.replace("real", "complex"), None, "line 1: expected a banner"),
        ("a.npz", "junk", None, "scipy sparse matrix"),
    ],
)
def test_faults_are_named(tmp_path, name, content, vocabulary, message):
    (tmp_path / name).write_text(content)
    if vocabulary:
        (tmp_path / "vocab.txt").write_text(vocabulary)
    with pytest.raises(ValueError, match=message):
        read_corpus(tmp_path / name)


def test_counts_are_never_filtered_nor_written_ambiguously(tmp_path):
    (tmp_path / "a.ldac").write_text("1 0:1\n")
    with pytest.raises(ValueError, match="min_df= would have no effect"):
        read_corpus(tmp_path / "a.ldac", min_df=2)
    with pytest.raises(ValueError, match="cannot stand on a line"):
        write_corpus(Corpus.from_tokens([["two\nlines"]]), tmp_path / "a.ldac")
    assert (tmp_path / "a.ldac").read_text() == "1 0:1\n"


SEEDS = {
    "a.ldac": "2 0:1 2:2\n0\n1 1:0.5\n",
    "a.uci": "2\n3\n2\n1 1 1\n2 3 4\n",
    "a.mm": BANNER + "% note\n2 3 2\n1 1 1\n2 3 4\n",
    "b.mm": "%%MatrixMarket matrix array real general\n2 1\n1\n4\n",
    "a.mallet": "d1 x red fox\nd2\ty\tbig owl\n",
    "a.csv": 'Title\n\nid,n,text\n1,2,"red, fox"\n2,3,big owl\n',
    "a.tsv": '1\tred fox and elk\n2\t"big" owl and yak\n',
    "a.json": '{"columns": ["text"], "data": [["red fox"]], "a": {"b": [{"text": "owl"}]}}',
    "a.jsonl": '{"id": 1, "text": ["red", "fox"]}\n{"text": {"a": null}}\n',
    "a.txt": "red fox\n<b>big</b> &amp; owl\n",
}
SPLICES = [*'\n\r\t ,;:"\\[]{}-.e%0\0é', "", "999", "1e999", "nan", "null", "9" * 30, "٣", "²"]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", SEEDS)
def test_mutated_files_give_a_corpus_or_a_value_error(tmp_path, name):
    generator, refused = random.Random(name), 0
    for _ in range(250):
        content = SEEDS[name]
        for _ in range(generator.randint(1, 3)):
            start = generator.randrange(len(content) + 1)
            end = start + generator.choice([0, 1, 1, 4, 99])
            content = content[:start] + generator.choice(SPLICES) + content[end:]
        (tmp_path / name).write_bytes(content.encode())
        try:
            corpus = read_corpus(tmp_path / name, encoding="utf-8")
        except ValueError:
            refused += 1
            continue
        corpus.counts.check_format()
        assert corpus.counts.shape == (len(corpus.ids), len(corpus.vocabulary))
        assert len(corpus.metadata) == len(corpus)
        assert np.all(corpus.counts.data > 0)
    assert 0 < refused < 250
