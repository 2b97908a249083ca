"""`ldavi plot`."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

import ldavi
from ldavi import diagnostics
from ldavi.cli import inputs, messages, options, outputs
from ldavi.cli.diagnosing import sampled_gaps
from ldavi.cli.options import Bins, By, Force, Model, Reading, SomeInputs, given, option

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

    from ldavi import Corpus, TopicModel

Kind = Literal["prevalence", "words", "map", "similarity", "entropy", "trace", "kl", "gap"]
SUFFIXES = ".png", ".pdf", ".svg"
SEARCH_METRICS = "perplexity", "elbo", "npmi", "exclusivity", "stability", "live_topics"
MAX_PANELS = 24


def plot(
    kind: Annotated[Kind, Argument(metavar="KIND", help="What to draw.")],
    path: Model,
    sources: SomeInputs = None,
    *,
    out: Annotated[Path, Option("--out", "-o", metavar="FILE", help="A .png, .pdf or .svg file.")],
    by: By = None,
    bins: Bins = None,
    topic: Annotated[
        list[str] | None, option("TOPICS", "Numbers or names, with commas.", "the largest")
    ] = None,
    words: options.NumWords = options.NUM_WORDS,
    rank: options.Ranking = None,
    title: Annotated[str | None, option("TEXT", "A heading.")] = None,
    size: Annotated[Any, option("WxH", "In inches, such as 7x4.", parser=options.size)] = None,
    table: Annotated[Path | None, option("FILE", "Also save the figure's numbers as CSV.")] = None,
    force: Force = False,
    reading: Reading,
) -> None:
    """Draw a figure for a paper. Only prevalence and gap need the input.

    \b
    Examples:
      ldavi plot prevalence results speeches.csv --by year --topic economy,defence -o trend.pdf
      ldavi plot words results --topic 0,3,7 -o words.png
      ldavi plot trace results -o elbo.svg
    """
    if out.suffix.lower() not in SUFFIXES:
        raise ValueError(f"{out} must end in one of {', '.join(SUFFIXES)}")
    if kind in ("prevalence", "gap") and not sources:
        raise ValueError(f"{kind} needs the documents: give INPUT after MODEL")
    if (kind == "prevalence") != bool(by):
        raise ValueError("--by COLUMN goes with prevalence, which needs it")
    if topic and kind not in ("prevalence", "words", "entropy"):
        raise ValueError(f"--topic goes with prevalence, words and entropy, and not with {kind}")
    files = [out, table] if table else [out]
    for file in files:
        outputs.check_file(file, force)
    model = inputs.load(path)
    chosen = _topic_numbers(model, topic or []) or None
    corpus = inputs.read_for(model, sources, reading, files) if sources else None
    by = inputs.column(corpus, by) if corpus else by
    ranking = given(num_words=words, by=rank)
    with _drawing():
        ax, numbers = getattr(_Figures(model, corpus, chosen, by, bins, ranking), kind)()
        _finish(ax.figure, title, size)
        ldavi.plots.save(ax, out)
    if table:
        from ldavi.spreadsheet import write_csv

        write_csv(numbers, table, index=numbers.index.name is not None)
    messages.note(f"Wrote {' and '.join(map(str, files))}")


def save_search(table: "pd.DataFrame", suggested: int, path: Path) -> None:
    """A panel for each figure of a search."""
    metrics = [name for name in SEARCH_METRICS if table[name].notna().any()]
    with _drawing():
        for metric, ax in zip(metrics, panels := _panels(len(metrics), 3, 3.8, 2.8), strict=True):
            ldavi.plots.search(table, metric, suggested=suggested, ax=ax)
        ldavi.plots.save(panels[0], path)


Drawn = tuple["Axes", "pd.DataFrame"]


@dataclass
class _Figures:
    """A method for each `Kind`, which returns the axes and the numbers drawn on them."""

    model: "TopicModel"
    corpus: "Corpus | None"
    topics: list[int] | None
    by: str | None
    bins: Any
    ranking: dict[str, Any]

    def prevalence(self) -> Drawn:
        table = diagnostics.prevalence(self.model, self.corpus, self.by, bins=self.bins)
        named = table.assign(label=table["topic"].map(dict(enumerate(self._names(3)))))
        ax = ldavi.plots.prevalence(named, self.topics)
        if not ax.get_xlabel():  # the groups run along it
            ax.set_xlabel(self.by, **ldavi.plots.text.literal([self.by]))
        return ax, table

    def words(self) -> Drawn:
        table = diagnostics.word_table(self.model, self.corpus, **self.ranking)
        largest = (-diagnostics.topic_shares(self.model, self.corpus)).argsort(kind="stable")
        topics = self.topics or sorted(largest[:MAX_PANELS].tolist())
        panels = _panels(len(topics), 4, 3.0, 0.9 + 0.2 * table["rank"].max())
        for topic, ax in zip(topics, panels, strict=True):
            ldavi.plots.top_words(table, topic, ax=ax)
        return panels[0], table[table["topic"].isin(topics)]

    def map(self) -> Drawn:
        table = diagnostics.topic_map(self.model, self.corpus)
        return ldavi.plots.topic_map(table, labels=self._names()), table

    def similarity(self) -> Drawn:
        matrix = diagnostics.topic_similarity(self.model)
        return ldavi.plots.similarity(matrix, labels=self._names()), matrix

    def entropy(self) -> Drawn:
        table = diagnostics.topic_table(self.model, **self.ranking).loc[self.topics or slice(None)]
        return ldavi.plots.entropies(table), table[["label", "top_words", "entropy"]]

    def trace(self) -> Drawn:
        return ldavi.plots.trace(self.model.trace), self.model.trace.to_frame()

    def kl(self) -> Drawn:
        return ldavi.plots.kl_terms(self.model.trace), self.model.trace.to_frame()

    def gap(self) -> Drawn:
        table = sampled_gaps(self.model, self.model.align(self.corpus))
        return ldavi.plots.gap(table), table

    def _names(self, num_words: int = 1) -> list[str]:
        """A topic with no name of its own goes by its first words."""
        from ldavi.topic_model import default_labels

        model = self.model
        firsts = map(", ".join, model.top_words(num_words))
        rows = zip(model.labels, default_labels(model.num_topics), firsts, strict=True)
        return [words if label == default else label for label, default, words in rows]


def _topic_numbers(model: "TopicModel", arguments: list[str]) -> list[int]:
    known = {label: topic for topic, label in enumerate(model.labels)}
    known |= {str(topic): topic for topic in range(model.num_topics)}
    parts = ([each] if each in known else options.split_words(each) for each in arguments)
    names = dict.fromkeys(name for part in parts for name in part)
    for name in names:
        if name not in known:
            raise ValueError(f"no topic is named or numbered {name!r}: `ldavi topics` lists them")
    return list(dict.fromkeys(known[name] for name in names))


@contextmanager
def _drawing() -> Iterator[None]:
    """With no window, and with TrueType in a PDF, where journals refuse Type 3 fonts."""
    from matplotlib import pyplot

    pyplot.switch_backend("agg")
    try:
        with pyplot.rc_context({"pdf.fonttype": 42}):
            yield
    finally:
        pyplot.close()


def _panels(count: int, most_columns: int, width: float, height: float) -> list["Axes"]:
    from matplotlib import pyplot

    rows = math.ceil(count / most_columns)
    columns = math.ceil(count / rows)
    figure = pyplot.figure(figsize=(width * columns, height * rows), layout="constrained")
    return [figure.add_subplot(rows, columns, place + 1) for place in range(count)]


def _finish(figure: Any, title: str | None, size: tuple[float, float] | None) -> None:
    if title:
        figure.suptitle(title, **ldavi.plots.text.literal([title]))
    if size:
        figure.set_size_inches(size)
