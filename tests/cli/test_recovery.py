"""Kills, Ctrl-C, full disks and second runs, with real processes."""

import os
import shutil
import signal
import socket
import time
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest

import ldavi
from ldavi import cli

# The process checkpoints after every pass, and stops for good as it starts its third.
STALL = """
import time
from ldavi.fitting import checkpoint
checkpoint.SHARE = 1e9
save, passes = checkpoint.Checkpoint.save_if_due, []
def stalling(*arguments):
    save(*arguments)
    passes.append(1)
    if len(passes) == 2:
        print("stalled", flush=True)
        {}
checkpoint.Checkpoint.save_if_due = stalling
"""
SLEEP = "time.sleep(600)"


@pytest.fixture
def assert_whole(fitted_folder):
    """The folder holds what an unbroken fit writes, and nothing else."""

    def check(out):
        assert {p.name for p in out.iterdir()} == {p.name for p in fitted_folder.iterdir()}
        model, expected = (ldavi.load(each / "model.ldavi") for each in (out, fitted_folder))
        np.testing.assert_array_equal(model.topic_word, expected.topic_word)
        np.testing.assert_array_equal(model.trace.elbo, expected.trace.elbo)
        for name in "documents.csv", "topics.csv":
            assert (out / name).read_bytes() == (fitted_folder / name).read_bytes()
        assert (out / "report.html").read_text("utf-8").rstrip().endswith("</html>")

    return check


