"""Grids of fits, the search for K, and slow reference methods for small corpora.

Names load on first use.
"""

from importlib import import_module
from typing import Any

_EXPORTS = {
    "black_box": ("VariantFit", "fit_black_box", "fit_variant"),
    "choosing": ("Search", "Suggestion", "search", "suggest_num_topics"),
    "nuts": ("Posterior", "sample_posterior"),
    "runner": ("Results", "run"),
}
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names}

__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"ldavi.experiments has no {name!r}; it has {', '.join(__all__)}")
