"""`ldavi fit`, `demo` and `prepare`: what they write, print and refuse."""

import csv
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ldavi
from ldavi import diagnostics

FILES = ["documents.csv", "model.ldavi", "report.html", "topics.csv", "trace.csv"]


def rows(path):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_the_files_are_those_of_the_library(fitted_folder, texts):
    assert sorted(path.name for path in fitted_folder.iterdir()) == FILES
    expected, model = ldavi.fit(ldavi.read_corpus(texts), 3), ldavi.load(fitted_folder / FILES[1])
    np.testing.assert_array_equal(model.topic_word, expected.topic_word)
    documents, topics, trace = (pd.read_csv(fitted_folder / FILES[n]) for n in (0, 3, 4))
    np.testing.assert_allclose(documents.iloc[:, -3:], expected.doc_topic, atol=1e-8)
    assert topics["topic"].tolist() == [0, 1, 2]
    assert topics["top_words"].tolist() == [", ".join(row) for row in expected.top_words()]
    np.testing.assert_allclose(trace["elbo"], expected.trace.elbo)


def test_documents_keep_their_columns_and_no_text_is_a_formula(fitted_folder):
    assert (fitted_folder / "documents.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    found = rows(fitted_folder / "documents.csv")
    assert [row["id"] for row in found] == [f"{row:03}" for row in range(90)]
    notes = ["'=1+1", "'@SUM(A1)", "-5", "café 日本", 'a "b",\nc', "'+cmd"]
    assert [row["note"] for row in found[:6]] == notes


def test_documents_written_in_pieces_are_the_same(run, texts, fitted_folder, monkeypatch):
    monkeypatch.setattr("ldavi.diagnostics.blocks.BLOCK_ENTRIES", 100)
    assert run("fit", texts, "-k", 3, "-o", "out").status == 0
    pieces, whole = (pd.read_csv(each / "documents.csv") for each in (Path("out"), fitted_folder))
    pd.testing.assert_frame_equal(pieces, whole, rtol=1e-5)


def test_the_demo_prints_the_bound_and_can_be_run_twice(run, contents):
    first = run("demo")
    model, before = ldavi.load("ldavi-demo/model.ldavi"), contents(Path("ldavi-demo"))
    terms = diagnostics.elbo_terms(model, ldavi.example_corpus())
    for name in "elbo", "log_likelihood", "kl_z", "kl_theta", "kl_phi":
        assert f"{getattr(terms, name) / terms.num_tokens:.3f}" in first.out
    for line, words, topic in zip(
        first.out.splitlines()[1:], model.top_words(), model.topic_word, strict=False
    ):
        assert line.endswith(f"{-topic @ np.log(topic):.3f}  {', '.join(words)}")
    assert "2,658 documents" in first.err
    assert "\x1b" not in first.out + first.err
    assert run("demo").out == first.out
    assert contents(Path("ldavi-demo")) == before
    assert sorted(contents(Path("ldavi-demo-2"))) == FILES


def test_options_reach_the_library(run, texts):
    Path("stop.txt").write_text("navy\n")
    options = "--alpha 0.1,0.2,0.3 --seed 4 --effort 0.5 --kl-weight theta=2 --tol 0.01"
    options += " --min-df 2 --max-df 1.0"
    words = "--extra-stop-words", "nurse, clinic", "--extra-stop-words", "@stop.txt"
    result = run(
        "fit", texts, "-k", 3, *options.split(), *words, "--seed-words", "war=army,treaty", "--json"
    ).json
    corpus = ldavi.read_corpus(
        texts, min_df=2, max_df=1.0, extra_stop_words=["nurse", "clinic", "navy"]
    )
    settings = {"seed": 4, "effort": 0.5, "kl_weight": {"theta": 2}, "tol": 0.01}
    expected = ldavi.fit(
        corpus, 3, alpha=[0.1, 0.2, 0.3], seed_words={"war": ["army", "treaty"]}, **settings
    )
    assert ldavi.load("ldavi-out/model.ldavi").settings == expected.settings
    assert result["elbo"] == expected.elbo
    assert result["topics"][0]["label"] == "war"
    assert "missile" in result["topics"][0]["top_words"].split(", ")[:5]


@pytest.mark.parametrize("options", ["-k 1", "-k 12 --alpha auto --eta auto", "-k 2 --method ml"])
def test_odd_fits_go_through_every_command(run, options):
    Path("few.txt").write_text("apples pears\n\napples plums\n")
    assert run("fit", "few.txt", *options.split(), "-o", "out", "--json").json["topics"]
    assert run("topics", "out", "--json").json[0]["topic"] == 0
    assert "gap" in run("diagnose", "out", "few.txt", "--json").json
    assert run("diagnose", "out", "few.txt").status == 0
    assert run("compare", "out", "out", "--json").json[0]["js"] == pytest.approx(0, abs=1e-6)


def test_a_warning_is_one_line_and_names_the_option(run):
    Path("few.csv").write_text("id,text\na,apples pears\nb,the\nc,apples plums\n")
    result = run("fit", "few.csv", "-k", 2, "--max-passes", 2)
    first, second = (line for line in result.err.splitlines() if line.startswith("warning: "))
    assert "1 of 3 documents" in first
    assert second.endswith("raise --max-passes")
    assert [row["empty"] for row in rows("ldavi-out/documents.csv")] == ["False", "True", "False"]


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ("", "--topics"),
        ("-k 0", "--topics"),
        ("-k 2 --alpha 0", "--alpha"),
        ("-k 2 --eta nan", "--eta"),
        ("-k 2 --method gibbs", "cavi"),
        ("-k 2 --seed-words tax", "NAME=WORD"),
        ("-k 2 --text-column body", "--text-column 'body' is not one of 'id', 'year'"),
        ("-k 2 --encoding ascii", "--encoding"),
        ("-k 2 --stop-words missing.txt", "missing.txt"),
        ("-k 2 --min-df 1.5", "--min-df"),
        ("-k 2 --processes 2", "--coordinator"),
        ("-k 2 --coordinator 127.0.0.1", "HOST:PORT"),
        ("-k 2 --coordinator 127.0.0.1:1 --processes 2 --process-id 2", "--process-id"),
        ("-k 2 missing.csv", "missing.csv"),
    ],
)
def test_bad_input_is_one_line_and_leaves_nothing(run, texts, options, named):
    result = run("fit", texts, *options.split())
    assert named in result.error
    assert result.err.count("\n") == 1
    assert not list(Path().iterdir())


