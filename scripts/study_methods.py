"""Study 7. F[q] against time for four methods, and whether the higher bound predicts better."""

import pandas as pd
from study_common import Finding, main, panels

import ldavi
from ldavi import experiments, plots

METHODS = "cavi", "svi", "default", "black-box"


def fit_all(corpus, grids):
    """A few steps of each method come first, so that the times leave compilation out."""
    brief = [
        grid | {key: 5 for key in ("max_passes", "num_steps") if key in grid} for grid in grids
    ]
    experiments.run({"corpora": {"text": corpus}, "grid": [grid | {"seed": 0} for grid in brief]})
    results = experiments.run({"corpora": {"text": corpus}, "grid": grids})
    table = results.table
    table["trace"] = [results.model(run).trace for run in table["run"]]
    return table


def study(quick):
    speeches = ldavi.example_corpus()
    seeds = range(1 if quick else 3)
    # Black-box SVI needs a small corpus and priors of 0.5 or more.
    docs, words, topics = (60, 60, 3) if quick else (300, 300, 6)
    sample = speeches.texts[:: len(speeches) // docs]
    smooth = {"num_topics": topics, "alpha": 0.5, "eta": 0.5, "seed": 0}
    closed_form = {"method": METHODS[:3], "tol": 1e-3, "max_passes": 40}
    small = fit_all(
        ldavi.Corpus.from_texts(sample, max_words=words),
        [
            smooth | closed_form,
            smooth | {"method": "black-box", "num_steps": 300 if quick else 1000},
        ],
    )
    sparse = {"num_topics": 16 if quick else 30, "alpha": 0.1, "eta": 0.01, "seed": seeds}
    if quick:
        speeches = ldavi.Corpus.from_texts(speeches.texts[::3], max_words=1000)
    large = fit_all(speeches, [sparse | closed_form])
    table = pd.concat([small.assign(setting="small"), large.assign(setting="large")])
    columns = ["setting", "method", "seed", "elbo_per_token", "perplexity", "npmi", "seconds"]
    return Finding(table[columns], draw(small, large))


def draw(small, large):
    titles = "Small corpus, priors of 0.5", "Whole corpus, sparse priors", "Bound and prediction"
    figure, (*races, scatter) = panels(*titles)
    colors = dict(zip(METHODS, plots.COLORS, strict=False))
    for ax, table in zip(races, (small, large), strict=True):
        for run in table[table["seed"] == 0].itertuples():
            bound = run.trace.elbo / run.num_tokens
            ax.plot(run.trace.seconds, bound, color=colors[run.method], label=run.method)
            if run.method == "black-box":
                summed = run.trace.objective / run.num_tokens
                style = {"color": colors[run.method], "label": "black-box, its own bound"}
                ax.plot(run.trace.seconds, summed, ":", **style)
        ax.set(xlabel="seconds", ylabel="F[q], nats per token")
    races[0].set_xscale("log")
    races[1].set_xlim(left=0)
    for method, runs in large.groupby("method"):
        scatter.plot(runs["elbo_per_token"], runs["perplexity"], "o", color=colors[method])
    scatter.set(xlabel="F[q], nats per token", ylabel="held-out perplexity")
    figure.legend(
        *races[0].get_legend_handles_labels(), loc="outside lower center", ncols=5, frameon=False
    )
    return figure


def check(table):
    small, large = (
        table[table["setting"] == name].set_index("method") for name in ("small", "large")
    )
    assert small["elbo_per_token"]["black-box"] < small["elbo_per_token"].max()
    assert small["elbo_per_token"].max() - small["elbo_per_token"].min() < 0.1, "all come close"
    default, textbook = large.loc[["default"]], large.drop("default")
    assert default["elbo_per_token"].min() > textbook["elbo_per_token"].max(), "a higher bound"
    assert default["perplexity"].max() < textbook["perplexity"].min(), "and better predictions"


if __name__ == "__main__":
    main("methods", study, check)
