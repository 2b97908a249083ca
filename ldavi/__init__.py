"""Latent Dirichlet allocation by variational inference, with the bound in plain view.

Names load on first use, so that reading a saved model never waits for JAX.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ldavi.corpus import Corpus, example_corpus, read_corpus
    from ldavi.fitting import fit
    from ldavi.model import simulate
    from ldavi.topic_model import TopicModel, load

__all__ = ["Corpus", "TopicModel", "example_corpus", "fit", "load", "read_corpus", "simulate"]

_HOMES = {
    "Corpus": "corpus",
    "example_corpus": "corpus",
    "read_corpus": "corpus",
    "fit": "fitting",
    "simulate": "model",
    "TopicModel": "topic_model",
    "load": "topic_model",
}
_MODULES = ("diagnostics", "experiments", "information", "model", "plots", "report", "sklearn")


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"ldavi.{_HOMES[name]}"), name)
    if name in _MODULES:
        return import_module(f"ldavi.{name}")
    if name == "__version__":
        return import_module("importlib.metadata").version("ldavi")
    raise AttributeError(f"module 'ldavi' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, *_MODULES]
