"""`ldavi diagnose`."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from ldavi import diagnostics
from ldavi.cli import inputs, messages, outputs, printing
from ldavi.cli.options import Bins, By, Force, Inputs, Json, Model, Reading, option, split_words

if TYPE_CHECKING:
    from ldavi import Corpus, TopicModel

TITLES = {
    "bound": "The bound",
    "heldout": "Held-out perplexity, by document completion (lower is better)",
    "gap": "The gap, log p(W) - ELBO, in nats",
    "topics": "Topics (entropy and divergences in nats; higher coherence is better)",
    "flags": "Flags",
    "predictive": "Predictive check: unexplained word-document information (nats per token)",
    "documents": "The best documents of each topic",
    "prevalence": "Prevalence, with 95% intervals",
    "annealed": "The gap by annealed importance sampling, in nats (too low on average)",
}
MAX_GAP_TOKENS = 20_000
TOPIC_VIEWS = (
    ["label", "share", "top_words"],
    ["entropy", "effective_words", "kl_corpus", "kl_phi", "nearest_topic", "nearest_js"],
    ["npmi", "umass", "c_v", "exclusivity"],
)


def diagnose(
    path: Model,
    sources: Inputs,
    *,
    show: Annotated[
        str | None, option("PARTS", f"Any of {', '.join(TITLES)}.", "all that apply but annealed")
    ] = None,
    by: By = None,
    bins: Bins = None,
    arviz: Annotated[
        Path | None, option("FILE", "Also save draws from q for ArviZ, as netCDF.")
    ] = None,
    force: Force = False,
    as_json: Json = False,
    reading: Reading,
) -> None:
    """Print the bound, its gap, and the quality of the topics.

    On documents that the fit has not seen, it adds their perplexity.

    \b
    Examples:
      ldavi diagnose results speeches.csv --by party
      ldavi diagnose results unseen.csv --show heldout,topics --json
    """
    asked = split_words(show or "")
    if unknown := set(asked) - set(TITLES):
        raise ValueError(f"--show takes {', '.join(TITLES)}, and not {min(unknown)!r}")
    if not by and ("prevalence" in asked or bins):
        raise ValueError("prevalence needs --by COLUMN")
    if arviz:
        outputs.check_file(arviz, force)
    model = inputs.load(path)
    corpus = inputs.read_for(model, sources, reading, [arviz] if arviz else [])
    inputs.use_jax()
    results = _Parts(model, corpus, inputs.column(corpus, by), bins).compute(asked)
    if arviz:
        _save_draws(model, corpus, arviz)
    if as_json:
        printing.as_json(results)
        return
    for number, (name, result) in enumerate(results.items()):
        print(end="\n" if number else "")
        _print(model, name, result)


@dataclass
class _Parts:
    """A method for each of `TITLES`, which returns a table or named figures."""

    model: "TopicModel"
    corpus: "Corpus"
    by: str | None
    bins: Any

    def compute(self, asked: list[str]) -> dict[str, Any]:
        """A part that was asked for must succeed. Others are left out where they do not apply."""
        needed = {*asked, "prevalence"} if self.by else {*asked}
        results = {name: getattr(self, name)() for name in TITLES if name in needed}
        skipped = {"annealed", "prevalence"}
        if self.model.is_training(self.corpus):
            skipped.add("heldout")
        for name in () if asked else (name for name in TITLES if name not in skipped):
            try:
                results[name] = getattr(self, name)()
            except ValueError as error:
                messages.note(f"Left out {name}: {error}")
        return {name: results[name] for name in TITLES if name in results}

    def bound(self) -> dict[str, Any]:
        terms = diagnostics.elbo_terms(self.model, self.corpus)
        return {name: getattr(terms, name) for name in (*printing.TERMS, "entropy_z", "num_tokens")}

    def heldout(self) -> dict[str, Any]:
        if self.model.is_training(self.corpus):
            messages.warn("these documents trained the model, so their perplexity flatters it")
        return {"perplexity": diagnostics.perplexity(self.model, self.corpus)}

    def gap(self) -> dict[str, Any]:
        with suppress(ValueError):  # too large to enumerate, or a point estimate
            return {"method": "exact", **diagnostics.exact_gap(self.model, self.corpus)._asdict()}
        gaps = sampled_gaps(self.model, self.corpus)
        return {
            "method": "sampled documents with the topics held fixed; too low on average",
            "num_docs": len(gaps),
            **gaps[["log_evidence", "elbo", "kl"]].sum(),
            "kl_per_token": gaps["kl"].sum() / (gaps["num_tokens"].sum() or 1),
        }

    def annealed(self) -> dict[str, Any]:
        gap = diagnostics.annealed_gap(self.model, self.corpus)
        return {name: getattr(gap, name) for name in ("elbo", "lower", "kl_lower", "spread")}

    def topics(self) -> Any:
        return self._topic_table

    def flags(self) -> Any:
        return diagnostics.topic_flags(self._topic_table)

    def predictive(self) -> Any:
        return diagnostics.predictive_check(self.model, self.corpus)

    def documents(self) -> Any:
        return diagnostics.top_documents(self.model, self.corpus, num_docs=3)

    def prevalence(self) -> Any:
        return diagnostics.prevalence(self.model, self.corpus, self.by, bins=self.bins)

    @cached_property
    def _topic_table(self) -> Any:
        return diagnostics.topic_table(self.model, self.corpus)


def sampled_gaps(model: "TopicModel", corpus: "Corpus") -> Any:
    """The estimate takes a document's tokens one at a time, so very long ones are left out."""
    sample = diagnostics.sample_documents(corpus)
    rows = sample[corpus.lengths[sample] <= MAX_GAP_TOKENS]
    if len(rows) < len(sample):
        cause = f"over {MAX_GAP_TOKENS:,} tokens (diagnostics.document_gaps takes them, slowly)"
        if not len(rows):
            raise ValueError(f"every sampled document has {cause}")
        messages.note(f"The gap leaves out {len(sample) - len(rows)} of the sample, with {cause}.")
    return diagnostics.document_gaps(model, corpus, docs=rows)


def _print(model: "TopicModel", name: str, result: Any) -> None:
    printing.heading(TITLES[name])
    if name == "bound":
        printing.bound(result, result["num_tokens"])
    elif isinstance(result, dict):
        printing.figures(result)
    elif result.empty:
        print("None.")
    elif name == "topics":
        for number, columns in enumerate(TOPIC_VIEWS):
            print(end="\n" if number else "")
            printing.topics(model, result.filter(columns))
    else:
        printing.topics(model, result.iloc[:, :7] if name != "prevalence" else result)


def _save_draws(model: "TopicModel", corpus: "Corpus", path: Path) -> None:
    from ldavi.storage import atomic_path

    with atomic_path(path) as scratch:
        diagnostics.to_arviz(model, corpus).to_netcdf(str(scratch))
    messages.note(f"Wrote {path}")
