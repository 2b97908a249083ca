"""What the studies share: their command line, their figures and their files."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from matplotlib.figure import Figure

from ldavi import plots
from ldavi.spreadsheet import write_csv


class Finding(NamedTuple):
    table: pd.DataFrame
    figure: Figure


def panels(*titles: str, columns: int = 3) -> tuple[Figure, list[Any]]:
    """A figure with one set of axes under each title."""
    columns = min(columns, len(titles))
    rows = -(-len(titles) // columns)
    figure = Figure((3.7 * columns, 3.1 * rows), layout="constrained")
    axes = [plots.axes(figure.add_subplot(rows, columns, n + 1)) for n in range(len(titles))]
    for ax, title in zip(axes, titles, strict=True):
        ax.set_title(title, size="medium", loc="left")
    return figure, axes


def legend(ax: Any, **options: Any) -> None:
    ax.legend(frameon=False, fontsize="small", **options)


def log_ticks(ax: Any, values: Any) -> None:
    """A logarithmic x axis that is marked at just these values."""
    ax.set_xscale("log")
    ax.set_xticks(values, [f"{value:g}" for value in values])
    ax.tick_params(axis="x", which="minor", bottom=False, labelbottom=False)


def main(
    name: str,
    study: Callable[[bool], Finding],
    check: Callable[[pd.DataFrame], None],
) -> None:
    """Run a study and save it. The check comes last, so that a surprise is kept."""
    parser = argparse.ArgumentParser(description=study.__globals__["__doc__"])
    parser.add_argument("--quick", action="store_true", help="smaller problems, same assertions")
    parser.add_argument("--out", type=Path, default=Path("results"), help="folder for the files")
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    table, figure = study(options.quick)
    write_csv(table, options.out / f"study_{name}.csv")
    plots.save(figure, options.out / f"study_{name}.png")
    print(table.to_string(index=False, max_rows=60, float_format="{:.6g}".format))
    check(table)
