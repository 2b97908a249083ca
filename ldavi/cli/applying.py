"""`ldavi infer`, `report` and `label`."""

import shlex
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ldavi import diagnostics
from ldavi.cli import exports, inputs, labels, messages, outputs, printing
from ldavi.cli.options import Force, Inputs, Json, Model, Quotes, Reading, SomeInputs, option


def _file_option(help: str) -> object:
    return Option("--out", "-o", metavar="FILE", help=help)


def infer(
    path: Model,
    sources: Inputs,
    *,
    out: Annotated[Path | None, _file_option("A CSV file, in place of standard output.")] = None,
    force: Force = False,
    as_json: Json = False,
    reading: Reading,
) -> None:
    """Find the topic weights of any documents, as CSV.

    \b
    Examples:
      ldavi infer results new.csv --out new-topics.csv
      echo "Taxes and jobs" | ldavi infer results - --json
    """
    from ldavi import spreadsheet

    if out and as_json:
        raise ValueError("--json prints, and --out writes CSV: choose one")
    if out:
        outputs.check_file(out, force)
    model = inputs.load(path)
    corpus = inputs.read_for(model, sources, reading, [out] if out else [])
    inputs.use_jax()
    pieces = diagnostics.document_tables(model, corpus)
    if out:
        spreadsheet.write_csv(pieces, out, shares=model.num_topics)
        messages.note(f"Wrote {out}")
    elif as_json:
        printing.as_json_rows(pieces)
    else:
        spreadsheet.write_stream(pieces, sys.stdout, shares=model.num_topics)


def report(
    path: Model,
    sources: SomeInputs = None,
    *,
    out: Annotated[
        Path | None, _file_option(f"The page.  [default: {outputs.REPORT} beside the model]")
    ] = None,
    force: Force = False,
    quotes: Quotes = True,
    title: Annotated[str | None, option("TEXT", "The page's heading.")] = None,
    reading: Reading,
) -> None:
    """Make the report again. A model holds no texts, so give the input too.

    \b
    Examples:
      ldavi report results speeches.csv --force
      ldavi report results speeches.csv --no-quotes --out to-share.html
    """
    from ldavi.report import Report

    model = inputs.load(path)
    out = out or inputs.model_file(path).with_name(outputs.REPORT)
    outputs.check_file(out, force)
    corpus = inputs.read_for(model, sources, reading, [out]) if sources else None
    Report(model, corpus, quote_documents=quotes, title=title).save(out)
    messages.note(f"Wrote {out}")


def label(
    path: Model,
    names: Annotated[
        list[str],
        Argument(metavar="NAMES", help="TOPIC=NAME, or a table with topic and label columns."),
    ],
    *,
    out: Annotated[Path | None, _file_option("Save a copy, and leave MODEL as it is.")] = None,
    refresh: Annotated[
        list[str] | None,
        option("INPUT", "The fit's input: also rewrite the tables and report beside MODEL."),
    ] = None,
    force: Force = False,
    as_json: Json = False,
    reading: Reading,
) -> None:
    """Name topics. Every later table, plot and report uses the names.

    \b
    Examples:
      ldavi label results 0=economy "3=foreign policy"
      ldavi label results labels.csv --refresh speeches.csv
    """
    if out and refresh:
        raise ValueError("--refresh rewrites the results beside MODEL, so it takes no --out")
    if out:
        outputs.check_file(out, force)
    file = inputs.model_file(path)
    model = inputs.load(file).with_labels(labels.parse(names))
    if refresh:
        with outputs.held(file.parent) as staged:
            corpus = inputs.read(refresh, reading, like=model)
            if not model.is_training(corpus):
                raise ValueError("--refresh needs the fit's own input, read with the same options")
            inputs.use_jax()
            model.save(staged / file.name)
            exports.write_all(model, corpus, staged, **exports.report_options(file.parent))
            outputs.move_all(staged, file.parent)
    else:
        model.save(out or file)
    table = diagnostics.topic_table(model)[["label", "top_words"]]
    (printing.as_json if as_json else printing.table)(table)
    if not (out or refresh) and file.with_name(outputs.TOPICS).exists():
        folder = shlex.quote(str(file.parent))
        messages.note(f"To rename them in the tables and report in {folder}, add --refresh INPUT.")
