"""The result of a fit."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from html import escape
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from jaxtyping import Float
from numpy.typing import ArrayLike

from ldavi import checks, storage
from ldavi.corpus import Corpus, Preprocessing, align
from ldavi.trace import Trace

if TYPE_CHECKING:
    import pandas as pd

    from ldavi.inference.posterior import Topics

_ARRAYS = ("doc_topic_concentration", "topic_word_concentration", "alpha", "eta")
_JSON = ("vocabulary", "labels", "is_variational", "stop_reason", "settings", "fingerprint")


@dataclass(frozen=True, eq=False, repr=False)
class TopicModel:
    """A fitted q(θ) q(φ), with its priors, vocabulary and history. It never holds texts.

    Its q(z) is the optimal one given those two. Topics are numbered from 0 everywhere.
    """

    doc_topic_concentration: Float[np.ndarray, "docs topics"]
    """γ: q(θ_d) = Dir(γ_d), for each training document."""
    topic_word_concentration: Float[np.ndarray, "topics words"]
    """λ: q(φ_k) = Dir(λ_k)."""
    alpha: Float[np.ndarray, " topics"]
    eta: np.ndarray
    """Of shape (), (words,) or (topics, words)."""
    vocabulary: tuple[str, ...]
    labels: tuple[str, ...]
    preprocessing: Preprocessing | None = None
    is_variational: bool = True
    """False for point estimates, whose two tables are only proportional to θ and φ."""
    trace: Trace = field(default_factory=Trace.from_rows)
    stop_reason: str | None = None
    """Why the fit ended: "converged", "max_passes" or "callback"."""
    settings: Mapping[str, Any] = field(default_factory=dict)
    """The arguments of the fit."""
    fingerprint: str | None = None
    """That of the training corpus."""

    def __post_init__(self) -> None:
        for array in (*(getattr(self, name) for name in _ARRAYS), *vars(self.trace).values()):
            array.flags.writeable = False

    @classmethod
    def from_parameters(
        cls,
        doc_topic_concentration: ArrayLike,
        topic_word_concentration: ArrayLike,
        alpha: ArrayLike,
        eta: ArrayLike,
        vocabulary: Sequence[str] | np.ndarray | None = None,
    ) -> Self:
        """Wrap anyone's q, given as γ, λ and the priors, so that the diagnostics can score it."""
        docs = checks.positive("doc_topic_concentration", doc_topic_concentration)
        topics = checks.positive("topic_word_concentration", topic_word_concentration)
        return cls._from_tables(docs, topics, alpha, eta, vocabulary)

    @classmethod
    def from_topics(
        cls,
        topic_word: ArrayLike,
        vocabulary: Sequence[str] | np.ndarray | None = None,
        alpha: ArrayLike = 0.1,
    ) -> Self:
        """Wrap another tool's (topics, words) counts or probabilities, as a point estimate.

        A DataFrame's columns serve as the vocabulary. `alpha` is used to infer topic mixes.
        """
        topics = checks.positive("topic_word", topic_word, or_zero=True)
        if topics.ndim == 2 and not topics.any(axis=1).all():
            raise ValueError(f"topic {topics.any(axis=1).argmin()} of topic_word is all zeros")
        words = getattr(topic_word, "columns", None) if vocabulary is None else vocabulary
        model = cls._from_tables(np.empty((0, *topics.shape[:1])), topics, alpha, 1.0, words)
        return replace(model, is_variational=False)

    @classmethod
    def _from_tables(
        cls, docs: np.ndarray, topics: np.ndarray, alpha: Any, eta: Any, vocabulary: Any
    ) -> Self:
        if topics.ndim != 2 or not topics.size or docs.shape[1:] != topics.shape[:1]:
            raise ValueError(
                "the tables must be (docs, topics) and (topics, words), "
                f"not {docs.shape} and {topics.shape}"
            )
        num_topics, num_words = topics.shape
        words = tuple(map(str, range(num_words) if vocabulary is None else vocabulary))
        if len(words) != num_words or len(set(words)) != num_words:
            raise ValueError(
                f"the topics have {num_words} words, but the vocabulary has {len(words)}, "
                f"of which {len(set(words))} are distinct"
            )
        priors = checks.alpha(alpha, num_topics), checks.eta(eta, num_topics, num_words)
        return cls(docs, topics, *priors, words, default_labels(num_topics))

    @property
    def num_topics(self) -> int:
        return len(self.topic_word_concentration)

    @property
    def num_words(self) -> int:
        return len(self.vocabulary)

    @cached_property
    def topic_word(self) -> Float[np.ndarray, "topics words"]:
        """E_q[φ]. Each row sums to 1."""
        mean = _mean(self.topic_word_concentration)
        mean.flags.writeable = False
        return mean

    @property
    def doc_topic(self) -> Float[np.ndarray, "docs topics"]:
        """E_q[θ] for the training documents. Each row sums to 1."""
        return _mean(self.doc_topic_concentration)

    @property
    def elbo(self) -> float | None:
        """F[q] on the training corpus, a total in nats. None unless this is a variational fit."""
        return float(self.trace.elbo[-1]) if self.is_variational and len(self.trace) else None

    def top_words(self, count: int = 10) -> list[list[str]]:
        """The most probable words of each topic, best first."""
        order = np.argsort(-self.topic_word_concentration, axis=1, kind="stable")
        return [
            [self.vocabulary[w] for w in row] for row in order[:, : checks.count("count", count)]
        ]

    def with_labels(self, labels: Mapping[int, str]) -> Self:
        """A copy in which the given topics have names, for every table, plot and export."""
        for topic, label in labels.items():
            if topic not in range(self.num_topics):
                raise ValueError(f"no topic {topic!r}: they run from 0 to {self.num_topics - 1}")
            if not isinstance(label, str) or not label.strip():
                raise ValueError(f"the label of topic {topic} must be some text, not {label!r}")
        names = tuple(labels.get(topic, old) for topic, old in enumerate(self.labels))
        if len(set(names)) < len(names):
            raise ValueError(f"two topics are labelled {max(names, key=names.count)!r}")
        return replace(self, labels=names)

    def align(self, documents: Any) -> Corpus:
        """Texts, token lists, counts or a corpus, prepared as the training documents were."""
        return align(documents, self.vocabulary, self.preprocessing)

    def infer(self, documents: Any) -> Float[np.ndarray, "docs topics"]:
        """E_q[θ] for any documents, with the topics fixed. An empty one gets the prior mean."""
        return _mean(self.fixed_topics.infer(self.align(documents)))

    def is_training(self, corpus: Corpus) -> bool:
        """Whether the stored γ is this corpus's. For wrapped tables, whether sizes agree."""
        same_size = len(corpus) == len(self.doc_topic_concentration)
        return same_size and self.fingerprint in (None, corpus.fingerprint)

    def concentration_for(self, documents: Any) -> Float[np.ndarray, "docs topics"]:
        """γ: the stored one on the training corpus, and inferred on any other."""
        corpus = self.align(documents)
        if self.is_training(corpus):
            return self.doc_topic_concentration
        return self.fixed_topics.infer(corpus)

    def doc_topic_for(self, documents: Any) -> Float[np.ndarray, "docs topics"]:
        """The mean of `concentration_for`."""
        return _mean(self.concentration_for(documents))

    def responsibilities(
        self, corpus: Any, docs: Sequence[int] | np.ndarray | None = None
    ) -> "list[pd.DataFrame]":
        """q(z): for each chosen document, a table of its words by topics. Rows sum to 1."""
        import pandas as pd

        corpus = self.align(corpus)
        rows = list(range(len(corpus)) if docs is None else docs)
        for row in rows:
            if checks.count("a document number", row, least=0) >= len(corpus):
                raise ValueError(f"no document {row}: the corpus has {len(corpus)}")
        if self.is_training(corpus):
            concentration = self.doc_topic_concentration[rows]
        else:
            concentration = self.fixed_topics.infer(corpus.subset(rows))
        topics, tables = pd.RangeIndex(self.num_topics, name="topic"), []
        for row, mix in zip(rows, concentration, strict=True):
            words = corpus.counts[row : row + 1].indices
            index = pd.Index([self.vocabulary[word] for word in words], name="word")
            tables.append(pd.DataFrame(self.fixed_topics.assign(words, mix), index, topics))
        return tables

    def update(self, documents: Any, **settings: Any) -> "TopicModel":
        """A new model fitted to `documents`, with this λ as its prior, so topic k stays topic k.

        The vocabulary is frozen, and the result's γ and bound are those of the new documents.
        `settings` go to `ldavi.fit`.
        """
        from ldavi.fitting import fit

        self.require_q("update")
        given: dict[str, Any] = {
            "alpha": self.alpha,
            "eta": self.topic_word_concentration,
            "init": self,
        }
        model = fit(self.align(documents), self.num_topics, **(given | settings))
        return replace(model, labels=self.labels, preprocessing=self.preprocessing)

    def require_q(self, purpose: str) -> None:
        """Refuse a point estimate where a distribution over θ and φ is needed."""
        if not self.is_variational:
            raise ValueError(f"{purpose} needs a variational fit, but this is a point estimate")

    @cached_property
    def fixed_topics(self) -> "Topics":
        """The topics, made ready for local steps on any documents."""
        from ldavi.inference.posterior import Topics

        return Topics(self.topic_word_concentration, self.alpha, self.is_variational)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model atomically, as versioned arrays and JSON."""
        header = {name: getattr(self, name) for name in _JSON}
        header["preprocessing"] = self.preprocessing and self.preprocessing.to_json()
        arrays = {name: getattr(self, name) for name in _ARRAYS}
        storage.write(path, "model", header, arrays | self.trace.to_arrays())

    def __getstate__(self) -> dict[str, Any]:
        """Copies leave the cached tables behind."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def __repr__(self) -> str:
        sizes = f"{self.num_topics} topics, {self.num_words:,} words"
        bound = "" if self.elbo is None else f", ELBO {self.elbo:,.1f} nats, {self.stop_reason}"
        return f"<TopicModel: {sizes}, {len(self.doc_topic_concentration):,} documents{bound}>"

    def _repr_html_(self) -> str:
        rows = "".join(
            f"<tr><th>{topic}</th><td>{escape(label)}</td>"
            f'<td style="text-align:left">{escape(", ".join(words))}</td></tr>'
            for topic, (label, words) in enumerate(zip(self.labels, self.top_words(), strict=True))
        )
        return f"<table><caption>{escape(repr(self)[1:-1])}</caption>{rows}</table>"


def load(path: str | os.PathLike[str]) -> TopicModel:
    """Read a model that `TopicModel.save` wrote. A damaged or newer file is a `ValueError`."""
    header, arrays = storage.read(path, "model")
    with storage.damage_reported(path, "model"):
        docs, topics, alpha, eta = (arrays.pop(name) for name in _ARRAYS)
        checks.positive("topic_word_concentration", topics, or_zero=True)
        model = TopicModel._from_tables(docs, topics, alpha, eta, header.pop("vocabulary"))
        labels, preprocessing = header.pop("labels"), header.pop("preprocessing")
        return replace(
            model.with_labels(dict(enumerate(labels))),
            preprocessing=preprocessing and Preprocessing.from_json(preprocessing),
            trace=Trace.from_arrays(arrays),
            **header,
        )


def default_labels(num_topics: int) -> tuple[str, ...]:
    return tuple(f"topic {topic}" for topic in range(num_topics))


def _mean(concentration: np.ndarray) -> np.ndarray:
    return concentration / concentration.sum(axis=1, keepdims=True, dtype=np.float64)
