"""The tables and the report that stand beside a model."""

import re
from pathlib import Path
from typing import TYPE_CHECKING

from ldavi import diagnostics
from ldavi.cli import outputs

if TYPE_CHECKING:
    import pandas as pd

    from ldavi import Corpus, TopicModel


def write_all(
    model: "TopicModel", corpus: "Corpus", folder: Path, quotes: bool, command: str | None = None
) -> "pd.DataFrame":
    """Write everything but the model, and return the table of topics."""
    from ldavi.report import Report
    from ldavi.spreadsheet import write_csv

    topics = diagnostics.topic_table(model, corpus)
    write_csv(topics, folder / outputs.TOPICS, index=True)
    write_csv(model.trace.to_frame(), folder / outputs.TRACE, index=True)
    write_csv(
        diagnostics.document_tables(model, corpus),
        folder / outputs.DOCUMENTS,
        shares=model.num_topics,
    )
    Report(model, corpus, quote_documents=quotes, command=command).save(folder / outputs.REPORT)
    return topics


def is_unquoted(folder: Path) -> bool:
    """Whether the folder has a report that leaves the documents out, and so may be shared."""
    page = folder / outputs.REPORT
    return page.exists() and re.search(rb'"quotes": ?null', page.read_bytes()) is not None
