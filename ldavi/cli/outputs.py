"""Where results go, so that no failure, interruption or second run harms earlier ones.

A fit works in the hidden subfolder `WORK`, and moves its results out only when all are written.
What it needs to resume stays there, under a key for its data and settings:

    KEY.checkpoint   while it is fitting
    KEY.model        from the end of the fit until the results are moved
    KEY.moving       from the first move until the command ends: the results are its own to replace
"""

import errno
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from ldavi.cli.process import uninterrupted

RESULTS = MODEL, TOPICS, DOCUMENTS, TRACE, REPORT = (
    "model.ldavi",
    "topics.csv",
    "documents.csv",
    "trace.csv",
    "report.html",
)
WORK = ".unfinished"


def check_file(path: Path, force: bool) -> None:
    """Refuse, before any work, a file that exists or could not be written."""
    if path.exists() and not path.is_file():
        raise ValueError(f"{path} is not a file: give a file's name")
    if path.exists() and not force:
        raise ValueError(f"{path} exists: choose another --out, or replace it with --force")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=path.parent).close()
    except FileExistsError:
        raise OSError(errno.ENOTDIR, os.strerror(errno.ENOTDIR), str(path.parent)) from None
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path.parent)) from None


def check_folder(path: Path, force: bool) -> None:
    """The same for a fit's folder. Results that a stopped fit was moving in may yet be replaced."""
    for name in RESULTS if path.exists() else ():
        check_file(path / name, force or _was_moving(path))


def free_folder(name: str) -> Path:
    """The first of `name`, `name`-2, `name`-3... that holds no finished results."""
    folders = (Path(name if number == 1 else f"{name}-{number}") for number in count(1))
    return next(
        folder
        for folder in folders
        if _was_moving(folder) or not any((folder / result).exists() for result in RESULTS)
    )


def _was_moving(folder: Path) -> bool:
    return any((folder / WORK).glob("*.moving"))


class Attempt:
    """The files of one fit, with its data and settings, in the folder `out`."""

    def __init__(self, out: Path, key: str) -> None:
        self.out, self.staged = out, out / WORK / "staged"
        self.checkpoint, self.model, self.moving = (
            out / WORK / f"{key}.{kind}" for kind in ("checkpoint", "model", "moving")
        )

    def claim(self, force: bool) -> None:
        """Refuse to replace another fit's results, or to throw away its progress."""
        if self.moving.exists() and not self.model.exists() and (self.out / MODEL).exists():
            os.replace(shutil.copyfile(self.out / MODEL, self.staged / MODEL), self.model)
        if force or self.moving.exists():
            return
        for name in RESULTS:
            check_file(self.out / name, force)
        if any(path.stem != self.model.stem for path in _progress(self.out)):
            raise ValueError(
                f"{self.out} holds an unfinished fit of other data or settings: repeat its command "
                "to finish it, choose another --out, or discard it with --force"
            )

    def publish(self) -> None:
        """Move the model and the staged files into place."""
        with uninterrupted():
            self.moving.touch()
            for path in set(_progress(self.out)) - {self.model, self.moving}:
                path.unlink()
            os.replace(self.model, self.out / MODEL)
            move_all(self.staged, self.out)

    def finish(self) -> None:
        """The command's last act: from here on, its results are earlier results."""
        self.moving.unlink()


def move_all(staged: Path, out: Path) -> None:
    with uninterrupted():
        for path in sorted(staged.iterdir()):
            os.replace(path, out / path.name)


def _progress(out: Path) -> list[Path]:
    kinds = ".checkpoint", ".model", ".moving"
    return [path for path in (out / WORK).glob("[!.]*") if path.suffix in kinds]


@contextmanager
def held(out: Path) -> Iterator[Path]:
    """Keep other runs out of `out`, and lend an empty folder to stage its results in."""
    import filelock

    work, is_new = out / WORK, not out.exists()
    out.mkdir(parents=True, exist_ok=True)
    work.mkdir(exist_ok=True)
    lock = filelock.FileLock(work / "lock", blocking=False)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise ValueError(
            f"another ldavi is writing to {out}: wait, or choose another --out"
        ) from None
    try:
        _clear(out)
        (work / "staged").mkdir()
        yield work / "staged"
    finally:
        _clear(out)
        with suppress(OSError):
            (work / "lock").unlink()
        lock.release()
        with suppress(OSError):  # these stay if anything is left in them
            work.rmdir()
            if is_new:
                out.rmdir()


def _clear(out: Path) -> None:
    """Remove half-written files."""
    shutil.rmtree(out / WORK / "staged", ignore_errors=True)
    for path in (out / WORK).glob(".*"):
        path.unlink()
