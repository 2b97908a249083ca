"""Notes, warnings and errors. They go to standard error, a line each, in the options' own names."""

import re
import sys
import warnings
from collections.abc import Callable
from dataclasses import fields
from typing import Any

import typer

from ldavi.cli import options
from ldavi.cli.process import INTERRUPTED

FLAGS = {
    field.name: "--" + field.name.replace("_", "-")
    for group in (options.Reading, options.Words, options.Fitting)
    for field in fields(group)
} | {"num_topics": "--topics", "num_seeds": "--seeds", "force": "--force", "bins": "--bins"}

# A keyword of the library, as in "set encoding= to", "method='ml'", "max_passes" or "eta must".
# Quoted text is matched first, so that it stays as the user wrote it.
_KEYWORD = (
    r"""(?<!\w)'[^']*'|(?<![\w/\\.-])(\w+)(=True|=False|=(?=[\w'"])|=| must)?(?![/\\]|\.\w)"""
)
_CONTROL = r"[\x00-\x1f\x7f-\x9f\u2028\u2029]+"


def plain(text: Any) -> str:
    """One line, with nothing in it that a terminal would obey."""
    return re.sub(_CONTROL, " ", str(text))


def note(text: Any) -> None:
    for line in str(text).splitlines():
        print(plain(line), file=sys.stderr)


def warn(text: Any) -> None:
    note(f"warning: {plain(text)}")


def with_flags(text: Any) -> str:
    """A message of the library, with its keyword arguments spelt as options."""

    def respelt(match: re.Match[str]) -> str:
        name, tail = match[1], match[2] or ""
        if name not in FLAGS or not (tail or "_" in name):
            return match[0]
        if tail == "=False":
            return FLAGS[name].replace("--", "--no-")
        has_value = tail == "=" and re.match(r"""[\w'"]""", match.string[match.end() :])
        return FLAGS[name] + (" " if has_value else tail if tail == " must" else "")

    return re.sub(_KEYWORD, respelt, str(text))


def reported(command: Callable[[], int | None]) -> int:
    """Call `command`, and turn what a user can cause into one line and an exit status."""
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: warn(with_flags(message))
        try:
            status = command() or 0
            sys.stdout.flush()
        except KeyboardInterrupt:
            status = INTERRUPTED
        except BrokenPipeError:
            return 1
        except (typer.TyperException, ValueError, OSError, MemoryError, ImportError) as error:
            note(f"error: {plain(_describe(error))}")
            return getattr(error, "exit_code", 1)
    if status == INTERRUPTED:
        note("Interrupted.")
    return status


def _describe(error: Exception) -> str:
    if isinstance(error, typer.TyperException):
        context = getattr(error, "ctx", None)
        return (
            f"{error.format_message()} (see {context.command_path if context else 'ldavi'} --help)"
        )
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    if isinstance(error, MemoryError):
        return f"out of memory. {error}".strip()
    return with_flags(error)
