import json
import shutil
import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse

from ldavi import storage
from ldavi.corpus import (
    Corpus,
    align,
    counting,
    documents,
    example_path,
    mapped,
    matrices,
    prepare,
    read_corpus,
)
from ldavi.corpus.readers import files

FIRST_FORMAT = Path(__file__).parent / "first_format_store"
SMALL = Corpus.from_texts(["red fox", "big owl"])
# Says when it is part of the way through, and then waits for its standard input to close.
STALLED_WRITER = """
import sys, numpy, ldavi.corpus
def blocks():
    yield numpy.ones((5, 3))
    print("writing", flush=True)
    sys.stdin.read()
ldavi.corpus.prepare(blocks(), sys.argv[1])
"""
# A limit on file size makes write() fail just as a full disk does.
CRAMPED_WRITER = """
import resource, sys, ldavi.corpus
resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
ldavi.corpus.prepare(ldavi.corpus.example_path(), sys.argv[1])
"""


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    folder = tmp_path_factory.mktemp("store")
    prepare(example_path(), folder)
    return read_corpus(example_path()), read_corpus(folder)


def stalled_writer(folder):
    command = [sys.executable, "-c", STALLED_WRITER, folder]
    process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    assert process.stdout.readline().strip() == b"writing"
    return process


def array_folders(folder):
    return list(folder.glob("arrays-*"))


def test_a_store_is_the_corpus_that_reading_gives(example):
    memory, stored = example
    assert (stored.counts != memory.counts).nnz == 0
    assert not stored.counts.data.flags.writeable
    for name in "vocabulary", "preprocessing", "summary", "fingerprint", "num_tokens":
        assert getattr(stored, name) == getattr(memory, name)
    assert (tuple(stored.ids), tuple(stored.texts)) == (memory.ids, memory.texts)
    assert stored.metadata.equals(memory.metadata)
    assert stored.lengths.tolist() == memory.lengths.tolist()


@pytest.mark.parametrize("limit", [0, 10**9])
def test_parts_of_a_store_are_those_of_the_corpus(example, limit, monkeypatch):
    monkeypatch.setattr(mapped, "IN_MEMORY", limit)
    memory, stored = (corpus.split(0.2)[1].subset(slice(5, 50)) for corpus in example)
    assert (stored.store is None) == bool(limit)
    assert (stored.fingerprint, stored.ids[:], stored.texts[-1]) == (
        memory.fingerprint,
        memory.ids,
        memory.texts[-1],
    )
    assert stored.metadata.equals(memory.metadata)


def test_a_store_is_aligned_without_being_loaded(example):
    model = Corpus.from_texts(example[0].texts[:50], stem=True)
    memory, stored = (align(corpus, model.vocabulary, model.preprocessing) for corpus in example)
    assert (stored.fingerprint, stored.summary) == (memory.fingerprint, memory.summary)
    assert not stored.counts.data.flags.writeable


def test_blocks_of_matrices_and_corpora_are_stored_in_order(tmp_path):
    blocks = [np.array([[1, 0]]), sparse.csr_array([[0.5, 3e9], [0, 0]])]
    stored = prepare(iter(blocks), tmp_path, vocabulary=["a", "b"])
    assert stored.counts.toarray().tolist() == [[1, 0], [0.5, 3e9], [0, 0]]
    assert (list(stored.ids), stored.texts, stored.metadata.shape) == (
        ["0", "1", "2"],
        None,
        (3, 0),
    )
    labelled = Corpus.from_counts([[1, 1]], ["a", "b"], ids=["x"], metadata={"n": [7]})
    plain = Corpus.from_counts([[2, 0]], ["a", "b"])
    again = prepare([plain, labelled, plain], tmp_path)
    assert (list(again.ids), again.metadata["n"].fillna(0).tolist()) == (["0", "x", "2"], [0, 7, 0])
    assert stored.counts[1, 0] == 0.5  # an open store outlives its replacement
    assert len(array_folders(tmp_path)) == 1


@pytest.mark.parametrize(
    ("blocks", "message"),
    [
        ([np.ones((1, 2)), np.ones((1, 3))], "3 columns"),
        ([np.ones((1, 2)), -np.ones((1, 2))], "-1"),
        ([SMALL, Corpus.from_texts(["elk"])], "one vocabulary"),
        ([np.ones((0, 2))], "no documents"),
    ],
)
def test_bad_input_leaves_the_earlier_store_whole(tmp_path, blocks, message):
    prepare(SMALL, tmp_path)
    with pytest.raises(ValueError, match=message):
        prepare(blocks, tmp_path)
    assert tuple(read_corpus(tmp_path).texts) == SMALL.texts
    assert len(array_folders(tmp_path)) == 1


