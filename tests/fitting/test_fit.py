"""What `fit` finds, when it stops, and what it refuses."""

import os
import subprocess
import sys
from unittest import mock

import numpy as np
import pytest
import reference

import ldavi
from ldavi import Corpus, diagnostics
from ldavi.fitting import ConvergenceWarning
from ldavi.inference import spares


@pytest.mark.parametrize("method", ["default", "svi", "map"])
def test_planted_topics_are_recovered(method):
    corpus, truth = ldavi.simulate(1000, 300, 5, 80, seed=0)
    model = ldavi.fit(corpus, 5, alpha=0.1, eta=0.05, method=method)
    partners, distances = reference.match(truth.topic_word, model.topic_word)
    assert distances.max() < 0.08
    assert np.abs(model.doc_topic[:, partners] - truth.doc_topic).mean() < 0.03


@pytest.mark.parametrize("seed", range(3))
def test_a_few_long_documents_stay_mixed_instead_of_being_clustered(seed):
    corpus, truth = ldavi.simulate(40, 3000, 8, 400, alpha=0.3, seed=seed)
    model = ldavi.fit(corpus, 8, seed=seed)
    assert model.doc_topic.max(1).mean() < truth.doc_topic.max(1).mean() + 0.17


def test_the_default_ends_above_cavi_on_real_text():
    corpus = ldavi.example_corpus()
    default, cavi = (ldavi.fit(corpus, 16, method=method) for method in ("default", "cavi"))
    assert default.elbo > cavi.elbo + 0.05 * corpus.num_tokens
    assert list(dict.fromkeys(default.trace.stage)) == ["warm-up", "exact"]
    assert default.stop_reason == "converged"
    assert np.diff(default.trace.seconds).min() > 0


def test_minibatches_stand_for_the_whole_corpus():
    corpus, _ = ldavi.simulate(2000, 100, 4, 50, seed=0)
    model = ldavi.fit(corpus, 4, eta=0.05, method="svi")
    totals = (model.topic_word_concentration - 0.05).sum(0)
    np.testing.assert_allclose(totals, corpus.word_counts, rtol=0.1, atol=20)


@pytest.mark.parametrize(("num_topics", "prior"), [(5, 0.1), (5, 1e-4), (1000, 1e-4), (1000, 1e3)])
@pytest.mark.parametrize("stop", [1, None])
def test_no_token_vanishes(num_topics, prior, stop):
    corpus, _ = ldavi.simulate(40, 150, 5, 30, seed=0)
    settings = {"alpha": prior, "eta": prior, "effort": 0.3}
    model = ldavi.fit(corpus, num_topics, callback=lambda step: step.number == stop, **settings)
    words = (model.topic_word_concentration - prior).sum(0)
    np.testing.assert_allclose(words, corpus.word_counts, rtol=1e-4, atol=1e-6 + 1e-4 * prior)
    docs = (model.doc_topic_concentration.astype(float) - prior).sum(1)
    np.testing.assert_allclose(docs, corpus.lengths, rtol=1e-4, atol=1e-4 * prior)
    assert np.isfinite(model.trace.elbo).all()


ODD = {
    "one topic": ([[1, 2, 0], [0, 1, 4]], 1, {}),
    "more topics than documents or words": ([[1, 2, 0], [0, 1, 4]], 9, {}),
    "one document": ([[1, 2, 3]], 2, {}),
    "one word": ([[3], [1]], 2, {}),
    "one token": ([[1]], 3, {}),
    "empty and duplicate documents": ([[1, 2], [0, 0], [1, 2], [0, 0]], 2, {}),
    "a count of a billion": ([[10**9, 1, 0], [0, 3, 4]], 2, {}),
    "a million tokens": ([[1000] * 1000, [1] * 1000], 3, {}),
    "fractions": ([[0.5, 0.01, 0], [0, 1e-6, 2.5]], 2, {}),
    "tiny priors": ([[1, 2, 0], [0, 1, 4]], 3, {"alpha": 1e-4, "eta": 1e-4}),
    "huge priors": ([[1, 2, 0], [0, 1, 4]], 3, {"alpha": 1e3, "eta": 1e3}),
    "learned priors": ([[1, 2, 0], [0, 1, 4]], 3, {"alpha": "auto", "eta": "auto"}),
}


@pytest.mark.filterwarnings("ignore:.*are empty")
@pytest.mark.parametrize("method", ["default", "cavi", "svi"])
@pytest.mark.parametrize("case", ODD)
def test_odd_input_gives_finite_normalised_answers(case, method):
    counts, num_topics, settings = ODD[case]
    corpus = Corpus.from_counts(np.array(counts))
    model = ldavi.fit(corpus, num_topics, method=method, **settings)
    for table in model.topic_word, model.doc_topic, model.infer(corpus):
        np.testing.assert_allclose(table.sum(1), 1)
        assert table.min() > 0
    assert np.isfinite(model.trace.to_frame().drop(columns="stage")).all(axis=None)
    slack = 1e-5 * corpus.num_tokens + 1e-4
    assert model.elbo == pytest.approx(reference.model_terms(model, corpus)["elbo"], abs=slack)


