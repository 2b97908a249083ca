"""Study 4. What widens the gap log p(W) - F[q], and whether F picks the evidence's K."""

import pandas as pd
from study_common import Finding, legend, log_ticks, main, panels

import ldavi
from ldavi import diagnostics, plots

BASE = {"num_docs": 40, "doc_length": 40, "num_topics": 4, "alpha": 0.3, "eta": 0.1}
SWEEPS = {
    "doc_length": (10, 20, 40, 80, 160),
    "num_docs": (10, 20, 40, 80, 160),
    "num_topics": (2, 3, 4, 6, 8),
    "alpha": (0.03, 0.1, 0.3, 1, 3),
    "eta": (0.01, 0.03, 0.1, 0.3, 1),
}
NUM_WORDS = 100
CHOICES = {
    "distinct topics": BASE,
    "overlapping topics": BASE | {"num_docs": 30, "doc_length": 30, "alpha": 0.5, "eta": 0.3},
}


def measure(settings, seed, num_steps, fitted_topics=None):
    """Nats per token. The upper bound needs the truth, so it exists only at the true K."""
    corpus, truth = ldavi.simulate(num_words=NUM_WORDS, seed=seed, **settings)
    priors = {name: settings[name] for name in ("alpha", "eta")}
    size = fitted_topics or settings["num_topics"]
    fits = [ldavi.fit(corpus, size, **priors, tol=1e-4, seed=start) for start in range(2)]
    best = max(fits, key=lambda model: model.elbo)
    gap = diagnostics.annealed_gap(
        best, corpus, num_steps=num_steps, num_chains=2, truth=None if fitted_topics else truth
    )
    totals = {"elbo": gap.elbo, "log_evidence": gap.lower}
    totals |= {"gap_lower": gap.kl_lower, "gap_upper": gap.kl_upper}
    return {name: total / gap.num_tokens for name, total in totals.items() if total is not None}


def study(quick):
    seeds, num_steps, stride = (range(1), 120, 4) if quick else (range(2), 400, 1)
    rows = [
        {"varied": name, "value": value, "seed": seed}
        | measure(BASE | {name: value}, seed, num_steps)
        for name, values in SWEEPS.items()
        for value in values[::stride]
        for seed in seeds
    ]
    rows += [
        {"varied": name, "value": size, "seed": seed} | measure(settings, seed, num_steps, size)
        for name, settings in CHOICES.items()
        for size in ((2, 4, 6) if quick else range(1, 8))
        for seed in seeds
    ]
    table = pd.DataFrame(rows)
    return Finding(table, draw(table))


def means(table, varied):
    return table[table["varied"] == varied].groupby("value").mean(numeric_only=True)


def draw(table):
    titles = (
        "Document length",
        "Number of documents",
        "True K",
        "α",
        "η",
        "log p(W) (solid) and F[q] (dashed)",
    )
    figure, (*sweeps, choice) = panels(*titles)
    for ax, name in zip(sweeps, SWEEPS, strict=True):
        gaps, each = means(table, name), table[table["varied"] == name]
        ax.plot(gaps["gap_lower"], "^-", label="lower bound")
        ax.plot(gaps["gap_upper"], "v--", label="upper bound")
        ax.plot(each["value"], each["gap_lower"], ".", color="0.6", zorder=1, label="one corpus")
        ax.set(xlabel=name, ylabel="gap, nats per token", ylim=(0, 1.1 * table["gap_upper"].max()))
        log_ticks(ax, gaps.index)
    for name, color in zip(CHOICES, plots.COLORS[2:], strict=False):
        sizes = means(table, name)
        relative = sizes[["log_evidence", "elbo"]] - sizes["log_evidence"].max()
        choice.plot(relative["log_evidence"], ".-", color=color, label=name)
        choice.plot(relative["elbo"], ".--", color=color)
        choice.plot(relative.idxmax(), relative.max(), "ko", fillstyle="none", markersize=9)
    choice.set(xlabel="topics fitted", ylabel="nats per token, from the best", ylim=(-0.4, 0.02))
    legend(sweeps[0])
    legend(choice, loc="lower right")
    return figure


def check(table):
    bounded = table.dropna()
    width = (bounded["gap_upper"] - bounded["gap_lower"]).abs() / bounded["gap_upper"]
    assert width.median() < 0.3, "the two bounds are close"
    for name, sign in {
        "doc_length": -1,
        "num_docs": -1,
        "num_topics": 1,
        "alpha": 1,
        "eta": 1,
    }.items():
        gaps = means(table, name)["gap_lower"]
        assert sign * (gaps.iloc[-1] - gaps.iloc[0]) > 0.02, f"the gap's trend in {name}"
    easy, hard = (means(table, name)[["elbo", "log_evidence"]].idxmax() for name in CHOICES)
    assert easy["elbo"] == easy["log_evidence"] == 4, "both find distinct topics"
    assert hard["elbo"] < min(4, hard["log_evidence"]), "where they overlap, F prefers too few"


if __name__ == "__main__":
    main("gap", study, check)
