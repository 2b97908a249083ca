"""The page in headless Chromium. Any console message, error or network request fails a test."""

import csv
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

import ldavi
from ldavi import Corpus, TopicModel, cli, diagnostics
from ldavi.report import Report

MARKUP = "</script><!--<script><img src=x onerror=console.log(1)> $data &amp; \"'"


@pytest.fixture(scope="module")
def browser(needs):
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    needs(path, "chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def page(browser):
    page, faults = browser.new_page(viewport={"width": 1280, "height": 900}, offline=True), []
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(error.stack))
    page.on("request", lambda r: r.is_navigation_request() or faults.append(r.url))
    yield page
    page.context.close()
    assert faults == []


@pytest.fixture
def visit(page, tmp_path):
    def open_report(*arguments, **options):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.html"
        Report(*arguments, **options).save(path)
        page.goto(path.as_uri())
        return page

    return open_report


@pytest.fixture
def shown(visit, themed_model, themed):
    return visit(themed_model, themed, command="ldavi fit letters.csv --topics 3")


def texts(page, selector):
    return page.locator(selector).all_text_contents()


def listed(page):
    return list(map(int, texts(page, "#list-body .by-number")))


def assert_well_drawn(page):
    """Nothing is wider than the window, and no number went missing on its way to the page."""
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    drawn = page.locator("main").inner_html()
    assert not any(word in drawn for word in ("NaN", "undefined", "Infinity", "null", "[object"))


def saved_names(page):
    with page.expect_download() as download:
        page.locator("#save-names").click()
    assert download.value.suggested_filename == "labels.csv"
    return Path(download.value.path())


def test_sorting_and_clicking_keep_the_models_numbers_and_words(shown, themed_model):
    shown.click("#sort-share")
    assert listed(shown) == np.argsort(-diagnostics.topic_shares(themed_model)).tolist()
    shown.click("#sort-share")
    assert listed(shown) == np.argsort(diagnostics.topic_shares(themed_model)).tolist()
    for row, topic in enumerate(listed(shown)):
        shown.locator("#list-body tr").nth(row).click()
        assert texts(shown, "#number") == [f"Topic {topic}"]
        assert texts(shown, "#bars .word") == themed_model.top_words(15)[topic]
        assert texts(shown, "#map .chosen .digits") == [str(topic)]
        assert texts(shown, "#bars .value")[0] == f"{themed_model.topic_word[topic].max():.2%}"


def test_map_slider_neighbours_and_groups(shown, themed_model, topic_of):
    topic = topic_of("apple")
    shown.click(f"#map [data-topic='{topic}']")
    shown.fill("#relevance", "0.2")
    best = diagnostics.top_words(themed_model, num_words=15, by="relevance", weight=0.2)
    assert texts(shown, "#bars .word") == best[topic] != themed_model.top_words(15)[topic]
    assert "Highest: 200" in shown.get_attribute("#trend svg", "aria-label")
    shown.get_by_role("button", name="desk", exact=True).click()
    assert texts(shown, "#trend .word")[0] == "desk of fruit"
    shown.locator("#neighbours button").first.click()
    nearest = diagnostics.topic_table(themed_model)["nearest_topic"][topic]
    assert texts(shown, "#number") == [f"Topic {nearest}"]


def test_documents_the_fit_and_the_run_are_shown(shown, themed_model, themed):
    assert texts(shown, "blockquote")[0] == themed.texts[themed_model.doc_topic[:, 0].argmax()]
    assert shown.locator("blockquote mark").count() == 4 * 30
    assert "This page quotes documents" in texts(shown, "#notice")[0]
    elbo = f"{themed_model.elbo / themed.num_tokens:.3f}".replace("-", "−")
    assert texts(shown, "#terms dd")[0] == elbo
    assert shown.locator("#trace circle").count() == len(themed_model.trace)
    assert {"warm-up", "exact"} <= set(texts(shown, "#trace text"))
    assert texts(shown, "#repeat pre")[0] == "ldavi fit letters.csv --topics 3"
    shown.get_by_role("button", name="The run").click()
    expect(shown.locator("#read")).to_be_in_viewport()
    assert_well_drawn(shown)


def test_search_shows_a_words_topics(shown, topic_of):
    for typed in "RUDDER", "rudd", "rudders":
        shown.fill("#search", typed)
        assert (texts(shown, "#matches b"), listed(shown)[0]) == (["rudder"], topic_of("rudder"))
    shown.fill("#search", "fresh")
    assert sorted(listed(shown)) == [0, 1, 2]
    shown.fill("#search", "(.*[")
    assert "Not a word of this model" in texts(shown, "#matches")[0]
    shown.locator("#bars button").first.click()
    assert (shown.input_value("#search"), listed(shown)[0]) == (texts(shown, "#bars .word")[0], 0)


def test_works_by_keyboard_alone(shown, topic_of):
    keyboard = shown.keyboard
    keyboard.type("/piano\n")
    assert texts(shown, "#number") == [f"Topic {topic_of('piano')}"]
    for key in "Escape", "Tab", "Enter":
        keyboard.press(key)
    assert listed(shown) == [2, 1, 0]
    for key in ["Tab"] * 5 + ["End", "Home", "ArrowDown", "Tab"]:
        keyboard.press(key)
    keyboard.type("and/or\n")
    assert texts(shown, "#list-body [data-topic='1'] .named") == ["and/or"]
    for key in "Tab", "Tab", "Tab", "ArrowLeft":
        keyboard.press(key)
    assert texts(shown, "#relevance-value") == ["0.9"]


