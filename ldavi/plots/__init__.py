"""Matplotlib figures of computed diagnostics.

Each function draws on `ax`, or on a new figure, and returns the axes. None changes a global
setting, and matplotlib is imported only when something is drawn.
"""

from ldavi.plots.bound import gap, kl_terms, trace
from ldavi.plots.comparisons import prevalence, search
from ldavi.plots.style import COLORS, axes, save
from ldavi.plots.topics import entropies, similarity, top_words, topic_map

__all__ = [
    "COLORS",
    "axes",
    "entropies",
    "gap",
    "kl_terms",
    "prevalence",
    "save",
    "search",
    "similarity",
    "top_words",
    "topic_map",
    "trace",
]
