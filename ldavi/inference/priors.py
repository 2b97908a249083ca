"""Learning α and η: Minka's (2000) fixed point for the Dirichlet-multinomial.

It raises Σ log B(prior + counts) / B(prior), which is all of F that depends on a prior once its
Dirichlet factors follow it.
"""

import numpy as np

from ldavi.inference.bound import Side

LIMITS = 1e-4, 1e3
WARM_UP_POWER = 1.7


def next_alpha(alpha: np.ndarray, docs: Side, warm_up: bool) -> np.ndarray:
    """α_k Σ_d [ψ(γ_dk) - ψ(α_k)] / Σ_d [ψ(Σγ_d) - ψ(Σα)]. The warm-up takes longer steps."""
    ratio = np.maximum(docs.entries.digamma_rise, 0) / docs.totals.digamma_rise.sum()
    return np.clip(alpha * ratio ** (WARM_UP_POWER if warm_up else 1), *LIMITS)


def next_eta(eta: np.ndarray, words: Side, num_words: int) -> np.ndarray:
    """The same for one number, shared by every topic and word.

    It is for exact passes only: the warm-up's diffuse word counts would inflate it.
    """
    ratio = words.entries.digamma_rise.sum() / (num_words * words.totals.digamma_rise.sum())
    return np.asarray(np.clip(eta * ratio, *LIMITS))
