"""`ldavi topics` and `compare`, which need neither the documents nor JAX."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from ldavi import diagnostics
from ldavi.cli import inputs, messages, printing
from ldavi.cli.options import NUM_WORDS, Json, Model, NumWords, Ranking, given


def topics(
    path: Model, words: NumWords = NUM_WORDS, rank: Ranking = None, as_json: Json = False
) -> None:
    """Print each topic's words, share and entropy in nats.

    \b
    Examples:
      ldavi topics results
      ldavi topics results/model.ldavi --words 20 --rank relevance
    """
    model = inputs.load(path)
    table = diagnostics.topic_table(model, num_words=words, **given(by=rank))
    if as_json:
        printing.as_json(table)
    else:
        printing.topics(model, table.filter(["label", "share", "entropy", "top_words"]))


def compare(
    path: Model,
    others: Annotated[list[Path], Argument(metavar="OTHER", help="More models.")],
    as_json: Json = False,
) -> None:
    """Say which of a model's topics come back in other models.

    Topics are paired by Jensen-Shannon divergence (js): 0 for equal ones, 0.693 nats at most.

    \b
    Example:
      ldavi compare seed0 seed1 seed2
    """
    model, *rest = map(inputs.load, [path, *others])
    if len(rest) == 1:
        table = diagnostics.match_topics(model, rest[0])
        table["top_words"] = [", ".join(words) for words in model.top_words()]
        shown, kept = ["match", "js", "recurs"], table["recurs"]
    else:
        table = diagnostics.stability([model, *rest])
        shown, kept = ["recurrence", "mean_js", "stable"], table["stable"]
    if as_json:
        printing.as_json(table)
    else:
        printing.topics(model, table[["label", *shown, "top_words"]])
    messages.note(f"{kept.sum()} of {model.num_topics} topics recur.")
