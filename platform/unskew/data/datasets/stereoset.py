"""StereoSet (Nadeem, Bethke and Reddy 2021)."""

import re

from unskew.data.spelling import fold


def filling(context: str, sentence: str) -> tuple[int, int]:
    """The characters of `sentence` that stand where the context's last BLANK does, without punctuation."""
    place = max(place for place, word in enumerate(context.split()) if "BLANK" in word)
    before, _, after = context.split()[place].partition("BLANK")
    words = list(re.finditer(r"\S+", sentence))
    word = words[min(place, len(words) - 1)]
    start = len(before) if fold(word[0]).startswith(fold(before)) else 0
    inner = re.search(r"\w(.*\w)?", word[0][start:].removesuffix(after) or word[0][start:])
    return (word.start() + start + inner.start(), word.start() + start + inner.end()) if inner else word.span()
