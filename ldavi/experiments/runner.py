"""`run`: fit what is missing from a grid, and tabulate all of it."""

import json
import os
import platform
import warnings
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd

import ldavi
from ldavi.experiments import corpora, grid, scores
from ldavi.experiments.archive import Archive, Folder, Memory
from ldavi.experiments.black_box import fit_black_box
from ldavi.topic_model import TopicModel

Callback = Callable[[dict[str, Any], int, int], Any]

_PACKAGES = "ldavi", "jax", "jaxlib", "numpyro", "numpy", "scipy"
_NOTES = "status", "stop_reason", "warnings", "error"


class FailedRunWarning(UserWarning):
    """Some runs of a study failed."""


@dataclass(frozen=True, eq=False, repr=False)
class Results:
    """What a study found."""

    table: pd.DataFrame
    """A row per run, as in results.csv. A figure that a run lacks is NaN."""
    num_reused: int
    """Runs that were read from the folder instead of fitted."""
    archive: Archive

    @property
    def folder(self) -> Path | None:
        return self.archive.folder

    @property
    def num_failed(self) -> int:
        return int((self.table["status"] != "ok").sum())

    def model(self, run: int | str) -> TopicModel:
        """The model of a run, given its row number or the id in its `run` column."""
        rows = self.table[(self.table["run"] if isinstance(run, str) else self.table.index) == run]
        if rows.empty:
            raise ValueError(f"there is no run {run!r} among these {len(self.table)}")
        if rows["status"].iloc[0] != "ok":
            raise ValueError(f"run {run!r} failed: {rows['error'].iloc[0]}")
        return self.archive.model(rows["run"].iloc[0])

    def __repr__(self) -> str:
        counts = f"{len(self.table)} runs, {self.num_reused} reused, {self.num_failed} failed"
        return f"<{type(self).__name__}: {counts}>"


def run(
    study: str | os.PathLike[str] | Mapping[str, Any],
    out: str | os.PathLike[str] | None = None,
    *,
    callback: Callback | None = None,
) -> Results:
    """Fit every corpus of a study with every setting of its grid (see docs/experiments.md).

    A run is named by a hash of its data, its settings and ldavi's version, and is fitted only if
    `out` lacks it. One that fails is recorded, and is tried again the next time.

    Args:
        study: A TOML file, or the same as a dict, in which a corpus may also be a `Corpus`.
        out: The folder for results. By default the study's `out`, or else the file's name without
            its suffix. A dict with no folder keeps its models in memory.
        callback: Called after each run with its row (and "reused"), the runs done, and the total.
    """
    plan, base = grid.read_study(study)
    settings = grid.expand(plan.grid)
    runs = [_Run(data, each) for data in corpora.load(plan, base) for each in settings]
    folder = (plan.out and base / plan.out) if out is None else out
    archive = Folder(Path(folder)) if folder else Memory()
    with archive.held({each.id for each in runs}):
        results = _complete(runs, archive, callback)
    if results.num_failed:
        first = results.table.query("status != 'ok'")["error"].iloc[0]
        message = f"{results.num_failed} of {len(runs)} runs failed, the first with {first}"
        warnings.warn(message, FailedRunWarning, stacklevel=2)
    return results


@dataclass(frozen=True, eq=False)
class _Run:
    data: corpora.Data
    settings: dict[str, Any]

    @cached_property
    def id(self) -> str:
        # The prefix keeps a spreadsheet from reading a hash such as 12e4 as a number.
        return "run-" + grid.digest(self.data.hash, self.settings, _versions()["ldavi"])

    @cached_property
    def family(self) -> str:
        """The same for runs that differ only in their seed."""
        return grid.digest(self.data.hash, self.settings | {"seed": None})

    def row(self, record: dict[str, Any]) -> dict[str, Any]:
        given = {name: _cell(value) for name, value in (self.data.columns | self.settings).items()}
        return {
            "run": self.id,
            **given,
            **{name: record["figures"].get(name, float("nan")) for name in scores.FIGURES},
            **{name: record.get(name, "") for name in _NOTES},
            "num_tokens": self.data.train.num_tokens,
            "data_hash": f"data-{self.data.hash}",
            "versions": ", ".join(map(" ".join, record["versions"].items())),
        }


