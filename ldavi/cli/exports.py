"""The tables and the report that stand beside a model."""

import html
import json
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ldavi import diagnostics
from ldavi.cli import outputs

if TYPE_CHECKING:
    import pandas as pd

    from ldavi import Corpus, TopicModel


def write_all(model: "TopicModel", corpus: "Corpus", folder: Path, **report: Any) -> "pd.DataFrame":
    """Write everything but the model, and return the table of topics. `report` is `Report`'s."""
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
    Report(model, corpus, **report).save(folder / outputs.REPORT)
    return topics


def report_options(folder: Path) -> dict[str, Any]:
    """How the folder's report was made. One without quotations may be shared, and must stay so."""
    page = folder / outputs.REPORT
    text = page.read_text("utf-8", "replace") if page.exists() else ""
    title = re.search("<title>(.*?)</title>", text, re.DOTALL)
    command = re.search(r',"command":("(?:[^"\\]|\\.)*")', text)
    return {
        "quote_documents": re.search(r'"quotes": ?null', text) is None,
        "title": title and html.unescape(title[1]),
        "command": command and json.loads(command[1]),
    }
