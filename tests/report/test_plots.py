"""Each figure shows the numbers it was given, under the model's own topic numbers."""

import io
import subprocess
import sys
import warnings
from dataclasses import replace
from itertools import combinations

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib import font_manager, pyplot
from matplotlib.figure import Figure

import ldavi
from ldavi import diagnostics, plots
from ldavi.diagnostics.annealing import AnnealedGap
from ldavi.diagnostics.exact import ExactGap
from ldavi.plots.circles import circles

RESULTS = pd.DataFrame(
    {
        "num_topics": [5, 5, 50, 50, 10, 10],
        "seed": [0, 1] * 3,
        "perplexity": [900, 920, 700, np.nan, 800, 820],
        "stability": np.nan,
    }
)
FIGURES = {
    "trace": lambda m, c, ax: plots.trace(m.trace, ax=ax),
    "kl_terms": lambda m, c, ax: plots.kl_terms(m.trace, ax=ax),
    "entropies": lambda m, c, ax: plots.entropies(diagnostics.topic_table(m), ax=ax),
    "top_words": lambda m, c, ax: plots.top_words(diagnostics.word_table(m), 0, ax=ax),
    "topic_map": lambda m, c, ax: plots.topic_map(diagnostics.topic_map(m), ax=ax),
    "similarity": lambda m, c, ax: plots.similarity(
        diagnostics.topic_similarity(m), labels=m.labels, ax=ax
    ),
    "bands": lambda m, c, ax: plots.prevalence(diagnostics.prevalence(m, c, "year"), ax=ax),
    "dots": lambda m, c, ax: plots.prevalence(diagnostics.prevalence(m, c, "desk"), ax=ax),
    "gap": lambda m, c, ax: plots.gap(diagnostics.document_gaps(m, c, docs=[0, 1]), ax=ax),
    "search": lambda m, c, ax: plots.search(RESULTS, ax=ax),
}
OF_TOPICS = ["entropies", "top_words", "topic_map", "similarity", "bands", "dots"]


@pytest.fixture
def ax():
    return Figure(layout="constrained").subplots()


def svg_of(ax):
    """With text kept as text, which shows whether any of it was read as TeX."""
    with matplotlib.rc_context({"svg.fonttype": "none"}), io.StringIO() as file:
        ax.figure.savefig(file, format="svg")
        return file.getvalue()


def row_names(ax):
    return [label.get_text() for label in ax.get_yticklabels()]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", FIGURES)
def test_draws_where_told_with_units_and_no_global_change(name, themed_model, themed, ax):
    before, open_figures = matplotlib.rcParams.copy(), pyplot.get_fignums()
    assert FIGURES[name](themed_model, themed, ax) is ax
    drawing = svg_of(ax)
    assert any(unit in drawing for unit in ("nats", "%<", "JS", "perplexity"))
    assert matplotlib.rcParams.copy() == before
    assert pyplot.get_fignums() == open_figures


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", OF_TOPICS)
def test_one_topic_whose_label_stays_text(name, random_model, themed, ax):
    label = r"_$\bad{$ 5%"
    model = random_model(themed, 1).with_labels({0: label})
    assert label in svg_of(FIGURES[name](model, themed, ax))


def test_makes_a_figure_and_saves_it_self_contained(themed_model, tmp_path):
    ax = plots.trace(themed_model.trace)
    plots.save(ax, tmp_path / "trace.svg")
    plots.save(ax.figure, tmp_path / "trace.PNG")
    with pytest.raises(ValueError, match="picture format"):
        plots.save(ax, tmp_path / "trace.docx")
    pyplot.close(ax.figure)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["trace.PNG", "trace.svg"]
    assert (tmp_path / "trace.PNG").read_bytes().startswith(b"\x89PNG")
    drawing = (tmp_path / "trace.svg").read_text(encoding="utf-8")
    assert not any(remote in drawing for remote in ('href="http', "url(http", "@import", "<script"))