def test_a_folder_of_other_files_is_never_written_to(tmp_path):
    (tmp_path / "thesis.txt").write_text("precious")
    with pytest.raises(ValueError, match="not a store"):
        prepare(SMALL, tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["thesis.txt"]


def test_a_store_inside_its_input_folder_is_not_input(tmp_path):
    (tmp_path / "a.txt").write_text("red fox")
    for _ in range(2):
        assert list(prepare(tmp_path, tmp_path / "store").ids) == ["a.txt"]


def test_a_live_writer_excludes_others_and_a_killed_one_leaves_the_earlier_store(tmp_path):
    prepare(SMALL, tmp_path)
    with stalled_writer(tmp_path) as process:
        with pytest.raises(ValueError, match="another process is writing"):
            prepare(SMALL, tmp_path)
        assert len(array_folders(tmp_path)) == 2
        process.kill()
    assert read_corpus(tmp_path).fingerprint == SMALL.fingerprint
    assert len(prepare([SMALL, SMALL], tmp_path)) == 4
    assert len(array_folders(tmp_path)) == 1


def test_a_half_written_store_says_so_and_can_be_prepared_again(tmp_path):
    with stalled_writer(tmp_path) as process:
        process.kill()
    with pytest.raises(ValueError, match="unfinished store"):
        read_corpus(tmp_path)
    assert prepare(SMALL, tmp_path).fingerprint == SMALL.fingerprint


def test_a_full_disk_is_an_error_that_leaves_the_earlier_store(tmp_path):
    prepare(SMALL, tmp_path)
    command = [sys.executable, "-c", CRAMPED_WRITER, tmp_path]
    errors = subprocess.run(command, capture_output=True, text=True).stderr
    assert errors.splitlines()[-1].endswith(f"File too large: '{tmp_path}'")
    assert read_corpus(tmp_path).fingerprint == SMALL.fingerprint
    assert len(array_folders(tmp_path)) == 1


def test_a_newer_store_is_neither_read_nor_replaced(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(storage, "VERSION", storage.VERSION + 1)
        prepare(SMALL, tmp_path)
    before = sorted(tmp_path.rglob("*"))
    for action in read_corpus, lambda folder: prepare(SMALL, folder):
        with pytest.raises(ValueError, match="upgrade ldavi"):
            action(tmp_path)
    assert sorted(tmp_path.rglob("*")) == before


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("*/indices.*", lambda data: b"\x7f" + data[1:]),
        ("*/data.*", lambda data: data[:-4]),
        ("*/texts.jsonl", lambda data: data[:-1]),
        ("store.ldavi", lambda data: data[:-30]),
    ],
)
def test_damage_is_found_on_opening(tmp_path, name, damage):
    prepare(SMALL, tmp_path)
    (path,) = tmp_path.glob(name)
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(ValueError, match="damaged"):
        read_corpus(tmp_path)


def test_a_store_of_the_first_format_still_opens(tmp_path):
    corpus = read_corpus(shutil.copytree(FIRST_FORMAT, tmp_path / "moved"))
    assert corpus.vocabulary == ("café", "fox", "red")
    assert corpus.counts.toarray().tolist() == [[0, 2, 1], [0, 0, 0], [1, 0, 1]]
    assert corpus.fingerprint == Corpus.from_counts(corpus.counts).fingerprint
    assert list(corpus.ids) == ["007", "008", "009"]
    assert corpus.texts[2] == "A red café"
    assert corpus.metadata["year"].tolist() == [1999, 2001, 2003]
    assert align("The FOX", corpus.vocabulary, corpus.preprocessing).num_tokens == 1


def test_memory_does_not_follow_the_number_of_documents(tmp_path, monkeypatch):
    for module, name in (files, "BLOCK"), (documents, "BATCH_SIZE"), (counting, "SPOOL_IN_MEMORY"):
        monkeypatch.setattr(module, name, 40_000)
    monkeypatch.setattr(matrices, "PIECE", 1000)

    def peak(num_docs):
        records = ({"id": n, "text": f"word{n % 50} " * 20, "n": n} for n in range(num_docs))
        (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, records)))
        tracemalloc.start()
        assert len(prepare(tmp_path / "a.jsonl", tmp_path / "store")) == num_docs
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    peak(10)  # loads the stop lists and the modules
    assert peak(15_000) < 1.2 * peak(1500)
