"""Study 5. Weighting the KL terms: what each weight buys in likelihood, and what it costs."""

import pandas as pd
from study_common import Finding, legend, log_ticks, main, panels

import ldavi
from ldavi import experiments, plots

TERMS = "z", "theta", "phi"
FIGURES = {
    "topic_entropy": ("Topic entropy", "nats"),
    "live_topics": ("Live topics, where 8 were planted", "topics"),
    "perplexity": ("Held-out perplexity", "perplexity"),
}


def study(quick):
    weights = [0.25, 1, 4] if quick else [0.25, 0.5, 0.7, 1, 1.4, 2, 4, 8]
    texts = ldavi.example_corpus().texts[:: 8 if quick else 3]
    corpora = {
        "speeches": ldavi.Corpus.from_texts(texts, max_words=1000),
        "planted": ldavi.simulate(num_docs=300, num_words=300, num_topics=8, doc_length=60)[0],
    }
    grid = {"num_topics": 16 if quick else 32, "alpha": 0.1, "eta": 0.05, "tol": 1e-3}
    sweeps = []
    for term in *TERMS, "all":
        kl_weights = weights if term == "all" else [{term: weight} for weight in weights]
        results = experiments.run({"corpora": corpora, "grid": grid | {"kl_weight": kl_weights}})
        sweeps.append(results.table.assign(term=term, weight=weights * len(corpora)))
    table = pd.concat(sweeps, ignore_index=True)
    totals = ["elbo", "log_likelihood", *(f"kl_{term}" for term in TERMS)]
    table[totals] = table[totals].div(table["num_tokens"], axis=0)
    table = table[["corpus", "term", "weight", *totals, *FIGURES, "npmi"]]
    return Finding(table, draw(table))


def sweep(table, corpus, term):
    return table[(table["corpus"] == corpus) & (table["term"] == term)].set_index("weight")


def draw(table):
    titles = [f"Weighting kl_{term}" for term in TERMS] + [title for title, _ in FIGURES.values()]
    figure, axes = panels(*titles)
    for number, (ax, term) in enumerate(zip(axes, TERMS, strict=False)):
        points = sweep(table, "speeches", term)[[f"kl_{term}", "log_likelihood"]]
        ax.plot(*points.to_numpy().T, ".-", color=plots.COLORS[number])
        for weight in points.index[0], 1, points.index[-1]:
            ax.annotate(f"×{weight:g}", points.loc[weight], (4, -10), textcoords="offset points")
        ax.set(xlabel=f"kl_{term}, nats per token", ylabel="log-likelihood, nats per token")
        ax.margins(0.2, 0.12)
        ax.locator_params(nbins=5)
    for ax, (column, (_, unit)) in zip(axes[3:], FIGURES.items(), strict=True):
        corpus = "planted" if column == "live_topics" else "speeches"
        for term in *TERMS, "all":
            ax.plot(sweep(table, corpus, term)[column], ".-", label=term)
        ax.set(xlabel="KL weight", ylabel=unit)
        log_ticks(ax, table["weight"].unique())
    axes[4].set_ylim(0, 1.1 * table["live_topics"].max())
    legend(axes[4], title="weighted term", loc="lower left")
    return figure


def check(table):
    for term in TERMS:
        rows = sweep(table, "speeches", term)
        assert rows["elbo"][1] > rows["elbo"][[0.25, 4]].max(), "weights either way lower F[q]"
        assert rows[f"kl_{term}"].is_monotonic_decreasing, "a weight shrinks its own term"
    live = sweep(table, "planted", "all")["live_topics"]
    assert live.min() > 8, "no weight prunes the topics to those planted"
    together = sweep(table, "speeches", "all")
    assert together["log_likelihood"].is_monotonic_decreasing
    assert together["topic_entropy"].is_monotonic_increasing
    perplexity = together["perplexity"]
    assert perplexity[0.25] > 1.1 * perplexity[1], "light weights overfit"


if __name__ == "__main__":
    main("kl_weight", study, check)
