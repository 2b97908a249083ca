"""Results on standard output, as tables or as JSON."""

import json
import math
import sys
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import typer

from ldavi.cli.messages import plain

if TYPE_CHECKING:
    import pandas as pd

    from ldavi import TopicModel

TERMS = {
    "elbo": "ELBO, a lower bound on log p(W)",
    "log_likelihood": "= log-likelihood",
    "kl_z": "- kl_z, on each token's topic",
    "kl_theta": "- kl_theta, on topic mixes",
    "kl_phi": "- kl_phi, on topics",
}
PIPE_WIDTH = 100_000  # a row stays on one line, for grep


def heading(text: str) -> None:
    typer.secho(text, bold=True, underline=True)


def figures(values: Mapping[str, Any]) -> None:
    width = max(map(len, values))
    for name, value in values.items():
        if value is not None:
            print(name.ljust(width), *_cells([value]), sep="  ")


def table(frame: "pd.DataFrame") -> None:
    """Print a table, with its index if that has a name."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    frame = _with_index(frame)
    drawn = Table(box=None, pad_edge=False)
    for name, dtype in frame.dtypes.items():
        side: Any = "right" if dtype.kind in "iuf" else "left"
        drawn.add_column(Text(plain(name)), justify=side, overflow="fold", no_wrap=side == "right")
    for row in zip(*(_cells(column.tolist()) for _, column in frame.items()), strict=True):
        drawn.add_row(*map(Text, row))
    console = Console(width=None if sys.stdout.isatty() else PIPE_WIDTH)
    with console.capture() as captured:
        console.print(drawn)
    print(*(line.rstrip() for line in captured.get().splitlines()), sep="\n")


def topics(model: "TopicModel", frame: "pd.DataFrame") -> None:
    """Print a table with a `label` column, which is left out while no topic has a name."""
    from ldavi.topic_model import default_labels

    named = model.labels != default_labels(model.num_topics)
    table(frame if named else frame.drop(columns="label", errors="ignore"))


def bound(terms: Mapping[str, Any], num_tokens: float) -> None:
    import pandas as pd

    nats = pd.Series([terms[name] for name in TERMS])
    table(
        pd.DataFrame({"term": TERMS.values(), "nats": nats, "per token": nats / (num_tokens or 1)})
    )


def _cells(values: list[Any]) -> list[str]:
    """A column with a large number in it gets fewer decimals."""
    is_large = any(isinstance(value, float) and abs(value) >= 100 for value in values)
    return [_cell(value, 1 if is_large else 3) for value in values]


def _cell(value: Any, decimals: int) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return "" if math.isnan(value) else f"{value:,.{decimals}f}"
    return "" if value is None else plain(value)


def _with_index(frame: "pd.DataFrame") -> "pd.DataFrame":
    return frame.reset_index(drop=frame.index.name is None, allow_duplicates=True)


def as_json(result: Any) -> None:
    """Print strict JSON. A table is a list of rows, and a figure that does not apply is null."""
    print(_dumps(result))


def as_json_rows(pieces: Iterable["pd.DataFrame"]) -> None:
    """Print one list of rows, a piece at a time."""
    sys.stdout.write("[")
    for number, piece in enumerate(pieces):
        sys.stdout.write((", " if number else "") + _dumps(piece)[1:-1])
    print("]")


def _dumps(result: Any) -> str:
    return json.dumps(_plain_data(result), ensure_ascii=False, allow_nan=False, default=str)


def _plain_data(value: Any) -> Any:
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, str | int | None):
        return value
    if isinstance(value, Mapping):
        return {str(name): _plain_data(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain_data(item) for item in value]
    if hasattr(value, "columns"):
        return _plain_data(_with_index(value).to_dict("records"))
    if hasattr(value, "isoformat"):
        return value.isoformat() if value == value else None  # pandas's NaT differs from itself
    return _plain_data(value.tolist()) if hasattr(value, "tolist") else value
