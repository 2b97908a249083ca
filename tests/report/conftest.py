"""A small corpus of texts with three known themes, and a model of it."""

import os

import numpy as np
import pytest

import ldavi

THEMES = {
    "fruit": "apple banana cherry grape lemon mango melon peach pear plum quince lime fig date",
    "ships": "anchor boat cabin deck harbour keel mast oar rudder sail stern tide wave wharf",
    "music": "alto bass chord drum flute harp lute note oboe piano song tempo tune viola",
}


@pytest.fixture(scope="session")
def themed():
    """Fruit falls with the year and music rises. Every theme uses the word "fresh" alike."""
    rng, texts, rows = np.random.default_rng(0), [], []
    words = [[*theme.split(), "fresh"] for theme in THEMES.values()]
    frequencies = 1 / np.arange(2, 17) / (1 / np.arange(2, 17)).sum()
    for number in range(240):
        late = number // 20 / 11
        main = rng.choice(3, p=[0.7 * (1 - late), 0.3, 0.7 * late])
        themes = rng.choice([main, (main + 1) % 3], 30, p=[0.8, 0.2])
        tokens = [rng.choice(words[theme], p=frequencies) for theme in themes]
        texts.append(f"The {' '.join(tokens[:15])}, and then the {' '.join(tokens[15:])}.")
        rows.append(
            {
                "year": 2000 + number // 20,
                "desk": f"desk of {list(THEMES)[main]}",
                "contact": f"private-{number}",
            }
        )
    ids = [f"letter-{number}" for number in range(240)]
    return ldavi.Corpus.from_texts(texts, ids=ids, metadata=rows, min_df=1, max_df=1.0)


@pytest.fixture(scope="session")
def themed_model(themed):
    return ldavi.fit(themed, 3, alpha=0.1, eta=0.05)


@pytest.fixture(scope="session")
def topic_of(themed_model):
    """The topic in which a word is most probable."""
    return lambda word: int(
        themed_model.topic_word[:, themed_model.vocabulary.index(word)].argmax()
    )


@pytest.fixture(scope="session")
def random_model():
    """Makes a variational model of a corpus with any number of topics, without fitting one."""

    def make(corpus, num_topics):
        rng = np.random.default_rng(1)
        docs = 0.1 + corpus.lengths[:, None] * rng.dirichlet([0.2] * num_topics, len(corpus))
        topics = 0.01 + 20 * rng.gamma(0.2, size=(num_topics, corpus.num_words))
        return ldavi.TopicModel.from_parameters(docs, topics, 0.1, 0.01, corpus.vocabulary)

    return make


@pytest.fixture(scope="session")
def needs():
    """Skips a test whose program or font is not installed, except in CI, where it must be."""

    def check(found, name):
        if not found:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")

    return check
