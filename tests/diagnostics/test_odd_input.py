"""Odd but legal input gives finite answers from every diagnostic."""

import numpy as np
import pytest

from ldavi import Corpus, TopicModel, diagnostics

CASES = {
    "one topic": ([[2, 1], [0, 3]], 1, 0.1),
    "one token": ([[1]], 2, 0.1),
    "more topics than documents or words": ([[1, 1], [1, 1], [0, 0]], 5, 0.1),
    "tiny priors": ([[3, 0, 1], [0, 2, 0]], 2, 1e-4),
    "huge priors": ([[3, 0, 1], [0, 2, 0]], 2, 1e3),
    "a huge count": ([[10**9, 1], [0, 3]], 2, 0.1),
}


@pytest.mark.parametrize("case", CASES)
def test_answers_are_finite(case):
    counts, num_topics, prior = CASES[case]
    corpus = Corpus.from_counts(counts, metadata={"g": ["a"] * len(counts)})
    split = np.random.default_rng(0).dirichlet(np.full(num_topics, 0.05), np.shape(counts))
    expected = np.array(counts)[..., None] * split
    model = TopicModel.from_parameters(
        prior + expected.sum(1), prior + expected.sum(0).T, prior, prior
    )
    tables = [
        diagnostics.topic_table(model, corpus, by="frex"),
        diagnostics.word_table(model, corpus, by="relevance"),
        diagnostics.similar_words(model, "0"),
        diagnostics.topic_map(model, corpus),
        diagnostics.document_table(model, corpus),
        diagnostics.top_documents(model, corpus),
        diagnostics.similar_documents(model, corpus, 0),
        diagnostics.prevalence(model, corpus, "g"),
        diagnostics.stability([model, model]),
        diagnostics.predictive_check(model, corpus, max_tokens=1000),
        diagnostics.document_gaps(model, corpus, docs=[len(corpus) - 1]),
        diagnostics.importance_check(model, corpus),
    ]
    for table in tables:
        assert np.isfinite(table.select_dtypes("number")).all(axis=None), table
    assert tables[0]["share"].sum() == pytest.approx(1)
    assert tables[8]["stable"].all()
    data = diagnostics.to_arviz(model, corpus, num_draws=10)
    assert np.allclose(data.posterior["topic_word"].sum("word"), 1)
    assert np.isfinite(data.log_likelihood["tokens"]).all()
    if corpus.num_tokens < 10:
        gap = diagnostics.exact_gap(model, corpus)
        assert gap.elbo + gap.kl == pytest.approx(gap.log_evidence, abs=1e-4)
        annealed = diagnostics.annealed_gap(model, corpus, num_steps=20)
        assert -np.inf < annealed.lower < gap.log_evidence + 2
