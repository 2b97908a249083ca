"""Stop words, and recognising a corpus's languages by them and by its script."""

from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any

import regex

from ldavi.corpus.words import normalise

NAMES = {
    "en": "English", "de": "German", "fr": "French", "es": "Spanish", "it": "Italian",
    "pt": "Portuguese", "nl": "Dutch", "sv": "Swedish", "da": "Danish", "no": "Norwegian",
    "fi": "Finnish", "pl": "Polish", "cs": "Czech", "sk": "Slovak", "hu": "Hungarian",
    "ro": "Romanian", "ca": "Catalan", "hr": "Croatian", "sl": "Slovenian", "et": "Estonian",
    "lt": "Lithuanian", "lv": "Latvian", "el": "Greek", "ru": "Russian", "uk": "Ukrainian",
    "bg": "Bulgarian", "tr": "Turkish", "id": "Indonesian", "ar": "Arabic", "fa": "Persian",
    "he": "Hebrew", "hi": "Hindi", "ko": "Korean", "th": "Thai", "ja": "Japanese", "zh": "Chinese",
}  # fmt: skip

# The English list of stopwordsiso has 1,298 entries, "computer" and "research" among them.
ENGLISH = """
    a about above across after again against ago ain't all almost along already also although
    always am among an and another any anyone anything are aren't around as at away be became
    because become been before being below between both but by came can can't cannot come comes
    could couldn't did didn't do does doesn't doing don't done down during each either else enough
    etc even ever every everyone everything few for from further get gets getting go goes going gone
    got had hadn't has hasn't have haven't having he her here hers herself him himself his how
    however i if in indeed instead into is isn't it its itself just least less let like made make
    makes making many may maybe me might more most mr mrs ms much must my myself neither never no
    none nor not nothing now of off often on once one ones only onto or other others our ours
    ourselves out over own per perhaps put quite rather really said same say says shall she should
    shouldn't since so some someone something still such take than that the their theirs them
    themselves then there therefore these they thing things this those though through throughout
    thus to too toward towards two under until up upon us very via was wasn't way we well went were
    weren't what whatever when where whether which while who whom whose why will with within without
    won't would wouldn't yes yet you your yours yourself yourselves quot
"""

# Words that stopwordsiso lists although a topic can be about them, and light verbs that it lacks.
TOPICAL = {
    "de": "gott mann mensch menschen mittel ordnung recht rechte rechten startseite suche",
    "es": "acuerdo empleo estados pais trabaja trabajan trabajar trabajo valor verdad",
    "fr": "essai état force mine naturel naturelle naturelles parole pièce valeur voie",
    "it": "citta città comprare consiglio forza futuro gruppo mondo paese registrazione uomo vita",
    "pt": "apoio área conselho direita estado grupo obra povo sistema trabalhar trabalho viagem",
    "ru": """белый вода война глаз голова голос город дверь деньги дорога душа жена женщина жизнь
        земля книга комната люди мать машина мир мира москва народ нога ночь окно отец плечо работа
        работать ребенок россия рука русский свет сила советский стол страна товарищ улица""",
}
LIGHT = {"ja": "思う 言う 行う 出来る 持つ 事 為 物 方 訳"}

# The share of all tokens, and the number of distinct short words, that show a language.
FIRST = 0.12, 3  # running text is 30-60% stop words, and headlines 15%
FURTHER = 0.02, 10
SPACED_RUN = 2.5  # characters between spaces, on average, in text that is already segmented
UNSPACED_SHARE = 0.2  # of all letters
KANA = regex.compile(r"[\p{Hiragana}\p{Katakana}]+")
HAN = regex.compile(r"\p{Han}+")
RUN = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}]+( ?)")
LETTERS = regex.compile(r"\p{L}+")
OTHER_UNSPACED = regex.compile(r"[\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]{25,}")


@cache
def stop_words(language: str) -> frozenset[str]:
    if language == "en":
        return frozenset(ENGLISH.split())
    import stopwordsiso

    listed = map(normalise, [*stopwordsiso.stopwords(language), *LIGHT.get(language, "").split()])
    return frozenset(listed) - {"", *TOPICAL.get(language, "").split()}


def language_codes(language: str | Iterable[str]) -> tuple[str, ...]:
    """ISO 639-1 codes from codes or English names, in a list or between commas."""
    names = language.split(",") if isinstance(language, str) else language
    return tuple(_code(name.strip().lower()) for name in names if name.strip().lower() != "none")


def _code(name: str) -> str:
    for code, known in NAMES.items():
        if name in (code, known.lower()):
            return code
    raise ValueError(f"unknown language {name!r}: choose from {', '.join(sorted(NAMES))} or none")


def recognise(frequencies: Mapping[str, int], total: int) -> tuple[str, ...]:
    """The languages whose stop words account for most tokens, picked greedily.

    Stop lists hold ordinary words of other languages too ("war", "state"), so a language needs
    several of its short words among the corpus's commonest, and a further language needs more.
    """
    found: list[str] = []
    left = dict(frequencies)
    while True:
        share, distinct = FURTHER if found else FIRST
        hits = {code: left.keys() & stop_words(code) for code in NAMES}
        tokens = {
            code: sum(left[word] for word in words)
            for code, words in hits.items()
            if sum(2 <= len(word) <= 3 for word in words) >= distinct
        }
        best = max(tokens, key=tokens.__getitem__, default="")  # ties go to the first of NAMES
        if not best or tokens[best] < share * total:
            return tuple(found) or (("en",) if hits["en"] else ())
        found.append(best)
        left = {word: count for word, count in left.items() if word not in hits[best]}


def unspaced_language(sample: str) -> str | None:
    """The code ja or zh if the text needs segmenting. Other unspaced scripts are refused."""
    if sample.isascii():
        return None
    kana, han, other, letters = (
        sum(map(len, script.findall(sample))) for script in (KANA, HAN, OTHER_UNSPACED, LETTERS)
    )
    if other > UNSPACED_SHARE * letters:
        raise ValueError(
            "this Thai, Lao, Khmer or Burmese text has no spaces between its words: add them, or "
            "pass a tokenizer, such as word_tokenize after pip install pythainlp"
        )
    if kana + han <= max(UNSPACED_SHARE * letters, SPACED_RUN * RUN.findall(sample).count(" ")):
        return None
    return "ja" if kana > 0.05 * han else "zh"


def stemmer(language: str) -> Any:
    import Stemmer

    try:
        return Stemmer.Stemmer(NAMES[language].lower(), 0)
    except KeyError:
        raise ValueError(f"there is no stemmer for {NAMES[language]}") from None
