"""`Report`: the page, put together from its data and its assets."""

import json
import os
from dataclasses import replace
from html import escape
from importlib.resources import files
from string import Template
from typing import Any

from ldavi import diagnostics, storage
from ldavi.corpus import Corpus
from ldavi.report import documents, run, topics, trends, words
from ldavi.topic_model import TopicModel

SCRIPTS = ("dom", "charts", "map", "list", "search", "names", "detail", "quotes", "fit", "main")
"""They share one scope, in this order."""


class Report:
    """A page on a model's topics, its fit and what was read. It shows itself in a notebook.

    Args:
        corpus: Anything that `model.align` takes. Without one the page has no documents, trends
            or coherence.
        quote_documents: False leaves out the documents' words, their ids, and any metadata that
            is text. The vocabulary stays, and so do trends over numbers and dates.
        command: The shell command that repeats the run, to show beside the settings.
    """

    def __init__(
        self,
        model: TopicModel,
        corpus: Any = None,
        *,
        quote_documents: bool = True,
        command: str | None = None,
        title: str | None = None,
    ) -> None:
        if not isinstance(model, TopicModel):
            raise ValueError(
                f"a report takes a TopicModel, not a {type(model).__name__}; "
                "TopicModel.from_topics wraps another tool's table"
            )
        self.title = title or "Topic report"
        self.html = _assembled(self.title, _data(model, corpus, quote_documents, command))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the page, atomically."""
        with storage.atomic_path(path) as scratch:
            scratch.write_bytes(self.html.encode())

    def __repr__(self) -> str:
        return f"<Report {self.title!r}: {len(self.html.encode()) / 1e6:.1f} MB of HTML>"

    def _repr_html_(self) -> str:
        """A sandboxed frame keeps the page and the notebook from touching each other."""
        return (
            f'<iframe title="{escape(self.title)}" sandbox="allow-scripts allow-downloads" '
            f'style="width:100%;height:860px;border:0" srcdoc="{escape(self.html)}"></iframe>'
        )


def _data(model: TopicModel, given: Any, quote: bool, command: str | None) -> dict[str, Any]:
    corpus = None if given is None else model.align(given)
    if corpus is not None and not len(corpus):
        raise ValueError("the corpus has no documents; leave it out for a report of topics alone")
    table = diagnostics.topic_table(model, corpus)
    placed = model if corpus is None else _holding_mixes(model, corpus)
    found = [] if corpus is None else trends.trends(placed, corpus, with_names=quote)
    quotes = None
    if quote and corpus is not None:
        quotes = documents.quotes(placed, corpus, [trend["column"] for trend in found])
    return {
        "topics": topics.topics(model, table),
        **words.words(placed, corpus),
        "trends": [trend | {"column": str(trend["column"])} for trend in found],
        "quotes": quotes,
        "flags": run.flags(model, corpus, table),
        "fit": run.fit(model, corpus),
        "run": run.run(model, corpus, given, command),
    }


def _holding_mixes(model: TopicModel, corpus: Corpus) -> TopicModel:
    """The model with this corpus's γ stored, so that each diagnostic need not infer it again."""
    if model.is_training(corpus):
        return model
    concentration = model.concentration_for(corpus)
    return replace(model, doc_topic_concentration=concentration, fingerprint=corpus.fingerprint)


def _assembled(title: str, data: dict[str, Any]) -> str:
    text = json.dumps(data, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    page = Template(_asset("page.html")).substitute(
        title=escape(title),
        style=_asset("style.css"),
        data=text.replace("<", "\\u003c"),  # so that no text can end its <script> element
        script="\n".join(_asset(f"{name}.js") for name in SCRIPTS),
    )
    return page.encode(errors="backslashreplace").decode()  # a lone surrogate as JSON spells it


def _asset(name: str) -> str:
    return (files(__package__) / "assets" / name).read_text(encoding="utf-8")