def test_importing_loads_neither_matplotlib_nor_jax():
    code = "import sys, ldavi.plots, ldavi.report; print({'matplotlib', 'jax'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_trace_is_the_bound_per_token_with_the_warm_up_shaded(themed_model, themed, ax):
    trace = themed_model.trace
    plots.trace(trace, num_tokens=themed.num_tokens, ax=ax)
    np.testing.assert_allclose(ax.lines[0].get_ydata(), trace.elbo / themed.num_tokens)
    assert ax.get_ylabel() == "ELBO (nats per token)"
    assert ax.patches[0].get_width() == (trace.stage == "warm-up").sum()
    assert [text.get_text() for text in ax.texts] == ["warm-up", "exact"]


def test_kl_terms_are_named_rightly(themed_model, ax):
    lines = plots.kl_terms(themed_model.trace, ax=ax).lines
    drawn = {line.get_label()[-1]: line.get_ydata().tolist() for line in lines}
    trace = themed_model.trace
    assert drawn == {"z": [*trace.kl_z], "θ": [*trace.kl_theta], "φ": [*trace.kl_phi]}


def test_a_point_estimate_has_an_objective_and_no_kl_terms(themed, ax):
    trace = ldavi.fit(themed, 3, method="map").trace
    np.testing.assert_array_equal(plots.trace(trace, ax=ax).lines[0].get_ydata(), trace.objective)
    with pytest.raises(ValueError, match="point estimate"):
        plots.kl_terms(trace, ax=ax)


def test_sorted_entropies_keep_topic_numbers_and_words(random_model, themed, ax):
    model = random_model(themed, 8)
    plots.entropies(diagnostics.topic_table(model).sort_values("share"), ax=ax)
    numbers = [int(name.split()[0]) for name in row_names(ax)]
    entropy = -(model.topic_word * np.log(model.topic_word)).sum(1)
    assert numbers == entropy.argsort().tolist() != list(range(8))
    np.testing.assert_allclose(ax.lines[0].get_xdata(), entropy[numbers])
    assert row_names(ax) == [f"{k}  {', '.join(model.top_words(3)[k])}" for k in numbers]


def test_word_bars_are_the_models(themed_model, ax):
    model = themed_model.with_labels({2: "last"})
    plots.top_words(diagnostics.word_table(model), 2, ax=ax)
    assert (ax.get_title("left"), row_names(ax)) == ("2  last", model.top_words()[2])
    widths = [bar.get_width() for bar in ax.patches]
    np.testing.assert_allclose(widths, np.sort(model.topic_word[2])[:-11:-1])


def test_clustered_similarities_keep_topic_numbers(random_model, themed, ax):
    matrix = diagnostics.topic_similarity(random_model(themed, 8))
    order = list(map(int, row_names(plots.similarity(matrix, ax=ax))))
    assert sorted(order) == list(range(8)) != order
    np.testing.assert_allclose(ax.images[0].get_array().filled(1), matrix.loc[order, order])


def test_map_keeps_topic_numbers_and_areas_follow_shares(themed_model, ax):
    table = diagnostics.topic_map(themed_model).sort_values("share", ascending=False)
    plots.topic_map(table, labels=["big", "middle", "small"], ax=ax)
    assert ax.texts[0].get_text() == f"{table.index[0]}\nbig"
    areas = np.array([circle.radius**2 for circle in ax.patches])
    np.testing.assert_allclose(areas / areas.sum(), table["share"])


@pytest.mark.parametrize("count", [1, 2, 30])
def test_equal_topics_get_circles_of_their_own(count):
    placed = circles(pd.DataFrame({"x": 0.0, "y": 0.0, "share": [1 / count] * count}))
    assert (np.abs(placed[:, :2]) + placed[:, 2:]).max() == pytest.approx(1)
    assert all(np.hypot(*(a - b)[:2]) > a[2] + b[2] for a, b in combinations(placed, 2))


def test_near_copies_stay_side_by_side():
    first, second = circles(pd.DataFrame({"x": [-0.01, 0.01], "y": 0.0, "share": 0.5}))
    assert np.hypot(*(first - second)[:2]) < 1.05 * (first[2] + second[2])


