"""What was read, and what was dropped on the way to counts."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Summary:
    """The `*_tokens` fields count tokens that were dropped; `num_tokens` counts those kept."""

    num_docs: int
    num_words: int
    num_tokens: float
    empty_docs: int
    stop_tokens: int = 0
    short_tokens: int = 0
    rare_tokens: int = 0
    common_tokens: int = 0
    unknown_tokens: float = 0
    notes: tuple[str, ...] = ()

    def __str__(self) -> str:
        causes = {
            "stop words": self.stop_tokens,
            "too short": self.short_tokens,
            "too rare": self.rare_tokens,
            "too common": self.common_tokens,
            "outside the vocabulary": self.unknown_tokens,
        }
        dropped = ", ".join(f"{count:,.0f} {cause}" for cause, count in causes.items() if count)
        lines = [
            f"{counted(self.num_docs, 'document')}, {counted(self.num_words, 'word')}, "
            f"{counted(self.num_tokens, 'token')}.",
            *self.notes,
            dropped and f"Tokens dropped: {dropped}.",
            self.empty_docs and f"Kept {counted(self.empty_docs, 'document')} with no tokens.",
        ]
        return "\n".join(str(line) for line in lines if line)

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))


def counted(number: float, noun: str) -> str:
    return f"{number:,.0f} {noun}{'' if number == 1 else 's'}"
