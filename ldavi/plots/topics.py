"""Figures of the topics themselves. Topic k is called k in each, whatever the order drawn."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ldavi.plots import style, text
from ldavi.plots.circles import circles
from ldavi.plots.style import BLUE, GREY

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

ROW = 0.2  # inches
LEAST_LABELLED_RADIUS = 0.022  # on a map of radius 1; a smaller circle cannot hold its number


def entropies(table: "pd.DataFrame", *, ax: "Axes | None" = None) -> "Axes":
    """The entropy of each topic's words, narrowest first, from `diagnostics.topic_table`."""
    style.require(table, ["label", "top_words", "entropy"], "diagnostics.topic_table(...)")
    table = table.sort_values("entropy", kind="stable")
    words = [", ".join(row.split(", ")[:3]) for row in table["top_words"]]
    names = list(map(text.topic_name, table.index, table["label"], words))
    ax = style.axes(ax, (6.0, 1.2 + ROW * len(table)))
    ax.plot(table["entropy"].to_numpy(), range(len(table)), "o", color=BLUE, markersize=5)
    text.name_rows(ax, names, text.literal(names))
    ax.set_xlabel("Entropy of the topic's words (nats)")
    ax.spines["left"].set_visible(False)
    style.grid(ax)
    _effective_words(ax)
    return ax


def top_words(table: "pd.DataFrame", topic: int, *, ax: "Axes | None" = None) -> "Axes":
    """Bars for one topic's words, in the order of `diagnostics.word_table`."""
    style.require(table, ["topic", "label", "word", "probability"], "diagnostics.word_table(...)")
    rows = table[table["topic"] == topic]
    if rows.empty:
        raise ValueError(f"the table has no topic {topic!r}")
    words = [text.shortened(word) for word in rows["word"]]
    title = text.topic_name(topic, rows["label"].iloc[0])
    properties = text.literal([title, *words])
    ax = style.axes(ax, (4.0, 1.0 + ROW * len(rows)))
    ax.barh(range(len(rows)), rows["probability"], 0.7, color=BLUE)
    text.name_rows(ax, words, properties)
    ax.set_title(title, loc="left", size="medium", **properties)
    ax.set_xlabel("Share of the topic's tokens")
    ax.locator_params(axis="x", nbins=5, steps=[1, 2, 5, 10])
    style.percent_ticks(ax.xaxis)
    return ax


def topic_map(
    table: "pd.DataFrame", *, labels: Sequence[str] | None = None, ax: "Axes | None" = None
) -> "Axes":
    """A circle for each topic of `diagnostics.topic_map`, near those with like words.

    `labels`, one for each topic, replace the table's own.
    """
    from matplotlib.colors import to_rgba
    from matplotlib.patches import Circle

    style.require(table, ["label", "x", "y", "share"], "diagnostics.topic_map(...)")
    names = _names(table.index, table["label"] if labels is None else labels)
    properties, size = text.literal(names), "small" if len(table) <= 40 else "xx-small"
    ax = style.axes(ax, (6.0, 6.0))
    for (x, y, radius), name in zip(circles(table), names, strict=True):
        ax.add_patch(Circle((x, y), radius, fc=to_rgba(BLUE, 0.16), ec=BLUE, linewidth=0.7))
        lines = text.shortened(name, 22).replace("  ", "\n", 1)
        if radius > LEAST_LABELLED_RADIUS:
            ax.text(x, y, lines, ha="center", va="center", size=size, **properties)
    ax.set(aspect="equal", xticks=[], yticks=[])
    ax.margins(0.03)
    ax.autoscale_view()
    ax.spines[:].set_visible(False)
    note = "Area: share of tokens. Distance: about √JS between topics."
    ax.set_xlabel(note, color=GREY, size="small")
    return ax


def similarity(
    matrix: "pd.DataFrame", *, labels: Sequence[str] | None = None, ax: "Axes | None" = None
) -> "Axes":
    """A heat map of `diagnostics.topic_similarity`, with like topics side by side.

    `labels` are the topics' names, such as `model.labels`. The diagonal, always 1, is left grey.
    """
    values = np.asarray(matrix)
    if values.ndim != 2 or values.shape != values.shape[::-1] or values.dtype.kind != "f":
        raise ValueError("this plot takes diagnostics.topic_similarity(...), a square of numbers")
    topics, order = getattr(matrix, "index", range(len(values))), _clustered(values)
    numbers = np.array([str(topic) for topic in topics])
    names = numbers if labels is None else np.array(_names(topics, labels))
    shown = np.ma.array(values[np.ix_(order, order)], mask=np.eye(len(order), dtype=bool))
    side = float(np.clip(0.13 * len(order), 4.6, 20))
    ax = style.axes(ax, (side + (1.0 if labels is None else 2.0), side))
    low, high = (shown.min(), shown.max()) if len(np.unique(shown.compressed())) > 1 else (0, 1)
    image = ax.imshow(shown, cmap="Blues", vmin=low, vmax=high)
    ax.set_facecolor("#dddddd")
    size = "x-small" if len(order) <= 30 else "xx-small"
    ax.set_yticks(range(len(order)), names[order], size=size, **text.literal(names))
    ax.set_xticks(range(len(order)), numbers[order], size=size, rotation=90 * (len(order) > 25))
    ax.set(xlabel="Topic", ylabel="Topic" if labels is None else "")
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    bar = ax.figure.colorbar(image, ax=ax, shrink=0.7, label="Similarity (1 − JS / log 2)")
    bar.ax.spines[:].set_visible(False)
    bar.ax.tick_params(color=GREY, labelsize="small")
    return ax


def _names(topics: Any, labels: Any) -> list[str]:
    if len(labels) != len(topics):
        raise ValueError(f"there are {len(labels)} labels for {len(topics)} topics")
    return [text.topic_name(k, str(label), "") for k, label in zip(topics, labels, strict=True)]


def _clustered(similarities: np.ndarray) -> np.ndarray:
    from scipy.cluster import hierarchy

    if len(similarities) < 3:
        return np.arange(len(similarities))
    distances = np.maximum(1 - similarities[np.triu_indices(len(similarities), 1)], 0)
    return hierarchy.leaves_list(hierarchy.linkage(distances, "average", optimal_ordering=True))


def _effective_words(ax: "Axes") -> None:
    top = ax.secondary_xaxis("top", functions=(np.exp, lambda n: np.log(np.maximum(n, 1e-9))))
    top.set_xlabel("Effective number of words", color=GREY, size="small")
    top.set_ticks([step * 10**power for power in range(7) for step in (1, 2, 5)])
    top.tick_params(colors=GREY, labelsize="small")
    top.spines["top"].set_color(GREY)
    style.plain_ticks(top.xaxis)
