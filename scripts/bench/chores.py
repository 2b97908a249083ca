"""The other jobs that users wait for."""

import tempfile
import warnings

import numpy as np

import ldavi
from bench import commands, contenders, race
from bench.trial import ALPHA, ETA, fresh, peak_gigabytes, timed, vectorizer

NEW_DOCS = 20_000


def infer(trial):
    """Every tool infers with the same topics, which are tomotopy's, as it can take no others."""
    return fresh(_infer, *(part.counts for part in trial.split), trial.topics)


def _infer(train, test, topics):
    from gensim.corpora import Dictionary
    from gensim.models import LdaModel

    num_words, half = train.shape[1], train.shape[0] // 2
    old, new = train[: min(half, NEW_DOCS)], train[half:][:NEW_DOCS]
    gibbs = contenders.gibbs_sampler(old, topics)
    gibbs.train(100, workers=contenders.CORES)
    counts = (
        contenders.gibbs_topics(gibbs, num_words) * np.array(gibbs.get_count_by_topics())[:, None]
    )
    words = contenders.vocabulary(train)
    lam = np.maximum(counts, ETA)
    ours = ldavi.TopicModel.from_parameters(np.ones((1, topics)), lam, ALPHA, ETA, words)
    theirs = LdaModel(None, topics, dict(enumerate(words)), alpha=ALPHA, eta=ETA)
    theirs.state.sstats[:] = lam - ETA
    theirs.sync_state()
    ldavi.fit  # noqa: B018  (imports JAX, outside the clock)
    tools = {
        "ldavi": (lambda counts: counts, ours.infer),
        "gensim": (contenders.bags, lambda bags: theirs.inference(bags)[0]),
        "tomotopy": (
            lambda counts: [gibbs.make_doc(tokens) for tokens in contenders.token_lists(counts)],
            lambda docs: gibbs.infer(docs, workers=contenders.CORES)[0],
        ),
    }
    dictionary = Dictionary.from_corpus([[(num_words - 1, 1)]], theirs.id2word)
    one = {  # from a list of words to its topics
        "ldavi": lambda tokens: ours.infer([tokens]),
        "gensim": lambda tokens: theirs.get_document_topics(dictionary.doc2bow(tokens)),
        "tomotopy": lambda tokens: gibbs.infer(gibbs.make_doc(tokens), workers=1),
    }
    shown = test[test.sum(1) >= 20]
    hidden = shown.tocoo(copy=True)
    shown.data = np.random.default_rng(0).binomial(shown.data, 0.5)
    rows = []
    for tool, (convert, run) in tools.items():
        seconds, _ = timed(run, convert(new))
        singles = [timed(one[tool], tokens)[0] for tokens in contenders.token_lists(new[:300])]
        mixes = np.array(run(convert(shown)))
        chances = np.einsum("nk,kn->n", mixes[hidden.row], ours.topic_word[:, hidden.col])
        logs = np.log(chances / mixes.sum(1)[hidden.row])
        rows.append(
            {
                "tool": tool,
                "documents": new.shape[0],
                "seconds": seconds,
                "one_document_ms": 1e3 * np.median(singles),
                "nats_per_token": np.average(logs, weights=hidden.data - shown.data),
            }
        )
    return rows


def coherence(trial):
    return fresh(_coherence, trial.split[0].counts, trial.topics)


def _coherence(counts, topics):
    from gensim.corpora import Dictionary
    from gensim.models import CoherenceModel

    corpus = ldavi.Corpus.from_counts(counts, contenders.vocabulary(counts))
    texts = contenders.token_lists(counts)
    words, dictionary = ldavi.fit(corpus, topics).top_words(10), Dictionary(texts)
    seconds, table = timed(ldavi.diagnostics.coherence, words, corpus)
    rows = []
    for ours, theirs in ("npmi", "c_npmi"), ("c_v", "c_v"):
        settings = {"window_size": int(corpus.lengths.max()) + 1, "processes": 1}
        model = CoherenceModel(
            topics=words, texts=texts, dictionary=dictionary, coherence=theirs, **settings
        )
        peer_seconds, value = timed(model.get_coherence)
        figures = {
            "ldavi": seconds,
            "gensim": peer_seconds,
            "difference": table[ours].mean() - value,
        }
        rows.append({"measure": ours, **figures})
    return rows


def diagnostics(trial):
    return fresh(_diagnostics, trial.split[0].counts, trial.topics)


def _diagnostics(counts, topics):
    corpus = ldavi.Corpus.from_counts(counts)
    model = ldavi.fit(corpus, topics, alpha=ALPHA, eta=ETA)
    a_pass, rows = np.median(np.diff(model.trace.seconds)), []
    for name in "elbo_terms", "topic_table", "document_table", "predictive_check", "perplexity":
        seconds, _ = timed(getattr(ldavi.diagnostics, name), model, corpus)
        rows.append({"diagnostic": name, "seconds": seconds, "passes": seconds / a_pass})
    return rows


def text(trial):
    """Raw text to counts, and by the command line to topics and a report."""
    texts = list(trial.corpus.texts)
    rows = [fresh(_count, tool, texts) for tool in ("ldavi", "CountVectorizer")]
    if trial.gibbs_seconds is None:
        trial.gibbs_seconds = race.run(trial, "tomotopy", [500], 0)[0]["seconds"]
    rows.append(
        {"job": "CountVectorizer and tomotopy", "seconds": rows[1]["seconds"] + trial.gibbs_seconds}
    )
    with tempfile.TemporaryDirectory() as folder:
        seconds = commands.seconds(folder, "fit", *commands.given(trial), "--topics", trial.topics)
    return [*rows, {"job": "ldavi fit", "seconds": seconds}]


def _count(tool, texts):
    from ldavi.corpus.languages import stop_words

    count = ldavi.Corpus.from_texts
    if tool == "CountVectorizer":
        warnings.filterwarnings("ignore", "Your stop_words")
        alike = {"stop_words": sorted(stop_words("en")), "token_pattern": r"(?u)\b\w\w+\b"}
        count = vectorizer().set_params(**alike).fit_transform
    before = peak_gigabytes()
    seconds, _ = timed(count, texts)
    return {"job": f"counts by {tool}", "seconds": seconds, "added_gb": peak_gigabytes() - before}
