"""The benchmark gives every tool the same documents, and scores them by the stated formulas."""

from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from ldavi import Corpus


@pytest.fixture
def trial_of(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parent.parent / "scripts")
    from bench.trial import Trial

    def make(corpus):
        trial = Trial(SimpleNamespace(topics=2, corpus=None, own_words=False))
        trial.corpus = corpus
        return trial

    return make


@pytest.mark.parametrize(("num_docs", "num_held"), [(209, 20), (21_000, 2000)])
def test_the_split(trial_of, num_docs, num_held):
    """Drop documents of under two tokens, and shuffle the rest with seed 0. Hold out the first
    tenth, 2,000 at most, and keep the words that the other documents use."""
    kept = np.random.default_rng(1).integers(1, 9, (num_docs, 5))
    order = np.random.default_rng(0).permutation(num_docs)
    kept[order[num_held:], 2] = 0
    short = [[0, 0, 0, 0, 0], [0, 0, 1, 0, 0]]
    train, test = trial_of(Corpus.from_counts(np.vstack([short, kept]))).split
    np.testing.assert_array_equal(test.counts.toarray(), kept[order[:num_held]][:, [0, 1, 3, 4]])
    np.testing.assert_array_equal(train.counts.toarray(), kept[order[num_held:]][:, [0, 1, 3, 4]])


def test_texts_are_counted_by_one_rule(trial_of):
    """Words have three letters or more, are not English stop words, and occur in at least five
    documents and at most half of them."""
    texts = ["apple pear the ox"] * 5 + ["fig fig"] * 4 + ["plum plum"] * 11
    train, test = trial_of(Corpus.from_texts(texts)).split
    assert (train.counts.toarray().tolist(), len(test)) == ([[1, 1]] * 5, 0)


def test_npmi_is_the_mean_over_pairs_of_ten_top_words_in_training_documents(trial_of):
    rng = np.random.default_rng(0)
    trial = trial_of(Corpus.from_counts(rng.poisson(0.2, (80, 30))))
    present, topics = trial.split[0].counts.toarray() > 0, rng.random((2, 30))
    scores = []
    for top in np.argsort(-topics)[:, :10]:
        for first, second in top[np.transpose(np.triu_indices(10, 1))]:
            both = (present[:, first] & present[:, second]).mean()
            apart = present[:, first].mean() * present[:, second].mean()
            scores.append(np.log(both / apart) / -np.log(both) if both else -1)
    assert -1 in scores
    assert trial.score(topics)["npmi"] == pytest.approx(np.mean(scores))


@pytest.mark.parametrize("needed", [1, 7, 20, 21, 90])
def test_cvb0_is_timed_near_the_fewest_iterations_that_reach_the_target(
    trial_of, monkeypatch, needed
):
    from bench import race

    monkeypatch.setattr(race, "run", lambda trial, tool, iterations: [{"seconds": iterations}])
    trial = SimpleNamespace(options=SimpleNamespace(cvb0_from=20))
    rows = race.cvb0_ladder(trial, lambda row: row["seconds"] >= needed, to_beat=100)
    assert min(row["seconds"] for row in rows if row["seconds"] >= needed) <= 1.15 * needed
