"""What a study asks for: its keys, checked, and its lists, multiplied out."""

import difflib
import hashlib
import inspect
import json
import os
import tomllib
from collections.abc import Callable, Collection, Iterable, Mapping
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import ldavi
from ldavi import checks, defaults
from ldavi.experiments.black_box import fit_variant
from ldavi.fitting.settings import describe, resolve_objectives

MAX_RUNS = 100_000
BLACK_BOX = "black-box"
METHODS = (*defaults.METHODS, BLACK_BOX)

# Arguments that are not plain data, so that no record could say what they were.
_NOT_SETTINGS = (
    "program",
    "corpus",
    "init",
    "callback",
    "checkpoint",
    "save",
    "progress",
    "optimizer",
)


class Study(NamedTuple):
    """The top level of a study, with its defaults."""

    corpora: Mapping[str, Any]
    grid: Any
    out: Any = None
    test_fraction: float = defaults.TEST_FRACTION
    split_seed: int = 0


def read_study(study: str | os.PathLike[str] | Mapping[str, Any]) -> tuple[Study, Path]:
    """The study, and the folder that its paths start from."""
    if isinstance(study, Mapping):
        return _checked(study), Path()
    path = Path(study)
    try:
        table = tomllib.loads(path.read_text("utf-8-sig"))
    except ValueError as error:
        raise ValueError(f"{path} is not a TOML file: {error}") from None
    return _checked({"out": path.stem if path.suffix else f"{path.name}-out"} | table), path.parent


def _checked(table: Mapping[str, Any]) -> Study:
    check_keys(table, Study._fields, "the study")
    for name in "corpora", "grid":
        if not table.get(name):
            raise ValueError(f"the study needs a [{name}] table")
    study = Study(**table)
    if not isinstance(study.out, str | os.PathLike | None):
        raise ValueError(f"out must be the name of a folder, not {study.out!r}")
    return study._replace(
        test_fraction=checks.number("test_fraction", study.test_fraction, or_zero=True),
        split_seed=checks.count("split_seed", study.split_seed, least=0),
    )


def check_keys(table: Any, known: Collection[str], where: str) -> None:
    if not isinstance(table, Mapping):
        raise ValueError(f"{where} must be a table of keys and values, not {table!r}")
    for key in table:
        if key not in known:
            close = difflib.get_close_matches(str(key), known, 1)
            hint = f"did you mean {close[0]!r}?" if close else f"it takes {', '.join(known)}"
            raise ValueError(f"{where} has the unknown key {key!r}: {hint}")


def combinations(table: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Every choice of one value for each key. Anything but a sequence is a single value."""
    choices = {
        key: list(value) if isinstance(value, list | tuple | range) or np.ndim(value) else [value]
        for key, value in table.items()
    }
    size = 1
    for key, values in choices.items():
        if not values:
            raise ValueError(f"{key} is an empty list, which leaves nothing to run")
        size *= len(values)
    if size > MAX_RUNS:
        raise ValueError(f"the grid has {size:,} combinations, and the limit is {MAX_RUNS:,}")
    return [dict(zip(choices, values, strict=True)) for values in product(*choices.values())]


def expand(grids: Any) -> list[dict[str, Any]]:
    """The distinct settings in one grid or several, each complete with its method's defaults."""
    stock, black_box = arguments(ldavi.fit), arguments(fit_variant)
    black_box |= {"method": BLACK_BOX, "kl_weight": stock["kl_weight"], "seed_words": None}
    found = {}
    for grid in grids if isinstance(grids, list | tuple) else [grids]:
        check_keys(grid, stock | black_box, "the grid")
        if "num_topics" not in grid:
            raise ValueError("the grid needs num_topics")
        used: set[str] = set()
        for given in combinations(grid):
            method = given.get("method", stock["method"])
            if method not in METHODS:
                raise ValueError(f"method must be one of {', '.join(METHODS)}, not {method!r}")
            own = black_box if method == BLACK_BOX else stock
            settings = _canonical({key: given.get(key, value) for key, value in own.items()})
            found[digest(settings)] = settings
            used.update(own)
        if unused := grid.keys() - used:
            raise ValueError(f"no method in the grid takes {', '.join(sorted(unused))}")
    return list(found.values())


def arguments(function: Callable[..., Any]) -> dict[str, Any]:
    """The settings that a function takes, with their defaults."""
    parameters = inspect.signature(function).parameters
    return {name: each.default for name, each in parameters.items() if name not in _NOT_SETTINGS}


def _canonical(settings: dict[str, Any]) -> dict[str, Any]:
    """As plain data, with one spelling for each schedule of KL weights."""
    passes = checks.count("max_passes", settings.get("max_passes", defaults.MAX_PASSES))
    objectives = resolve_objectives(settings["kl_weight"], "default", passes)
    weights = describe(1, 1, objectives, None)["kl_weight"]
    return json.loads(json.dumps(settings | {"kl_weight": weights}, default=_plain))


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, Mapping | Iterable):
        return dict(value) if isinstance(value, Mapping) else sorted(value)
    raise ValueError(f"a setting must be a number, text, list or table, not {value!r}")


def digest(*parts: Any) -> str:
    """A hash of plain data. Order counts, as it does in `seed_words`."""
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:16]
