"""The global step: numpyro's `SVI.update`, with a loss whose gradient is the natural gradient.

For a Dirichlet q(φ_k) and a conjugate prior, the inverse Fisher matrix times ∇_λ F is η + S - λ,
where S holds the expected word counts (Hoffman, Blei, Wang & Paisley 2013, §2.3).
"""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
from jax import Array
from jax.scipy.special import digamma
from numpyro import handlers
from numpyro.infer import ELBO, SVI
from numpyro.infer.svi import SVIState

from ldavi.model import PARAM, LocalFactors


class NaturalELBO(ELBO):
    """-(E[log p(W | z, φ)] - kl_phi), the part of -F[q] that depends on λ.

    The prior and q(φ) are read from the model and the guide. The words enter through their
    expected counts alone, so both programs run on one token. Differentiating the loss gives
    -`rate` times the natural gradient, so that plain SGD takes a natural step.
    """

    can_infer_discrete = True

    def __init__(self, word_counts: Array, rate: Array) -> None:
        super().__init__()
        self.word_counts, self.rate = word_counts, rate

    def loss(self, rng_key: Any, param_map: Any, model: Any, guide: Any, *args: Any) -> Array:
        prior = handlers.trace(model).get_trace(*args)["topic_word"]["fn"]
        q = handlers.trace(handlers.substitute(guide, param_map)).get_trace(*args)["topic_word"][
            "fn"
        ]
        counts = self.word_counts.T
        eta = jnp.broadcast_to(getattr(prior, "base_dist", prior).concentration, counts.shape)

        @jax.custom_vjp
        def bound(concentration: Array) -> Array:
            expected_log = digamma(concentration) - digamma(concentration.sum(1, keepdims=True))
            kl = dist.kl_divergence(dist.Dirichlet(concentration), dist.Dirichlet(eta))
            return (counts * expected_log).sum() - kl.sum()

        bound.defvjp(
            lambda concentration: (
                bound(concentration),
                self.rate * (eta + counts - concentration),
            ),
            lambda natural_gradient, scale: (scale * natural_gradient,),
        )
        return -bound(q.concentration)


def natural_step(
    concentration: Array,
    word_counts: Array,
    rate: Array,
    alpha: Array,
    eta: Array,
    model: Callable[..., None],
    guide: Callable[..., None],
) -> Array:
    """λ ← λ + rate (η + S - λ), taken by `SVI.update`. Tables are (words, topics)."""
    num_words, num_topics = concentration.shape
    eta = jnp.broadcast_to(eta, concentration.shape)
    token, mix = np.zeros(1, np.int32), np.full((1, num_topics), 1 / num_topics, np.float32)
    args = token, token, 1, alpha, eta.T, LocalFactors(mix, mix)
    # Values for the latent sites, so that nothing is drawn. The bound is analytic.
    topics = jnp.full((num_topics, num_words), 1 / num_words, jnp.float32)
    values = {"topic_word": topics, "doc_topic": mix, "assignment": token}
    programs = (handlers.substitute(program, values) for program in (model, guide))
    svi = SVI(*programs, numpyro.optim.SGD(1.0), NaturalELBO(word_counts, rate))
    svi.constrain_fn = lambda params: params  # what `SVI.init` finds: λ has no constraint
    state = SVIState(svi.optim.init({PARAM: concentration}), None, np.zeros(2, np.uint32))
    state, _ = svi.update(state, *args)  # the loss is dropped, so XLA never computes it
    # At rate 1, float32 cancellation can take a small entry below its prior.
    return jnp.maximum(svi.get_params(state)[PARAM], eta * (rate > 0))
