import itertools
import math

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import digamma, logsumexp, softmax

import ldavi
from ldavi import Corpus, TopicModel, diagnostics

# With an empty document, a repeated word and two unused words.
COUNTS = np.array([[2, 1, 0, 0, 0], [0, 0, 0, 0, 0], [0, 1, 2, 0, 0]])


def random_q(num_topics, seed, symmetric=False):
    rng = np.random.default_rng(seed)
    shapes = (3, num_topics), (num_topics, 5), (num_topics,), (num_topics, 5)
    docs, topics, alpha, eta = (rng.uniform(0.2, 3, shape) for shape in shapes)
    return TopicModel.from_parameters(docs, topics, *((0.5, 0.5) if symmetric else (alpha, eta)))


@pytest.mark.parametrize("num_topics", [1, 2, 3])
def test_bound_plus_kl_is_the_evidence_for_any_q(num_topics, urn_evidence, monkeypatch):
    monkeypatch.setattr("ldavi.diagnostics.exact._CHUNK", 200)
    model = random_q(num_topics, seed=num_topics)
    gap = diagnostics.exact_gap(model, COUNTS)
    assert gap.log_evidence == pytest.approx(
        urn_evidence(COUNTS, model.alpha, model.eta), rel=1e-12
    )
    assert gap.elbo + gap.kl == pytest.approx(gap.log_evidence, rel=1e-6)
    assert gap.kl > 0.1
    assert (gap.relabelling is None) == (num_topics > 1)


def test_one_topic_has_no_gap_at_any_size(recovered):
    corpus = recovered.corpus
    model = TopicModel.from_parameters(
        0.1 + corpus.lengths[:, None], 0.05 + corpus.word_counts[None], 0.1, 0.05, corpus.vocabulary
    )
    gap = diagnostics.exact_gap(model, corpus)
    assert gap.kl == pytest.approx(0, abs=1e-6)
    assert gap.log_evidence == pytest.approx(gap.elbo)
    assert diagnostics.annealed_gap(model, corpus, num_steps=3).lower == pytest.approx(gap.elbo)


def test_maximising_the_bound_shrinks_the_gap_and_leaves_the_evidence(cavi):
    corpus, start = Corpus.from_counts(COUNTS), random_q(2, 0).topic_word_concentration
    gaps = [diagnostics.exact_gap(cavi(corpus, 0.3, 0.3, start, n), corpus) for n in (1, 2, 30)]
    assert gaps[0].kl > gaps[1].kl > gaps[2].kl
    assert_allclose([gap.log_evidence for gap in gaps], gaps[0].log_evidence)


def test_relabelling_runs_from_zero_to_log_k_factorial(cavi):
    corpus = Corpus.from_counts(4 * np.eye(3, dtype=int))
    apart = diagnostics.exact_gap(cavi(corpus, 0.05, 0.05, 0.05 + 4 * np.eye(3)), corpus)
    alike = diagnostics.exact_gap(cavi(corpus, 1.0, 1.0, np.ones((3, 3))), corpus)
    assert apart.kl >= apart.relabelling == pytest.approx(math.log(6), abs=1e-3)
    assert alike.relabelling == pytest.approx(0, abs=1e-9)


def test_relabelling_against_densities_from_scipy():
    model, rng = random_q(2, seed=5, symmetric=True), np.random.default_rng(0)
    docs, topics = 1 + model.doc_topic_concentration / 3, 1 + model.topic_word_concentration / 3
    model, size = TopicModel.from_parameters(docs, topics, 0.5, 0.5), 20_000
    log_ratio = np.zeros(size)  # of q with the two topics swapped, to q
    for own, swapped in [*zip(docs, docs[:, ::-1], strict=True), topics, topics[::-1]]:
        draws = rng.dirichlet(own, size).T
        log_ratio += stats.dirichlet.logpdf(draws, swapped) - stats.dirichlet.logpdf(draws, own)
    for (doc, word), count in np.ndenumerate(COUNTS):
        r = softmax(digamma(docs[doc]) + digamma(topics[:, word]) - digamma(topics.sum(1)))
        log_ratio += rng.multinomial(count, r, size) @ np.log(r[::-1] / r)
    expected = np.log(2) - np.logaddexp(0, log_ratio).mean()
    gap = diagnostics.exact_gap(model, COUNTS)
    assert 0.1 < expected < 0.6
    assert gap.relabelling == pytest.approx(expected, abs=4 * gap.relabelling_error)
    assert gap.relabelling_error < 0.01


def test_refusals(recovered):
    with pytest.raises(ValueError, match="annealed_gap.*document_gaps"):
        diagnostics.exact_gap(recovered.model, recovered.corpus)
    model = random_q(2, 0)
    for estimator in diagnostics.exact_gap, diagnostics.annealed_gap, diagnostics.document_gaps:
        with pytest.raises(ValueError, match="tokens"):
            estimator(model, COUNTS * 10**9)
        with pytest.raises(ValueError, match="fractional"):
            estimator(model, COUNTS / 4)
    for estimator in diagnostics.exact_gap, diagnostics.annealed_gap, diagnostics.to_arviz:
        with pytest.raises(ValueError, match="point estimate"):
            estimator(TopicModel.from_topics(model.topic_word), COUNTS)


