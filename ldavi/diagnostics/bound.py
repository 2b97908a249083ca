"""The Jensen bound F[q], term by term, by document and by topic."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ldavi.corpus import Corpus
from ldavi.topic_model import TopicModel


@dataclass(frozen=True, eq=False, repr=False)
class ElboTerms:
    """F[q] = `log_likelihood` - `kl_z` - `kl_theta` - `kl_phi` ≤ log p(W). Totals, in nats.

    These KL terms are parts of F, and never negative. They are not the gap log p(W) - F[q].
    """

    elbo: float
    """F[q]. Higher is better."""
    log_likelihood: float
    """E_q[log p(W | z, φ)]."""
    kl_z: float
    """E_q(θ) KL(q(z) ‖ p(z | θ))."""
    kl_theta: float
    """Σ_d KL(q(θ_d) ‖ p(θ))."""
    kl_phi: float
    """Σ_k KL(q(φ_k) ‖ p(φ))."""
    entropy_z: float
    """H[q(z)], which is inside `kl_z`."""
    num_tokens: int | float
    """Divide by it for nats per token."""
    by_document: pd.DataFrame
    """id, num_tokens, log_likelihood, kl_z, kl_theta, entropy_z, and elbo, which omits kl_phi."""
    by_topic: pd.DataFrame
    """label, log_likelihood, kl_phi."""

    def __repr__(self) -> str:
        totals = (f"{k}={v:,.1f}" for k, v in vars(self).items() if isinstance(v, float | int))
        return f"ElboTerms({', '.join(totals)})"


def elbo_terms(model: TopicModel, corpus: Any) -> ElboTerms:
    """F[q] on `corpus`, with the optimal q(z), to about 1e-6 nats per token.

    γ is the stored one on the training corpus, and is inferred on any other. `kl_phi` is charged
    in full either way, so compare models on held-out documents by `perplexity` instead.
    """
    model.require_q("elbo_terms")
    corpus = model.align(corpus)
    docs, likelihood = _score(model, corpus, model.concentration_for(corpus))
    docs.insert(0, "id", list(corpus.ids))
    docs.insert(1, "num_tokens", corpus.lengths)
    kl_phi = model.fixed_topics.kl_phi(model.eta)
    topics = pd.DataFrame({"label": model.labels, "log_likelihood": likelihood, "kl_phi": kl_phi})
    names = "log_likelihood", "kl_z", "kl_theta", "entropy_z"
    return ElboTerms(
        elbo=float(docs["elbo"].sum() - kl_phi.sum()),
        kl_phi=float(kl_phi.sum()),
        num_tokens=corpus.num_tokens,
        by_document=docs,
        by_topic=topics.rename_axis("topic"),
        **{name: float(docs[name].sum()) for name in names},
    )


def document_terms(model: TopicModel, counts: Any, concentration: np.ndarray) -> pd.DataFrame:
    """The terms of `ElboTerms.by_document` for some rows of counts and their γ."""
    return _score(model, Corpus.from_counts(counts), concentration)[0]


def _score(
    model: TopicModel, corpus: Corpus, concentration: np.ndarray
) -> tuple[pd.DataFrame, np.ndarray]:
    from ldavi.inference.posterior import DocTerms

    by_document, by_topic = np.zeros((len(DocTerms._fields), len(corpus))), 0 * model.alpha
    for rows, terms, likelihood in model.fixed_topics.score(corpus, concentration):
        by_document[:, rows] = terms
        by_topic += likelihood
    docs = pd.DataFrame(dict(zip(DocTerms._fields, by_document, strict=True)))
    return docs.assign(elbo=docs["log_likelihood"] - docs["kl_z"] - docs["kl_theta"]), by_topic
