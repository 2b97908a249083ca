"""A small table of texts on three plain themes, its fit, and two ways to run a command."""

import csv
import json
import shutil
import subprocess
import sys
from typing import NamedTuple

import numpy as np
import pytest

from ldavi import cli

THEMES = [
    "tax budget deficit revenue spending inflation",
    "army missile soldier treaty weapon navy",
    "doctor hospital patient nurse medicine clinic",
]
ODD_NOTES = ["=1+1", "@SUM(A1)", "-5", "café 日本", 'a "b",\nc', "+cmd"]


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out, parse_constant=pytest.fail)

    @property
    def error(self):
        """The one line of a command that failed."""
        assert self.status
        assert not self.out
        (line,) = (line for line in self.err.splitlines() if line.startswith("error: "))
        assert self.err.endswith(line + "\n")
        return line


@pytest.fixture(scope="session")
def texts(tmp_path_factory):
    """Row i is on theme i % 3, and its party says which."""
    path, rng = tmp_path_factory.mktemp("input") / "texts.csv", np.random.default_rng(0)
    with open(path, "w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["id", "year", "party", "note", "text"])
        for row in range(90):
            text = " ".join(rng.choice(THEMES[row % 3].split(), 30))
            writer.writerow(
                [f"{row:03}", 1990 + row // 9, "abc"[row % 3], ODD_NOTES[row % 6], text]
            )
    return path


@pytest.fixture(scope="session")
def fitted_folder(texts, tmp_path_factory):
    """Read it, but change only its copy, `results`."""
    out = tmp_path_factory.mktemp("fit") / "results"
    assert cli.run(["fit", str(texts), "-k", "3", "--out", str(out)]) == 0
    return out


@pytest.fixture
def results(fitted_folder, tmp_path):
    return shutil.copytree(fitted_folder, tmp_path / "results")


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def run(capsys):
    """Run a command in this process."""

    def call(*arguments):
        capsys.readouterr()
        return Outcome(cli.run(list(map(str, arguments))), *capsys.readouterr())

    return call


@pytest.fixture
def start():
    """Start a command in a process of its own, after running the Python code `before` in it."""
    started = []

    def call(*arguments, before="", **options):
        program = (
            ["-c", f"{before}\nfrom ldavi.cli import main; main()"] if before else ["-m", "ldavi"]
        )
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
        started.append(
            subprocess.Popen([sys.executable, *program, *map(str, arguments)], **pipes | options)
        )
        return started[-1]

    yield call
    for process in started:
        process.kill()
        process.wait()


@pytest.fixture
def contents():
    """Every file in a folder, hidden ones too."""
    return lambda folder: {
        str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if p.is_file()
    }
