"""Random draws in float64 that survive small concentrations."""

import numpy as np
from jaxtyping import Float, Int
from scipy.special import log_softmax


def log_dirichlet(
    concentration: np.ndarray, num_draws: int, rng: np.random.Generator
) -> np.ndarray:
    """log x for x ~ Dir(concentration) along the last axis, with the draws in front.

    A Gamma(0.001) variate is 0 in float64 half of the time. Its logarithm is drawn instead, as
    that of Gamma(a + 1) · U^(1/a).
    """
    concentration = np.asarray(concentration, np.float64)
    shape = (num_draws, *concentration.shape)
    log_gamma = np.log(rng.standard_gamma(concentration + 1, shape))
    return log_softmax(log_gamma - rng.standard_exponential(shape) / concentration, axis=-1)


def categorical(
    weights: Float[np.ndarray, "*batch topics"], rng: np.random.Generator
) -> Int[np.ndarray, "*batch"]:
    """One index along the last axis, with probability proportional to its weight."""
    cumulative = weights.cumsum(-1)
    return (cumulative <= rng.random((*weights.shape[:-1], 1)) * cumulative[..., -1:]).sum(-1)


def lump_rest(concentration: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """The columns `kept`, then the sum of all others, if there are any.

    Merging outcomes of a Dirichlet adds their concentrations, so the kept ones keep their law.
    """
    concentration = np.asarray(concentration, np.float64)
    rest = np.delete(concentration, kept, axis=-1)
    lump = [rest.sum(-1, keepdims=True)] if rest.shape[-1] else []
    return np.concatenate([concentration[..., kept], *lump], axis=-1)
