import ldavi


def test_a_seeded_topic_is_the_one_that_holds_its_words():
    texts = ldavi.example_corpus().texts
    corpus = ldavi.Corpus.from_texts(texts, extra_stop_words=["thank", "tonight", "year", "years"])
    seeds = {"health": ["health", "insurance"], "schools": ["schools", "teachers"]}
    seeds["war"] = ["war", "troops"]
    model = ldavi.fit(corpus, 20, seed_words=seeds)
    counts = model.topic_word_concentration - model.eta
    shares = counts / counts.sum(0)
    columns = [list(map(corpus.vocabulary.index, words)) for words in seeds.values()]
    assert [shares[:, each].sum(1).argmax() for each in columns] == [0, 1, 2]
