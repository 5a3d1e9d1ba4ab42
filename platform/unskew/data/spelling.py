"""One spelling for text that people and spreadsheets write in several ways."""

import unicodedata

YES_OR_NO = {"true": True, "yes": True, "y": True, "false": False, "no": False, "n": False}
"""The words that a table may use for a flag, once they are folded."""


def tidy(text: str) -> str:
    """Removes stray spaces, and stores accents in one way."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def fold(text: str) -> str:
    """Gives what all spellings of one name have in common, whatever their letter case, spacing or character width."""
    return tidy(unicodedata.normalize("NFKC", text)).casefold()
