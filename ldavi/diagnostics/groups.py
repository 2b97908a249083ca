"""How much each topic is used by each group of documents, or over time."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
from jaxtyping import Float

from ldavi import checks
from ldavi.corpus import Corpus
from ldavi.corpus.dates import are_dates, as_dates
from ldavi.diagnostics.blocks import metadata_blocks, mix_blocks
from ldavi.diagnostics.tables import topic_columns
from ldavi.topic_model import TopicModel

MAX_GROUPS = 2000
PERIODS = ("Y", "Q", "M", "W", "D")

# A larger group is dealt at random into this many bundles, and those are resampled. Its mean has
# the same sampling distribution, and the cost stops growing with the corpus.
_MAX_BUNDLES = 1000


def prevalence(
    model: TopicModel,
    corpus: Any,
    by: Hashable,
    *,
    bins: int | str | None = None,
    level: float = 0.95,
    num_draws: int = 1000,
    seed: int = 0,
) -> pd.DataFrame:
    """The mean topic weight of the documents that share a value of the metadata column `by`.

    The columns are group, topic, label, num_docs, prevalence (which sums to 1 within a group), and
    lower and upper: a percentile bootstrap interval over documents, with the topics held fixed.
    It is too narrow for a handful of documents, and has no width for one.

    `bins` groups numbers or dates into that many equal spans, each named by its midpoint; or
    dates by "Y", "Q", "M", "W" or "D", each named by its start. Empty documents, and those with no
    value, are left out.
    """
    corpus, rng = model.align(corpus), np.random.default_rng(seed)
    num_draws = checks.count("num_draws", num_draws)
    if not 0 < level < 1:
        raise ValueError(f"level must be between 0 and 1, not {level}")
    codes, groups = _groups(corpus, by, bins)
    sizes = np.bincount(codes[codes >= 0])
    estimates = [
        _bootstrap(bundles, level, num_draws, rng)
        for bundles in _bundles(model, corpus, codes, rng)
    ]
    group, topic = np.indices((len(groups), model.num_topics)).reshape(2, -1)
    table = {"group": groups[group], **topic_columns(model, topic), "num_docs": sizes[group]}
    names = ("prevalence", "lower", "upper")
    return pd.DataFrame(table | dict(zip(names, np.hstack(estimates), strict=True)))


def _groups(corpus: Corpus, by: Hashable, bins: int | str | None) -> tuple[np.ndarray, pd.Index]:
    """Each document's group number, -1 if it is left out, and the groups in order."""
    values = _values(corpus, by)
    if isinstance(values.iloc[0], list | dict):
        raise ValueError(f"{by!r} holds lists or objects; grouping needs one value per document")
    if values.dtype.kind == "O" and are_dates(values):
        values = as_dates(values)
    found, groups = pd.factorize(values if bins is None else _binned(values, bins), sort=True)
    if len(groups) > MAX_GROUPS:
        raise ValueError(
            f"{by!r} makes {len(groups):,} groups, and the limit is {MAX_GROUPS:,}; "
            "numbers and dates can be grouped with bins"
        )
    order = np.arange(len(groups))
    if groups.dtype.kind == "O" and not isinstance(groups, pd.CategoricalIndex):
        order = np.argsort(pd.to_numeric(groups, errors="coerce").to_numpy(), kind="stable")
    codes = np.full(len(corpus), -1)
    codes[values.index] = np.argsort(order)[found]
    return codes, groups[order]


def _values(corpus: Corpus, by: Hashable) -> pd.Series:
    """The column, indexed by row, for the documents that have tokens and a value."""
    names: dict[Hashable, None] = {}
    pieces = []
    for rows, metadata in metadata_blocks(corpus):
        names |= dict.fromkeys(metadata.columns)
        if by in metadata:
            column = metadata[by].set_axis(rows)
            pieces.append(column[(corpus.lengths[rows] > 0) & column.notna() & (column != "")])
    if by not in names:
        raise ValueError(f"no metadata column {by!r}; there are {list(names)}")
    pieces = [piece for piece in pieces if len(piece)]
    if not pieces:
        raise ValueError(f"no document with tokens has a value in {by!r}")
    # A store can read 1999 as a number in one block and as text in another.
    is_mixed = len({piece.dtype.kind == "O" for piece in pieces}) > 1
    return pd.concat([piece.astype(str) if is_mixed else piece for piece in pieces])


def _binned(values: pd.Series, bins: int | str) -> pd.Series:
    if isinstance(bins, str):
        if bins not in PERIODS:
            raise ValueError(f"bins must be a number or one of {', '.join(PERIODS)}, not {bins!r}")
        return as_dates(values).dt.to_period(bins).dt.start_time
    count = checks.count("bins", bins)
    numbers = pd.to_numeric(values, errors="coerce")
    is_number = values.dtype.kind != "M" and np.isfinite(numbers.astype(float)).all()
    values = numbers.astype(float) if is_number else as_dates(values)
    start, span = values.min(), values.max() - values.min()
    if not span:
        return values
    return (
        start + span * (np.minimum((values - start) / span * count // 1, count - 1) + 0.5) / count
    )


def _bundles(
    model: TopicModel, corpus: Corpus, codes: np.ndarray, rng: np.random.Generator
) -> list[np.ndarray]:
    """For each group, the summed topic mixes of its bundles: (bundles, topics)."""
    order = rng.permutation(np.flatnonzero(codes >= 0))
    turn = pd.Series(order).groupby(codes[order]).cumcount().to_numpy()
    starts = np.cumsum([0, *np.minimum(np.bincount(codes[order]), _MAX_BUNDLES)])
    bundle = np.full(len(codes), starts[-1])  # one more takes the documents that are left out
    bundle[order] = starts[codes[order]] + turn % _MAX_BUNDLES
    sums = np.zeros((starts[-1] + 1, model.num_topics))
    for rows, mixes in mix_blocks(model, corpus):
        np.add.at(sums, bundle[rows], mixes)
    return np.split(sums, starts[1:])[:-1]


def _bootstrap(
    bundles: Float[np.ndarray, "bundles topics"],
    level: float,
    num_draws: int,
    rng: np.random.Generator,
) -> Float[np.ndarray, "3 topics"]:
    """The mean and its interval. Mixes sum to 1, so a sum of them also counts its documents."""
    count = len(bundles)
    picks = rng.integers(count, size=(num_draws, count)) + count * np.arange(num_draws)[:, None]
    totals = np.bincount(picks.ravel(), minlength=picks.size).reshape(picks.shape) @ bundles
    means = totals / totals.sum(1, keepdims=True)
    interval = np.quantile(means, [(1 - level) / 2, (1 + level) / 2], axis=0)
    return np.vstack([bundles.sum(0) / bundles.sum(), interval])
