"""Learning α and η: Minka's (2000) fixed point for the Dirichlet-multinomial.

It raises Σ log B(prior + counts) / B(prior), which is all of F that depends on a prior once its
Dirichlet factors follow it.
"""

import numpy as np

from ldavi.inference.bound import Side

LIMITS = 1e-4, 1e3
WARM_UP_POWER = 1.7
SETTLED = 0.01  # relative change in a pass


def settled(old: np.ndarray, new: np.ndarray) -> bool:
    """F is nearly flat in a prior, so a small gain does not show that it has arrived."""
    return bool(np.abs(new - old).sum() <= SETTLED * old.sum())


def next_alpha(alpha: np.ndarray, docs: Side, warm_up: bool) -> np.ndarray:
    """α_k Σ_d [ψ(γ_dk) - ψ(α_k)] / Σ_d [ψ(Σγ_d) - ψ(Σα)].

    The warm-up moves only the total, in longer steps: a topic favoured early would starve others.
    """
    ratio = docs.entries.digamma_rise / docs.totals.digamma_rise.sum()
    return np.clip(alpha * (ratio.mean() ** WARM_UP_POWER if warm_up else ratio), *LIMITS)


def next_eta(eta: np.ndarray, words: Side, num_words: int) -> np.ndarray:
    """The same for one number, shared by every topic and word.

    It is for exact passes only: the warm-up's diffuse word counts would inflate it.
    """
    ratio = words.entries.digamma_rise.sum() / (num_words * words.totals.digamma_rise.sum())
    return np.asarray(np.clip(eta * ratio, *LIMITS))
