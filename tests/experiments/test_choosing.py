import numpy as np
import pandas as pd
import pytest

import ldavi
from ldavi import diagnostics, experiments


def planted(num_topics):
    return ldavi.simulate(num_docs=500, num_words=1000, num_topics=num_topics, doc_length=80)[0]


def test_twelve_planted_topics_are_found(tmp_path):
    found = experiments.search(planted(12), [16, 4, 8, 12], tmp_path)
    summary = pd.read_csv(tmp_path / "summary.csv", index_col="num_topics")
    assert summary["perplexity"][12] <= 1.01 * summary["best_perplexity"].min()
    assert found.suggested == 12
    assert summary["stability"].idxmax() == summary["npmi"].idxmax() == 12
    assert len(pd.read_csv(tmp_path / "results.csv")) == 12


def test_perplexity_falls_towards_the_true_number_and_beats_unigrams():
    corpus = planted(10)
    perplexity = experiments.search(corpus, [2, 5, 10], num_seeds=1).table["perplexity"]
    train, test = corpus.split(0.1, seed=0)
    unigrams = ldavi.TopicModel.from_topics([train.word_counts + 0.01])
    assert (np.diff([diagnostics.perplexity(unigrams, test), *perplexity]) < 0).all()


def test_one_split_serves_every_number_and_every_repeat(simulated):
    first, second, other = (
        experiments.search(simulated[0], [2, 5], num_seeds=2, seed=seed, alpha="auto").table
        for seed in (0, 0, 1)
    )
    pd.testing.assert_frame_equal(first.drop(columns="seconds"), second.drop(columns="seconds"))
    assert first["data_hash"].nunique() == 1
    assert first["data_hash"][0] != other["data_hash"][0]
    assert first[["perplexity", "elbo", "npmi", "exclusivity", "stability"]].notna().all(axis=None)


@pytest.mark.parametrize(
    ("perplexities", "suggested", "phrase"),
    [
        ([200, 200, 100.9, 130, 100, 100], 10, "(100.0, at 20)"),
        ([200, 200, 101.1, 101.1, 100, np.nan], 20, "largest tried"),
        ([100, 100, 100, 100, np.nan, np.nan], 5, "smallest tried"),
    ],
)
def test_the_rule(perplexities, suggested, phrase):
    table = pd.DataFrame({"num_topics": [5, 5, 10, 10, 20, 20], "perplexity": perplexities})
    suggestion = experiments.suggest_num_topics(table)
    assert suggestion.num_topics == suggested
    assert phrase in suggestion.reason


@pytest.mark.filterwarnings("ignore:.*runs failed")
@pytest.mark.parametrize(
    ("num_topics", "options", "message"),
    [
        (5, {}, "must be a list"),
        ([], {}, "empty list"),
        ([0, 5], {}, "at least 1"),
        ([5], {"test_fraction": 0}, "test_fraction"),
        ([5], {"eta": -1}, "every run failed.*eta"),
    ],
)
def test_bad_arguments(simulated, num_topics, options, message):
    with pytest.raises(ValueError, match=message):
        experiments.search(simulated[0], num_topics, **options)
