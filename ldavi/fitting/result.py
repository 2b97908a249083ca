"""From the state of a fit to a `TopicModel` and the last row of its trace."""

import numpy as np

from ldavi import information
from ldavi.corpus import Corpus
from ldavi.inference.objective import Objective
from ldavi.inference.passes import Fitter
from ldavi.inference.windows import doc_table
from ldavi.topic_model import TopicModel, default_labels


def current_model(
    corpus: Corpus, fitter: Fitter, objective: Objective, running: bool, copy: bool
) -> TopicModel:
    """γ = α + n, with the `running` λ that SVI left or, in the warm-up, λ = η + S of the pass."""
    counts = fitter.doc_counts()
    docs = doc_table(corpus, counts.shape[1]) if copy else counts
    np.multiply(counts, np.float32(objective.doc_scale), out=docs)
    docs += fitter.alpha.astype(np.float32)
    if running:
        word_counts = np.maximum(fitter.concentration() - fitter.eta.astype(np.float32), 0)
    else:
        word_counts = fitter.word_counts()
    topics = np.add(word_counts, fitter.eta, dtype=float, order="C")
    return TopicModel(
        doc_topic_concentration=docs,
        topic_word_concentration=topics,
        alpha=fitter.alpha,
        eta=fitter.eta,
        vocabulary=corpus.vocabulary,
        labels=default_labels(len(topics)),
        preprocessing=corpus.preprocessing,
        is_variational=not objective.point,
        fingerprint=corpus.fingerprint,
    )


def final_figures(
    model: TopicModel, corpus: Corpus, fitter: Fitter, objective: Objective
) -> dict[str, float]:
    """The bound of the model itself, whose q(z) is the optimal one given its γ and λ."""
    if objective.point:
        return {}
    topics, totals = model.fixed_topics, np.zeros(3)
    for _, terms, _ in topics.score(corpus, model.doc_topic_concentration, fitter.windows):
        totals += terms.log_likelihood.sum(), terms.kl_z.sum(), terms.kl_theta.sum()
    log_likelihood, kl_z, kl_theta = fitter.workers.gather(totals).sum(0).tolist()
    figures = objective.figures(
        log_likelihood, kl_z, kl_theta, float(topics.kl_phi(model.eta).sum())
    )
    if objective != Objective():
        del figures["objective"]  # this q(z) is optimal for F, so the pass's figure stands
    if model.settings["method"] == "svi":  # the only method whose λ is not the pass's η + S
        figures["topic_entropy"] = float(information.entropy(model.topic_word).mean())
    return figures
