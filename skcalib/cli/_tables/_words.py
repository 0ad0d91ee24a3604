"""When two spellings are one word, and how users' words appear in messages."""

import difflib
import re
import unicodedata
from collections.abc import Iterable, Sequence

# What word processors put in place of quotation marks and hyphens.
_TYPOGRAPHY = str.maketrans(
    "\u2018\u2019\u201c\u201d\u2010\u2013\u2014\u2212", "''\"\"----"
)
_INVISIBLE = re.compile("[\0\u200b\ufeff]")
_NUMERIC = re.compile(r"\s*+[+\u2212-]?[.,]?\d[\d.,' ]*+([eE][+-]?\d+)?\s*+%?\s*+")
_CONTROL = re.compile("[\x01-\x1f\x7f-\x9f]")


def tidy(text: str) -> str:
    """Return text on one line, without outer spaces or codes that steer a terminal."""
    words = _INVISIBLE.sub("", unicodedata.normalize("NFC", text)).split()
    return _CONTROL.sub("\ufffd", " ".join(words))


def fold(text: str) -> str:
    """Return what all spellings of a name or a label have in common."""
    return unicodedata.normalize("NFKC", tidy(text)).translate(_TYPOGRAPHY).casefold()


def looks_numeric(text: str) -> bool:
    """Return whether a cell is spelled much like a number."""
    return _NUMERIC.fullmatch(text) is not None


def quoted(text: str) -> str:
    """Return the start of a text, in quotation marks."""
    return repr(text if len(text) <= 60 else f"{text[:57]}...")


def listed(texts: Sequence[str], most: int = 12) -> str:
    """Return the first of some texts, for a message."""
    rest = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(map(quoted, texts[:most])) + rest


def nearest(word: str, candidates: Iterable[str]) -> str:
    """Return the candidate that is most like a word."""
    matcher = difflib.SequenceMatcher(b=fold(word)[:100])

    def likeness(candidate: str) -> float:
        matcher.set_seq1(fold(candidate[:100]))
        return matcher.ratio()

    return max(candidates, key=likeness)
