"""Content words of Japanese and Chinese, which are written without spaces."""

import re
import threading
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from types import ModuleType
from typing import Any

from ldavi.corpus.words import Span, normalise, unicode_spans

# Sudachi takes 49,149 bytes a call, and a character can take four. Cut at a sentence's end.
JAPANESE_PIECE = re.compile(r"[^\ud800-\udfff]{1,4000}(?:[。！？\n]|\Z)|[^\ud800-\udfff]{1,4000}")
CHINESE_PIECE = re.compile(r"[^\ud800-\udfff]+")
HAN = re.compile("[\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff]")
HIRAGANA = re.compile("[\u3041-\u309f]{1,2}")
_per_thread = threading.local()


def japanese_spans(text: str) -> Iterator[Span]:
    """Nouns, and independent verbs and adjectives in their dictionary form, by SudachiPy."""
    dictionary, is_content = _sudachi()
    if not hasattr(_per_thread, "sudachi"):
        _per_thread.sudachi = dictionary.tokenizer(fields={"pos", "dictionary_form"})
    for piece in JAPANESE_PIECE.finditer(text):
        offset = piece.start()
        for morpheme in filter(is_content, _per_thread.sudachi.tokenize(piece[0])):
            word = normalise(morpheme.dictionary_form()).strip()
            if word and not HIRAGANA.fullmatch(word):
                yield offset + morpheme.begin(), offset + morpheme.end(), word


@cache
def _sudachi() -> tuple[Any, Any]:
    _extra("sudachidict_small", "ja", "Japanese")
    dictionary = _extra("sudachipy", "ja", "Japanese").Dictionary(dict="small")
    return dictionary, dictionary.pos_matcher(_is_japanese_content)


def _is_japanese_content(tag: tuple[str, ...]) -> bool:
    if tag[0] == "名詞":  # not numerals, nor nouns that serve as adverbs or counters
        return tag[1] in ("普通名詞", "固有名詞") and tag[2] not in ("副詞可能", "助数詞可能")
    return tag[0] in ("動詞", "形容詞", "形状詞") and tag[1] == "一般"


def chinese_spans(text: str) -> Iterator[Span]:
    """Words by jieba, less the function words, numerals and one-character verbs that it tags."""
    jieba = _extra("rjieba", "zh", "Chinese")
    for piece in CHINESE_PIECE.finditer(text):
        start = piece.start()
        for token, tag in jieba.tag(piece[0]):
            if not HAN.search(token):
                yield from ((start + a, start + b, word) for a, b, word in unicode_spans(token))
            elif tag[0] == "n" or (len(token) > 1 and tag[0] not in "cdefmopqruy"):
                yield start, start + len(token), normalise(token)
            start += len(token)


def _extra(module: str, extra: str, language: str) -> ModuleType:
    try:
        return import_module(module)
    except ImportError as error:
        raise ValueError(
            f"{language} text must be segmented into words: run pip install 'ldavi[{extra}]'"
        ) from error


SEGMENTERS = {"ja": japanese_spans, "zh": chinese_spans}
