import json
import re

import filelock
import numpy as np
import pandas as pd
import pytest

import ldavi
from ldavi import diagnostics, experiments
from ldavi.experiments.runner import FailedRunWarning

SIMULATE = {"num_docs": 60, "num_words": 40, "num_topics": 3, "doc_length": 30}


def study(corpus=None, **grid):
    return {
        "corpora": {"small": corpus or {"simulate": SIMULATE}},
        "grid": {"num_topics": 3} | grid,
    }


@pytest.fixture
def fits(monkeypatch):
    """The settings of every fit that the runner starts."""
    calls, fit = [], ldavi.fit

    def counted(corpus, **settings):
        calls.append(settings)
        return fit(corpus, **settings)

    counted.__wrapped__ = fit
    monkeypatch.setattr(ldavi, "fit", counted)
    return calls


def test_a_file_gives_a_table_traces_models_and_records(tmp_path):
    folder = tmp_path / "odd [name]"
    folder.mkdir()
    texts = ["tax jobs budget wages tax jobs", "war peace army treaty war peace"] * 15
    pd.DataFrame({"body": texts}).to_csv(folder / "texts.csv")
    (folder / "study.toml").write_text("""
        [corpora.texts]
        path = "texts.csv"
        text_column = "body"
        [corpora.planted]
        simulate = {num_docs = 30, num_words = 20, doc_length = [10, 20]}
        [[grid]]
        num_topics = 2
        kl_weight = [1, {theta = 0.5}, [0.5, 1]]
        [[grid]]
        num_topics = 2
        method = ["default", "map"]
    """)
    results = experiments.run(folder / "study.toml")
    table = pd.read_csv(folder / "study" / "results.csv")
    assert table["run"].tolist() == results.table["run"].tolist()
    assert table["corpus"].tolist() == ["texts"] * 4 + ["planted"] * 8
    assert table["corpus_doc_length"][4:].tolist() == [10] * 4 + [20] * 4
    assert table["elbo"].isna().tolist() == (table["method"] == "map").tolist()
    assert table["data_hash"].nunique() == 3
    run = results.folder / "runs" / table["run"][1]
    record = json.loads((run / "run.json").read_text())
    assert record["settings"]["kl_weight"] == {"z": 1, "theta": 0.5, "phi": 1}
    assert record["versions"]["numpy"] == np.__version__
    assert pd.read_csv(run / "trace.csv")["elbo"].iloc[-1] == pytest.approx(table["elbo"][1])
    assert ldavi.load(run / "model.ldavi").elbo == pytest.approx(table["elbo"][1])


def test_a_row_is_what_a_direct_fit_gives():
    results = experiments.run(study(alpha=0.3, seed=[4, 5]) | {"split_seed": 2})
    train, test = ldavi.simulate(**SIMULATE)[0].split(0.1, seed=2)
    model, other = (ldavi.fit(train, 3, alpha=0.3, seed=seed) for seed in (4, 5))
    row = results.table.iloc[0]
    np.testing.assert_array_equal(results.model(0).topic_word, model.topic_word)
    assert results.model(results.table["run"][1]).elbo == other.elbo
    assert row["perplexity"] == diagnostics.perplexity(model, test)
    assert row["elbo_per_token"] == model.elbo / (54 * 30)
    assert row["npmi"] == diagnostics.coherence(model, train)["npmi"].mean()
    js = diagnostics.match_topics(model, other)["js"].mean()
    assert row["stability"] == pytest.approx(1 - js / np.log(2))
    with pytest.raises(ValueError, match="no run 2"):
        results.model(2)


def test_a_stopped_study_goes_on_where_it_was(tmp_path, fits):
    def stop(row, done, total):
        if done == 2:
            raise KeyboardInterrupt

    plan = study(seed=range(4))
    with pytest.raises(KeyboardInterrupt):
        experiments.run(plan, tmp_path, callback=stop)
    assert len(pd.read_csv(tmp_path / "results.csv")) == 2
    heard, partial = [], tmp_path / ".results.0a1b2c3d.partial.csv"
    partial.touch()
    resumed = experiments.run(plan, tmp_path, callback=lambda row, *_: heard.append(row["reused"]))
    assert [fit["seed"] for fit in fits] == [0, 1, 2, 3]
    assert not partial.exists()
    assert heard == [True, True, False, False]
    whole = experiments.run(plan).table.drop(columns="seconds")
    pd.testing.assert_frame_equal(resumed.table.drop(columns="seconds"), whole)


@pytest.mark.parametrize("name", ["model.ldavi", "run.json", "trace.csv"])
def test_a_damaged_run_is_fitted_again(tmp_path, name):
    first = experiments.run(study(seed=[0, 1]), tmp_path)
    path = tmp_path / "runs" / first.table["run"][0] / name
    path.unlink() if name == "trace.csv" else path.write_bytes(path.read_bytes()[:100])
    again = experiments.run(study(seed=[0, 1]), tmp_path)
    assert again.num_reused == 1
    assert again.model(0).elbo == first.table["elbo"][0]


