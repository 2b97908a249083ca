"""The corpus that ships with the package."""

import csv
import gzip
from pathlib import Path

from ldavi.corpus.corpus import Corpus

PACKAGE = Path(__file__).parents[1]
NAME = "state_of_the_union.csv.gz"


def example_path() -> Path:
    """The example as a CSV file: inside the package in a wheel, and beside it in a checkout."""
    installed = PACKAGE / "data" / NAME
    return installed if installed.exists() else PACKAGE.parent / "data" / NAME


def example_corpus() -> Corpus:
    """Passages of the State of the Union addresses since 1946, with president, party and year."""
    with gzip.open(example_path(), "rt", encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    texts, ids = [row.pop("text") for row in rows], [row.pop("id") for row in rows]
    metadata = [row | {"year": int(row["year"])} for row in rows]
    return Corpus.from_texts(texts, ids=ids, metadata=metadata)
