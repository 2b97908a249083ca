"""Users' words in a figure: never read as TeX, and drawn in a font that has their letters."""

import unicodedata
import warnings
from collections.abc import Iterable, Sequence
from typing import Any

from ldavi.topic_model import default_labels

MAX_CHARACTERS = 40
LAST_RESORT = "Last Resort High-Efficiency"  # ships with matplotlib, and draws a box for anything

# Tried before the other installed fonts. Chinese and Japanese draw some shared characters
# differently, so text with kana tries the Japanese ones first.
JAPANESE = ("Noto Sans CJK JP", "Noto Sans JP", "Hiragino Sans", "Yu Gothic", "IPAexGothic")
CHINESE = ("Noto Sans CJK SC", "Noto Sans SC", "PingFang SC", "Microsoft YaHei", "SimHei")


def topic_name(topic: int, label: str, unnamed: str | None = None) -> str:
    """The topic's number and its label; for a topic with no label of its own, `unnamed`."""
    if label != default_labels(topic + 1)[topic]:
        return shortened(f"{topic}  {label}")
    return label if unnamed is None else shortened(f"{topic}  {unnamed}".strip())


def shortened(text: str, limit: int = MAX_CHARACTERS) -> str:
    text = "".join(" " if unicodedata.category(c) in ("Cc", "Cs") else c for c in text)
    return text if len(text) <= limit else text[: limit - 1] + "…"


def name_rows(ax: Any, names: Sequence[str], properties: dict[str, Any]) -> None:
    """Name the rows 0, 1, ... of a chart, from the top."""
    ax.set_yticks(range(len(names)), names, **properties)
    ax.set_ylim(len(names) - 0.4, -0.6)
    ax.tick_params(axis="y", length=0)


def literal(texts: Iterable[str]) -> dict[str, Any]:
    """Text properties that draw all of `texts` as they are written."""
    from matplotlib import rcParams

    families = list(rcParams["font.family"])
    missing = {c for c in "".join(texts) if c.isprintable() and not c.isascii()}
    for family in families:
        missing -= _covered(family, missing)
    for family in _installed(missing) if missing else ():
        if found := _covered(family, missing):
            families.append(family)
            missing -= found
        if not missing:
            break
    if missing:
        _warn(missing)
        families.append(LAST_RESORT)  # when named, it draws its boxes with no warning per glyph
    return {"fontfamily": families, "parse_math": False, "usetex": False}


def _installed(characters: set[str]) -> list[str]:
    from matplotlib.font_manager import fontManager

    has_kana = any("\u3040" <= c <= "\u30ff" for c in characters)
    preferred = (*JAPANESE, *CHINESE) if has_kana else (*CHINESE, *JAPANESE)
    names = set(fontManager.get_font_names()) - {LAST_RESORT}
    others = sorted(names - set(preferred), key=lambda name: ("Sans" not in name, name))
    return [name for name in preferred if name in names] + others


def _covered(family: str, characters: set[str]) -> set[str]:
    from matplotlib.font_manager import FontProperties, findfont, get_font

    font = get_font(findfont(FontProperties(family=[family])))
    return {c for c in characters if font.get_char_index(ord(c))}


def _warn(missing: set[str]) -> None:
    warnings.warn(
        f"no font that matplotlib knows can draw {''.join(sorted(missing)[:5])!r}, so boxes stand "
        "in. Get one (for Japanese or Chinese, Noto Sans CJK: apt install fonts-noto-cjk), and "
        "set it with matplotlib.font_manager.fontManager.addfont(path), or delete the fontlist "
        "file in matplotlib.get_cachedir() so that matplotlib finds it.",
        stacklevel=4,
    )
