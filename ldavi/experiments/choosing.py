"""Choosing the number of topics."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import pandas as pd

from ldavi import checks
from ldavi.corpus import Corpus
from ldavi.defaults import NUM_SEEDS, TEST_FRACTION
from ldavi.experiments.runner import Callback, Results, run

TOLERANCE = 0.01
_SUMMARY = ["perplexity", "elbo", "npmi", "exclusivity", "stability", "live_topics"]


class Suggestion(NamedTuple):
    num_topics: int
    reason: str


@dataclass(frozen=True, eq=False, repr=False)
class Search(Results):
    """The runs of a search, and the K that they suggest."""

    summary: pd.DataFrame
    """A row per K: the mean of each figure over the seeds, and their `best_perplexity`."""
    suggested: int
    reason: str
    """The rule behind `suggested`, in a sentence or two."""


def search(
    corpus: Corpus,
    num_topics: Iterable[int],
    out: str | os.PathLike[str] | None = None,
    *,
    num_seeds: int = NUM_SEEDS,
    seed: int = 0,
    test_fraction: float = TEST_FRACTION,
    callback: Callback | None = None,
    **settings: Any,
) -> Search:
    """Fit each K `num_seeds` times on one split, and apply `suggest_num_topics`.

    `seed` draws the split and is the first of the fits' seeds. `settings` go to every fit. `out`
    and `callback` are those of `run`, and the folder also gets summary.csv.
    """
    if not isinstance(num_topics, Iterable) or isinstance(num_topics, str):
        raise ValueError(f"num_topics must be a list of the numbers to try, not {num_topics!r}")
    seed = checks.count("seed", seed, least=0)
    grid = {
        "num_topics": sorted({checks.count("num_topics", each) for each in num_topics}),
        **{name: [value] for name, value in settings.items()},
        "seed": range(seed, seed + checks.count("num_seeds", num_seeds)),
    }
    split = {"test_fraction": checks.number("test_fraction", test_fraction), "split_seed": seed}
    results = run({"corpora": {"corpus": corpus}, "grid": grid, **split}, out, callback=callback)
    if results.num_failed == len(results.table):
        raise ValueError(f"every run failed, the first with {results.table['error'].iloc[0]}")
    by_size = results.table.groupby("num_topics", as_index=False)
    summary = by_size[_SUMMARY].mean()
    summary.insert(2, "best_perplexity", by_size["perplexity"].min()["perplexity"])
    results.archive.write("summary.csv", summary)
    suggested, reason = suggest_num_topics(results.table)
    return Search(**vars(results), summary=summary, suggested=suggested, reason=reason)


def suggest_num_topics(table: pd.DataFrame) -> Suggestion:
    """The smallest K whose held-out perplexity, at its best seed, is within 1% of the best of all.

    `table` has a row per run on one corpus, with `num_topics` and `perplexity`. Perplexity levels
    off past the right K instead of rising, so its minimum alone would be decided by noise.
    The best seed counts because a fit that is stuck in a poor optimum says nothing about its K.
    """
    if "data_hash" in table and table["data_hash"].nunique() > 1:
        raise ValueError("perplexities on different corpora do not compare: pass the rows of one")
    scores = table.groupby("num_topics")["perplexity"].min().dropna()
    if scores.empty:
        raise ValueError("no run has a held-out perplexity")
    chosen = int(scores.index[scores <= (1 + TOLERANCE) * scores.min()].min())
    reason = (
        f"{chosen} is the smallest number of topics whose held-out perplexity at its best seed "
        f"({scores[chosen]:,.1f}) is within {TOLERANCE:.0%} of the best "
        f"({scores.min():,.1f}, at {scores.idxmin()})."
    )
    if chosen == scores.index.max():
        reason += " It is also the largest tried, so more topics may predict better still."
    elif chosen == scores.index.min() > 1:
        reason += " It is also the smallest tried, so fewer topics may do as well."
    return Suggestion(chosen, reason)
