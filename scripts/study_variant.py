"""Study 8. A variant of the model, whose prior on topic mixes depends on the document's group."""

from functools import partial

import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import pandas as pd
from study_common import Finding, legend, main, panels

import ldavi
from ldavi import diagnostics, experiments, information

PRIORS = {"alpha": 0.5, "eta": 0.5}
TRUE_ALPHA = np.array([[2.0, 1.0, 0.6], [0.6, 1.0, 2.0]])  # groups by topics


def grouped_lda(groups, words, docs, num_docs, alpha, eta):
    """`ldavi.model.model`, with α raised by a learned amount for each group and topic."""
    boost = numpyro.sample("boost", dist.LogNormal(0, 2).expand((2, len(alpha))).to_event(2))
    with numpyro.plate("topics", len(alpha)):
        topic_word = numpyro.sample("topic_word", dist.Dirichlet(eta))
    with numpyro.plate("docs", num_docs):
        doc_topic = numpyro.sample("doc_topic", dist.Dirichlet(alpha + jnp.asarray(boost)[groups]))
    with numpyro.plate("tokens", len(docs)):
        assignment = numpyro.sample("assignment", dist.Categorical(doc_topic[docs]))
        numpyro.sample("word", dist.Categorical(topic_word[assignment]), obs=words)


def simulate(num_docs):
    """Short documents, whose words say little about their mix."""
    rng, groups = np.random.default_rng(0), np.arange(num_docs) % 2
    topic_word = rng.dirichlet(np.full(60, 0.1), 3)
    doc_topic = np.array([rng.dirichlet(alpha) for alpha in TRUE_ALPHA[groups]])
    counts = ldavi.model.draw_counts(topic_word, doc_topic, 15, rng)
    return ldavi.Corpus.from_counts(counts, metadata={"group": groups}), topic_word, doc_topic


def contrast(model, corpus, topic):
    """How much more of a topic the first group has than the second."""
    table = diagnostics.prevalence(model, corpus, "group")
    first, second = table[table["topic"] == topic]["prevalence"]
    return first - second


def study(quick):
    corpus, topic_word, doc_topic = simulate(200 if quick else 600)
    groups, truth = corpus.metadata["group"].to_numpy(), ldavi.TopicModel.from_topics(topic_word)
    settings = {"num_steps": 200 if quick else 800, "init": ldavi.fit(corpus, 3, **PRIORS)}
    rows, mixes, alphas = [], {}, {}
    # The baseline learns its prior too, so that the covariate is the only difference.
    for name, labels in {"one prior": 0 * groups, "by group": groups}.items():
        fit = experiments.fit_variant(partial(grouped_lda, labels), corpus, 3, **PRIORS, **settings)
        match = diagnostics.match_topics(truth, fit.model)
        mixes[name] = fit.model.doc_topic[:, match["match"]]
        alphas[name] = PRIORS["alpha"] + fit.params["boost"][labels[:2]][:, match["match"]]
        figures = {
            "bound_per_token": fit.bound / corpus.num_tokens,
            "topic_js": match["js"].mean(),
            "mix_js": information.js(mixes[name], doc_topic).mean(),
            "group_contrast": contrast(fit.model, corpus, match["match"][0]),
            "alpha_error": np.abs(alphas[name] - TRUE_ALPHA).mean(),
        }
        rows.append({"model": name, **figures})
    planted = doc_topic[groups == 0, 0].mean() - doc_topic[groups == 1, 0].mean()
    rows.append({"model": "truth", "group_contrast": planted})
    return Finding(pd.DataFrame(rows), draw(mixes, alphas, doc_topic, groups))


def draw(mixes, alphas, doc_topic, groups):
    figure, (*scatters, prior) = panels(
        "One prior for all", "A prior for each group", "The learned α"
    )
    for ax, mix in zip(scatters, mixes.values(), strict=True):
        for group in 0, 1:
            rows = groups == group
            ax.plot(doc_topic[rows, 0], mix[rows, 0], ".", alpha=0.5, label=f"group {group}")
        ax.axline((0, 0), slope=1, color="black", linewidth=1)
        ax.set(xlabel="true weight of topic 0", ylabel="its mean under q", xlim=(0, 1), ylim=(0, 1))
    names = [f"group {group}, topic {topic}" for group, topic in np.ndindex(TRUE_ALPHA.shape)]
    prior.barh(names, TRUE_ALPHA.ravel(), color="0.85", label="true")
    for (name, alpha), style in zip(alphas.items(), ("kx", "ko"), strict=True):
        prior.plot(alpha.ravel(), names, style, label=name)
    prior.set(xlabel="α")
    prior.invert_yaxis()
    legend(scatters[0])
    legend(prior, loc="center right")
    return figure


def check(table):
    shared, variant, truth = table.itertuples()
    assert variant.bound_per_token > shared.bound_per_token + 0.003, (
        "the covariate raises the bound"
    )
    assert variant.mix_js < 0.9 * shared.mix_js, "and brings the mixes nearer the truth"
    assert shared.group_contrast < 0.92 * truth.group_contrast, (
        "one prior for all hides differences"
    )
    assert variant.alpha_error < 0.7 * shared.alpha_error, "the learned prior is near the true one"


if __name__ == "__main__":
    main("variant", study, check)
