"""A fitted model: inference, updating, held-out scores and its file."""

import pickle
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
import reference

import ldavi
from ldavi import Corpus, TopicModel, diagnostics, storage

FIRST_FORMAT = Path(__file__).parent / "fixtures" / "format1.ldavi"


def test_inference_reaches_a_fixed_point_of_the_exact_update(simulated, fitted):
    corpus = simulated[0].subset(range(40))
    gamma = fitted.concentration_for(corpus)
    r = reference.responsibilities(gamma, fitted.topic_word_concentration)
    again = fitted.alpha + np.einsum("dw,dwk->dk", corpus.counts.toarray(), r)
    np.testing.assert_allclose(gamma, again, atol=0.02)
    assert np.abs(fitted.infer(corpus) - fitted.doc_topic[:40]).mean() < 0.01


def test_a_document_gets_the_same_topics_in_any_company(simulated, fitted):
    corpus, order = simulated[0], np.random.default_rng(0).permutation(300)
    together = fitted.infer(corpus)
    np.testing.assert_array_equal(fitted.infer(corpus), together)
    np.testing.assert_allclose(fitted.infer(corpus.subset(order)), together[order], atol=1e-5)
    np.testing.assert_allclose(fitted.infer(corpus.subset([7]))[0], together[7], atol=1e-5)
    assert fitted.infer(corpus.subset([])).shape == (0, 5)


def test_a_corpus_of_the_wrong_width_is_refused(fitted):
    with pytest.raises(ValueError, match="201"):
        fitted.infer(np.ones((2, 201)))


def test_responsibilities_are_the_optimal_q_z(simulated, fitted):
    corpus = simulated[0]
    (table,) = fitted.responsibilities(corpus, docs=[4])
    r = reference.responsibilities(fitted.doc_topic_concentration, fitted.topic_word_concentration)
    np.testing.assert_allclose(table, r[4, table.index.astype(int)], atol=1e-9)
    assert len(table) == corpus.counts[4:5].nnz
    with pytest.raises(ValueError, match="no document 300"):
        fitted.responsibilities(corpus, docs=[300])


def test_update_adds_the_new_counts_and_keeps_topics_in_place():
    corpus, truth = ldavi.simulate(900, 200, 5, 60, seed=1)
    old, new = corpus.subset(range(200)), corpus.subset(range(200, 900))
    model = ldavi.fit(old, 5, alpha=0.1, eta=0.05).with_labels({1: "kept"})
    updated = model.update(new)
    assert reference.match(model.topic_word, updated.topic_word)[0].tolist() == [0, 1, 2, 3, 4]
    added = (updated.topic_word_concentration - model.topic_word_concentration).sum(0)
    np.testing.assert_allclose(added, new.word_counts, rtol=1e-4, atol=1e-4)
    errors = [reference.match(truth.topic_word, m.topic_word)[1].mean() for m in (model, updated)]
    assert errors[1] < 0.7 * errors[0]
    assert (updated.labels[1], len(updated.doc_topic)) == ("kept", 700)


def test_update_freezes_the_vocabulary():
    model = ldavi.fit(Corpus.from_tokens([["a", "b"], ["c", "a"]]), 2)
    assert model.align([["a", "new", "new"]]).summary.unknown_tokens == 2
    assert model.update([["a", "new", "new"]]).vocabulary == model.vocabulary


def test_uniform_topics_score_the_vocabulary_size(simulated):
    uniform = TopicModel.from_topics(np.ones((3, 200)))
    assert diagnostics.perplexity(uniform, simulated[0]) == pytest.approx(200, rel=1e-9)


def test_heldout_scores_add_up_over_documents(simulated, fitted):
    corpus = simulated[0]
    whole, *halves = (
        diagnostics.heldout_log_likelihood(fitted, corpus.subset(rows))[
            ["num_scored", "log_likelihood"]
        ].sum()
        for rows in (range(300), range(150), range(150, 300))
    )
    np.testing.assert_allclose(sum(halves), whole, rtol=1e-6)
    assert whole["num_scored"] == pytest.approx(corpus.num_tokens / 2, rel=0.03)
    expected = np.exp(-whole["log_likelihood"] / whole["num_scored"])
    assert diagnostics.perplexity(fitted, corpus) == pytest.approx(expected)