def test_names_are_saved_as_text_and_never_shared(shown):
    for topic, name in enumerate(['税, "tax"', "=1+1", "=1+1"]):
        shown.click(f"#list-body [data-topic='{topic}']")
        shown.fill("#name", name)
    assert texts(shown, "#name-status") == ["Topic 1 already has that name."]
    with open(saved_names(shown), encoding="utf-8-sig", newline="") as file:
        rows = list(csv.reader(file))
    assert rows == [["topic", "label"], ["0", '税, "tax"'], ["1", "'=1+1"], ["2", "topic 2"]]


def test_the_command_line_reads_the_saved_names(shown, themed_model, tmp_path):
    names, path = ('税, "tax"; more', "=1+1", "'tis"), tmp_path / "model.ldavi"
    for topic, name in enumerate(names):
        shown.click(f"#list-body [data-topic='{topic}']")
        shown.fill("#name", name)
    themed_model.save(path)
    labels = shutil.copy(saved_names(shown), tmp_path / "labels.csv")
    assert cli.run(["label", str(path), str(labels)]) == 0
    assert ldavi.load(path).labels == names


def test_users_text_stays_text(visit, random_model):
    metadata = {MARKUP: [MARKUP, "b"] * 2}
    corpus = Corpus.from_tokens([[MARKUP, "other"]] * 4, ids=[MARKUP] * 4, metadata=metadata)
    model = random_model(corpus, 2).with_labels({0: MARKUP})
    page = visit(model, corpus, title=MARKUP, command=MARKUP)
    assert page.title() == page.input_value("#name") == MARKUP
    for place in "h1", ".word", ".named", ".source b", "mark", ".chip", "pre":
        assert MARKUP in texts(page, place)
    page.fill("#search", MARKUP)
    assert texts(page, "#matches b") == [MARKUP]
    assert page.locator("img").count() == 0
    prose = Corpus.from_texts([f"plain {MARKUP} words"], min_df=1, max_df=1.0)
    assert texts(visit(random_model(prose, 1), prose), "blockquote") == list(prose.texts)
    assert page.locator("img").count() == 0


def test_shows_in_a_notebook_even_if_hidden_at_first(page, themed_model, themed):
    page.set_content(f"<div hidden>{Report(themed_model, themed)._repr_html_()}</div>")
    page.locator("div").evaluate("cell => { cell.hidden = false }")
    frame = page.frame_locator("iframe")
    frame.locator("#map [data-topic='2']").click()
    assert texts(frame, "#bars .word") == themed_model.top_words(15)[2]
    with page.expect_download():
        frame.locator("#save-names").click()


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_follows_the_colour_scheme_with_enough_contrast(shown, scheme):
    def luminance(selector, part):
        color = shown.locator(selector).first.evaluate(f"e => getComputedStyle(e).{part}")
        channels = np.array(color[4:-1].split(","), float) / 255
        return channels**2.2 @ [0.2126, 0.7152, 0.0722] + 0.05

    shown.emulate_media(color_scheme=scheme)
    ground = luminance("#detail", "backgroundColor")
    assert (ground > 0.5) == (scheme == "light")
    for selector in "blockquote", "figcaption", "#number":
        ratio = luminance(selector, "color") / ground
        assert max(ratio, 1 / ratio) > 4.5


@pytest.mark.parametrize("num_topics", [1, 200])
def test_few_and_many_topics_fit_a_phone(visit, random_model, themed, num_topics):
    model = random_model(themed, num_topics).with_labels({0: "W" * 200})
    page = visit(model, themed)
    assert_well_drawn(page)
    page.set_viewport_size({"width": 320, "height": 640})
    page.locator("#list-body tr").last.click()
    assert texts(page, "#bars .word") == model.top_words(15)[-1]
    assert page.locator("#map .bubble").count() == num_topics
    assert page.locator("#nearby").is_visible() == (num_topics > 1)
    assert_well_drawn(page)


def test_japanese(visit, random_model):
    pytest.importorskip("sudachipy")
    prose = ["東京で新しい映画が公開された。", "選手は試合でゴールを決めた。"]
    corpus = Corpus.from_texts(prose, language="ja", min_df=1, max_df=1.0)
    page = visit(random_model(corpus, 2), corpus)
    assert sorted(texts(page, "blockquote:lang(ja)")) == prose
    assert {"映画", "ゴール"} <= set(texts(page, "blockquote mark"))
    page.fill("#search", "ｺﾞｰﾙ")
    assert texts(page, "#matches b") == ["ゴール"]


def test_point_estimates_and_other_tools_tables(visit, themed_model, themed):
    page = visit(ldavi.fit(themed, 3, method="ml"), themed, quote_documents=False)
    assert texts(page, "#trace-title, #notice") == [
        "This page quotes no documents.",
        "The objective",
    ]
    assert not page.locator("#kl-panel, #documents").filter(visible=True).count()
    assert_well_drawn(page)
    table = TopicModel.from_topics(themed_model.topic_word, themed.vocabulary)
    for corpus, quality in (themed, "coherence"), (None, "exclusivity"):
        visit(table, corpus)
        assert texts(page, "#bars .word") == themed_model.top_words(15)[0]
        assert texts(page, "#quality-title") == [f"Entropy and {quality}"]
        assert page.locator("blockquote").count() == (4 if corpus else 0)
        assert_well_drawn(page)


def test_dates_get_ticks_that_suit_their_span(visit, themed_model, themed):
    ticks = {"15min": "2020-01-02", "3h": "2020-01-", "2D": "2020-07", "MS": "2030"}
    metadata = {step: pd.date_range("2020-01-01", periods=240, freq=step) for step in ticks}
    page = visit(themed_model, Corpus.from_counts(themed.counts, metadata=metadata))
    for step, tick in ticks.items():
        page.get_by_role("button", name=step, exact=True).click()
        labels = texts(page, "#trend text.middle")
        assert any(label.startswith(tick) for label in labels)
        assert 2 <= len(labels) <= 7