def test_an_empty_document_keeps_its_row_and_gets_the_prior_mean():
    corpus = Corpus.from_counts(np.array([[3, 1], [0, 0], [0, 5]]))
    with pytest.warns(UserWarning, match="1 of 3 documents are empty"):
        model = ldavi.fit(corpus, 2, alpha=[0.1, 0.3])
    np.testing.assert_allclose(
        [model.doc_topic[1], model.infer(corpus)[1]], [[0.25, 0.75]] * 2, 1e-6
    )


def test_fixed_priors_come_back_unchanged(fitted):
    assert (fitted.alpha.tolist(), fitted.eta) == ([0.1] * 5, 0.05)


def test_learned_priors_approach_the_planted_ones():
    alpha = np.geomspace(0.05, 0.8, 6)
    corpus, truth = ldavi.simulate(2000, 400, 6, 80, alpha=alpha, eta=0.05, seed=0)
    model = ldavi.fit(corpus, 6, alpha="auto", eta="auto")
    learned = model.alpha[reference.match(truth.topic_word, model.topic_word)[0]]
    assert np.corrcoef(learned, alpha)[0, 1] > 0.95
    np.testing.assert_allclose(learned, alpha, rtol=0.35)
    assert 0.04 < model.eta < 0.11
    assert model.elbo > ldavi.fit(corpus, 6, alpha=0.1, eta=0.01).elbo


def test_a_callback_sees_each_pass_and_can_stop_the_fit(simulated):
    steps = []
    model = ldavi.fit(simulated[0], 5, callback=lambda s: steps.append(s) or s.number == 3)
    assert (model.stop_reason, len(model.trace)) == ("callback", 3)
    assert [step.row["elbo"] for step in steps[:2]] == model.trace.elbo[:2].tolist()
    with pytest.raises(ValueError, match="in the callback"):
        _ = steps[0].model


def test_looking_at_the_model_does_not_change_the_fit(simulated, fitted):
    model = ldavi.fit(simulated[0], 5, alpha=0.1, eta=0.05, callback=lambda s: s.model.top_words())
    np.testing.assert_array_equal(model.topic_word, fitted.topic_word)


def test_running_out_of_passes_warns(simulated):
    with pytest.warns(ConvergenceWarning, match="2 passes"):
        model = ldavi.fit(simulated[0], 5, max_passes=2)
    assert (model.stop_reason, len(model.trace)) == ("max_passes", 2)


def test_init_keeps_topics_in_their_places(simulated, fitted):
    corpus, truth = simulated
    from_table = ldavi.fit(corpus, 5, init=truth.topic_word, seed=5)
    assert reference.match(truth.topic_word, from_table.topic_word)[0].tolist() == [0, 1, 2, 3, 4]
    resumed = ldavi.fit(corpus, 5, alpha=0.1, eta=0.05, init=fitted)
    assert set(resumed.trace.stage) == {"exact"}
    assert resumed.trace.elbo.min() >= fitted.elbo - 0.05


def test_seed_words_name_and_steer_their_topics():
    seeds = {"schools": ["Education", "teachers", "qwertyuiop"], "energy": ["oil", "energy"]}
    with pytest.warns(UserWarning, match="qwertyuiop"):
        model = ldavi.fit(ldavi.example_corpus(), 16, seed_words=seeds)
    assert model.labels[:3] == ("schools", "energy", "topic 2")
    assert "students" in model.top_words(25)[0]
    assert "gas" in model.top_words(40)[1]


def test_seeds_repeat_across_processes_and_a_script_needs_no_main_guard():
    script = (
        "import ldavi, zlib; m = ldavi.fit(ldavi.example_corpus(), 8, effort=0.2, seed=3);"
        "print(zlib.crc32(str(m.vocabulary).encode() + m.topic_word.data + m.doc_topic.data))"
    )
    outputs = {
        subprocess.check_output(
            [sys.executable, "-c", script], env=os.environ | {"PYTHONHASHSEED": n}
        )
        for n in "12"
    }
    assert len(outputs) == 1