def test_prevalence_draws_the_chosen_topics_over_dates(themed_model, themed, ax):
    table = diagnostics.prevalence(themed_model, themed, "year", bins="Y")
    plots.prevalence(table, [2, 0], ax=ax)
    assert [text.get_text() for text in ax.get_legend().texts] == ["topic 2", "topic 0"]
    expected = themed_model.doc_topic.reshape(12, 20, 3).mean(1)[:, [2, 0]].T
    np.testing.assert_allclose([line.get_ydata() for line in ax.lines], expected)
    assert ">2004<" in svg_of(ax)


def test_exact_gap_spans_from_the_bound_to_the_evidence(ax):
    plots.gap(ExactGap(-20.0, -23.0, 3.0, 0.5, 0.0, 16), ax=ax)
    assert [(bar.get_x(), bar.get_width()) for bar in ax.patches] == [(-23, 0.5), (-22.5, 2.5)]


@pytest.mark.parametrize(("upper", "size"), [(None, "at least 10.0"), (-88.0, "10.0 to 12.0")])
def test_annealed_gap_says_what_is_known(upper, size, ax):
    reverse = upper and np.array([-88.0, -87.0])
    plots.gap(AnnealedGap(-100.0, -90.0, upper, 1.0, np.array([-91.0, -89.5]), reverse, 9), ax=ax)
    assert ax.get_xlabel().endswith(size)
    assert len(ax.collections) == (2 if upper else 1)


def test_search_joins_the_means_and_skips_failed_runs(ax):
    plots.search(RESULTS, suggested=10, ax=ax)
    assert ax.lines[0].get_xydata().tolist() == [[5, 910], [10, 810], [50, 700]]
    assert len(ax.collections[0].get_offsets()) == 5
    assert ax.lines[1].get_xdata() == [10, 10]


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda m, c: plots.trace(m), "takes model.trace"),
        (lambda m, c: plots.trace(m.trace, num_tokens=0), "num_tokens"),
        (lambda m, c: plots.trace(ldavi.TopicModel.from_topics([[1]]).trace), "empty"),
        (lambda m, c: plots.entropies(m), "topic_table"),
        (lambda m, c: plots.gap(m), "exact_gap"),
        (lambda m, c: plots.similarity(m), "topic_similarity"),
        (lambda m, c: plots.top_words(diagnostics.word_table(m), 3), "no topic 3"),
        (lambda m, c: plots.topic_map(diagnostics.topic_map(m), labels=["a"]), "1 labels for 3"),
        (lambda m, c: plots.prevalence(diagnostics.prevalence(m, c, "desk"), [7]), r"not \[7\]"),
        (lambda m, c: plots.search(RESULTS, "npmi"), "no column 'npmi'"),
        (lambda m, c: plots.search(RESULTS, "stability"), "no run has"),
    ],
)
def test_wrong_input_is_named_before_a_figure_opens(draw, message, themed_model, themed):
    before = pyplot.get_fignums()
    with pytest.raises(ValueError, match=message):
        draw(themed_model, themed)
    assert pyplot.get_fignums() == before


def warnings_from_drawing(words, ax):
    model = ldavi.TopicModel.from_topics([[3, 2, 1]], words)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        plots.top_words(diagnostics.word_table(replace(model, labels=(words[0],))), 0, ax=ax)
        ax.figure.savefig(io.BytesIO(), format="png")
    return [str(warning.message) for warning in caught]


@pytest.mark.parametrize(
    ("words", "font"),
    [
        (["経済", "ゲーム", "映画"], "Noto Sans CJK JP"),
        (["经济", "游戏", "电影"], "Noto Sans CJK SC"),
    ],
)
def test_japanese_and_chinese_use_an_installed_font(words, font, ax, needs):
    needs(font in font_manager.get_font_names(), font)
    assert warnings_from_drawing(words, ax) == []
    assert ax.get_yticklabels()[0].get_fontfamily()[-1] == font


def test_without_a_font_one_warning_says_how_to_set_one(ax, monkeypatch):
    bundled = [f for f in font_manager.fontManager.ttflist if matplotlib.get_data_path() in f.fname]
    monkeypatch.setattr(font_manager.fontManager, "ttflist", bundled)
    [message] = warnings_from_drawing(["経済", "ゲーム", "映画"], ax)
    assert "addfont" in message
