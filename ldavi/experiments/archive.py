"""Where finished runs are kept: in a folder, or for a study without one, in memory."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any

import filelock
import pandas as pd

from ldavi.spreadsheet import write_csv
from ldavi.storage import atomic_path
from ldavi.topic_model import TopicModel, load

RUN_ID = re.compile("run-[0-9a-f]{16}")


class Memory:
    folder: Path | None = None

    def __init__(self) -> None:
        self._models: dict[str, TopicModel] = {}

    @contextmanager
    def held(self, runs: set[str]) -> Iterator[None]:
        yield

    def finished(self, run: str) -> dict[str, Any] | None:
        return None

    def checkpoint(self, run: str) -> Path | None:
        return None

    def keep(self, run: str, record: dict[str, Any], model: TopicModel | None) -> None:
        if model is not None:
            self._models[run] = model

    def model(self, run: str) -> TopicModel:
        return self._models[run]

    def write(self, name: str, table: pd.DataFrame) -> None:
        """There is nowhere to write to."""


class Folder:
    """`runs/<run>/` holds model.ldavi, trace.csv and run.json. No run is ever deleted."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder.absolute()

    @contextmanager
    def held(self, runs: set[str]) -> Iterator[None]:
        """Keep other studies out. The lock ends with the process, however that ends."""
        if (self.folder / "results.csv").exists() and not (self.folder / "runs").is_dir():
            raise ValueError(
                f"{self.folder} has a results.csv that no runs stand behind, and a study would "
                "replace it: choose another folder"
            )
        (self.folder / "runs").mkdir(parents=True, exist_ok=True)
        lock = filelock.FileLock(self.folder / "runs" / ".lock", blocking=False)
        try:
            lock.acquire()
        except filelock.Timeout:
            raise ValueError(f"another study is running in {self.folder}") from None
        try:
            self._remove_partial_files()
            self._set_aside_results(runs)
            yield
        finally:
            lock.release()

    def finished(self, run: str) -> dict[str, Any] | None:
        """The record of a run that ended well, if its files are whole."""
        try:
            record = json.loads(self._path(run, "run.json").read_bytes())
            self.model(run)
        except (FileNotFoundError, ValueError):
            return None
        whole = isinstance(record, dict) and self._path(run, "trace.csv").exists()
        return record if whole and record.get("status") == "ok" else None

    def checkpoint(self, run: str) -> Path:
        path = self._path(run, "checkpoint")
        path.parent.mkdir(exist_ok=True)
        return path

    def keep(self, run: str, record: dict[str, Any], model: TopicModel | None) -> None:
        """The record goes last, since it is what marks a run as done."""
        path = self._path(run, "run.json")
        path.parent.mkdir(exist_ok=True)
        if model is not None:
            model.save(self._path(run, "model.ldavi"))
            write_csv(model.trace.to_frame(), self._path(run, "trace.csv"), index=True)
        with atomic_path(path) as scratch:
            scratch.write_text(json.dumps(record, indent=2) + "\n", "utf-8")

    def model(self, run: str) -> TopicModel:
        return load(self._path(run, "model.ldavi"))

    def write(self, name: str, table: pd.DataFrame) -> None:
        write_csv(table, self.folder / name)

    def _remove_partial_files(self) -> None:
        """Those that a killed study was writing."""
        for pattern in ".results.*.partial.csv", "runs/run-*/.*.partial*":
            for path in self.folder.glob(pattern):
                path.unlink()

    def _set_aside_results(self, runs: set[str]) -> None:
        """Keep a table that has other runs than these as results.1.csv, or the next free number."""
        path = self.folder / "results.csv"
        if path.exists() and set(RUN_ID.findall(path.read_text("utf-8", "replace"))) - runs:
            names = (path.with_suffix(f".{number}.csv") for number in count(1))
            path.rename(next(name for name in names if not name.exists()))

    def _path(self, run: str, name: str) -> Path:
        return self.folder / "runs" / run / name


Archive = Memory | Folder
