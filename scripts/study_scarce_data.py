"""Study 6. Maximum likelihood, MAP and variational Bayes as the training data shrinks."""

import numpy as np
import pandas as pd
from study_common import Finding, legend, log_ticks, main, panels

import ldavi
from ldavi import diagnostics, information

NUM_TOPICS, NUM_TEST = 5, 300
PRIORS = {"alpha": 0.2, "eta": 0.1}
METHODS = {"ml": "maximum likelihood", "map": "MAP", "default": "variational Bayes"}


def measure(train, test, truth, method, start):
    """Each method goes on from one fit near the truth, so that finding it plays no part."""
    model = ldavi.fit(train, NUM_TOPICS, **PRIORS, method=method, init=start, tol=1e-4)
    counts, fitted = train.counts.toarray(), model.doc_topic @ model.topic_word
    shares = train.lengths / train.num_tokens
    # Every method's topics are scored under the true α, since maximum likelihood has none.
    topics = ldavi.TopicModel.from_topics(model.topic_word, alpha=PRIORS["alpha"])
    return {
        "perplexity": diagnostics.perplexity(topics, test),
        "js_to_truth": diagnostics.match_topics(truth, topics)["js"].mean(),
        "forward_kl": shares @ information.kl(counts, fitted),
        "empirical_entropy": shares @ information.entropy(counts),
        # What EM itself reports. For "ml" it is the log-likelihood, once converged.
        "objective": model.trace.objective[-1] / train.num_tokens,
    }


def study(quick):
    sizes, rows = (10, 640) if quick else (10, 20, 40, 80, 160, 320, 640, 1280), []
    for seed in range(1 if quick else 5):
        corpus, planted = ldavi.simulate(NUM_TEST + 1280, 300, NUM_TOPICS, 50, **PRIORS, seed=seed)
        truth, test = (
            ldavi.TopicModel.from_topics(planted.topic_word),
            corpus.subset(slice(NUM_TEST)),
        )
        for size in sizes:
            train = corpus.subset(slice(NUM_TEST, NUM_TEST + size))
            start = ldavi.fit(train, NUM_TOPICS, **PRIORS, init=truth)
            for method in METHODS:
                row = {"num_docs": size, "method": method, "seed": seed}
                rows.append(row | measure(train, test, truth, method, start))
    table = pd.DataFrame(rows).groupby(["method", "num_docs"], sort=False).mean()
    table = table.drop(columns="seed").reset_index()
    return Finding(table, draw(table))


def by_method(table, column):
    return table.pivot(index="num_docs", columns="method", values=column)


def draw(table):
    figure, axes = panels(
        "Held-out text", "Distance from the true topics", "Fit to the training text"
    )
    units = {
        "perplexity": "perplexity",
        "js_to_truth": "JS, nats",
        "forward_kl": "KL(empirical ‖ model), nats",
    }
    for ax, (column, unit) in zip(axes, units.items(), strict=True):
        for (method, label), style in zip(METHODS.items(), ("o-", "s-", "^--"), strict=True):
            ax.plot(by_method(table, column)[method], style, markersize=4, label=label)
        ax.set(xlabel="training documents", ylabel=unit)
        log_ticks(ax, table["num_docs"].unique())
    axes[0].set_yscale("log")
    axes[0].set_yticks([100, 200, 500, 1000, 2000], [100, 200, 500, 1000, 2000])
    legend(axes[0])
    return figure


def check(table):
    ml = table[table["method"] == "ml"]
    identity = -ml["objective"] - ml["empirical_entropy"]
    assert np.allclose(identity, ml["forward_kl"], atol=1e-3), "-log-likelihood = H + forward KL"
    assert (by_method(table, "forward_kl").idxmin(axis=1) == "ml").all(), "and ML minimises it"
    scarce, ample = by_method(table, "perplexity").iloc[[0, -1]].itertuples()
    assert scarce.ml > 5 * max(scarce.map, scarce.default), "without a prior, it overfits"
    assert abs(ample.ml / ample.default - 1) < 0.1, "with enough data, the prior matters little"


if __name__ == "__main__":
    main("scarce_data", study, check)
