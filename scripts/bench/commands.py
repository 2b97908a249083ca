"""The command line, from starting a process to its exit."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from bench.trial import timed

STUDY = """
[corpora.given]
path = {path}
{columns}
[grid]
num_topics = {topics}
seed = [0, 1, 2]
"""


def seconds(folder, *arguments):
    """Run a command in `folder`, which also holds its compile cache."""
    cache = {"JAX_COMPILATION_CACHE_DIR": f"{folder}/cache"}
    options = {"cwd": folder, "env": os.environ | cache, "check": True, "capture_output": True}
    command = [sys.executable, "-m", "ldavi", *map(str, arguments)]
    return timed(subprocess.run, command, **options)[0]


def given(trial):
    """The arguments that name the trial's corpus."""
    columns = (f"--text-column={name}" for name in trial.options.text_column or ())
    return Path(trial.path).resolve(), *columns


def commands(trial):
    """Each command in turn, with a compile cache that starts empty."""
    corpus, topics, columns = given(trial), trial.topics, trial.options.text_column
    calls = [
        ("prepare", *corpus, "--out", "store"),
        ("fit", *corpus, "--topics", topics, "--out", "fit"),
        ("topics", "fit"),
        ("label", "fit", "0=first", "--out", "named.ldavi"),
        ("compare", "fit", "named.ldavi"),
        ("infer", "fit", *corpus, "--out", "inferred.csv"),
        ("diagnose", "fit", *corpus),
        ("report", "fit", *corpus, "--out", "again.html"),
        ("plot", "map", "fit", "--out", "map.png"),
        ("run", "study.toml"),
        ("search", *corpus, "--topics", f"{topics // 2 + 1},{topics}", "--seeds", 2),
    ]
    with tempfile.TemporaryDirectory() as folder:
        setting = f"text_column = {json.dumps(columns)}" if columns else ""
        study = STUDY.format(path=json.dumps(str(corpus[0])), columns=setting, topics=topics)
        Path(folder, "study.toml").write_text(study, "utf-8")
        return [{"command": call[0], "seconds": seconds(folder, *call)} for call in calls]
