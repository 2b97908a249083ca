"""How the fit went, what deserves a look, and what was read."""

from typing import Any

import numpy as np
import pandas as pd

import ldavi
from ldavi import diagnostics
from ldavi.corpus import Corpus, Preprocessing
from ldavi.corpus.summary import counted
from ldavi.topic_model import TopicModel

TERMS = ("elbo", "log_likelihood", "kl_z", "kl_theta", "kl_phi")
ENDINGS = {
    "max_passes": "The fit ran out of passes before it converged. Fit again with more of them.",
    "callback": "A callback stopped the fit, so the topics may not have settled. Let it run on.",
}


def fit(model: TopicModel, corpus: Corpus | None) -> dict[str, Any]:
    """The trace and the final terms: per token beside the training corpus, and otherwise totals."""
    trace = model.trace
    is_known = corpus is not None and (model.is_training(corpus) or not len(trace))
    tokens = corpus.num_tokens if corpus is not None and is_known else 0
    columns = {
        name: (column / (tokens or 1)).tolist()
        for name in (*TERMS, "objective")
        if len(column := getattr(trace, name)) and np.isfinite(column).all()
    }
    terms = {name: columns[name][-1] for name in TERMS} if "elbo" in columns else None
    if model.is_variational and tokens and not len(trace):
        bound = diagnostics.elbo_terms(model, corpus)
        terms = {name: getattr(bound, name) / tokens for name in TERMS}
    return {
        "unit": "nats per token" if tokens else "nats",
        "stages": trace.stage.tolist(),
        "trace": columns,
        "terms": terms,
        "seconds": trace.seconds[-1].item() if len(trace) else None,
        "converged": model.stop_reason == "converged",
        "isVariational": model.is_variational,
    }


def flags(model: TopicModel, corpus: Corpus | None, table: pd.DataFrame) -> list[dict[str, Any]]:
    """Each thing to look at: its name, a sentence on what it means, and the topics it concerns."""
    found: list[tuple[str, str, list[int]]] = []
    if model.stop_reason in ENDINGS:
        found.append(("unfinished", ENDINGS[model.stop_reason], []))
    groups = diagnostics.topic_flags(table).groupby(["flag", "message"], sort=False)["topic"]
    found += [(flag, message, topics.tolist()) for (flag, message), topics in groups]
    if "absent_words" in table and (absent := table.index[table["absent_words"] != ""].tolist()):
        message = (
            "Some of its top words never occur in these documents, which lowers its coherence. "
            "Judge it on more documents."
        )
        found.append(("absent words", message, absent))
    if corpus is not None and corpus.summary.empty_docs:
        message = (
            f"{counted(corpus.summary.empty_docs, 'document')} kept no tokens, and so got the "
            "prior's topic mix. If that is a surprise, check the stop words and frequency limits."
        )
        found.append(("empty documents", message, []))
    return [dict(zip(("name", "message", "topics"), flag, strict=True)) for flag in found]


def run(
    model: TopicModel, corpus: Corpus | None, given: Any, command: str | None
) -> dict[str, Any]:
    """`corpus` is `given`, aligned to the model."""
    sizes = [counted(model.num_topics, "topic"), counted(model.num_words, "word")]
    read, rules = [], model.preprocessing
    if corpus is not None:
        sizes += [counted(len(corpus), "document"), counted(corpus.num_tokens, "token")]
        read, rules = _read(model, corpus, given), rules or corpus.preprocessing
    return {
        "sizes": sizes,
        "numWords": model.num_words,
        "read": read,
        "preprocessing": _preprocessing(rules) if rules else [],
        "language": rules.languages[0] if rules and rules.languages else None,
        "command": command,
        "call": _call(model) if model.settings else None,
        "version": ldavi.__version__,
    }


def _read(model: TopicModel, corpus: Corpus, given: Any) -> list[str]:
    first = given if isinstance(given, Corpus) else corpus
    text = str(first.summary)
    if (first.num_words, first.num_tokens) != (corpus.num_words, corpus.num_tokens):
        text += f"\nMatched to the model's vocabulary: {corpus.summary}"
    if not model.is_training(corpus):
        text += "\nTheir topic mixes were inferred, with the topics held fixed."
    return text.splitlines()


def _preprocessing(rules: Preprocessing) -> list[tuple[str, str]]:
    limit = "" if rules.max_df is None else f", at most {rules.max_df:,}"
    return [
        ("Tokeniser", rules.tokenizer),
        ("Language", ", ".join(rules.languages) or "none"),
        ("Stop words", f"{len(rules.stop_words):,}"),
        ("Shortest word", counted(rules.min_length, "character")),
        ("Documents per word", f"at least {rules.min_df:,}{limit}"),
        ("Stemming", rules.stem or "none"),
        ("Phrases joined", f"{len(rules.phrases):,}"),
    ]


def _call(model: TopicModel) -> str:
    """The fit as Python. The settings hold no arrays, so those appear as variables to fill in."""
    arguments = [
        f"{name}={f'your_{name}' if value == 'array' or name == 'init' else repr(value)}"
        for name, value in model.settings.items()
        if value not in ({}, None) and value is not False
    ]
    return f"ldavi.fit(corpus, {', '.join(arguments)})"
