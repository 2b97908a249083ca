"""Names for topics, from arguments or from a table."""

import csv
import io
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
    from ldavi.corpus.readers.files import TextFile
    from ldavi.spreadsheet import as_typed

    text = TextFile(path, None).text()
    header = re.match(r'"?topic"?([,;\t])"?label\b', text, re.IGNORECASE)
    if header is None:
        raise ValueError(f"the first two columns of {path} must be topic and label")
    rows = csv.reader(io.StringIO(text, newline=""), delimiter=header[1])
    try:
        next(rows)
        for topic, label, *_ in (row for row in rows if len(row) > 1 and row[1].strip()):
            if not topic.strip().isdecimal():
                raise csv.Error(f"{topic!r} is not a topic's number")
            yield int(topic), as_typed(label).strip()
    except csv.Error as error:
        raise ValueError(f"{path}, line {rows.line_num}: {error}") from None
