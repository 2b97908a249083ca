"""The arguments and options that commands share.

A field of a group is an option, and has the name of the library's keyword. None means "not given":
the library then applies its own default.
"""

import inspect
import math
from collections.abc import Callable
from dataclasses import dataclass, is_dataclass
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Option

from ldavi import defaults

EXAMPLE = ":example:"
INPUT_HELP = f"Files, a folder, a glob, a store, - for standard input, or {EXAMPLE}."

Inputs = Annotated[list[str], Argument(metavar="INPUT", help=INPUT_HELP)]
SomeInputs = Annotated[list[str] | None, Argument(metavar="INPUT", help=INPUT_HELP)]
Model = Annotated[Path, Argument(metavar="MODEL", help="A model file, or the folder of a fit.")]
Force = Annotated[bool, Option("--force", help="Replace earlier results.")]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]
Quotes = Annotated[
    bool, Option("--quotes/--no-quotes", help="Whether the report quotes and names documents.")
]
NumWords = Annotated[int, Option("--words", min=1, metavar="N", help="Words shown per topic.")]
NUM_WORDS = 10
Ranking = Annotated[
    str | None,
    Option(metavar="RULE", help="Rank words by probability (default), relevance, frex or lift."),
]
By = Annotated[
    str | None, Option(metavar="COLUMN", help="The metadata column to find prevalence by.")
]


def option(metavar: str, help: str, default: Any = None, **more: Any) -> Any:
    """An option with a value. `default` is the library's, and is only shown."""
    shown = "" if default is None else f"  [default: {default}]"
    return Option(metavar=metavar, help=help + shown, **more)


def number(text: str) -> int | float:
    """An int stays one, because 5 documents and a share of 1.0 are told apart by type."""
    try:
        return int(text) if text.strip().isdecimal() else float(text)
    except ValueError:
        raise BadParameter(f"{text!r} is not a number.") from None


def positive(text: str) -> float:
    """The library checks this too, but only after the input has been read."""
    if not 0 < number(text) < math.inf:
        raise BadParameter(f"it must be positive and finite, not {text}.")
    return float(text)


def whole_numbers(text: str) -> list[int]:
    if not all(part.strip().isdecimal() and int(part) for part in text.split(",")):
        raise BadParameter(f"{text!r} is not a list of whole numbers from 1, such as 5,10,20.")
    return [int(part) for part in text.split(",")]


def prior(text: str) -> Any:
    if text == "auto":
        return text
    values = [positive(part) for part in text.split(",")]
    return values if len(values) > 1 else values[0]


def kl_weights(text: str) -> Any:
    if "=" not in text:
        return prior(text)
    pairs = (part.partition("=") for part in text.split(","))
    return {term.strip(): positive(weight) for term, _, weight in pairs}


def size(text: str) -> tuple[float, ...]:
    sides = tuple(map(number, text.lower().split("x")))
    if len(sides) != 2 or not all(1 <= side <= 50 for side in sides):
        raise BadParameter(f"{text!r} is not a width and a height of 1 to 50 inches, such as 7x4.")
    return sides


def method_name(text: str) -> str:
    if text not in defaults.METHODS:
        raise BadParameter(f"{text!r} is not one of {', '.join(defaults.METHODS)}.")
    return text


def bins(text: str) -> int | str:
    return int(text) if text.isdecimal() else text.upper()


Bins = Annotated[
    Any,
    option("N|PERIOD", "Group --by into N equal spans, or dates by Y, Q, M, W or D.", parser=bins),
]


def given(**values: Any) -> dict[str, Any]:
    """The keyword arguments that the user set."""
    return {name: value for name, value in values.items() if value is not None}


@dataclass(frozen=True)
class Reading:
    """How documents are found in the input. A model does not record these."""

    text_column: Annotated[
        list[str] | None, option("NAME", "The column of texts, or its number. Repeat to join some.")
    ] = None
    id_column: Annotated[str | None, option("NAME", "The column of document ids.")] = None
    format: Annotated[
        str | None,
        option(
            "NAME",
            "csv, tsv, json, jsonl, parquet, xlsx, lines, text, mallet, ldac, uci, mm or npz.",
        ),
    ] = None
    header: Annotated[
        bool | None, Option("--header/--no-header", help="Whether a table starts with its names.")
    ] = None
    delimiter: Annotated[str | None, option("CHAR", "The character between cells, or tab.")] = None
    encoding: Annotated[str | None, option("NAME", "Such as cp1252 or shift_jis.")] = None
    sheet: Annotated[str | None, option("NAME", "A workbook's sheet, or its number.")] = None
    vocabulary: Annotated[Path | None, option("FILE", "The words of a count format.")] = None
    passage_words: Annotated[
        int | None, option("N", "Cut documents into passages of at least N words.")
    ] = None


