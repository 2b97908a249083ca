"""The columns that came with the documents. They become a DataFrame only when asked for."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ldavi.corpus.documents import is_missing

INTEGER = re.compile(r"0|-?[1-9][0-9]{0,14}")
DECIMAL = re.compile(r"-?[0-9]+\.[0-9]+")


class Records(NamedTuple):
    """A dict for each document. `untyped` ones come from a format in which all cells are text."""

    rows: Sequence[dict[str, Any]]
    untyped: bool = False


def to_frame(records: Any, num_docs: int) -> Any:
    """A DataFrame from `Records`, a DataFrame or None."""
    import pandas as pd

    if isinstance(records, pd.DataFrame):
        return records
    rows = list(records.rows) if records else []
    names = dict.fromkeys(name for row in rows for name in row)
    columns = {name: _column([row.get(name) for row in rows], records.untyped) for name in names}
    return pd.DataFrame(columns, index=pd.RangeIndex(num_docs))


def _column(values: list[Any], untyped: bool) -> Any:
    import pandas as pd

    if untyped:
        values = _as_numbers(values)
    types = set(map(type, values))
    if types == {int, type(None)} and all(abs(value or 0) < 2**63 for value in values):
        return pd.array(values, dtype="Int64")  # left alone, pandas would round these to floats
    return pd.Series(values, dtype=object if int in types and len(types) > 1 else None)


def _as_numbers(cells: list[Any]) -> list[Any]:
    """Numbers only if every cell would be written back as it was read: 1999, but not 007."""
    filled = [str(cell) for cell in cells if cell not in ("", None)]
    for pattern, number in (INTEGER, int), (DECIMAL, float):
        if filled and all(pattern.fullmatch(cell) and str(number(cell)) == cell for cell in filled):
            return [None if cell in ("", None) else number(cell) for cell in cells]
    return cells


def to_records(metadata: Any) -> list[dict[str, Any]] | None:
    if metadata is None or isinstance(metadata, Records):
        return None if metadata is None else list(metadata.rows)
    rows = metadata.to_dict("records") or [{}] * len(metadata)
    return [{str(k): None if is_missing(v) else v for k, v in row.items()} for row in rows]


def checked(metadata: Any) -> Any:
    """`Records` from a list of dicts, and a DataFrame from anything else that pandas takes."""
    if isinstance(metadata, list) and all(isinstance(row, dict) for row in metadata):
        return Records([dict(row) for row in metadata])
    import pandas as pd

    return pd.DataFrame(metadata).reset_index(drop=True)


def take(values: Any, rows: np.ndarray) -> Any:
    """Those rows of a column, of `Records` or of a DataFrame. A stored column stays on disk."""
    if values is None:
        return None
    if isinstance(values, Records):
        return values._replace(rows=take(values.rows, rows))
    if hasattr(values, "iloc"):
        return values.iloc[rows].reset_index(drop=True)
    if hasattr(values, "take"):
        return values.take(rows)
    return tuple(values[row] for row in rows.tolist())