def test_another_seed_gives_another_start(simulated):
    first, second = (ldavi.fit(simulated[0], 5, seed=seed).trace.elbo[1] for seed in (1, 2))
    assert first != second


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"num_topics": 0}, "num_topics .* not 0"),
        ({"num_topics": 2.5}, "num_topics .* not 2.5"),
        ({"num_topics": 10**9}, r"need about [\d,.]+ GB"),
        ({"alpha": 0}, "alpha .* holds 0"),
        ({"alpha": [0.1, -2, 0.1]}, "alpha .* holds -2"),
        ({"alpha": [0.1, 0.1]}, r"alpha has shape \(2,\)"),
        ({"alpha": "symmetric"}, "alpha .* 'symmetric'"),
        ({"eta": np.nan}, "eta .* holds nan"),
        ({"eta": 1e-40}, "eta must be .* not 1e-40"),
        ({"eta": np.ones(7)}, r"eta has shape \(7,\)"),
        ({"method": "gibbs"}, "method .* 'gibbs'"),
        ({"seed": -1}, "seed .* -1"),
        ({"effort": 0}, "effort"),
        ({"kl_weight": -1}, "kl_weight .* -1"),
        ({"kl_weight": {"beta": 2}}, "'beta'"),
        ({"kl_weight": 2, "method": "ml"}, "kl_weight does not apply"),
        ({"init": np.ones((3, 7))}, r"init has shape \(3, 7\)"),
        ({"seed_words": {"a": ["nowhere"]}}, "no seed word of 'a'"),
        ({"corpus": Corpus.from_counts(np.zeros((2, 3)))}, "no tokens"),
        ({"corpus": ["some text"]}, "needs a Corpus"),
        ({"kl_weight": 1e-38, "method": "cavi"}, "pass 1 was not finite"),
    ],
)
def test_bad_input_is_named(simulated, settings, message):
    with pytest.raises(ValueError, match=message):
        ldavi.fit(**{"corpus": simulated[0], "num_topics": 3} | settings)


def test_a_users_float64_setting_is_left_alone_and_changes_nothing(fitted):
    script = (
        "import jax, ldavi; corpus = ldavi.simulate(300, 200, 5, 60)[0];"
        "assert not jax.config.jax_enable_x64; jax.config.update('jax_enable_x64', True);"
        "model = ldavi.fit(corpus, 5, alpha=0.1, eta=0.05); model.infer(corpus); print(model.elbo)"
    )
    found = float(subprocess.check_output([sys.executable, "-c", script]))
    assert found == pytest.approx(fitted.elbo, rel=1e-5)


def test_perplexity_finds_the_planted_number_of_topics():
    train, test = ldavi.simulate(800, 300, 10, 80, seed=0)[0].split(0.2)
    scores = [diagnostics.perplexity(ldavi.fit(train, k), test) for k in (1, 2, 5, 10)]
    assert scores == sorted(scores, reverse=True)
    assert scores[-1] < 0.6 * scores[0]


@pytest.mark.parametrize("seed", range(6))
def test_spare_topics_keep_planted_ones_from_blending(seed):
    corpus, truth = ldavi.simulate(600, 500, 12, 80, seed=seed)
    assert reference.match(truth.topic_word, ldavi.fit(corpus, 12).topic_word)[1].max() < 0.25


def test_learned_priors_do_not_run_away_on_short_documents():
    train, test = ldavi.simulate(4000, 1000, 12, 6, alpha=0.05, seed=0)[0].split(0.2)
    learned, given = (ldavi.fit(train, 12, alpha=prior, eta=prior) for prior in ("auto", 0.05))
    assert learned.alpha.max() < 0.2
    assert diagnostics.perplexity(learned, test) < 1.1 * diagnostics.perplexity(given, test)


def test_topics_part_even_on_very_little_data():
    model = ldavi.fit(Corpus.from_counts(np.array([[3, 1], [3, 1]])), 7)
    assert model.doc_topic.max(1).min() > 0.6


def test_learned_priors_must_settle_before_the_fit_converges():
    corpus, _ = ldavi.simulate(400, 500, 6, 400, alpha=0.1, eta=1.0)
    model = ldavi.fit(corpus, 6, alpha="auto", eta="auto")
    assert model.eta == pytest.approx(1.0, rel=0.25)
    assert model.alpha.mean() < 0.2


def test_thousands_of_topics():
    corpus, _ = ldavi.simulate(10, 30, 3, 10)
    model = ldavi.fit(corpus, 4096, method="cavi", callback=lambda step: True)
    assert model.elbo == pytest.approx(reference.model_terms(model, corpus)["elbo"], rel=1e-4)


def test_a_forked_child_gets_an_error_instead_of_waiting_for_ever(simulated, fitted, monkeypatch):
    monkeypatch.setattr(os, "getpid", lambda: -1)
    with pytest.raises(RuntimeError, match="forked"):
        fitted.infer(simulated[0].subset([0]))


def test_topics_stay_alive_when_there_are_many():
    corpus = ldavi.example_corpus().subset(range(1000))
    shares = diagnostics.topic_shares(ldavi.fit(corpus, 200, alpha=0.1, eta=0.01))
    assert (shares < 0.05 / 200).mean() < 0.1


def test_a_long_search_makes_new_spares_and_still_finds_every_topic():
    corpus, truth = ldavi.simulate(2000, 300, 12, 80, seed=0)
    with mock.patch.object(spares, "split", wraps=spares.split) as split:
        model = ldavi.fit(corpus, 12, effort=3)
    assert split.call_count > 1
    assert reference.match(truth.topic_word, model.topic_word)[1].max() < 0.25
