"""Stores, checkpoints, several devices and several processes."""

import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil
import pytest
import reference

import ldavi
from ldavi import diagnostics
from ldavi.fitting import checkpoint
from ldavi.inference import windows


@pytest.fixture(scope="module")
def planted():
    return ldavi.simulate(2000, 300, 6, 60, seed=0)


@pytest.fixture(scope="module")
def store(planted, tmp_path_factory):
    return ldavi.corpus.prepare(planted[0], tmp_path_factory.mktemp("scale") / "store")


def three_cavi_passes(corpus):
    return ldavi.fit(corpus, 6, method="cavi", callback=lambda step: step.number == 3)


def test_a_store_streamed_in_windows_gives_the_same_bound_and_mixes(planted, store, monkeypatch):
    expected = three_cavi_passes(planted[0])
    monkeypatch.setattr(windows, "STORE_BYTES", 30_000)
    model = three_cavi_passes(store)
    assert isinstance(model.doc_topic_concentration, np.memmap)
    np.testing.assert_allclose(model.trace.elbo, expected.trace.elbo, rtol=1e-6)
    np.testing.assert_allclose(model.doc_topic, expected.doc_topic, atol=1e-4)
    np.testing.assert_allclose(model.infer(store), model.infer(planted[0]), atol=1e-6)
    assert diagnostics.elbo_terms(model, store).elbo == pytest.approx(model.elbo)


def test_input_sorted_by_label_gives_the_planted_topics(planted, tmp_path, monkeypatch):
    corpus, truth = planted
    monkeypatch.setattr(windows, "STORE_BYTES", 50_000)
    ordered = corpus.subset(np.argsort(truth.doc_topic.argmax(1)))
    model = ldavi.fit(ldavi.corpus.prepare(ordered, tmp_path / "store"), 6)
    assert reference.match(truth.topic_word, model.topic_word)[1].max() < 0.06


def test_a_large_models_documents_stay_on_disk_when_it_is_loaded(fitted, tmp_path, monkeypatch):
    monkeypatch.setattr(ldavi.storage, "MAP_BYTES", 100)
    fitted.save(tmp_path / "m.ldavi")
    model = ldavi.load(tmp_path / "m.ldavi")
    model.with_labels({0: "renamed"}).save(tmp_path / "m.ldavi")
    assert isinstance(model.doc_topic_concentration, np.memmap)
    np.testing.assert_array_equal(model.doc_topic, fitted.doc_topic)
    np.testing.assert_array_equal(ldavi.load(tmp_path / "m.ldavi").doc_topic, fitted.doc_topic)


class BreakError(Exception):
    pass


def break_at(number):
    def callback(step):
        if step.number == number:
            raise BreakError

    return callback


@pytest.fixture
def path(tmp_path, monkeypatch):
    """Where a checkpoint goes after every pass."""
    monkeypatch.setattr(checkpoint, "SHARE", 1e9)
    return tmp_path / "fit.checkpoint"


@pytest.mark.parametrize("number", [2, 6, 8])
@pytest.mark.parametrize("streamed", [False, True])
def test_a_resumed_fit_ends_where_an_unbroken_one_does(
    planted, store, path, number, streamed, monkeypatch
):
    monkeypatch.setattr(windows, "STORE_BYTES", 100_000)
    corpus = store if streamed else planted[0]
    settings = {"alpha": "auto", "eta": "auto", "tol": 1e-4}
    expected, passes = ldavi.fit(corpus, 6, **settings), []
    with pytest.raises(BreakError):
        ldavi.fit(corpus, 6, checkpoint=path, callback=break_at(number), **settings)
    model = ldavi.fit(
        corpus, 6, checkpoint=path, callback=lambda s: passes.append(s.number), **settings
    )
    assert passes[0] == number
    for name in "topic_word_concentration", "doc_topic_concentration", "alpha", "eta":
        np.testing.assert_array_equal(getattr(model, name), getattr(expected, name))
    np.testing.assert_array_equal(model.trace.elbo, expected.trace.elbo)
    assert not list(path.parent.iterdir())


def test_other_data_settings_or_a_cut_file_never_resume(simulated, path):
    corpus = simulated[0]
    with pytest.raises(BreakError):
        ldavi.fit(corpus, 5, alpha=[0.1] * 5, checkpoint=path, callback=break_at(3))
    kept = path.read_bytes()
    for change in {"seed": 1}, {"alpha": [0.2] * 5}, {"corpus": corpus.subset(range(299, -1, -1))}:
        with pytest.raises(ValueError, match="other data or settings"):
            ldavi.fit(
                **{"corpus": corpus, "alpha": [0.1] * 5} | change, num_topics=5, checkpoint=path
            )
    assert path.read_bytes() == kept
    path.write_bytes(kept[:-100])
    with pytest.raises(ValueError, match=r"fit.checkpoint is damaged.*delete it"):
        ldavi.fit(corpus, 5, alpha=[0.1] * 5, checkpoint=path)


