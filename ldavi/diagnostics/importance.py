"""Whether q is a usable importance proposal, by the Pareto k̂ of Yao et al. (2018)."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ldavi import checks
from ldavi.diagnostics import blocks
from ldavi.diagnostics.draws import log_dirichlet
from ldavi.topic_model import TopicModel

MIN_DRAWS = 100
MAX_K = 10.0
"""Larger values of k̂, and tails too heavy to fit at all, are reported as this."""


def pareto_k(log_weights: ArrayLike) -> np.ndarray:
    """The shape k̂ of the upper tail of importance weights, with the draws on the last axis.

    The weights are log p - log q, up to a constant. Below 0.5 their variance is finite; above 0.7
    importance sampling is unreliable. Equal weights, which mean q = p, give 0.
    """
    values = np.asarray(log_weights, np.float64)
    if values.ndim == 0 or values.shape[-1] < MIN_DRAWS or not np.isfinite(values).all():
        raise ValueError(f"log_weights must be finite, with {MIN_DRAWS} or more on the last axis")
    shapes = [_tail_shape(row) for row in values.reshape(-1, values.shape[-1])]
    return np.reshape(shapes, values.shape[:-1])


def importance_check(
    model: TopicModel,
    corpus: Any,
    *,
    docs: blocks.Rows | None = None,
    num_draws: int = 1000,
    seed: int = 0,
) -> pd.DataFrame:
    """k̂ of each q(θ_d) as a proposal for p(θ_d | w_d, φ), with φ fixed at `topic_word`.

    The table has the rows `docs` (all by default), and the columns id, pareto_k and reliable.
    A mean-field q is too narrow, so high values are usual: they say not to trust its intervals.
    """
    model.require_q("importance_check")
    corpus, rng = model.align(corpus), np.random.default_rng(seed)
    rows, shapes = blocks.checked_rows(corpus, docs), []
    num_draws = checks.count("num_draws", num_draws, least=MIN_DRAWS)
    for part in np.array_split(rows, 1 + len(rows) // 1000):
        for row, concentration in zip(
            part, blocks.concentration_of(model, corpus, part), strict=True
        ):
            document, log_mix = (
                corpus.counts[row : row + 1],
                log_dirichlet(concentration, num_draws, rng),
            )
            log_likelihood = np.log(np.exp(log_mix) @ model.topic_word[:, document.indices])
            log_weights = log_likelihood @ document.data + log_mix @ (model.alpha - concentration)
            shapes.append(_tail_shape(log_weights))
    table = pd.DataFrame({"id": blocks.ids_of(corpus, rows)}, pd.Index(rows, name="row"))
    limit = min(0.7, 1 - 1 / np.log10(num_draws))  # fewer draws tolerate less (Vehtari et al. 2024)
    return table.assign(pareto_k=np.array(shapes), reliable=np.array(shapes) < limit)


def import_arviz() -> Any:
    """ArviZ, without the notice about its next release that 0.23 gives on import."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", r"\s*ArviZ is undergoing", FutureWarning)
        import arviz

    return arviz


def is_legacy(arviz: Any) -> bool:
    """Whether this is ArviZ 0.x, with InferenceData, and not 1.x, with DataTree."""
    return bool(arviz.__version__.startswith("0."))


def _tail_shape(log_weights: np.ndarray) -> float:
    top = np.sort(log_weights)[-len(log_weights) // 5 :]
    if top[-1] - top[0] <= 1e-6 * max(1.0, abs(top[-1]) * 1e-3):  # flat, but for rounding
        return 0.0
    arviz = import_arviz()
    with np.errstate(all="ignore"):
        if is_legacy(arviz):
            shape = arviz.psislw(log_weights)[1]
        else:
            from arviz_stats.base import array_stats

            shape = array_stats.psislw(-log_weights)[1]  # 1.x negates its argument
    return float(np.fmin(shape, MAX_K))
