"""The corpora of a study: read or simulated, split once, and hashed."""

import glob
import os
from collections.abc import Iterator, Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import ldavi
from ldavi import diagnostics
from ldavi.corpus import Corpus, ReadOptions, TextOptions, example_corpus, read_corpus
from ldavi.experiments import grid
from ldavi.topic_model import TopicModel

_OPTIONS = [field.name for options in (ReadOptions, TextOptions) for field in fields(options)]


class Data(NamedTuple):
    columns: dict[str, Any]
    """What names this corpus in the results."""
    train: Corpus
    test: Corpus | None
    hash: str
    """Of both parts' counts, the vocabulary and the preprocessing."""


def load(study: grid.Study, base: Path) -> list[Data]:
    """Every corpus of the study. Keys are checked before any file is read."""
    if not isinstance(study.corpora, Mapping):
        raise ValueError("corpora must give each corpus a name, as in [corpora.speeches]")
    for name, source in study.corpora.items():
        _check(source, f"the corpus {name!r}")
    return [
        _split({"corpus": name, **columns}, corpus, study)
        for name, source in study.corpora.items()
        for columns, corpus in _build(source, base)
    ]


def _check(source: Any, where: str) -> None:
    if isinstance(source, Corpus | str | os.PathLike):
        return
    grid.check_keys(source, ["path", "simulate", "example", *_OPTIONS], where)
    if "simulate" in source and len(source) == 1:
        grid.check_keys(source["simulate"], grid.arguments(ldavi.simulate), f"simulate in {where}")
    elif source != {"example": True} and source.keys() - _OPTIONS != {"path"}:
        raise ValueError(f"{where} needs a path with its options, simulate, or example = true")


def _build(source: Any, base: Path) -> Iterator[tuple[dict[str, Any], Corpus]]:
    if isinstance(source, Corpus):
        yield {}, source
    elif not isinstance(source, Mapping):
        yield {}, _read(base, source)
    elif "simulate" in source:
        for given in grid.combinations(source["simulate"]):
            columns = {f"corpus_{name}": value for name, value in given.items()}
            yield columns, ldavi.simulate(**given)[0]
    else:
        yield {}, _read(base, **source) if "path" in source else example_corpus()


def _read(base: Path, path: Any, **options: Any) -> Corpus:
    def resolved(name: Any) -> Path:
        if not isinstance(name, str | os.PathLike):
            raise ValueError(f"a path must be text, not {name!r}")
        name = Path(name).expanduser()
        is_pattern = not (base / name).exists()
        return (Path(glob.escape(str(base))) if is_pattern else base) / name

    if isinstance(options.get("vocabulary"), str):
        options["vocabulary"] = resolved(options["vocabulary"])
    source = list(map(resolved, path)) if isinstance(path, list | tuple) else resolved(path)
    return read_corpus(source, **options)


def _split(columns: dict[str, Any], corpus: Corpus, study: grid.Study) -> Data:
    train, test = corpus, None
    if study.test_fraction:
        train, test = corpus.split(study.test_fraction, study.split_seed)
        uniform = TopicModel.from_topics(np.ones((1, corpus.num_words)), corpus.vocabulary)
        try:  # now, and not after every fit
            diagnostics.perplexity(uniform, test)
        except ValueError as error:
            raise ValueError(f"cannot score the corpus {columns['corpus']!r}: {error}") from None
    parts = [part.fingerprint for part in (train, test) if part is not None]
    preprocessing = corpus.preprocessing and corpus.preprocessing.to_json()
    return Data(columns, train, test, grid.digest(parts, corpus.vocabulary, preprocessing))
