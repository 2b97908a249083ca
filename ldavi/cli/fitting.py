"""`ldavi fit`, `demo` and `prepare`."""

import hashlib
import json
import shlex
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Context, Option

import ldavi
from ldavi import diagnostics
from ldavi.cli import exports, inputs, messages, outputs, printing
from ldavi.cli.machines import Machines
from ldavi.cli.options import EXAMPLE, Fitting, Force, Inputs, Json, Quotes, Reading, Words, option
from ldavi.cli.outputs import Attempt

if TYPE_CHECKING:
    import pandas as pd

    from ldavi import Corpus, TopicModel

FIT_FOLDER, DEMO_FOLDER = "ldavi-out", "ldavi-demo"
DEMO_TOPICS = 20


def _folder(out: Path | None, default: str, force: bool) -> Path:
    return out or (Path(default) if force else outputs.free_folder(default))


def _folder_option(name: str) -> Any:
    default = f"{name}, or {name}-2 if that is taken"
    return Option("--out", "-o", metavar="DIR", help=f"Where results go.  [default: {default}]")


def fit(
    context: Context,
    sources: Inputs,
    *,
    topics: Annotated[int, Option("--topics", "-k", min=1, metavar="K", help="How many topics.")],
    out: Annotated[Path | None, _folder_option(FIT_FOLDER)] = None,
    force: Force = False,
    as_json: Json = False,
    quotes: Quotes = True,
    fitting: Fitting,
    reading: Reading,
    words: Words,
    machines: Machines,
) -> None:
    """Fit topics, and write the model, three tables and a report.

    A fit that was stopped, even by a kill, goes on when the same command is run again.

    \b
    Examples:
      ldavi fit speeches.csv --topics 20 --out results
      ldavi fit letters/ -k 30 --stem --phrases --effort 8
      ldavi fit news.xlsx -k 15 --text-column body --seed-words economy=tax,jobs
    """
    out = _folder(out, FIT_FOLDER, force)
    settings = {"num_topics": topics, **fitting.keywords()}
    outputs.check_folder(out, force)
    with ExitStack() as stack:
        if writes := machines.join():
            stack.enter_context(outputs.held(out))
        corpus = inputs.read(sources, reading, words, outputs=[out / n for n in outputs.RESULTS])
        attempt = Attempt(out, _key(corpus, settings))
        if writes:
            _claim(attempt, force)
        with machines.together():
            model = _fitted(corpus, settings, attempt, machines, writes)
        if writes:
            command = shlex.join(["ldavi", *context.obj["line"]])
            table = exports.write_all(
                model, corpus, attempt.staged, quote_documents=quotes, command=command
            )
            attempt.publish()
            stack.callback(attempt.finish)
            _show(model, corpus, table, out, as_json)


def demo(
    context: Context,
    out: Annotated[Path | None, _folder_option(DEMO_FOLDER)] = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Fit the example corpus, State of the Union addresses since 1946.

    \b
    Example:
      ldavi demo
    """
    out = _folder(out, DEMO_FOLDER, force)
    plain = {"fitting": Fitting(), "reading": Reading(), "words": Words(), "machines": Machines()}
    fit(context, [EXAMPLE], topics=DEMO_TOPICS, out=out, force=force, as_json=as_json, **plain)  # type: ignore[arg-type]
    folder = shlex.quote(str(out))
    messages.note(f"Next, try: ldavi plot prevalence {folder} {EXAMPLE} --by year --out trend.png")


def prepare(
    sources: Inputs,
    *,
    out: Annotated[Path, Option("--out", "-o", metavar="STORE", help="The store's folder.")],
    like: Annotated[Path | None, option("MODEL", "Use this model's words.")] = None,
    force: Force = False,
    as_json: Json = False,
    reading: Reading,
    words: Words,
) -> None:
    """Read a large input once, into a store on disk.

    \b
    Example:
      ldavi prepare 'crawl/*.jsonl.gz' --out crawl.store
      ldavi fit crawl.store --topics 100
    """
    from ldavi.corpus import prepare, store

    outputs.check_file(out / store.HEADER, force)
    model, source = like and inputs.load(like), inputs.source(sources)
    corpus = prepare(source, out, like=model, **inputs.keywords(reading, words))
    if as_json:
        printing.as_json({"store": out, **vars(corpus.summary)})
    else:
        inputs.summarise(corpus)
    messages.note(f"Wrote the store {out}")


def _key(corpus: "Corpus", settings: dict[str, Any]) -> str:
    """A hash of all that decides the model."""
    rules = corpus.preprocessing and corpus.preprocessing.to_json()
    parts = corpus.fingerprint, corpus.vocabulary, rules, settings
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:16]


def _claim(attempt: Attempt, force: bool) -> None:
    from ldavi import storage

    attempt.claim(force)
    for path, kind in (attempt.checkpoint, "checkpoint"), (attempt.model, "model"):
        try:
            if path.exists():
                storage.read(path, kind)
                messages.note(f"Resuming the unfinished fit in {attempt.out}")
        except ValueError as error:
            if not force:
                raise ValueError(f"{error}. Start again with --force") from error
            path.unlink()


def _fitted(
    corpus: "Corpus", settings: dict[str, Any], attempt: Attempt, machines: Machines, writes: bool
) -> "TopicModel":
    """The model that an earlier try left, or else a new one, saved where the next would find it."""
    inputs.use_jax()
    machines.agree("data and settings", attempt.model.name)
    is_saved = attempt.model.exists()
    machines.agree(f"{attempt.out}, which must be on shared storage", str(is_saved))
    if is_saved:
        return ldavi.load(attempt.model)
    files: dict[str, Any] = {"checkpoint": attempt.checkpoint, "save": attempt.model}
    return ldavi.fit(corpus, **settings, **files, progress=None if writes else False)


def _show(
    model: "TopicModel", corpus: "Corpus", table: "pd.DataFrame", out: Path, as_json: bool
) -> None:
    last, passes = model.trace.rows()[-1], len(model.trace)
    if as_json:
        terms = {name: last[name] for name in printing.TERMS}
        run = {"out": out, "num_passes": passes, "stop_reason": model.stop_reason}
        printing.as_json({**run, **terms, "num_tokens": corpus.num_tokens, "topics": table})
    else:
        printing.topics(model, table[["label", "share", "entropy", "top_words"]])
        if model.is_variational:
            print()
            printing.bound(last, corpus.num_tokens)
    sys.stdout.flush()
    for name, flagged in diagnostics.topic_flags(table).groupby("flag")["topic"]:
        messages.note(f"Flagged as {name} (see the report): topic {', '.join(map(str, flagged))}.")
    messages.note(f"Made {passes} passes in {last['seconds']:.1f} s. Open {out / outputs.REPORT}")
