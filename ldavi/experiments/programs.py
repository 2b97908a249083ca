"""What black-box SVI and NUTS share: a small corpus as arrays, and a model with z summed out."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
from numpyro import handlers

from ldavi import checks
from ldavi.corpus import Corpus
from ldavi.topic_model import TopicModel

Program = Callable[..., Any]
"""`ldavi.model.model`, or a variant with the same first five arguments and the same four sites."""

LATENT = "topic_word", "doc_topic"
PER_TOKEN = "assignment", "word"
LEAST_PRIOR = 0.5
"""Below it, float32 Dirichlet draws pile up at the edge of the simplex, and bias the gradients."""
MAX_LATENT = 200_000
"""The limit on topics × (documents + words)."""
MAX_TERMS = 20_000_000
"""The limit on the entries of the table that a step builds for the likelihood."""


class Problem(NamedTuple):
    """A corpus and its priors. Entry n stands for `counts[n]` tokens of one word and document."""

    words: Any
    docs: Any
    counts: Any
    alpha: Any
    eta: Any


def small_problem(corpus: Corpus, num_topics: int, alpha: Any, eta: Any, method: str) -> Problem:
    """The arrays of a corpus that `method` can take, or a `ValueError` saying why it cannot."""
    if not isinstance(corpus, Corpus) or not corpus.counts.nnz:
        raise ValueError(f"{method} needs a Corpus with some tokens, not {corpus!r:.60}")
    num_topics = checks.count("num_topics", num_topics, least=2)
    checks.count("the number of words", corpus.num_words, least=2)
    latent = num_topics * (len(corpus) + corpus.num_words)
    check_size(latent, MAX_LATENT, "topics × (documents + words)", method)
    check_size(num_topics * corpus.counts.nnz, MAX_TERMS, "topics × stored counts", method)
    alpha, eta = checks.alpha(alpha, num_topics), checks.eta(eta, num_topics, corpus.num_words)
    for name, prior in ("alpha", alpha), ("eta", eta):
        if prior.min() < LEAST_PRIOR:
            raise ValueError(
                f"{method} needs {name} of at least {LEAST_PRIOR}, not {prior.min()}: "
                "ldavi.fit takes smaller priors"
            )
    cells, eta = corpus.counts.tocoo(), np.broadcast_to(eta, (num_topics, corpus.num_words))
    floats = (np.asarray(array, np.float32) for array in (cells.data, alpha, eta))
    return Problem(cells.col.astype(np.int32), cells.row.astype(np.int32), *floats)


def check_init(init: Any, corpus: Corpus, num_topics: int) -> None:
    fits = isinstance(init, TopicModel) and init.vocabulary == corpus.vocabulary
    if init is not None and not (fits and init.num_topics == num_topics):
        raise ValueError(f"init must be a model of {num_topics} topics over the corpus's words")


def check_size(size: float, limit: int, what: str, method: str) -> None:
    if size > limit:
        raise ValueError(
            f"{method} is for small corpora: {what} is {size:,}, and the limit is {limit:,}"
        )


def bound_to(program: Program, num_docs: int) -> Callable[[Problem], None]:
    """`program` as a function of a `Problem` whose counts are all 1."""
    return lambda problem: program(
        problem.words, problem.docs, num_docs, problem.alpha, problem.eta
    )


def summed_out(program: Program, num_docs: int) -> Callable[[Problem], None]:
    """`program` with its two per-token sites replaced by Σ_n log Σ_k p(z_n = k) p(w_n | z_n = k).

    It runs once, with every topic as the assignment along a new axis. Other sites pass through.
    """

    def marginal(problem: Problem) -> None:
        topics, entries = np.arange(len(problem.alpha))[:, None], np.arange(len(problem.words))
        every_topic = handlers.condition(bound_to(program, num_docs), {"assignment": topics})
        with handlers.block(hide=list(PER_TOKEN)), handlers.trace() as sites:
            every_topic(problem)
        mix, words = (_probabilities(sites, name) for name in PER_TOKEN)
        # Indexing by hand: `log_prob` would first broadcast to (topics, entries, words).
        words = words[topics, entries % words.shape[1], problem.words]
        numpyro.factor("words", problem.counts @ jnp.log((mix * words.T).sum(-1)))

    return marginal


def unexpanded(distribution: Any) -> Any:
    """A site's distribution as the program wrote it, before plates repeated it."""
    is_expanded = isinstance(distribution, dist.ExpandedDistribution)
    return distribution.base_dist if is_expanded else distribution


def _probabilities(sites: dict[str, Any], name: str) -> Any:
    if missing := [site for site in (*LATENT, *PER_TOKEN) if site not in sites]:
        raise ValueError(f"the model has no site named {missing[0]!r}")
    distribution = unexpanded(sites[name]["fn"])
    if not isinstance(distribution, dist.CategoricalProbs | dist.CategoricalLogits):
        raise ValueError(f"the site {name!r} must be Categorical for z to be summed out")
    return distribution.probs
