"""Prevalence by whichever metadata columns read as groups, numbers or dates."""

import re
from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_scalar

from ldavi import diagnostics
from ldavi.corpus import Corpus
from ldavi.corpus.dates import are_dates, as_dates
from ldavi.topic_model import TopicModel

MAX_COLUMNS = 8
MAX_GROUPS = 30
MAX_NAME_LENGTH = 80  # a column with longer values is prose
MAX_DOCS = 100_000  # a larger corpus is sampled, as metadata is read into memory
FEW_NUMBERS = 10  # so few, unless they are years, are codes for groups and not a scale
DOCS_PER_BIN = 20
MAX_BINS = 20
NUM_DRAWS = 300

IDENTIFIER = re.compile(r"(?i:(.*[_ .])?id|index|row|unnamed: \d+|)|.*[a-z]I[dD]")


def trends(model: TopicModel, corpus: Corpus, *, with_names: bool) -> list[dict[str, Any]]:
    """A record for each usable column, scales first. `model` holds this corpus's γ."""
    is_sample = len(corpus) > MAX_DOCS
    if is_sample:
        model, corpus = _sample(model, corpus)
    metadata, found = corpus.metadata, []
    for column in metadata.columns.drop_duplicates(keep=False):
        values = metadata[column][corpus.lengths > 0].dropna()
        if IDENTIFIER.fullmatch(str(column)) or not _are_comparable(values):
            continue
        plan = _plan(values[values != ""].infer_objects())
        if plan and (with_names or plan[0] != "names"):
            found.append((column, *plan))
    found.sort(key=lambda plan: plan[1] not in ("dates", "numbers"))
    sampled = {"sample": len(corpus) if is_sample else None}
    return [_trend(model, corpus, *plan) | sampled for plan in found[:MAX_COLUMNS]]


def value_text(value: Any) -> str:
    """A metadata value as the page shows it; "" if it is missing."""
    if pd.isna(value) is True:
        return ""
    text = f"{value:.10g}" if isinstance(value, float) else str(value)
    return text.removesuffix(" 00:00:00")[:MAX_NAME_LENGTH]


def _sample(model: TopicModel, corpus: Corpus) -> tuple[TopicModel, Corpus]:
    rows = diagnostics.sample_documents(corpus, MAX_DOCS)
    concentration = model.doc_topic_concentration[rows]
    model = replace(model, doc_topic_concentration=concentration, fingerprint=None)
    return model, corpus.subset(rows)


def _are_comparable(values: pd.Series) -> bool:
    """Whether they can be sorted into groups, as lists, or dates mixed with text, cannot."""
    if values.dtype != object:
        return True
    types = set(map(type, values))
    return types <= {int, float, str} or (len(types) == 1 and is_scalar(values.iloc[0]))


def _plan(values: pd.Series) -> tuple[str, int | None] | None:
    """A column's kind ("dates", "numbers", "codes" or "names") and bins; None if it is no use."""
    distinct = pd.Series(values.unique())
    if len(distinct) < 2:
        return None
    is_few = len(distinct) <= MAX_GROUPS
    bins = None if is_few else int(np.clip(len(values) // DOCS_PER_BIN, 5, MAX_BINS))
    if values.dtype.kind in "iuf":
        if not np.isfinite(distinct.to_numpy(float)).all():
            return None
        is_scale = len(distinct) > FEW_NUMBERS or distinct.between(1000, 2200).all()
        return "numbers" if is_scale else "codes", bins
    if values.dtype.kind == "M" or are_dates(distinct):
        return "dates", bins
    repeats = 2 * len(distinct) <= len(values)
    is_short = is_few and distinct.astype(str).str.len().max() <= MAX_NAME_LENGTH
    return ("names", None) if repeats and is_short else None


def _trend(
    model: TopicModel, corpus: Corpus, column: Hashable, kind: str, bins: int | None
) -> dict[str, Any]:
    """Dates are milliseconds since 1970, and estimates are indexed by topic and then by group."""
    table = diagnostics.prevalence(model, corpus, column, bins=bins, num_draws=NUM_DRAWS)
    first = table[table["topic"] == 0]
    if kind == "dates":
        groups = as_dates(first["group"]).dt.as_unit("ms").astype("int64").tolist()
    elif kind == "numbers":
        groups = first["group"].astype(float).tolist()
    else:
        groups = [value_text(group) for group in first["group"]]
    estimates = {
        name: table[name].to_numpy().reshape(len(groups), -1).T.round(4).tolist()
        for name in ("prevalence", "lower", "upper")
    }
    about = {"column": column, "kind": kind, "isBinned": bins is not None, "groups": groups}
    return {**about, "sizes": first["num_docs"].tolist(), **estimates}
