"""What XLA makes of the loops. Run op by op, they give the same results several times slower."""

import os
import subprocess
import sys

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