def test_a_non_finite_step_saves_nothing(run, texts):
    Path("mine").mkdir()
    assert "not finite" in run("fit", texts, "-k", 2, "--kl-weight", "1e-300", "-o", "mine").error
    assert not list(Path("mine").rglob("*.ldavi"))
    assert run("fit", texts, "-k", 2, "-o", "mine").status == 0


def test_earlier_results_need_force(run, texts, results, contents):
    before = contents(results)
    refused = run("fit", texts, "-k", 3, "-o", results)
    assert "--force" in refused.error
    assert "documents" not in refused.err.removesuffix(refused.error + "\n")
    assert run("fit", texts, "-k", 2, "-o", results, "--force", "--alpha", "1,2,3").error
    assert contents(results) == before
    assert run("fit", texts, "-k", 2, "-o", results, "--force").status == 0
    assert ldavi.load(results / "model.ldavi").num_topics == 2
    assert sorted(contents(results)) == FILES


@pytest.mark.parametrize("out", ["file", "file/below", "folder"])
def test_outputs_are_checked_before_the_input_is_read(run, out):
    Path("file").touch()
    Path("folder/report.html").mkdir(parents=True)
    assert out in run("fit", "missing.csv", "-k", 2, "-o", out, "--force").error


def test_the_input_is_never_replaced(run, texts):
    shutil.copy(texts, "documents.csv")
    for source in "documents.csv", ".":
        assert "part of the input" in run("fit", source, "-k", 2, "-o", ".", "--force").error
    assert Path("documents.csv").read_bytes() == texts.read_bytes()


def test_results_inside_the_input_folder_are_not_read_as_documents(run):
    for number, text in enumerate(["apples pears", "apples plums", "trams buses"]):
        Path(f"{number}.txt").write_text(text)
    assert run("fit", ".", "-k", 2).out == run("fit", ".", "-k", 2).out
    assert rows("ldavi-out-2/documents.csv") == rows("ldavi-out/documents.csv")


def test_a_store_gives_the_same_results_as_its_source(run, texts, fitted_folder):
    assert run("prepare", texts, "-o", "store", "--json").json["num_tokens"] == 90 * 30
    assert "--force" in run("prepare", texts, "-o", "store").error
    assert run("prepare", texts, "-o", "store", "--force").status == 0
    assert run("fit", "store", "-k", 3, "-o", "out").status == 0
    stored, direct = (pd.read_csv(each / "documents.csv") for each in (Path("out"), fitted_folder))
    pd.testing.assert_frame_equal(stored, direct, atol=1e-4)
    assert len(run("infer", "out", "store", "--json").json) == 90
