"""Study 2. Jensen's inequality, and F[q] + KL = log p(W) after every pass of a tiny fit."""

import numpy as np
import pandas as pd
from study_common import Finding, legend, main, panels

import ldavi
from ldavi import diagnostics, plots

DOCUMENTS = ["tax tax jobs jobs", "tax jobs jobs", "war war peace peace", "war peace peace tax"]


def study(quick):
    corpus, rows = ldavi.Corpus.from_tokens([text.split() for text in DOCUMENTS]), []

    def measure(step):
        gap = diagnostics.exact_gap(step.model, corpus)
        rows.append((step.number, gap.elbo, gap.kl, gap.relabelling, gap.log_evidence))

    settings = {"alpha": 0.5, "eta": 0.5, "method": "cavi", "tol": 1e-3 if quick else 1e-4}
    ldavi.fit(corpus, 2, **settings, callback=measure)
    table = pd.DataFrame(rows, columns=["pass", "elbo", "kl", "relabelling", "log_evidence"])
    return Finding(table, draw(table.set_index("pass")))


def draw(table):
    figure, (jensen, bound, gap) = panels("log E[x] ≥ E[log x]", "The bound", "The gap")
    x, ends = np.linspace(0.15, 4.2, 200), np.array([0.3, 4.0])
    middle, heights = ends.mean(), [np.log(ends).mean(), np.log(ends.mean())]
    jensen.plot(x, np.log(x), label="log x")
    jensen.plot(ends, np.log(ends), "o-", label="two equally likely x")
    jensen.plot([middle, middle], heights, "k.:")
    jensen.annotate("E[log x]", (middle, heights[0]), (5, -11), textcoords="offset points")
    jensen.annotate("log E[x]", (middle, heights[1]), (-42, 5), textcoords="offset points")
    jensen.set(xlabel="x")

    bound.plot(table["elbo"], ".-", label="F[q]")
    bound.plot(table["elbo"] + table["kl"], "o", fillstyle="none", label="F[q] + KL")
    bound.plot(table["log_evidence"], color=plots.COLORS[-1], linewidth=1, label="log p(W)")
    gap.plot(table["kl"], ".-", label="KL(q ‖ posterior)")
    gap.plot(table["relabelling"], ".-", label="of which, relabelling")
    gap.set_ylim(bottom=0)
    for ax in bound, gap:
        ax.set(xlabel="pass", ylabel="nats")
        ax.locator_params("x", integer=True)
    for ax, place in zip(figure.axes, ("lower right", "center right", "best"), strict=True):
        legend(ax, loc=place)
    return figure


def check(table):
    assert np.allclose(table["elbo"] + table["kl"], table["log_evidence"], atol=1e-4)
    assert (table["elbo"].diff().dropna() > -1e-4).all(), "coordinate ascent never lowers F"
    first, last = table.iloc[0], table.iloc[-1]
    assert np.log(2) < last["kl"] < first["kl"] - 1, "the gap shrinks, but does not close"


if __name__ == "__main__":
    main("jensen", study, check)
