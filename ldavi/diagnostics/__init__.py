"""What a fit is doing: its bound, its gap, its topics and its documents.

Every `corpus` argument takes whatever `TopicModel.align` does. Logarithms are natural, so figures
are in nats. Names load on first use, and only those that need JAX or ArviZ import them.
"""

from importlib import import_module
from typing import Any

_EXPORTS = {
    "annealing": ("AnnealedGap", "annealed_gap"),
    "arviz": ("arviz_container", "arviz_summary", "to_arviz"),
    "blocks": ("sample_documents",),
    "bound": ("ElboTerms", "elbo_terms"),
    "cooccurrence": ("coherence",),
    "documents": ("document_table", "document_tables", "similar_documents", "top_documents"),
    "exact": ("ExactGap", "exact_gap"),
    "groups": ("prevalence",),
    "heldout": ("heldout_log_likelihood", "perplexity"),
    "importance": ("importance_check", "pareto_k"),
    "matching": ("match_topics", "stability"),
    "particles": ("document_gaps",),
    "predictive": ("predictive_check",),
    "similarity": ("topic_distances", "topic_map", "topic_similarity"),
    "topics": ("topic_flags", "topic_table"),
    "words": (
        "RANKINGS",
        "similar_words",
        "top_words",
        "topic_shares",
        "word_distribution",
        "word_scores",
        "word_table",
    ),
}
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names}

__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
