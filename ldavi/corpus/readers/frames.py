"""Tables whose cells have types: Parquet files and pandas DataFrames."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ldavi.corpus.documents import is_missing
from ldavi.corpus.readers.columns import distinct_names, read_records
from ldavi.corpus.readers.files import check_expansion
from ldavi.corpus.readers.json_records import flattened
from ldavi.corpus.readers.source import ReadOptions, Source

BATCH_ROWS = 1024


def read_frame(frame: Any, options: ReadOptions) -> Source:
    """An index other than the row numbers gives the ids, unless a column does."""
    names = distinct_names(frame.columns)
    rows = frame.itertuples(index=False, name=None)
    records = (
        {name: None if is_missing(cell) else cell for name, cell in zip(names, row, strict=True)}
        for row in rows
    )
    source = read_records(records, "the DataFrame", options, [])
    labelled = zip(source.items, frame.index, strict=True)
    return source._replace(
        items=(
            item._replace(id=str(label)) if item.id is None else item for item, label in labelled
        )
    )


def read_parquet(path: Path, options: ReadOptions) -> Source:
    return read_records(_parquet_records(path), str(path), options, [])


def _parquet_records(path: Path) -> Iterator[dict[str, Any]]:
    try:
        import pyarrow
        from pyarrow import parquet
    except ImportError as error:
        raise ValueError(f"to read {path}, run pip install 'ldavi[parquet]'") from error

    stored, size = path.stat().st_size, 0
    try:
        with parquet.ParquetFile(path, buffer_size=1 << 20, pre_buffer=False) as file:
            groups = map(file.metadata.row_group, range(file.num_row_groups))
            check_expansion(path, stored, sum(group.total_byte_size for group in groups))
            for batch in file.iter_batches(BATCH_ROWS):
                check_expansion(path, stored, size := size + batch.nbytes)
                yield from map(flattened, batch.to_pylist())
    except (pyarrow.ArrowException, OSError, OverflowError) as error:
        raise ValueError(f"{path} is damaged, or is not a Parquet file: {error}") from error
