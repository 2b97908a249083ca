"""Independent answers for the tests: dense float64 formulas, straight from the papers."""

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.special import digamma, gammaln, softmax, xlogy


def expected_log(concentration):
    concentration = np.asarray(concentration, float)
    return digamma(concentration) - digamma(concentration.sum(-1, keepdims=True))


def dirichlet_kl(posterior, prior):
    posterior = np.asarray(posterior, float)
    prior = np.broadcast_to(prior, posterior.shape)

    def log_beta(a):
        return gammaln(a).sum(-1) - gammaln(a.sum(-1))

    cross = ((posterior - prior) * expected_log(posterior)).sum(-1)
    return log_beta(prior) - log_beta(posterior) + cross


def responsibilities(gamma, lam):
    """The optimal q(z), (docs, words, topics)."""
    return softmax(expected_log(gamma)[:, None] + expected_log(lam).T, axis=-1)


def terms(counts, gamma, lam, alpha, eta, r=None):
    """F[q] and its four terms."""
    r = responsibilities(gamma, lam) if r is None else r
    expected = counts.toarray()[..., None] * r
    parts = {
        "log_likelihood": (expected * expected_log(lam).T).sum(),
        "kl_z": (xlogy(expected, r) - expected * expected_log(gamma)[:, None]).sum(),
        "kl_theta": dirichlet_kl(gamma, alpha).sum(),
        "kl_phi": dirichlet_kl(lam, eta).sum(),
    }
    return parts | {"elbo": 2 * parts["log_likelihood"] - sum(parts.values())}


def model_terms(model, corpus):
    tables = model.doc_topic_concentration, model.topic_word_concentration
    return terms(corpus.counts, *tables, model.alpha, model.eta)


def match(truth, found):
    """For each true topic, its partner among those found and their total variation distance."""
    distances = np.abs(truth[:, None] - found).sum(-1) / 2
    rows, partners = linear_sum_assignment(distances)
    return partners, distances[rows, partners]
