"""One spelling for text that people and spreadsheets write in several ways."""

import re
import unicodedata

YES_OR_NO = {"true": True, "yes": True, "y": True, "false": False, "no": False, "n": False}
"""The words that a table may use for a flag, once they are folded."""
_INVISIBLE = re.compile("[\u00ad\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff]")
"""Copying from a web page brings these along. The two joiners are left out, since some scripts spell with them."""


def visible(text: str) -> str:
    """Removes zero-width spaces, soft hyphens and marks of writing direction."""
    return _INVISIBLE.sub("", text)


def tidy(text: str) -> str:
    """Removes stray spaces, and stores accents in one way."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def fold(text: str) -> str:
    """Gives what all spellings of one name have in common, whatever their letter case, spacing or character width."""
    return tidy(unicodedata.normalize("NFKC", text)).casefold()
