"""Shared fixtures. The test run also checks the array shapes in the source's annotations."""

import os

import pytest
from jaxtyping import install_import_hook

os.environ.setdefault("JAX_PLATFORMS", "cpu")  # docs/architecture.md says how to test on a GPU
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # many processes then share it
install_import_hook(["ldavi.information", "ldavi.diagnostics"], "beartype.beartype")

import ldavi  # noqa: E402
from ldavi.diagnostics.importance import import_arviz  # noqa: E402


def pytest_xdist_setupnodes():
    """Before workers start: the day's first import of ArviZ 0.23 fails if two make it at once."""
    import_arviz()


@pytest.fixture(scope="session", autouse=True)
def _private_compile_cache(tmp_path_factory):
    """Commands that the tests start share compiled programs, and leave the user's cache alone."""
    os.environ["JAX_COMPILATION_CACHE_DIR"] = str(tmp_path_factory.getbasetemp().parent / "jax")
    os.environ["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0"


@pytest.fixture(scope="session")
def simulated():
    """A corpus with 5 planted topics, and its truth."""
    return ldavi.simulate(num_docs=300, num_words=200, num_topics=5, doc_length=60, seed=0)


@pytest.fixture(scope="session")
def fitted(simulated):
    return ldavi.fit(simulated[0], 5, alpha=0.1, eta=0.05)