@dataclass(frozen=True)
class Words:
    """How texts become words. A model records these, and applies them to new texts."""

    language: Annotated[
        str | None, option("CODES", "Such as de, or en,fr, or none.", "recognised")
    ] = None
    stop_words: Annotated[
        Path | None, option("FILE", "Words to drop, one a line, in place of the language's.")
    ] = None
    extra_stop_words: Annotated[
        list[str] | None, option("WORDS", "More words to drop: a list with commas, or @FILE.")
    ] = None
    min_df: Annotated[
        Any, option("N|SHARE", "Keep words in at least this many documents.", parser=number)
    ] = None
    max_df: Annotated[
        Any, option("N|SHARE", "Keep words in at most this many documents.", parser=number)
    ] = None
    max_words: Annotated[int | None, option("N", "Keep at most N words.")] = None
    min_length: Annotated[int | None, option("N", "The fewest characters in a word.")] = None
    stem: Annotated[bool | None, Option("--stem", help="Merge the forms of a word.")] = None
    phrases: Annotated[
        bool | None, Option("--phrases", help='Join pairs such as "health care".')
    ] = None


@dataclass(frozen=True)
class Fitting:
    """The settings of `ldavi.fit`."""

    seed: Annotated[int | None, option("N", "The same seed gives the same model.", min=0)] = None
    effort: Annotated[
        float | None,
        option("X", "More is slower and better; 8 is high.", defaults.EFFORT, parser=positive),
    ] = None
    alpha: Annotated[
        Any,
        option(
            "X|auto", "The prior on topic mixes, or one per topic.", defaults.ALPHA, parser=prior
        ),
    ] = None
    eta: Annotated[Any, option("X|auto", "The prior on topics.", defaults.ETA, parser=prior)] = None
    seed_words: Annotated[
        list[str] | None, option("NAME=WORDS", "Steer a topic: economy=tax,jobs. Repeat for more.")
    ] = None
    method: Annotated[
        str | None, option("NAME", f"One of {', '.join(defaults.METHODS)}.", parser=method_name)
    ] = None
    max_passes: Annotated[
        int | None, option("N", "The most passes.", defaults.MAX_PASSES, min=1)
    ] = None
    tol: Annotated[
        float | None,
        option("X", "Stop when a pass gains fewer nats per token.", defaults.TOL, min=0),
    ] = None
    kl_weight: Annotated[
        Any,
        option("X", "Weigh the KL terms: 0.5, or theta=2,phi=0.5, or by pass.", parser=kl_weights),
    ] = None

    def keywords(self) -> dict[str, Any]:
        seeds: dict[str, list[str]] = {}
        for entry in self.seed_words or ():
            name, _, words = entry.partition("=")
            if not split_words(words):
                raise ValueError(f"--seed-words takes NAME=WORD,WORD and not {entry!r}")
            seeds.setdefault(name.strip(), []).extend(split_words(words))
        return given(**vars(self) | {"seed_words": seeds or None})


def split_words(text: str) -> list[str]:
    return [word.strip() for word in text.split(",") if word.strip()]


def with_groups(command: Callable[..., Any]) -> Callable[..., Any]:
    """Show Typer the fields of each dataclass that `command` takes, as options of their own."""
    own = inspect.signature(command).parameters.values()
    groups = {each.name: each.annotation for each in own if is_dataclass(each.annotation)}
    members = {name: inspect.signature(group).parameters for name, group in groups.items()}  # type: ignore[arg-type]
    parameters = [
        member.replace(kind=member.KEYWORD_ONLY)
        for each in own
        for member in members.get(each.name, {each.name: each}).values()
    ]

    @wraps(command)
    def flat(**values: Any) -> Any:
        for name, group in groups.items():
            values[name] = group(**{member: values.pop(member) for member in members[name]})  # type: ignore[operator]
        return command(**values)

    flat.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    flat.__annotations__ = {each.name: each.annotation for each in parameters}
    return flat
