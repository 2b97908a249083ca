"""Draws from q in ArviZ's container: InferenceData under ArviZ 0.x, a DataTree under 1.x."""

import os
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd
from jaxtyping import Float
from scipy import sparse
from scipy.special import logsumexp

from ldavi import checks
from ldavi.diagnostics import blocks
from ldavi.diagnostics.draws import log_dirichlet, lump_rest
from ldavi.diagnostics.importance import MIN_DRAWS, import_arviz, importance_check, is_legacy
from ldavi.diagnostics.words import top_word_ids
from ldavi.topic_model import TopicModel

DEFAULT_ENTRIES = 6000
"""By default a draw holds this many entries of `topic_word` at most, and as many of `doc_topic`."""

_DIMS = {
    "topic_word": ["topic", "word"],
    "doc_topic": ["document", "topic"],
    "counts": ["document", "word"],
    "tokens": ["document"],
    "label": ["topic"],
    "row": ["document"],
    "pareto_k": ["document"],
}
_SAMPLED = ("posterior", "prior", "sample_stats", "log_likelihood")


def to_arviz(
    model: TopicModel,
    corpus: Any,
    *,
    num_draws: int = 400,
    max_words: int | None = None,
    max_docs: int | None = None,
    seed: int = 0,
) -> Any:
    """Independent draws from q, as one chain marked `inference="variational"`.

    - posterior: `topic_word` (topic, word) and `doc_topic` (document, topic). Coordinates are
      topic numbers, words and document ids.
    - constant_data: each topic's `label`, and each document's `row` in the corpus.
    - log_likelihood: `tokens` (document), log p(w_d | θ_d, φ) in nats over all of its words.
    - observed_data: `counts` (document, word), and `tokens`, each document's length.
    - importance: `pareto_k` (document), from `importance_check`.
    - trace: the fit's history by `pass`, if the model has one.

    Past `max_words` it keeps the best-ranked words of every topic, whose probabilities are
    unchanged and so sum to less than 1. Past `max_docs` it keeps a random sample. Both default to
    `DEFAULT_ENTRIES` / K, at most 2,000; the attributes give the full sizes.
    """
    model.require_q("to_arviz")
    corpus, rng = model.align(corpus), np.random.default_rng(seed)
    num_draws = checks.count("num_draws", num_draws)
    default = int(np.clip(DEFAULT_ENTRIES // model.num_topics, 20, 2000))
    words = _leading_words(model, default if max_words is None else max_words)
    rows = blocks.sample_documents(corpus, default if max_docs is None else max_docs, seed=seed)
    counts = corpus.counts[rows]
    log_doc_topic = log_dirichlet(blocks.concentration_of(model, corpus, rows), num_draws, rng)
    topic_word, log_likelihood = _draw_topics(model, counts, words, log_doc_topic, rng)
    check = importance_check(
        model, corpus, docs=rows, num_draws=max(num_draws, MIN_DRAWS), seed=seed
    )
    groups = {
        "posterior": {"topic_word": topic_word[None], "doc_topic": np.exp(log_doc_topic)[None]},
        "log_likelihood": {"tokens": log_likelihood[None]},
        "observed_data": {"counts": counts[:, words].toarray(), "tokens": corpus.lengths[rows]},
        "constant_data": {"label": model.labels, "row": rows},
        "importance": {"pareto_k": check["pareto_k"].to_numpy()},
        "trace": vars(model.trace) if len(model.trace) else {},
    }
    dims = _DIMS | dict.fromkeys(vars(model.trace), ["pass"])
    ids = check["id"].to_numpy(str)
    coords = {
        "topic": np.arange(model.num_topics),
        "word": [model.vocabulary[word] for word in words],
        # ArviZ selects by coordinate, so repeated ids are told apart by their row.
        "document": ids if check["id"].is_unique else ids + " (" + rows.astype(str) + ")",
        "pass": np.arange(1, len(model.trace) + 1),
    }
    attrs = {"inference": "variational", "num_docs": len(corpus), "num_words": model.num_words}
    return arviz_container(groups, dims=dims, coords=coords, attrs=attrs)


def arviz_container(
    groups: Mapping[str, Mapping[str, Any]],
    *,
    dims: Mapping[str, Sequence[str]] | None = None,
    coords: Mapping[str, Any] | None = None,
    attrs: Mapping[str, Any] | None = None,
) -> Any:
    """The installed ArviZ's container, from arrays by group and name.

    `dims` names each array's axes, apart from the leading (chain, draw) of posterior, prior,
    sample_stats, log_likelihood and predictive groups. `coords` labels axes, which are otherwise
    numbered. `attrs` go on the container and on every group.
    """
    import xarray as xr

    arviz, datasets = import_arviz(), {}
    library = {"inference_library": "ldavi", "inference_library_version": version("ldavi")}
    attrs = {**library, **(attrs or {})}
    for group, arrays in groups.items():
        lead = ["chain", "draw"] if group in _SAMPLED or group.endswith("_predictive") else []
        variables = {
            name: (_axes(name, np.ndim(array), lead, dims or {}), np.asarray(array))
            for name, array in arrays.items()
        }
        dataset = xr.Dataset(variables, attrs=attrs)
        labels = {
            axis: np.asarray((coords or {}).get(str(axis), range(size)))
            for axis, size in dataset.sizes.items()
        }
        if variables:
            datasets[group] = dataset.assign_coords(labels)
    if is_legacy(arviz):
        return arviz.InferenceData(attrs=attrs, **datasets)
    return xr.DataTree.from_dict({"/": xr.Dataset(attrs=attrs), **datasets})


def arviz_summary(data: Any, var_names: str | Sequence[str] | None = None) -> pd.DataFrame:
    """`arviz.summary`, less R-hat, ESS and Monte Carlo error where the draws are variational.

    Independent draws from one q would pass those tests however poor q is.
    """
    is_variational = data.posterior.attrs.get("inference") == "variational"
    kind = "stats" if is_variational else "all"
    return pd.DataFrame(import_arviz().summary(data, var_names, kind=kind, round_to="none"))


def _axes(name: str, ndim: int, lead: list[str], dims: Mapping[str, Sequence[str]]) -> list[str]:
    return [*lead, *dims.get(name, [f"{name}_dim_{axis}" for axis in range(ndim - len(lead))])]


def _leading_words(model: TopicModel, max_words: int) -> np.ndarray:
    """Every topic's first word, then every second word, and so on; in vocabulary order."""
    by_rank = top_word_ids(model, checks.count("max_words", max_words)).T.ravel()
    return np.sort(pd.unique(by_rank)[:max_words])


def _draw_topics(
    model: TopicModel,
    counts: Any,
    words: np.ndarray,
    log_doc_topic: Float[np.ndarray, "draws docs topics"],
    rng: np.random.Generator,
) -> tuple[Float[np.ndarray, "draws topics words"], Float[np.ndarray, "draws docs"]]:
    """Draws of φ at `words`, and each document's log-likelihood under the same draws."""
    needed = np.union1d(words, counts.indices)
    concentration = lump_rest(model.topic_word_concentration, needed)
    cells, shown = counts[:, needed].tocoo(), needed.searchsorted(words)

    def draw(log_mix: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        log_topics = log_dirichlet(concentration, 1, rng)[0]
        per_cell = cells.data * _log_word_probabilities(log_mix, log_topics, cells)
        return np.exp(log_topics[:, shown]), np.bincount(cells.row, per_cell, len(log_mix))

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        draws = pool.map(draw, log_doc_topic, rng.spawn(len(log_doc_topic)))
        topic_word, log_likelihood = zip(*draws, strict=True)
    return np.array(topic_word), np.array(log_likelihood, np.float64)


def _log_word_probabilities(
    log_mix: np.ndarray, log_topics: np.ndarray, cells: sparse.coo_array | sparse.coo_matrix
) -> np.ndarray:
    """log Σ_k θ_dk φ_kw for each cell: directly, and again in logs where that underflows."""
    direct = np.einsum("ck,ck->c", np.exp(log_mix)[cells.row], np.exp(log_topics).T[cells.col])
    lost = direct < 1e-290
    logs = np.log(np.where(lost, 1.0, direct))
    if lost.any():
        logs[lost] = logsumexp(log_mix[cells.row[lost]] + log_topics.T[cells.col[lost]], axis=1)
    return logs