def test_only_the_same_data_and_settings_are_reused(tmp_path):
    counts = ldavi.simulate(**SIMULATE)[0].counts.toarray()
    corpus, edited = ldavi.Corpus.from_counts(counts), []
    for row in 0, int(corpus.split(0.1)[1].ids[0]):  # a training document, and a held-out one
        edited.append(ldavi.Corpus.from_counts(counts + (np.arange(60) == row)[:, None]))
    renamed = ldavi.Corpus.from_counts(counts, [f"w{n}" for n in range(40)])
    seeds = {"a": ["1"], "b": ["2"]}
    changed = [
        study(corpus),
        *map(study, [*edited, renamed]),
        study(corpus) | {"split_seed": 1},
        study(corpus, tol=0.001),
        study(corpus, alpha=[np.array([0.1, 0.1, 0.2])]),
        study(corpus, seed_words=seeds),
        study(corpus, seed_words=dict(reversed(seeds.items()))),
        study(corpus, kl_weight=lambda number: min(0.5 + number, 1)),
    ]
    assert [experiments.run(each, tmp_path).num_reused for each in changed] == [0] * len(changed)
    same = [study(), study(corpus, seed=0, kl_weight={"z": 1}), study(kl_weight=[[0.5, 1, 1]])]
    assert [experiments.run(each, tmp_path).num_reused for each in same] == [1] * len(same)


def test_a_failed_run_is_recorded_and_the_rest_go_on(tmp_path, fits):
    for _ in range(2):
        with pytest.warns(FailedRunWarning, match="1 of 2 runs failed.*alpha"):
            results = experiments.run(study(alpha=[-1, 0.1], max_passes=3), tmp_path)
    table = pd.read_csv(tmp_path / "results.csv")
    assert table["status"].tolist() == ["failed", "ok"]
    assert "alpha must be positive" in table["error"][0]
    assert "had not converged" in table["warnings"][1]
    assert [fit["alpha"] for fit in fits] == [-1, 0.1, -1]
    with pytest.raises(ValueError, match="failed.*alpha"):
        results.model(0)


@pytest.mark.parametrize(
    ("plan", "message"),
    [
        (study() | {"test_fractoin": 0.2}, "did you mean 'test_fraction'"),
        (study(aplha=1), "did you mean 'alpha'"),
        (study(method=["cavi", "gibs"]), "not 'gibs'"),
        (study(kl_weight=[1, {"thta": 2}]), "'thta'"),
        (study(num_steps=10), "no method in the grid takes num_steps"),
        (study(seed=[]), "seed is an empty list"),
        (study(seed=range(1000), alpha=range(1000)), "1,000,000 combinations"),
        (study({"simulate": {"num_doc": 5}}), "did you mean 'num_docs'"),
        (study({"path": "a.csv", "text_colum": "a"}), "did you mean 'text_column'"),
        (study({"path": "a.csv", "example": True}), "needs a path"),
        (study({"path": 3}), "must be text"),
        (study(ldavi.Corpus.from_counts(np.full((9, 3), 0.5))), "cannot score"),
        (study() | {"grid": {"alpha": 1}}, "needs num_topics"),
        (study() | {"grid": [3]}, "must be a table"),
        ({"grid": {"num_topics": 2}}, "needs a [corpora] table"),
    ],
)
def test_a_mistake_is_refused_before_any_fit(tmp_path, fits, plan, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        experiments.run(plan, tmp_path / "out")
    assert not fits
    assert not (tmp_path / "out").exists()


def test_a_table_is_replaced_only_by_one_with_all_its_runs(tmp_path):
    for seeds in [0], [0, 1], [2], [3]:
        experiments.run(study(seed=seeds), tmp_path)
    tables = {path.name: pd.read_csv(path)["seed"].tolist() for path in tmp_path.glob("*.csv")}
    assert tables == {"results.1.csv": [0, 1], "results.2.csv": [2], "results.csv": [3]}


def test_a_folder_in_use_is_left_alone(tmp_path):
    (tmp_path / "results.csv").write_text("mine")
    with pytest.raises(ValueError, match="choose another folder"):
        experiments.run(study(), tmp_path)
    (tmp_path / "runs").mkdir()
    lock = filelock.FileLock(tmp_path / "runs" / ".lock")
    with lock, pytest.raises(ValueError, match="another study is running"):
        experiments.run(study(), tmp_path)
    assert (tmp_path / "results.csv").read_text() == "mine"


def test_runs_of_one_shape_compile_nothing_new(caplog):
    import jax

    experiments.run(study())
    with jax.log_compiles():
        experiments.run(study(seed=[1, 2], alpha=[0.2, 0.4], kl_weight=[1, 2]))
        jax.jit(lambda x: x + 1)(1)  # shows that compiling is logged
    assert sum(message.startswith("Compiling") for message in caplog.messages) == 1