def test_forward_weights_are_unbiased_under_uneven_priors(urn_evidence):
    model = random_q(3, seed=1)
    model = TopicModel.from_parameters(np.ones((3, 3)), model.eta, model.alpha / 5, model.eta / 10)
    gap = diagnostics.annealed_gap(model, COUNTS, num_steps=10, num_chains=600)
    exact = urn_evidence(COUNTS, model.alpha, model.eta)
    assert gap.lower == pytest.approx(exact, abs=0.1)
    assert gap.forward.mean() < exact - 0.1


@pytest.mark.parametrize("alpha", [0.3, np.array([0.1, 0.8])])
def test_chains_bracket_the_evidence_and_tighten(cavi, alpha):
    errors = []
    for seed in range(30):
        corpus, truth = ldavi.simulate(3, 3, 2, 5, alpha=alpha, eta=0.2, seed=seed)
        model = cavi(corpus, alpha, 0.2, 0.2 + np.eye(2, 3), 3)
        exact = diagnostics.exact_gap(model, corpus).log_evidence
        for steps in 2, 20:
            gap = diagnostics.annealed_gap(
                model, corpus, num_steps=steps, num_chains=4, truth=truth, seed=seed
            )
            errors.append([exact - gap.forward.mean(), gap.reverse.mean() - exact])
    few, many = np.mean(errors[::2], axis=0), np.mean(errors[1::2], axis=0)
    assert (many > 0).all()
    assert (many < few / 2).all()


def test_forward_chains_collect_every_relabelling(cavi):
    corpus = Corpus.from_counts(8 * np.eye(3, dtype=int))  # token moves cannot swap these topics
    model = cavi(corpus, 0.01, 0.01, 0.01 + 8 * np.eye(3))
    exact = diagnostics.exact_gap(model, corpus).log_evidence
    assert diagnostics.annealed_gap(model, corpus).lower == pytest.approx(exact, abs=0.3)


def test_bracket_on_a_hundred_documents(cavi):
    corpus, truth = ldavi.simulate(100, 50, 3, 30, alpha=0.1, eta=0.05)
    model = ldavi.fit(corpus, 3, alpha=0.1, eta=0.05)
    gap = diagnostics.annealed_gap(model, corpus, num_steps=400, num_chains=4, truth=truth)
    assert gap.elbo < gap.lower < gap.upper
    assert gap.kl_upper < 1.1 * gap.kl_lower
    with pytest.raises(ValueError, match="other priors"):
        diagnostics.annealed_gap(cavi(corpus, 1, 1, np.ones((3, 50)), 1), corpus, truth=truth)
    with pytest.raises(ValueError, match="truth has 100 documents"):
        diagnostics.annealed_gap(model, corpus.subset(range(5)), truth=truth)


def fixed_topic_evidence(model, row):
    words, terms = np.repeat(np.arange(len(row)), row), []
    for topics in itertools.product(range(model.num_topics), repeat=len(words)):
        tally = np.bincount(np.array(topics, int), minlength=model.num_topics)
        orders = math.factorial(len(words)) / math.prod(map(math.factorial, tally))
        log_z = stats.dirichlet_multinomial.logpmf(tally, model.alpha, len(words)) - np.log(orders)
        terms.append(log_z + np.log(model.topic_word[list(topics), words]).sum())
    return logsumexp(terms)


def test_document_gaps_against_enumeration(cavi):
    counts = np.array([[1, 0, 2, 0], [0, 0, 0, 0], [2, 1, 1, 2], [0, 1, 0, 0]])
    model = cavi(Corpus.from_counts(counts), np.array([0.1, 0.3, 0.6]), 0.3, 0.3 + np.eye(3, 4), 3)
    exact = [fixed_topic_evidence(model, row) for row in counts]
    table = diagnostics.document_gaps(model, counts, num_particles=2000)
    assert_allclose(table["log_evidence"], exact, atol=0.005)
    assert (table["kl"][[0, 2, 3]] > 0.01).all()
    few = diagnostics.document_gaps(model, counts, docs=[2] * 1000, num_particles=2)
    assert np.exp(few["log_evidence"] - exact[2]).mean() == pytest.approx(1, abs=0.02)
    assert set(few["id"]) == {"2"}


def test_document_bound_against_monte_carlo():
    model, rng = random_q(3, seed=2), np.random.default_rng(0)
    mix = model.doc_topic_concentration[0]
    draws = rng.dirichlet(mix, 100_000).T
    kl = stats.dirichlet.logpdf(draws, mix) - stats.dirichlet.logpdf(draws, model.alpha)
    expected = COUNTS[0] @ np.log(np.exp(np.log(draws).mean(1)) @ model.topic_word) - kl.mean()
    assert diagnostics.document_gaps(model, COUNTS)["elbo"][0] == pytest.approx(expected, abs=0.03)
