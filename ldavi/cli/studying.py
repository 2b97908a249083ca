"""`ldavi search` and `run`."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option

from ldavi import defaults, experiments
from ldavi.cli import inputs, messages, outputs, plotting, printing
from ldavi.cli.options import Fitting, Inputs, Json, Reading, Words, given, option, whole_numbers

if TYPE_CHECKING:
    import pandas as pd

    from ldavi.experiments.runner import Results

SEARCH_FOLDER, SEARCH_FIGURE = Path("ldavi-search"), "search.png"
FIGURES = ["status", "perplexity", "elbo_per_token", "npmi", "live_topics", "seconds"]


def search(
    sources: Inputs,
    *,
    topics: Annotated[
        Any,
        Option("--topics", "-k", metavar="K,K...", parser=whole_numbers, help="The sizes to try."),
    ],
    out: Annotated[
        Path, Option("--out", "-o", metavar="DIR", help="Where results go.")
    ] = SEARCH_FOLDER,
    seeds: Annotated[int | None, option("N", "Fits for each size.", defaults.NUM_SEEDS)] = None,
    test_fraction: Annotated[
        float | None, option("SHARE", "The documents held out.", defaults.TEST_FRACTION)
    ] = None,
    as_json: Json = False,
    fitting: Fitting,
    reading: Reading,
    words: Words,
) -> None:
    """Try several numbers of topics, and suggest one.

    Finished fits are kept, so running it again, or with more sizes, does only what is missing.

    \b
    Example:
      ldavi search speeches.csv --topics 5,10,20,40 --out search
    """
    settings = fitting.keywords() | given(num_seeds=seeds, test_fraction=test_fraction)
    outputs.check_file(out / SEARCH_FIGURE, force=(out / "runs").is_dir())
    tables = [out / "results.csv", out / "summary.csv"]
    corpus = inputs.read(sources, reading, words, outputs=tables)
    inputs.use_jax()
    with _progress() as callback:
        found = experiments.search(corpus, topics, out, callback=callback, **settings)
    plotting.save_search(found.table, found.suggested, out / SEARCH_FIGURE)
    if as_json:
        printing.as_json(
            {name: getattr(found, name) for name in ("suggested", "reason", "summary")}
        )
    else:
        printing.table(found.summary.dropna(axis=1, how="all"))
        print(f"\nSuggested: --topics {found.suggested}\n{found.reason}")
    _close(found)


def run(
    study: Annotated[Path, Argument(metavar="STUDY", help="A TOML file of corpora and settings.")],
    out: Annotated[
        Path | None, Option("--out", "-o", metavar="DIR", help="In place of the study's folder.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Fit a grid of corpora and settings, and tabulate the results.

    Finished fits are kept, so running it again does only what is missing.

    \b
    Example:
      ldavi run study.toml
    """
    inputs.use_jax()
    with _progress() as callback:
        results = experiments.run(study, out, callback=callback)
    if as_json:
        printing.as_json(results.table)
    else:
        printing.table(results.table[["run", *_varied(results.table), *FIGURES]])
    _close(results)


def _varied(table: "pd.DataFrame") -> list[str]:
    """The settings that differ between runs. They stand between `run` and the first figure."""
    from ldavi.experiments.scores import FIGURES

    settings = table.columns[1 : table.columns.get_loc(FIGURES[0])]
    return [name for name in settings if table[name].nunique(dropna=False) > 1]


def _close(results: "Results") -> None:
    for text in dict.fromkeys(filter(None, results.table["warnings"])):
        messages.warn(messages.with_flags(text))
    counts = f"{len(results.table)} runs, of which {results.num_reused} were already done"
    messages.note(f"Wrote {counts}, to {results.folder}")
    if results.num_failed:
        raise Exit(1)


@contextmanager
def _progress() -> Iterator[Callable[[dict[str, Any], int, int], None]]:
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    hidden = not sys.stderr.isatty()
    with Progress(*columns, console=Console(stderr=True), disable=hidden, transient=True) as bar:
        task = bar.add_task("Fitting", total=None)
        yield lambda row, done, total: bar.update(task, completed=done, total=total)