def test_a_checkpoint_of_the_first_release_goes_on_where_it_stopped(path):
    """It holds ten warm-up passes and one exact pass. The figures are of that release's next."""
    path.write_bytes((Path(__file__).parents[1] / "fixtures" / "format1.checkpoint").read_bytes())
    docs, words = np.ogrid[:200, :12]
    corpus = ldavi.Corpus.from_counts((docs % 2 == words % 2) * (1 + docs * words % 3))
    trace = ldavi.fit(corpus, 2, kl_weight=[1, 3, 1], checkpoint=path).trace
    assert list(trace.stage[:13]) == ["warm-up"] * 10 + ["exact"] * 3
    assert trace.elbo[10:12] == pytest.approx([-3713.825, -3718.785], abs=0.02)
    assert trace.objective[11] == pytest.approx(-4137.560, abs=0.02)


def test_a_live_fit_holds_its_checkpoint(simulated, path):
    def second_fit(step):
        ldavi.fit(simulated[0], 5, checkpoint=path)

    with pytest.raises(ValueError, match="another fit is running"):
        ldavi.fit(simulated[0], 5, checkpoint=path, callback=second_fit)


def test_the_checkpoint_outlives_a_model_that_cannot_be_saved(simulated, path):
    target = path.with_name("m.ldavi")
    with pytest.raises(OSError, match="m.ldavi"):
        ldavi.fit(
            simulated[0],
            5,
            checkpoint=path,
            save=target,
            callback=lambda step: target.mkdir(exist_ok=True),
        )
    assert path.exists()


def test_paths_that_would_lose_the_model_are_refused_at_once(simulated, path):
    for target, message in (path, "two files"), (path / "m.ldavi", "folder that exists"):
        with pytest.raises(ValueError, match=message):
            ldavi.fit(simulated[0], 5, checkpoint=path, save=target, callback=break_at(1))


def test_a_non_finite_step_saves_nothing(simulated, path):
    with pytest.raises(FloatingPointError, match="pass 1"):
        ldavi.fit(
            simulated[0],
            5,
            kl_weight=1e-38,
            method="cavi",
            checkpoint=path,
            save=path.with_name("m.ldavi"),
        )
    assert not [file for file in path.parent.iterdir() if file.suffix != ".lock"]


WORKER = """
import os, sys, jax, ldavi
from ldavi.fitting import checkpoint
store, folder, address, process, fatal_pass = sys.argv[1:]
if address:
    jax.distributed.initialize(address, 2, int(process), cluster_detection_method="deactivate",
                               coordinator_bind_address=address)
corpus, checkpoint.SHARE = ldavi.read_corpus(store), 1e9
def watch(step):
    print(step.number, flush=True)
    if str(step.number) == fatal_pass:
        os.kill(os.getpid(), 9)
os.chdir(folder)
ldavi.fit(corpus, 6, checkpoint="checkpoint", callback=watch).save(f"default{process}")
ldavi.fit(corpus, 6, method="cavi", callback=lambda s: s.number == 3).save(f"cavi{process}")
"""


def launch(store, folder, address, process, fatal_pass="", **environment):
    command = [sys.executable, "-c", WORKER, store.store, folder, address, str(process), fatal_pass]
    environment["JAX_PLATFORMS"] = "cpu"  # NCCL refuses two processes on one GPU
    return subprocess.Popen(command, stdout=subprocess.PIPE, env=os.environ | environment)


def loopback_address():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return f"127.0.0.1:{probe.getsockname()[1]}"


def assert_like_one_process(folder, process, planted):
    corpus, truth = planted
    found, expected = ldavi.load(folder / f"cavi{process}"), three_cavi_passes(corpus)
    np.testing.assert_allclose(found.topic_word, expected.topic_word, rtol=1e-4)
    np.testing.assert_allclose(found.doc_topic, expected.doc_topic, rtol=1e-3)
    np.testing.assert_allclose(found.trace.elbo, expected.trace.elbo, rtol=1e-6)
    default = ldavi.load(folder / f"default{process}")
    assert reference.match(truth.topic_word, default.topic_word)[1].max() < 0.06
    assert default.elbo == pytest.approx(ldavi.fit(corpus, 6).elbo, rel=1e-3)


def test_several_devices_match_one(planted, store, tmp_path):
    worker = launch(store, tmp_path, "", 0, JAX_NUM_CPU_DEVICES="3")
    worker.communicate(timeout=200)
    assert worker.returncode == 0
    assert_like_one_process(tmp_path, 0, planted)


def test_two_processes_match_one_and_resume_after_a_kill(planted, store, tmp_path):
    address = loopback_address()
    survivor, victim = launch(store, tmp_path, address, 0), launch(store, tmp_path, address, 1, "3")
    victim.communicate(timeout=200)
    time.sleep(0.2)
    survivor.kill()
    survivor.communicate()
    assert victim.returncode == -9
    address = loopback_address()
    workers = [launch(store, tmp_path, address, process) for process in (0, 1)]
    for process, worker in enumerate(workers):
        passes = [
            line for line in worker.communicate(timeout=200)[0].splitlines() if line.isdigit()
        ]
        assert passes[0] == b"3"
        assert worker.returncode == 0
        assert_like_one_process(tmp_path, process, planted)


def test_an_ordinary_fit_listens_on_no_port(simulated):
    seen = []
    ldavi.fit(
        simulated[0], 5, callback=lambda step: seen.extend(psutil.Process().net_connections())
    )
    assert psutil.CONN_LISTEN not in {connection.status for connection in seen}
