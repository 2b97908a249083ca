"""Figures that compare: topics across groups or time, and runs across numbers of topics."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from ldavi.plots import style, text
from ldavi.plots.style import BLUE

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

DEFAULT_TOPICS = 4
METRICS = {
    "perplexity": "Held-out perplexity (lower is better)",
    "elbo": "ELBO (nats; higher is better)",
    "elbo_per_token": "ELBO (nats per token; higher is better)",
    "npmi": "Coherence (NPMI; higher is better)",
    "exclusivity": "Exclusivity (0 to 1; higher is better)",
    "stability": "Stability (0 to 1; higher is better)",
}


def prevalence(
    table: "pd.DataFrame", topics: Sequence[int] | int | None = None, *, ax: "Axes | None" = None
) -> "Axes":
    """Some topics of `diagnostics.prevalence`, with their intervals; by default the four largest.

    Groups that are numbers or dates give lines and bands. Any others give a row of dots each.
    """
    columns = ["group", "topic", "label", "num_docs", "prevalence", "lower", "upper"]
    style.require(table, columns, "diagnostics.prevalence(...)")
    chosen = [table[table["topic"] == topic] for topic in _chosen(table, topics)]
    names = [text.topic_name(rows["topic"].iloc[0], rows["label"].iloc[0]) for rows in chosen]
    is_ordered = table["group"].dtype.kind in "iufM"
    groups = [] if is_ordered else [text.shortened(str(group)) for group in chosen[0]["group"]]
    properties = text.literal([*names, *groups])
    if is_ordered:
        ax = _bands(chosen, style.axes(ax, (7.0, 3.6)))
    else:
        height = min(1.6 + len(groups) * (0.14 + 0.06 * len(chosen)), 40)
        ax = _dots(chosen, style.axes(ax, (7.0, height)))
        text.name_rows(ax, groups, properties)
    beside = {"bbox_to_anchor": (1, 1), "frameon": False, "fontsize": "small"}
    legend = ax.legend(ax.lines[-len(names) :], names, loc="upper left", **beside)
    for entry in legend.get_texts():
        entry.set(**properties)
    return ax


def search(
    results: "pd.DataFrame",
    metric: str = "perplexity",
    *,
    suggested: int | None = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """One column of a search's results against K: a dot for each run, and a line of their means.

    Runs with no value are left out. A rule marks the `suggested` number of topics.
    """
    style.require(results, ["num_topics", metric], "a table with a row for each run")
    runs = results.dropna(subset=metric)
    if runs.empty:
        raise ValueError(f"no run has a value for {metric!r}")
    means = runs.groupby("num_topics")[metric].mean()
    ax = style.axes(ax, (4.8, 3.4))
    ax.plot(means.index.to_numpy(), means.to_numpy(), color=BLUE)
    ax.scatter(runs["num_topics"], runs[metric], 20, BLUE, alpha=0.55, linewidths=0)
    if suggested is not None:
        style.rule(ax, suggested, "suggested")
    if means.index[-1] >= 8 * means.index[0] and np.ptp(np.diff(means.index)):
        ax.set_xscale("log")
        ax.minorticks_off()
    ticks = means.index[:: 1 + len(means) // 13]
    ax.set_xticks(ticks, [str(count) for count in ticks])
    ax.set(xlabel="Number of topics", ylabel=METRICS.get(metric, metric))
    style.plain_ticks(ax.yaxis)
    style.grid(ax)
    return ax


def _chosen(table: "pd.DataFrame", topics: Sequence[int] | int | None) -> list[int]:
    sizes = (table["prevalence"] * table["num_docs"]).groupby(table["topic"]).sum()
    chosen = sorted(sizes.nlargest(DEFAULT_TOPICS).index) if topics is None else topics
    numbers = np.atleast_1d(chosen).tolist()
    if not numbers or not set(numbers) <= set(sizes.index):
        raise ValueError(f"topics must be some of the table's {len(sizes)} topics, not {topics!r}")
    return numbers


def _bands(chosen: "list[pd.DataFrame]", ax: "Axes") -> "Axes":
    from matplotlib.dates import ConciseDateFormatter

    for number, rows in enumerate(chosen):
        look, x = style.series(number), rows["group"].to_numpy()
        band = rows["lower"], rows["upper"]
        ax.fill_between(x, *band, color=look["color"], alpha=0.14, linewidth=0)
        ax.plot(x, rows["prevalence"].to_numpy(), ms=3, markevery=1 + len(x) // 40, **look)
    if x.dtype.kind == "M":
        ax.xaxis.set_major_formatter(ConciseDateFormatter(ax.xaxis.get_major_locator()))
    elif x.dtype.kind in "iu":
        style.whole_ticks(ax.xaxis)
    ax.set(ylim=(0, None), ylabel="Mean share of a document")
    style.percent_ticks(ax.yaxis)
    style.grid(ax)
    return ax


def _dots(chosen: "list[pd.DataFrame]", ax: "Axes") -> "Axes":
    for number, rows in enumerate(chosen):
        look = style.series(number)
        y = np.arange(len(rows)) + 0.8 * ((number + 0.5) / len(chosen) - 0.5)
        ax.hlines(y, rows["lower"], rows["upper"], look["color"], linewidth=1.2)
        ax.plot(rows["prevalence"].to_numpy(), y, linestyle="", markersize=4, **look)
    for row in range(0, len(y), 2):
        ax.axhspan(row - 0.5, row + 0.5, color=style.GREY, alpha=0.07, linewidth=0)
    ax.set(xlim=(0, None), xlabel="Mean share of a document")
    style.percent_ticks(ax.xaxis)
    return ax
