"""The progress bar of a fit."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

USUAL_EXACT_PASSES = 4
Report = Callable[[int, float], Any]  # hears the passes done, and the share of the next one


@contextmanager
def progress_bar(shown: bool | None, search: int, warm_up: int) -> Iterator[Report]:
    """Passes of the search count up to 0. By default, only a terminal sees the bar."""
    if not (sys.stderr is not None and sys.stderr.isatty() if shown is None else shown):
        yield lambda passes, share: None
        return
    from rich import progress
    from rich.console import Console

    columns = *progress.Progress.get_default_columns(), progress.TimeElapsedColumn()
    with progress.Progress(*columns, console=Console(stderr=True), redirect_stdout=False) as bar:
        task = bar.add_task("compiling", total=None)

        def hear(passes: int, share: float) -> None:
            done = passes + share
            stage = "start" if done <= 0 else "warm-up" if done <= warm_up else "exact steps"
            total = search + max(warm_up + USUAL_EXACT_PASSES, done + 1)
            bar.update(task, description=stage, completed=search + done, total=total)

        yield hear
        bar.update(task, completed=1, total=1)
