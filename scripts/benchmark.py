"""Time ldavi against other LDA tools. docs/performance.md has the method and the results.

python scripts/benchmark.py CORPUS --topics 50
python scripts/benchmark.py CORPUS --jobs race,infer --peers tomotopy,cvb0,gensim
python scripts/benchmark.py --jobs scale
python scripts/benchmark.py CORPUS --jobs device --topics 100
"""

import argparse
import os
from pathlib import Path

import pandas as pd
from bench import chores, commands, race, scale
from bench.contenders import PEERS
from bench.trial import Trial

from ldavi.spreadsheet import write_csv

JOBS = {
    "race": race.race,
    "priors": race.learned_priors,
    "defaults": race.fixed_priors,
    "cores": race.cores,
    "infer": chores.infer,
    "coherence": chores.coherence,
    "diagnostics": chores.diagnostics,
    "text": chores.text,
    "commands": commands.commands,
    "device": scale.device,
    "scale": scale.scale,
}


def names(choices):
    def parse(text):
        if unknown := set(text.split(",")) - set(choices):
            raise argparse.ArgumentTypeError(f"{sorted(unknown)} is not among {list(choices)}")
        return text.split(",")

    return parse


def main(arguments=None):
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("corpus", nargs="?", type=Path, help="anything ldavi reads; the example corpus by default")
    add("--topics", type=int, default=50)
    add("--jobs", type=names(JOBS), default=["race"], help=", ".join(JOBS))
    add("--peers", type=names(PEERS), default=["tomotopy"], help=", ".join(PEERS))
    add("--text-column", action="append", help="repeat to join columns")
    add("--own-words", action="store_true", help="use ldavi's tokeniser, as Japanese needs")
    add("--long", action="store_true", help="add high effort, 2,000 sweeps and converged CVB0")
    add("--gibbs-runs", type=int, default=1, help="seeds of tomotopy, and of converged CVB0")
    add("--cvb0-from", type=int, default=20, help="the CVB0 iterations to try first")
    add("--tokens", type=float, default=3e8, help="the size of the scale job")
    add("--out", type=Path, default=Path("results/benchmark"), help="folder for tables and plot")
    options = parser.parse_args(arguments)
    # This process scores fits. JAX would take most of a GPU for it, away from those being timed.
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    options.out.mkdir(parents=True, exist_ok=True)
    trial = Trial(options)
    for job in options.jobs:
        table = pd.DataFrame(JOBS[job](trial))
        title = f"{job}-{trial.name}-{options.topics}"
        print(
            f"\n{title}\n{table.to_string(index=False, na_rep='', float_format='%.4g')}", flush=True
        )
        write_csv(table, options.out / f"{title}.csv")
    if "race" in options.jobs:
        race.plot(options.out)


if __name__ == "__main__":
    main()
