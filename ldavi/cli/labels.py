"""Names for topics, from arguments or from a table."""

import re
from collections.abc import Iterator
from pathlib import Path


def parse(arguments: list[str]) -> dict[int, str]:
    """Each argument is TOPIC=NAME or a file. A later name for a topic replaces an earlier one."""
    labels: dict[int, str] = {}
    for argument in arguments:
        if pair := re.fullmatch(r"(-?\d+)=(.*)", argument, re.DOTALL):
            labels[int(pair[1])] = pair[2].strip()
        elif "=" in argument and not Path(argument).exists():
            raise ValueError(f"{argument!r} must start with a topic's number, as in 0=economy")
        else:
            labels.update(_read(Path(argument)))
    return labels


def _read(path: Path) -> Iterator[tuple[int, str]]:
    """The report's labels.csv, or an edited topics.csv, however a spreadsheet has saved it."""
    from ldavi.corpus import ReadOptions
    from ldavi.corpus.readers.formats import format_by_name, open_file
    from ldavi.spreadsheet import as_typed

    kind = "xlsx" if format_by_name(path) == "xlsx" else "csv"
    try:
        rows = open_file(path, ReadOptions(kind, text_column="label", id_column="topic"), int).items
    except ValueError as error:
        raise ValueError(f"names need rows under the columns topic and label ({error})") from None
    for row in rows:
        if label := as_typed(row.content.strip()).strip():
            number = re.fullmatch(r"\s*(\d+)(\.0*)?\s*", row.id)
            if number is None:
                raise ValueError(f"{path}: {row.id!r}, beside {label!r}, is not a topic's number")
            yield int(number[1]), label
