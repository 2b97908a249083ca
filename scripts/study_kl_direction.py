"""Study 3. Forward against reverse KL: a Gaussian on two modes, then q against NUTS in LDA."""

import numpy as np
import pandas as pd
from scipy import optimize, stats
from study_common import Finding, legend, main, panels

import ldavi
from ldavi import experiments, information

X, DX = np.linspace(-12, 12, 1201, retstep=True)
MIXTURE = 0.6 * stats.norm.pdf(X, -2.5, 0.7) + 0.4 * stats.norm.pdf(X, 2.5, 0.7)
DIRECTIONS = {
    "forward, KL(p ‖ q)": lambda q: information.kl(MIXTURE, q, dx=DX),
    "reverse, KL(q ‖ p)": lambda q: information.kl(q, MIXTURE, dx=DX),
}
PRIORS = {"alpha": 0.5, "eta": 0.5}


def closest_gaussian(divergence):
    """The mean and standard deviation that minimise it, from several starts."""

    def loss(point):
        return divergence(np.maximum(stats.norm.pdf(X, *point), 1e-300))

    limits = (-5, 5), (0.2, 3)
    found = (optimize.minimize(loss, (mean, 1), bounds=limits) for mean in (-3, 0, 3))
    return min(found, key=lambda result: result.fun).x


def moments(concentration, draws):
    """Each entry's mean and standard deviation, under q and under the sampler."""
    total = concentration.sum(1, keepdims=True)
    marginal = stats.beta(concentration, total - concentration)
    arrays = marginal.mean(), marginal.std(), draws.mean((0, 1)), draws.std((0, 1))
    names = "q_mean", "q_std", "p_mean", "p_std"
    return pd.DataFrame({name: array.ravel() for name, array in zip(names, arrays, strict=True)})


def study(quick):
    gaussians = {name: closest_gaussian(divergence) for name, divergence in DIRECTIONS.items()}
    mean = np.average(X, weights=MIXTURE)
    std = np.sqrt(np.average((X - mean) ** 2, weights=MIXTURE))
    rows = [(name, *found, mean, std, found[1] / std) for name, found in gaussians.items()]

    num_docs, num_draws = (40, 200) if quick else (80, 1000)
    corpus, _ = ldavi.simulate(num_docs, 30, 3, doc_length=60, **PRIORS)
    q = ldavi.fit(corpus, 3, **PRIORS, tol=1e-6)
    posterior = experiments.sample_posterior(
        corpus, 3, **PRIORS, init=q, num_draws=num_draws, num_warmup=min(num_draws, 500)
    )
    print(posterior)
    entries = {
        "topic_word": moments(q.topic_word_concentration, posterior.topic_word),
        "doc_topic": moments(q.doc_topic_concentration, posterior.doc_topic),
    }
    for name, each in entries.items():
        rows.append((name, *each.median(), (each["q_std"] / each["p_std"]).median()))
    columns = ["case", "q_mean", "q_std", "p_mean", "p_std", "spread_ratio"]
    return Finding(pd.DataFrame(rows, columns=columns), draw(gaussians, entries))


def draw(gaussians, entries):
    figure, (modes, means, spreads) = panels(
        "One Gaussian, two modes", "LDA: means", "LDA: spreads"
    )
    modes.fill_between(X, MIXTURE, color="0.85", label="p")
    for name, found in gaussians.items():
        modes.plot(X, stats.norm.pdf(X, *found), label=name)
    modes.set(xlim=(-7, 7), ylim=(0, 0.65), xlabel="x", ylabel="density")
    for ax, suffix, what in (means, "mean", "mean"), (spreads, "std", "standard deviation"):
        for name, each in reversed(entries.items()):
            ax.plot(each[f"p_{suffix}"], each[f"q_{suffix}"], ".", alpha=0.6, label=name)
        ax.axline((0, 0), slope=1, color="black", linewidth=1, label="equal")
        ax.set(xlabel=f"{what} under NUTS", ylabel=f"{what} under q", ylim=ax.get_xlim())
    for ax in figure.axes:
        legend(ax)
    return figure


def check(table):
    forward, reverse, topic_word, doc_topic = table.itertuples()
    assert np.allclose([forward.q_mean, forward.q_std], [forward.p_mean, forward.p_std], atol=0.01)
    assert np.allclose([reverse.q_mean, reverse.q_std], [-2.5, 0.7], atol=0.02), "the larger mode"
    for each in topic_word, doc_topic:
        assert 0.2 < each.spread_ratio < 0.8, "q is too sure of itself"


if __name__ == "__main__":
    main("kl_direction", study, check)
