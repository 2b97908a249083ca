"""Dates in a column of text, as ISO 8601 or as spreadsheets write them."""

import re

import pandas as pd

YEAR_LAST = re.compile(r"^(\d\d?)[-./](\d\d?)[-./](\d{4})(?:[ ,].*)?$")
START = re.compile(r"\d{4}[-/]\d\d?(?:$|[-/]\d)|" + YEAR_LAST.pattern)


def are_dates(values: pd.Series) -> bool:
    """Whether `as_dates` reads them, and they have a month and so are more than numbers."""
    try:
        return bool(START.match(str(values.iloc[0]))) and not as_dates(values).empty
    except ValueError:
        return False


def as_dates(values: pd.Series) -> pd.Series:
    """Times with no zone. A value that is no date is a `ValueError`, and so is an unclear order.

    Dates such as 31/3/2020 lose their time of day. The whole column settles which part is the day.
    """
    if values.dtype.kind == "M":
        return values.dt.tz_localize(None)
    text = values.astype(str).str.removesuffix(".0")  # years, in a column with gaps
    spellings = [text]
    if len(text) and YEAR_LAST.match(text.iloc[0]):
        orders = r"\3-\2-\1", r"\3-\1-\2"
        spellings = [text.str.replace(YEAR_LAST, order, regex=True) for order in orders]
    readings = [pd.to_datetime(s, format="ISO8601", errors="coerce", utc=True) for s in spellings]
    dates, *others = sorted(readings, key=lambda reading: reading.isna().sum())
    advice = "write dates as 2020-03-31, or keep them as dates in an xlsx file"
    if dates.isna().any():
        raise ValueError(f"{values.name!r}: {text[dates.isna()].iloc[0]!r} is not a date: {advice}")
    if others and others[0].notna().all() and (differ := dates != others[0]).any():
        raise ValueError(
            f"{values.name!r}: {text[differ].iloc[0]!r} is not a date that can be read one way "
            f"only: {advice}"
        )
    return dates.dt.tz_localize(None)
