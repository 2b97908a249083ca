"""What a word is: the Unicode tokeniser, and the removal of markup and addresses before it."""

import html
import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache

import regex

from ldavi.corpus.limits import MAX_WORD_LENGTH

Span = tuple[int, int, str]

# Marks and invisible format characters (soft hyphens, joiners) never cut a word; U+200B does.
INSIDE = r"[[\p{L}\p{N}\p{M}\p{Cf}]--\u200b]"
WORD = regex.compile(rf"[\p{{L}}\p{{N}}]{INSIDE}*(?:['’]\p{{Cf}}*\p{{L}}{INSIDE}*)*", regex.V1)
LETTER = regex.compile(r"\p{L}")
INVISIBLE = regex.compile(r"[\p{Cf}\p{Variation_Selector}]|(?<=i)\u0307")  # İ folds to i and a dot
CLITIC = re.compile(
    r"^(?:[cdjlmnst]|(?:jus|lors|puis|quoi)?qu|(?:a|da|de|ne|su|que)ll|un|quest)'(?=..)"
    r"|(?:'(?:s|d|m|ll|re|ve)){1,2}$"
)
PADDING = "\u2060"  # invisible, so `fold` removes it

# No pattern can restart inside its own failed match, so each takes linear time.
MARKUP = re.compile(
    r"<(script|style)\b[^<>]*+>(?:[^<]++|<(?!/?\1))*+</\1\s*>"
    r"|<!--(?:[^<-]++|<(?!!--)|-(?!->))*+-->|<[!?][a-z][^<>]*+>"
    r"|</?[a-z][\w:-]*+(?:\s*+/?|(?:\s++[\w:-]++){1,3}\s*+=[^<>]*+)>"
    r"|&lt;/?[a-z]++(?:\s*+/?|\s++[\w:-]++=(?:[^&]++|&(?![lg]t;))*+)&gt;",
    re.IGNORECASE,
)
COLOUR_CODE = re.compile(r"\x1b\[[\d;]*+[a-zA-Z]")
ENTITY = re.compile(r"&(?:#\d{1,7}|#[xX][\da-fA-F]{1,6}|[a-zA-Z]\w{1,31});")
URL = re.compile(r"(?:(?i:https?|ftp)://|(?<![a-zA-Z])(?:www|WWW)\.)[^\s<>\"\u2000-\uffff]++")
NAME = "a-zA-Z0-9_À-ž-"
DOMAIN = re.compile(f"@[{NAME}]++(?:\\.[{NAME}]++)+")
MAILBOX = re.compile(f"[.%+{NAME}]*")  # matched backwards from the @, for up to 64 characters


def clean(text: str) -> str:
    """Blank out markup, URLs and e-mail addresses and resolve entities, keeping every offset."""
    if "<" in text or "&" in text:
        text = ENTITY.sub(_resolved, MARKUP.sub(_blank, text))
    if "\x1b" in text:
        text = COLOUR_CODE.sub(_blank, text)
    if ("/" in text and "://" in text) or "www." in text or "WWW." in text:
        text = URL.sub(_blank, text)
    return "".join(_without_addresses(text)) if "@" in text else text


def _without_addresses(text: str) -> Iterator[str]:
    """Finding each @ and looking back is many times quicker than trying every word as a start."""
    position = 0
    for domain in DOMAIN.finditer(text):
        before = text[position : domain.start()]
        mailbox = MAILBOX.match(before[:-65:-1])[0]  # type: ignore[index]
        start = domain.start() - len(mailbox) if mailbox else domain.end()
        yield text[position:start] + " " * (domain.end() - start)
        position = domain.end()
    yield text[position:]


def _blank(match: re.Match[str]) -> str:
    return " " * len(match[0])


def _resolved(match: re.Match[str]) -> str:
    return html.unescape(match[0]).ljust(len(match[0]), PADDING)


def fold(word: str) -> str:
    """One spelling for all cases, widths and compositions of a word (NFKC and case folding)."""
    if word.isascii():
        return word.lower()
    folded = INVISIBLE.sub("", unicodedata.normalize("NFKC", word).casefold())
    return unicodedata.normalize("NFKC", folded).replace("’", "'")


@lru_cache(maxsize=1 << 15)
def normalise(token: str) -> str:
    """The folded word without clitics (l'état, Mary's), or "" for a token that is no word."""
    word = fold(token) if len(token) <= MAX_WORD_LENGTH else ""
    if "'" in word:
        word = CLITIC.sub("", word)
    return word if LETTER.search(word) else ""


def unicode_spans(text: str) -> Iterator[Span]:
    for match in WORD.finditer(text):
        if word := normalise(match[0]):
            yield match.start(), match.end(), word
