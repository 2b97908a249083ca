import numpy as np
import pytest
from scipy import stats

from ldavi import TopicModel, diagnostics


def test_data_from_the_model_pass(recovered):
    table = diagnostics.predictive_check(recovered.model, recovered.corpus)
    assert table["num_tokens"].sum() == recovered.corpus.num_tokens
    assert table["z_score"].abs().max() < 3.5


@pytest.mark.parametrize("max_tokens", [500_000, 6000])
def test_a_topic_that_joins_two_themes_fails(recovered, cavi, max_tokens):
    topics = recovered.model.topic_word_concentration
    merged = cavi(recovered.corpus, 0.1, 0.05, [*topics[:3], topics[3] + topics[4]], passes=3)
    table = diagnostics.predictive_check(merged, recovered.corpus, max_tokens=max_tokens)
    assert table["num_tokens"].sum() <= max_tokens
    assert table["excess"][3] > 4 * table["excess"][:3].max()
    assert table["z_score"][3] > 10
    assert table["p_value"][3] == pytest.approx(1 / 21)


def test_observed_information_with_a_huge_count_and_an_unused_topic():
    counts = np.array([[3, 1, 0], [1, 4, 0]])
    model = TopicModel.from_parameters([[9, 1e-4]] * 2, [[5, 5, 1], [1e-4, 1e-4, 1]], 1e-4, 1e-4)
    table = diagnostics.predictive_check(model, counts)
    expected = stats.entropy(counts.ravel(), np.outer(counts.sum(1), counts.sum(0)).ravel())
    assert table["mutual_information"].tolist() == pytest.approx([expected, 0])
    assert table["p_value"][1] == 1
    huge = diagnostics.predictive_check(model, counts * 10**9, max_tokens=10_000)
    assert huge["num_tokens"].sum() == pytest.approx(2000, rel=0.1)
