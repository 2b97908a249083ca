"""Learning α and η: Minka's (2000) fixed point for the Dirichlet-multinomial.

It raises Σ log B(prior + counts) / B(prior), which is all of F that depends on a prior once its
Dirichlet factors follow it.
"""

import numpy as np

from ldavi.inference.bound import Side

LIMITS = 1e-4, 1e3


def next_alpha(alpha: np.ndarray, docs: Side) -> np.ndarray:
    """α_k Σ_d [ψ(γ_dk) - ψ(α_k)] / Σ_d [ψ(Σγ_d) - ψ(Σα)]."""
    return np.clip(alpha * docs.entries.digamma_rise / docs.totals.digamma_rise.sum(), *LIMITS)


def next_eta(eta: np.ndarray, words: Side, num_words: int) -> np.ndarray:
    """The same for one number, shared by every topic and word."""
    ratio = words.entries.digamma_rise.sum() / (num_words * words.totals.digamma_rise.sum())
    return np.asarray(np.clip(eta * ratio, *LIMITS))
