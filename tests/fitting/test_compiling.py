"""Compiling. Run op by op, the loops give the same results several times slower."""

import gc
import os
import subprocess
import sys

import jax
import numpy as np
import pytest

from ldavi.inference import programs

FIT = """
import numpy as np, ldavi
corpus = ldavi.Corpus.from_counts(np.eye(2, dtype=int)[np.arange(20_000) % 2])
ldavi.fit(corpus, 20, effort=0.1, callback=lambda step: True).infer(corpus.subset(range(19_000)))
"""


def test_loops_over_many_documents_are_emitted_whole(tmp_path):
    settings = {"XLA_FLAGS": f"--xla_dump_to={tmp_path}", "JAX_ENABLE_COMPILATION_CACHE": "false"}
    environment = os.environ | settings | {"JAX_PLATFORMS": "cpu"}
    subprocess.run([sys.executable, "-c", FIT], env=environment, check=True)
    assert len(list(tmp_path.glob("*local_step*.o"))) == 2  # to fit, and to infer
    assert len(list(tmp_path.glob("*block_sums*.o"))) == 1


@pytest.mark.parametrize("enabled", [True, False])
def test_the_collector_rests_while_tracing_and_is_left_as_it_was(enabled):
    def failing(x):
        raise LookupError(f"collecting: {gc.isenabled()}")

    (gc.enable if enabled else gc.disable)()
    try:
        with pytest.raises(LookupError, match="collecting: False"):
            programs.Program(failing).prepare(jax.devices()[0], np.zeros(1, np.float32))
        assert gc.isenabled() == enabled
    finally:
        gc.enable()


def test_a_shape_that_was_dropped_is_compiled_again(monkeypatch):
    monkeypatch.setattr(programs, "MAX_KEPT", 2)
    traced = []
    program = programs.Program(lambda x: traced.append(len(x)) or x.sum())
    for size in 1, 2, 1, 3, 2, 1:
        assert program(jax.devices()[0], np.ones(size, np.float32)) == size
    assert traced == [1, 2, 3, 1]
