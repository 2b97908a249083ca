"""The commands that use a fitted model, and the studies."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import ldavi
from ldavi import diagnostics


@pytest.fixture(scope="module")
def model(fitted_folder):
    return ldavi.load(fitted_folder / "model.ldavi")


def test_topics(run, fitted_folder, model):
    found = run("topics", fitted_folder, "--words", 2, "--rank", "lift", "--json").json
    expected = diagnostics.top_words(model, num_words=2, by="lift")
    assert [(row["topic"], row["top_words"].split(", ")) for row in found] == list(
        enumerate(expected)
    )
    lines = run("topics", fitted_folder / "model.ldavi").out.splitlines()
    assert [line.split("  ")[-1].split(", ") for line in lines[1:]] == model.top_words()


def test_a_damaged_model_is_one_line(run, results):
    (results / "model.ldavi").write_bytes(b"PK")
    assert "damaged" in run("topics", results).error
    assert "model.ldavi: No such file" in run("topics", ".").error


def test_infer_prints_or_writes_a_row_for_each_document(run, fitted_folder, model):
    texts = ["Tax, BUDGET!", "zebra", "nurse army"]
    pd.DataFrame({"id": list("xyz"), "text": texts}).to_csv("new.csv", index=False)
    printed = run("infer", fitted_folder, "new.csv")
    assert "1 outside the vocabulary" in printed.err
    assert run("infer", fitted_folder, "new.csv", "-o", "sub/weights.csv").out == ""
    as_json = pd.DataFrame(run("infer", fitted_folder, "new.csv", "--json").json)
    for table in pd.read_csv(io.StringIO(printed.out)), pd.read_csv("sub/weights.csv"), as_json:
        assert table["id"].tolist() == list("xyz")
        np.testing.assert_allclose(table.iloc[:, -3:], model.infer(texts), atol=1e-6)
    assert "--force" in run("infer", fitted_folder, "new.csv", "-o", "sub/weights.csv").error
    assert "input" in run("infer", fitted_folder, "new.csv", "-o", "new.csv", "--force").error


def test_json_holds_dates_gaps_and_lists(run, fitted_folder):
    table = {
        "text": ["tax", "army"],
        "day": pd.to_datetime(["2020-03-31", None]),
        "tags": [["a"], []],
        "n": [1.5, None],
    }
    pd.DataFrame(table).to_parquet("new.parquet")
    first, second = run(
        "infer", fitted_folder, "new.parquet", "--text-column", "text", "--json"
    ).json
    assert (first["day"][:10], first["tags"], first["n"]) == ("2020-03-31", ["a"], 1.5)
    assert (second["day"], second["n"]) == (None, None)


def test_labels_reach_the_model_and_on_request_its_files(run, results, texts, contents):
    before = contents(results)
    assert run("label", results, "0=money", "-o", "copy.ldavi").status == 0
    assert contents(results) == before
    assert ldavi.load("copy.ldavi").labels == ("money", "topic 1", "topic 2")
    assert "--refresh" in run("label", results, "0=money", "1==a,b").err
    assert run("label", results, "2=[red]\x1b[2J", "--refresh", texts).status == 0
    assert list(pd.read_csv(results / "documents.csv"))[-3:] == ["money", "'=a,b", "[red]\x1b[2J"]
    assert b"money" in (results / "report.html").read_bytes()
    assert sorted(contents(results)) == sorted(before)
    assert "[red] [2J" in run("topics", results).out
    labels = ldavi.load(results / "model.ldavi").labels
    assert run("label", "copy.ldavi", results / "topics.csv").status == 0
    assert ldavi.load("copy.ldavi").labels == labels


@pytest.mark.parametrize(
    ("separator", "encoding"), [(",", "utf-8-sig"), (";", "cp1252"), ("\t", "utf-16")]
)
def test_labels_come_from_a_spreadsheet(run, results, separator, encoding):
    text = "topic,label\r\n0,économie et société\r\n1,\r\n2,''tis\r\n\r\n".replace(",", separator)
    Path("labels.csv").write_bytes(text.encode(encoding))
    found = run("label", results, "labels.csv", "--json").json
    assert [row["label"] for row in found] == ["économie et société", "topic 1", "'tis"]


@pytest.mark.parametrize(
    ("names", "named"),
    [
        ("3=x", "no topic 3"),
        ("0=x 1=x", "two topics"),
        ("first=x", "0=economy"),
        ("bad.csv", "'first', beside 'x'"),
        ("comma.csv", "line 3"),
        ("other.txt", "topic and label"),
        ("0=x --refresh other.txt", "own input"),
    ],
)
def test_bad_labels_change_nothing(run, results, contents, names, named):
    Path("bad.csv").write_text("topic,label\nfirst,x\n")
    Path("comma.csv").write_text("topic,label\n0,tax\n1,war, peace\n2,care\n")
    Path("other.txt").write_text("tax army\n")
    before = contents(results)
    assert named in run("label", results, *names.split()).error
    assert contents(results) == before


def test_the_report_quotes_documents_unless_told_not_to(run, results, texts):
    assert "--force" in run("report", results, texts).error
    assert run("report", results, texts, "--force").status == 0
    assert run("report", results, texts, "--no-quotes", "-o", "share.html").status == 0
    assert run("fit", texts, "-k", 3, "--no-quotes").status == 0
    for folder in results, "ldavi-out":
        assert run("label", folder, "0=money", "--refresh", texts).status == 0
    assert run("report", results, "-o", "alone.html", "--title", "Our themes").status == 0
    assert "Our themes" in Path("alone.html").read_text("utf-8")
    pages = results / "report.html", Path("share.html"), Path("ldavi-out/report.html")
    assert ["SUM(A1)" in page.read_text("utf-8") for page in pages] == [True, False, False]


def test_diagnose(run, fitted_folder, texts, model):
    found = run("diagnose", fitted_folder, texts, "--by", "party", "--json").json
    assert list(found) == [
        "bound",
        "gap",
        "topics",
        "flags",
        "predictive",
        "documents",
        "prevalence",
    ]
    assert found["bound"]["elbo"] == pytest.approx(model.elbo, rel=1e-5)
    assert found["gap"]["kl"] == pytest.approx(found["gap"]["log_evidence"] - found["gap"]["elbo"])
    assert sum(row["prevalence"] > 0.95 for row in found["prevalence"]) == 3
    text = run("diagnose", fitted_folder, texts, "--show", "bound,annealed").out
    assert f"{model.elbo / 2700:.3f}" in text
    assert "kl_lower" in text
    assert "Topics" not in text


def test_diagnose_on_a_few_unseen_words_is_exact(run, fitted_folder, model):
    texts = ["tax budget tax", "army navy army nurse"]
    Path("new.txt").write_text("\n".join(texts))
    found = run("diagnose", fitted_folder, "new.txt", "--json", "--arviz", "draws.nc").json
    assert found["heldout"]["perplexity"] == diagnostics.perplexity(model, texts)
    assert found["gap"]["kl"] == diagnostics.exact_gap(model, texts).kl
    assert Path("draws.nc").read_bytes().startswith(b"\x89HDF")


def test_diagnose_leaves_out_what_does_not_apply_unless_it_was_asked_for(run):
    sparse.save_npz("weights.npz", sparse.csr_array([[0.5, 2.5], [1.5, 0]]))
    assert run("fit", "weights.npz", "-k", 2, "-o", "out").status == 0
    result = run("diagnose", "out", "weights.npz", "--json")
    assert "bound" in result.json
    assert "Left out gap" in result.err
    assert "whole" in run("diagnose", "out", "weights.npz", "--show", "gap").error
    assert "'gaps'" in run("diagnose", "out", "weights.npz", "--show", "gaps").error


def test_compare_finds_renumbered_topics(run, fitted_folder, model):
    ldavi.TopicModel.from_topics(model.topic_word[[2, 0, 1]], model.vocabulary).save("other.ldavi")
    assert [
        row["match"] for row in run("compare", fitted_folder, "other.ldavi", "--json").json
    ] == [1, 2, 0]
    assert "3 of 3 topics recur" in run("compare", fitted_folder, "other.ldavi", fitted_folder).err


def test_a_trend_of_named_topics(run, results, texts, model):
    run("label", results, "1=peace, or war")
    trend = (
        "plot",
        "prevalence",
        results,
        texts,
        "--by",
        "year",
        "--topic",
        "peace, or war",
        "--topic",
        "0",
    )
    assert run(*trend, "-o", "trend.svg", "--table", "trend.csv", "--title", "$5 or $^").status == 0
    drawn = Path("trend.svg").read_text("utf-8")
    first, _, last = map(", ".join, model.top_words(3))
    assert [text in drawn for text in ("peace, or war", first, last, "$5 or $^")] == [
        True,
        True,
        False,
        True,
    ]
    first_year = pd.read_csv("trend.csv").query("group == 1990")["prevalence"]
    np.testing.assert_allclose(first_year, model.doc_topic[:9].mean(0), rtol=1e-5)
    assert "--force" in run(*trend, "-o", "trend.svg").error
    assert run(*trend, "--bins", 2, "--size", "4x3", "-o", "trend.pdf").status == 0
    assert b"/Type3" not in Path("trend.pdf").read_bytes()


@pytest.mark.parametrize("kind", ["words", "map", "similarity", "entropy", "trace", "kl", "gap"])
def test_each_kind_of_plot(run, fitted_folder, texts, kind):
    source = [texts] * (kind == "gap")
    assert run("plot", kind, fitted_folder, *source, "-o", "a.PNG", "--table", "a.csv").status == 0
    assert Path("a.PNG").read_bytes().startswith(b"\x89PNG")
    assert len(pd.read_csv("a.csv")) >= 3


@pytest.mark.parametrize(
    ("kind", "options", "named"),
    [
        ("trace", "-o a.doc", ".pdf"),
        ("prevalence", "--by year -o a.png", "INPUT"),
        ("words", "--topic money -o a.png", "'money'"),
        ("map", "--size 7 -o a.png", "7x4"),
        ("pie", "-o a.png", "prevalence"),
    ],
)
def test_a_bad_plot_is_refused(run, fitted_folder, kind, options, named):
    assert named in run("plot", kind, fitted_folder, *options.split()).error
    assert not list(Path().iterdir())


def test_search_finds_the_three_themes_and_reuses_its_fits(run, texts):
    command = "search", texts, "--topics", "1,2,3,5", "--seeds", 2, "--alpha", 0.05, "-o", "out"
    assert run(*command, "--json").json["suggested"] == 3
    table = pd.read_csv("out/results.csv")
    assert table["num_topics"].tolist() == [1, 1, 2, 2, 3, 3, 5, 5]
    assert set(table["alpha"]) == {0.05}
    again = run(*command)
    assert "Suggested: --topics 3" in again.out
    assert "8 were already done" in again.err
    assert Path("out/search.png").read_bytes().startswith(b"\x89PNG")


def test_run_goes_on_after_a_failed_fit_and_says_so(run, texts):
    study = f"[corpora]\ntexts = '{texts}'\n[grid]\nnum_topics = [2, 3]\nalpha = [[0.1, 0.2]]\n"
    Path("study.toml").write_text(study)
    result = run("run", "study.toml")
    assert result.status == 1
    assert [line.split()[1:3] for line in result.out.splitlines()] == [
        ["num_topics", "status"],
        ["2", "ok"],
        ["3", "failed"],
    ]
    assert "warning: 1 of 2 runs failed" in result.err
    Path("study.toml").write_text(study.replace("alpha", "alpah"))
    assert "alpah" in run("run", "study.toml").error


@pytest.mark.parametrize(
    "text",
    [
        "Label;Topic\nmoney;0\nwar;2\n",
        "topic, label\n0, money\n2, war\n",
        "Our names\n\ntopic,label\n0.0,money\n2.0,war\n",
        "sep=;\ntopic;words;label\n0;tax;money\n1;nurse;\n2;army;war\n",
        None,
    ],
)
def test_labels_are_read_like_any_other_table(run, results, text):
    path = Path("names.csv" if text else "names.xlsx")
    if text:
        path.write_text(text)
    else:
        pd.DataFrame({"topic": [0, 2], "label": ["money", "war"]}).to_excel(path, index=False)
    found = run("label", results, path, "--json").json
    assert [row["label"] for row in found] == ["money", "topic 1", "war"]


def test_a_column_is_found_in_any_case(run, fitted_folder, texts):
    def table(by):
        return run("diagnose", fitted_folder, texts, "--show", "prevalence", "--by", by, "--json")

    assert table("PARTY").json == table("party").json


def test_a_trend_shows_unnamed_topics_by_their_words(run, fitted_folder, texts, model):
    assert (
        run("plot", "prevalence", fitted_folder, texts, "--by", "Year", "-o", "t.svg").status == 0
    )
    assert ", ".join(model.top_words(3)[0]) in Path("t.svg").read_text("utf-8")


def test_the_gap_leaves_out_very_long_documents(run, fitted_folder):
    long = "tax army nurse " * 7000
    Path("both.txt").write_text(f"{long}\ntax budget army\n")
    Path("long.txt").write_text(long)
    both = run("diagnose", fitted_folder, "both.txt", "--show", "gap", "--json")
    assert both.json["gap"]["num_docs"] == 1
    assert "leaves out 1" in both.err
    assert "20,000 tokens" in run("diagnose", fitted_folder, "long.txt", "--show", "gap").error


def test_a_refreshed_report_keeps_its_command_and_title(run, results, texts):
    page = results / "report.html"
    assert run("label", results, "0=money", "--refresh", texts).status == 0
    assert '"command":"ldavi fit ' in page.read_text("utf-8")
    assert run("report", results, texts, "--force", "--title", "War & <peace>").status == 0
    assert run("label", results, "0=taxes", "--refresh", texts).status == 0
    assert "<h1>War &amp; &lt;peace&gt;</h1>" in page.read_text("utf-8")


@pytest.mark.parametrize("spelling", ["{}-01-20", "1/20/{}", "20.01.{}"])
def test_dates_in_text_give_a_trend(run, results, texts, model, spelling):
    table = pd.read_csv(texts)
    days = 9 * [spelling.replace("20", "21").format(1990)] + 81 * [spelling.format(1999)]
    table.assign(day=days).to_csv("dated.csv", index=False)
    for more in (), ("--bins", "Y"):
        plot = "plot", "prevalence", results, "dated.csv", "--by", "day", "--table", "t.csv"
        assert run(*plot, *more, "-o", "t.svg", "--force").status == 0
        assert "<!-- day -->" in Path("t.svg").read_text("utf-8")
        first = pd.read_csv("t.csv").head(3)  # the 21st of 1990, and not the 20th of 1999
        np.testing.assert_allclose(first["prevalence"], model.doc_topic[:9].mean(0), rtol=1e-5)
        assert first["group"].str.startswith("1990-01-").all()
    assert run("report", results, "dated.csv", "--force").status == 0
    assert '"column":"day","kind":"dates"' in (results / "report.html").read_text("utf-8")
