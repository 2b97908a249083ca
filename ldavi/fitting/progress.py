"""The progress bar of a fit."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

USUAL_EXACT_PASSES = 5


@contextmanager
def progress_bar(shown: bool | None, warm_up_passes: int) -> Iterator[Callable[..., Any]]:
    """A function that hears how many passes are done. By default, only a terminal sees a bar."""
    if not (sys.stderr is not None and sys.stderr.isatty() if shown is None else shown):
        yield lambda done: None
        return
    from rich import progress
    from rich.console import Console

    columns = *progress.Progress.get_default_columns(), progress.TimeElapsedColumn()
    with progress.Progress(*columns, console=Console(stderr=True), redirect_stdout=False) as bar:
        task = bar.add_task("compiling", total=None)

        def hear(done: float) -> None:
            stage = "warm-up" if done <= warm_up_passes else "exact"
            total = max(warm_up_passes + USUAL_EXACT_PASSES, done + 1)
            label = f"pass {int(done - 1e-9) + 1}, {stage}"
            bar.update(task, description=label, completed=done, total=total)

        yield hear
        bar.update(task, completed=1, total=1)
