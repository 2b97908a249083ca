"""Study 1. Self-information, entropy, and how divergences between Gaussians differ."""

import numpy as np
import pandas as pd
from scipy import stats
from study_common import Finding, legend, main, panels

from ldavi import information

TRIALS = 1, 5, 20
X, DX = np.linspace(-24, 24, 4801, retstep=True)


def divergences(mean, std):
    """From p = N(0, 1) to q = N(mean, std²), by numerical integration."""
    p, q = stats.norm.pdf(X), np.maximum(stats.norm.pdf(X, mean, std), 1e-300)
    return {
        "KL(p ‖ q)": information.kl(p, q, dx=DX),
        "KL(q ‖ p)": information.kl(q, p, dx=DX),
        "cross-entropy": information.cross_entropy(p, q, dx=DX),
        "JS": information.js(p, q, dx=DX),
        "L2": information.l2(p, q, dx=DX),
        "β = 0.5": information.beta_divergence(p, q, 0.5, dx=DX),
    }


def binomial_entropies(p):
    masses = {n: stats.binom.pmf(np.arange(n + 1), n, p) for n in TRIALS}
    return {f"n = {n}": information.entropy(mass, base=2) for n, mass in masses.items()}


def study(quick):
    points = 21 if quick else 101
    chances = np.linspace(0.01, 0.99, points)
    curves = {
        "self-information": (chances, lambda p: {"I": information.self_information(p, base=2)}),
        "binomial": (chances, binomial_entropies),
        "mean": (np.linspace(0, 8, points), lambda mean: divergences(mean, 1)),
        "std": (np.geomspace(1 / 3, 3, points), lambda std: divergences(0, std)),
    }
    rows = [
        (panel, quantity, x, float(value))
        for panel, (xs, measure) in curves.items()
        for x in xs
        for quantity, value in measure(x).items()
    ]
    table = pd.DataFrame(rows, columns=["panel", "quantity", "x", "value"])
    return Finding(table, draw(table))


def curves_of(table, panel):
    rows = table[table["panel"] == panel]
    return rows.pivot_table("value", "x", "quantity", sort=False)


def draw(table):
    titles = "Self-information", "Entropy of a binomial", "Moving q away", "Changing q's width"
    figure, axes = panels(*titles, columns=2)
    for ax, panel in zip(axes, table["panel"].unique(), strict=True):
        for name, curve in curves_of(table, panel).items():
            ax.plot(curve, "--" if name == "KL(q ‖ p)" else "-", label=name)
    axes[0].set(xlabel="probability", ylabel="bits")
    axes[1].set(xlabel="probability of success", ylabel="bits", ylim=(0, 3.9))
    axes[2].set(xlabel="mean of q, with p = N(0, 1)", ylabel="divergence", ylim=(0, 3))
    axes[3].set(xlabel="standard deviation of q", ylabel="divergence", ylim=(0, 3))
    legend(axes[1], ncols=3, loc="upper center", columnspacing=1)
    legend(axes[2])
    return figure


def check(table):
    surprise, coin = curves_of(table, "self-information")["I"], curves_of(table, "binomial")
    assert np.allclose(surprise, -np.log2(surprise.index))
    assert np.allclose(coin.idxmax(), 0.5), "entropy peaks at even odds"
    apart, wider = curves_of(table, "mean"), curves_of(table, "std")
    assert np.allclose(apart["KL(p ‖ q)"], apart.index**2 / 2, atol=1e-6), "KL has no ceiling"
    assert abs(apart["JS"].iloc[-1] - np.log(2)) < 1e-3, "JS stops at log 2"
    assert np.allclose(wider["cross-entropy"] - wider["KL(p ‖ q)"], stats.norm.entropy())
    narrow = wider.iloc[0]
    assert narrow["KL(p ‖ q)"] > 4 * narrow["KL(q ‖ p)"], "KL(q ‖ p) forgives a narrow q"


if __name__ == "__main__":
    main("information", study, check)