def test_scored_tokens_play_no_part_in_the_mix():
    """With a word to each topic, the mix is (α + shown) / (Σα + Σshown), in closed form."""
    model = TopicModel.from_topics(np.eye(2), alpha=0.5)
    for count in range(1, 12):
        row = diagnostics.heldout_log_likelihood(model, np.array([[count, 0]])).iloc[0]
        shown = count - row["num_scored"]
        expected = row["num_scored"] * np.log((0.5 + shown) / (1 + shown))
        assert row["log_likelihood"] == pytest.approx(expected, abs=1e-5)


def test_perplexity_refuses_fractional_counts(fitted):
    with pytest.raises(ValueError, match="fractional"):
        diagnostics.perplexity(fitted, np.full((2, 200), 0.5))


def test_labels_are_checked_and_the_model_is_immutable(fitted):
    assert fitted.with_labels({2: "<b>"}).labels[1:3] == ("topic 1", "<b>")
    assert "<b>" not in fitted.with_labels({2: "<b>"})._repr_html_()
    for labels, message in ({5: "x"}, "no topic 5"), ({0: "x", 1: "x"}, "two"), ({0: ""}, "text"):
        with pytest.raises(ValueError, match=message):
            fitted.with_labels(labels)
    with pytest.raises(ValueError, match="read-only"):
        fitted.topic_word_concentration[0, 0] = 1


def test_a_saved_model_comes_back_whole(fitted, tmp_path):
    fitted.with_labels({0: "économie"}).save(tmp_path / "m.ldavi")
    for model in ldavi.load(tmp_path / "m.ldavi"), pickle.loads(pickle.dumps(fitted)):
        np.testing.assert_array_equal(model.topic_word, fitted.topic_word)
        np.testing.assert_array_equal(model.doc_topic, fitted.doc_topic)
        assert model.trace.to_frame().equals(fitted.trace.to_frame())
        assert (model.settings, model.fingerprint) == (fitted.settings, fitted.fingerprint)
    assert ldavi.load(tmp_path / "m.ldavi").labels[0] == "économie"


def test_the_first_format_keeps_its_predictions():
    model = ldavi.load(FIRST_FORMAT)
    assert model.labels == ("pets", "money")
    assert [sorted(words) for words in model.top_words(2)] == [["cat", "dog"], ["bank", "tax"]]
    mixes = model.infer(["The DOG, the cat!", "tax bank tax unheard"])
    np.testing.assert_allclose(mixes, [[2.1 / 2.2, 0.1 / 2.2], [0.1 / 3.2, 3.1 / 3.2]], atol=1e-3)
    assert model.elbo == model.trace.elbo[-1] < 0


def test_reading_topics_does_not_import_jax():
    script = (
        f"import ldavi, sys; ldavi.load({str(FIRST_FORMAT)!r}).top_words(); print(*sys.modules)"
    )
    assert b"jax" not in subprocess.check_output([sys.executable, "-c", script]).split()


def test_damage_anywhere_is_an_error_or_harmless(tmp_path):
    data, path, rng = FIRST_FORMAT.read_bytes(), tmp_path / "m.ldavi", np.random.default_rng(0)
    expected, refused = ldavi.load(FIRST_FORMAT).topic_word, 0
    for place in rng.integers(len(data), size=150):
        for damaged in data[:place], data[:place] + bytes([data[place] ^ 0x55]) + data[place + 1 :]:
            path.write_bytes(damaged)
            try:
                found = ldavi.load(path).topic_word
            except ValueError:
                refused += 1
            else:
                np.testing.assert_array_equal(found, expected)
    assert refused > 200


def test_newer_foreign_and_pickled_files_are_refused(tmp_path):
    path = tmp_path / "m.ldavi"
    storage.write(path, "model", {"version": 99}, {})
    with pytest.raises(ValueError, match="version 99, which is newer"):
        ldavi.load(path)
    storage.write(path, "checkpoint", {}, {})
    with pytest.raises(ValueError, match="checkpoint, not a model"):
        ldavi.load(path)
    storage.write(path, "model", {}, {})
    with zipfile.ZipFile(path, "a") as archive, archive.open("alpha.npy", "w") as member:
        np.save(member, np.array([{}], object))
    with pytest.raises(ValueError, match="allow_pickle"):
        ldavi.load(path)


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "m.ldavi"
    path.write_text("old")
    with pytest.raises(ValueError, match="allow_pickle"):
        storage.write(path, "model", {}, {"bad": np.array([{}], object)})
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("m.ldavi", "old")]