def test_a_killed_fit_resumes_and_nothing_else_disturbs_it(start, run, texts, assert_whole):
    command = "fit", texts, "-k", 3, "-o"
    process = start(*command, "out", before=STALL.format(SLEEP))
    assert process.stdout.readline() == "stalled\n"
    assert "another ldavi" in run(*command, "out", "--force").error
    process.kill()
    process.wait()
    cut, other = (shutil.copytree(Path("out"), Path(name)) for name in ("cut", "other"))

    assert "other data or settings" in run(*command, "out", "--seed", 1).error
    assert "Resuming" in run(*command, "out").err
    assert_whole(Path("out"))

    (checkpoint,) = cut.rglob("*.checkpoint")
    os.truncate(checkpoint, checkpoint.stat().st_size // 2)
    assert "damaged" in run(*command, cut).error
    assert run(*command, cut, "--force").status == 0
    assert_whole(cut)

    forced = run(*command, other, "--seed", 1, "--force")
    assert "Resuming" not in forced.err
    assert forced.out == run(*command, "fresh", "--seed", 1).out
    assert not (other / ".unfinished").exists()


def test_every_state_of_the_folder_resumes(run, texts, assert_whole, monkeypatch):
    """A kill leaves the folder as it was at that moment, so copy it before each change."""
    states, copying = [], []

    def watched(function):
        def call(*arguments, **options):
            if not copying and list(Path("out").glob(".unfinished/*.[cm]*")):
                copying.append(True)
                states.append(shutil.copytree(Path("out"), Path(f"state{len(states)}")))
                copying.clear()
            return function(*arguments, **options)

        return call

    with monkeypatch.context() as patch:
        for name in "replace", "unlink":
            patch.setattr(os, name, watched(getattr(os, name)))
        assert run("fit", texts, "-k", 3, "-o", "out").status == 0
    assert {len(list(state.glob("[!.]*"))) for state in states} == {0, 1, 2, 3, 4, 5}
    for state in states:
        if list(state.glob(".unfinished/[!.]*.*")):
            assert "--force" in run("fit", texts, "-k", 2, "-o", state).error
        assert run("fit", texts, "-k", 3, "-o", state).status == 0
        assert_whole(state)


def test_a_kill_while_the_results_are_moved_resumes(start, run, texts, assert_whole):
    before = """
import os
replace = os.replace
def fatal(old, new):
    os.kill(os.getpid(), 9) if str(new) == "ldavi-out/topics.csv" else replace(old, new)
os.replace = fatal
"""
    assert start("fit", texts, "-k", 3, before=before).wait() == -signal.SIGKILL
    assert Path("ldavi-out/model.ldavi").exists()
    assert run("fit", texts, "-k", 3).status == 0
    assert_whole(Path("ldavi-out"))


@pytest.mark.parametrize(
    "stall",
    [SLEEP, "import hashlib; hashlib.pbkdf2_hmac('sha256', b'', b'', 2**31 - 1)"],
    ids=["in Python", "in compiled code"],
)
def test_ctrl_c_ends_it_and_leaves_earlier_results(start, run, texts, results, contents, stall):
    earlier, command = contents(results), ("fit", texts, "-k", 2, "-o", results, "--force")
    handled = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
    process = start(*command, before=handled + STALL.format(stall))
    assert process.stdout.readline() == "stalled\n"
    time.sleep(0.1)
    process.send_signal(signal.SIGINT)
    assert "Traceback" not in process.communicate(timeout=5)[1]
    assert process.returncode == 130
    assert earlier.items() <= contents(results).items()
    assert "Resuming" in run(*command).err


def test_a_full_disk_leaves_earlier_results_and_keeps_the_fit(start, run, texts, results, contents):
    earlier, command = contents(results), ("fit", texts, "-k", 2, "-o", results, "--force")
    limit = len(earlier["report.html"]) // 2
    before = f"import resource; resource.setrlimit(resource.RLIMIT_FSIZE, ({limit}, {limit}))"
    private = os.environ | {"JAX_ENABLE_COMPILATION_CACHE": "false"}
    process = start(*command, before=before, env=private)
    last = process.communicate()[1].splitlines()[-1]
    assert process.returncode == 1
    assert last.startswith("error: ")
    assert last.endswith("report.html: File too large")
    assert earlier.items() <= contents(results).items()
    assert "Resuming" in run(*command).err


def test_two_processes_fit_together_and_resume_after_a_kill(start, texts, fitted_folder):
    def both(before=""):
        with socket.create_server(("127.0.0.1", 0)) as free:
            place = "--coordinator", f"127.0.0.1:{free.getsockname()[1]}", "--processes", 2
        command = "fit", texts, "-k", 3, "-o", "out", *place, "--process-id"
        return [start(*command, number, before=before) for number in range(2)]

    for process in (stalled := both(STALL.format(SLEEP))):
        assert "stalled\n" in iter(process.stderr.readline, "")
    listening = [
        c for c in psutil.Process(stalled[0].pid).net_connections() if c.status == "LISTEN"
    ]
    assert {each.laddr.ip.removeprefix("::ffff:") for each in listening} == {"127.0.0.1"}
    for process in stalled:
        process.kill()
        process.wait()
    resumed = both()
    (first, messages), (second, _) = (process.communicate(timeout=120) for process in resumed)
    assert [process.returncode for process in resumed] == [0, 0], messages
    assert "Resuming" in messages
    assert first.startswith("topic")
    assert not second
    ours, alone = (pd.read_csv(each / "trace.csv") for each in (Path("out"), fitted_folder))
    assert ours["elbo"].iloc[-1] == pytest.approx(alone["elbo"].iloc[-1], rel=1e-3)
    assert len(pd.read_csv("out/documents.csv")) == 90


def test_slurm_is_asked_only_when_told_to(texts, monkeypatch):
    calls = []
    monkeypatch.setattr("jax.distributed.initialize", lambda *a, **k: calls.append((a, k)))
    monkeypatch.setenv("SLURM_PROCID", "0")
    assert cli.run(["fit", str(texts), "-k", "2"]) == 0
    assert not calls
    assert cli.run(["fit", str(texts), "-k", "2", "--coordinator", "127.0.0.1:1", "--slurm"]) == 0
    how = {"cluster_detection_method": "slurm", "coordinator_bind_address": "127.0.0.1:1"}
    assert calls == [(("127.0.0.1:1", None, None), how)]