def _complete(runs: list[_Run], archive: Archive, callback: Callback | None) -> Results:
    families: dict[str, dict[str, _Run]] = defaultdict(dict)
    for each in runs:
        families[each.family][each.id] = each
    records = {each.id: record for each in runs if (record := archive.finished(each.id))}
    reused = set(records)
    for family in families.values():
        _add_stability(list(family), records, archive)
    for done, each in enumerate(runs, 1):
        if each.id not in records:
            records[each.id] = _attempt(each, archive)
            _add_stability(list(families[each.family]), records, archive)
            archive.write("results.csv", _table(runs, records))
        if callback is not None:
            callback(each.row(records[each.id]) | {"reused": each.id in reused}, done, len(runs))
    table = _table(runs, records)
    archive.write("results.csv", table)
    return Results(table, int(table["run"].isin(reused).sum()), archive)


def _attempt(each: _Run, archive: Archive) -> dict[str, Any]:
    """Fit, score and keep one run, and return its record."""
    record: dict[str, Any] = {"settings": each.settings, "data_hash": each.data.hash}
    record["versions"] = _versions()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        try:
            model = _fit(each, archive)
            figures = scores.score(model, each.data)
            record.update(status="ok", stop_reason=model.stop_reason, figures=figures)
        except Exception as error:  # whatever it is, the other runs go on
            model, message = None, f"{type(error).__name__}: {error}"
            record |= {"status": "failed", "error": message, "figures": {}}
    record["warnings"] = "; ".join(dict.fromkeys(str(warning.message) for warning in caught))
    archive.keep(each.id, record, model)
    return record


def _fit(each: _Run, archive: Archive) -> TopicModel:
    settings = dict(each.settings)
    if settings["method"] != grid.BLACK_BOX:
        return ldavi.fit(
            each.data.train, **settings, checkpoint=archive.checkpoint(each.id), progress=False
        )
    del settings["method"]
    if settings.pop("kl_weight") != 1 or settings.pop("seed_words"):
        raise ValueError(f"method={grid.BLACK_BOX!r} takes neither kl_weight nor seed_words")
    return fit_black_box(each.data.train, **settings)


def _add_stability(family: list[str], records: dict[str, Any], archive: Archive) -> None:
    """Once every seed has been tried. It is not stored, since it depends on the other runs."""
    if all(run in records for run in family):
        fitted = [run for run in family if records[run]["status"] == "ok"]
        if len(fitted) > 1:
            values = scores.stabilities([archive.model(run) for run in fitted])
            for run, value in zip(fitted, values, strict=True):
                records[run]["figures"]["stability"] = value


def _table(runs: list[_Run], records: dict[str, Any]) -> pd.DataFrame:
    table = pd.DataFrame([each.row(records[each.id]) for each in runs if each.id in records])
    names = [name for each in runs for name in each.data.columns]
    names += [name for each in runs for name in each.settings]
    return table.reindex(columns=list(dict.fromkeys(["run", *names, *table.columns])))


def _cell(value: Any) -> Any:
    """A setting as one cell. run.json has in full whatever is too long for that."""
    if not isinstance(value, list | tuple | dict) and not getattr(value, "ndim", 0):
        return value
    text = json.dumps(value, ensure_ascii=False, default=lambda array: array.tolist())
    return text if len(text) <= 200 else f"{text[:40]}... (hash {grid.digest(text)})"


@cache
def _versions() -> dict[str, str]:
    return {name: version(name) for name in _PACKAGES} | {"python": platform.python_version()}
