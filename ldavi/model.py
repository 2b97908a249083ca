"""Latent Dirichlet allocation and its mean-field family, as numpyro programs.

    θ_d ~ Dir(α)    φ_k ~ Dir(η)    z_n ~ Cat(θ_d)    w_n ~ Cat(φ_z)    (Blei, Ng & Jordan 2003)

Both programs take a corpus as one entry per token (see `tokens`). Stock numpyro allocates
tokens x words for them, so run them directly on small corpora only; `ldavi.fit` has no such limit.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import scipy.sparse as sp
from jaxtyping import Float
from numpy.typing import ArrayLike

from ldavi import checks
from ldavi.corpus import Corpus

Array = jax.Array | np.ndarray

# λ, the only parameter. It is (words, topics), so that the weights of a word lie together.
PARAM = "word_topic_concentration"


class LocalFactors(NamedTuple):
    """q(θ) and q(z). Local steps set them in closed form, so they are arguments, not parameters."""

    doc_topic_concentration: Float[Array, "docs topics"]
    responsibilities: Float[Array, "tokens topics"]


def model(
    words: Array | None,
    docs: Array,
    num_docs: int,
    alpha: Float[Array, " topics"],
    eta: Float[Array, "topics words"],
    local: LocalFactors | None = None,
) -> None:
    """p(W, z, θ, φ). Token n is word `words[n]` in document `docs[n]`; `local` is the guide's."""
    with numpyro.plate("topics", len(alpha)):
        topic_word = numpyro.sample("topic_word", dist.Dirichlet(eta))
    with numpyro.plate("docs", num_docs):
        doc_topic = numpyro.sample("doc_topic", dist.Dirichlet(alpha))
    with numpyro.plate("tokens", len(docs)):
        assignment = numpyro.sample("assignment", dist.Categorical(doc_topic[docs]))
        numpyro.sample("word", dist.Categorical(topic_word[assignment]), obs=words)


def guide(
    words: Array | None,
    docs: Array,
    num_docs: int,
    alpha: Float[Array, " topics"],
    eta: Float[Array, "topics words"],
    local: LocalFactors,
) -> None:
    """q(φ) q(θ) q(z), with q(φ_k) = Dir(λ_k), q(θ_d) = Dir(γ_d) and q(z_n) = Cat(r_n)."""
    # No constraint: the natural gradient is a step in λ itself, not in log λ.
    concentration = jnp.asarray(numpyro.param(PARAM, eta.T))
    with numpyro.plate("topics", len(alpha)):
        numpyro.sample("topic_word", dist.Dirichlet(concentration.T))
    with numpyro.plate("docs", num_docs):
        numpyro.sample("doc_topic", dist.Dirichlet(local.doc_topic_concentration))
    with numpyro.plate("tokens", len(docs)):
        numpyro.sample("assignment", dist.Categorical(local.responsibilities))


def tokens(corpus: Corpus) -> tuple[np.ndarray, np.ndarray]:
    """The `words` and `docs` arguments of the model: each token's word id and document number."""
    cells = corpus.counts.tocoo()
    repeats = checks.whole_counts(cells.data, "the model")
    return np.repeat(cells.col, repeats), np.repeat(cells.row, repeats)


class Truth(NamedTuple):
    """The φ and θ behind a simulated corpus, and the priors they were drawn from."""

    topic_word: Float[np.ndarray, "topics words"]
    doc_topic: Float[np.ndarray, "docs topics"]
    alpha: Float[np.ndarray, " topics"]
    eta: np.ndarray

    def __repr__(self) -> str:
        return f"Truth(topic_word {self.topic_word.shape}, doc_topic {self.doc_topic.shape})"


def simulate(
    num_docs: int = 500,
    num_words: int = 1000,
    num_topics: int = 10,
    doc_length: int = 80,
    alpha: ArrayLike = 0.1,
    eta: ArrayLike = 0.05,
    seed: int = 0,
) -> tuple[Corpus, Truth]:
    """Draw a corpus of `doc_length` tokens per document from the model, with its truth.

    The draws are numpy's, in float64: float32 Dirichlet draws break down at small priors.
    """
    sizes = {"num_docs": num_docs, "num_words": num_words, "num_topics": num_topics}
    for name, size in {**sizes, "doc_length": doc_length}.items():
        checks.count(name, size)
    rng = np.random.default_rng(seed)
    alpha, eta = checks.alpha(alpha, num_topics), checks.eta(eta, num_topics, num_words)
    rows = np.broadcast_to(eta, (num_topics, num_words))
    topic_word = np.array([rng.dirichlet(row) for row in rows])
    doc_topic = rng.dirichlet(alpha, num_docs)
    counts = draw_counts(topic_word, doc_topic, doc_length, rng)
    return Corpus.from_counts(counts), Truth(topic_word, doc_topic, alpha, eta)


def draw_counts(
    topic_word: Float[np.ndarray, "topics words"],
    doc_topic: Float[np.ndarray, "docs topics"],
    doc_length: int,
    rng: np.random.Generator,
) -> sp.csr_matrix:
    """Draw z and then W given φ and θ, and count the words of each document."""
    num_docs, num_words = len(doc_topic), topic_word.shape[1]
    assigned = rng.multinomial(doc_length, doc_topic).T
    docs = np.concatenate([np.repeat(np.arange(num_docs), row) for row in assigned])
    words = np.concatenate(
        [rng.choice(num_words, n, p=p) for n, p in zip(assigned.sum(1), topic_word, strict=True)]
    )
    return sp.csr_matrix((np.ones(len(docs), np.int64), (docs, words)), (num_docs, num_words))
