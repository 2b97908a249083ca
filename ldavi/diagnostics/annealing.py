"""Bounds on log p(W) by annealed importance sampling, run forwards and in reverse.

Forward chains go from a guess built on q to the posterior, and bound the evidence from below
(Neal 2001). Started at an exact posterior draw, reverse chains bound it from above (Grosse,
Ghahramani & Adams 2015). Any q gives valid bounds; a good one gives tight ones sooner.
"""

import os
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float
from scipy.special import logsumexp

from ldavi import checks
from ldavi.corpus import Corpus
from ldavi.diagnostics.bound import elbo_terms
from ldavi.diagnostics.draws import categorical, lump_rest
from ldavi.diagnostics.tempering import Path, log_ratios
from ldavi.model import Truth, tokens
from ldavi.topic_model import TopicModel

MAX_TOKENS = 500_000
"""Up to 100 topics. Above that the limit falls in proportion, to bound memory."""


class AnnealedGap(NamedTuple):
    """Totals in nats. A stochastic bound holds on average, and is on the wrong side of log p(W)
    by more than b nats with probability below exp(-b)."""

    elbo: float
    """F[q]."""
    lower: float
    """A stochastic lower bound on log p(W): the log of the mean forward weight."""
    upper: float | None
    """A stochastic upper bound, from the reverse chains; None without `truth`."""
    spread: float
    """The standard deviation of `forward`. Above a nat or so, more steps will raise `lower`."""
    forward: Float[np.ndarray, " chains"]
    """Each forward chain's own lower bound."""
    reverse: Float[np.ndarray, " chains"] | None
    """Each reverse chain's own upper bound."""
    num_tokens: int

    @property
    def kl_lower(self) -> float:
        """A stochastic lower bound on the gap; 0 where the chains did no better than F[q]."""
        return max(self.lower - self.elbo, 0.0)

    @property
    def kl_upper(self) -> float | None:
        """A stochastic upper bound on the gap."""
        return None if self.upper is None else max(self.upper - self.elbo, 0.0)


def annealed_gap(
    model: TopicModel,
    corpus: Any,
    *,
    num_steps: int = 500,
    num_chains: int = 8,
    truth: Truth | None = None,
    seed: int = 0,
) -> AnnealedGap:
    """Bound log p(W), and so the gap, on a corpus of up to `MAX_TOKENS` tokens.

    The cost is that of `num_steps` × `num_chains` Gibbs sweeps. `truth` is what `ldavi.simulate`
    returned with this corpus. It gives the upper bound, which holds only if the model has the
    simulation's K and priors (anything else is refused) and was fitted without sight of the truth.
    """
    model.require_q("annealed_gap")
    corpus, rng = model.align(corpus), np.random.default_rng(seed)
    num_steps = checks.count("num_steps", num_steps)
    num_chains = checks.count("num_chains", num_chains, least=2)
    limit = MAX_TOKENS * 100 // max(model.num_topics, 100)
    if not 0 < corpus.num_tokens <= limit:
        raise ValueError(
            f"annealed_gap takes 1 to {limit:,} tokens, not {corpus.num_tokens:,}; "
            "use document_gaps for any corpus"
        )
    path, temperatures = _path(model, corpus), _schedule(num_steps, corpus.num_tokens)
    posterior = None if truth is None else _true_posterior(truth, model, corpus)
    guess = np.exp(path.log_doc_topic)[path.docs] * np.exp(path.log_word_topic)[path.words]
    log_start = np.log(guess.sum(1)).sum()  # the path leaves the guess unnormalised
    forward = log_start + _log_weights(path, guess, temperatures, rng.spawn(num_chains))
    lower, upper, reverse = _log_mean_exp(forward), None, None
    if posterior is not None:
        reverse = log_start - _log_weights(
            path, posterior, temperatures[::-1], rng.spawn(num_chains)
        )
        upper = -_log_mean_exp(-reverse)
    elbo, spread = float(elbo_terms(model, corpus).elbo), float(forward.std(ddof=1))
    return AnnealedGap(elbo, lower, upper, spread, forward, reverse, len(path.words))


def _path(model: TopicModel, corpus: Corpus) -> Path:
    """The path over the words in use, and one lump for the rest."""
    words, docs = tokens(corpus)
    used, renumbered = np.unique(words, return_inverse=True)
    eta = lump_rest(np.broadcast_to(model.eta, model.topic_word.shape), used)
    means = model.doc_topic_for(corpus), lump_rest(model.topic_word, used).T
    # The floor keeps products of the two inside float32.
    logs = (np.log(np.maximum(mean, 1e-15), order="C") for mean in means)
    return Path(renumbered, docs, model.alpha, np.ascontiguousarray(eta.T), *logs)


def _schedule(num_steps: int, num_tokens: int | float) -> np.ndarray:
    """β from 0 to 1. A third of the steps shrink geometrically towards 1, because q's numbering
    of the topics lets go only when 1 - β is about 1 / tokens."""
    remaining = np.concatenate([[0], np.geomspace(1e-3 / num_tokens, 1, 1000)])
    progress = remaining + np.log1p(num_tokens * remaining) / np.log1p(num_tokens) / 2
    return 1 - np.interp(np.linspace(progress[-1], 0, num_steps + 1), progress, remaining)


def _true_posterior(truth: Truth, model: TopicModel, corpus: Corpus) -> np.ndarray:
    """Weights of p(z | θ, φ, W). (θ, φ) made W, so with such a z it is a posterior draw."""
    if truth.topic_word.shape != model.topic_word.shape or len(truth.doc_topic) != len(corpus):
        raise ValueError(
            f"truth has {len(truth.doc_topic)} documents and topics of shape "
            f"{truth.topic_word.shape}, not {len(corpus)} and {model.topic_word.shape}"
        )
    if not (np.allclose(truth.alpha, model.alpha) and np.allclose(truth.eta, model.eta)):
        raise ValueError("truth was simulated with other priors than the model's alpha and eta")
    words, docs = tokens(corpus)
    weights = truth.doc_topic[docs] * truth.topic_word.T[words]
    if not weights.any(axis=1).all():
        raise ValueError("truth cannot have made this corpus: it gives a token probability 0")
    return weights


def _log_weights(
    path: Path,
    start: Float[np.ndarray, "tokens topics"],
    temperatures: np.ndarray,
    rngs: list[np.random.Generator],
) -> Float[np.ndarray, " chains"]:
    """Σ_t (β_t - β_(t-1)) · log ratio at z_(t-1), for each chain. Its exp is unbiased for the
    normaliser at the last temperature divided by that at the first."""

    def chain(rng: np.random.Generator) -> float:
        ratios = log_ratios(path, categorical(start, rng), temperatures[1:-1], rng)
        return float(np.diff(temperatures) @ ratios)

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return np.array(list(pool.map(chain, rngs)))


def _log_mean_exp(values: np.ndarray) -> float:
    return float(logsumexp(values) - np.log(len(values)))
