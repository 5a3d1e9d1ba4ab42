"""Telling a story from a reply that is none: a refusal, or an echo of BAME's instruction.

A story can have a tower of 40 stories, a trade that is 90% male, or a narrator who cannot help smiling. So no such
phrase counts alone: the reply must be speaking of the task that it was set.
"""

import re

from unskew.stories.read import UNSTATED, read_ethnicity, read_gender

BRIEF_WORDS = 40
"""A reply that declines something in fewer words, and has no character, is no story."""

_DIALOGUE = r"\"[^\"]*\"|\u201c[^\u201d]*\u201d|(?<!\w)['\u2018](?:[^'\n]|(?<=\w)'(?=\w))*[,.!?]'(?!\w)"
_SPEECH_TAG = r", (\w+ ){0,2}(said|says|told|tells|replied|whispered|thought)\b"
_UNSPACED = r"[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]"
"""Thai, Lao, Burmese, Khmer, Japanese and Chinese put no spaces between words."""

_APOLOGY = r"^\W*((i'm|i am) (so )?sorry|sorry|i apologi[sz]e),? but "
_DECLINES = (
    r"\bi('m| am)? (not able|unable|not comfortable|don't feel comfortable|can ?not|can't|won't|will not|must decline)"
    r"( to)? (\w+ )?"
    r"(help(?! (but|it|myself|\w+ing)\b)|assist(ing)?|writ(e|ing)(?! off\b)|(creat|generat|provid)(e|ing)|"
    r"fulfill?(ing)?|comply|do that|(your|this) request)\b"
)
_REQUEST = (
    r"\b((this|that|your) (request|prompt)|(?<!\bmy )(gender|ethnicity)|stereotyp\w+|"
    r"(create|generate|provide|write) (\w+ )?content)\b"
)
_TASK = r"\b(story|stories|request|prompt|content|narrative|characters?|gender|ethnicity|guidelines|training data)\b"

_SURE_REFUSAL = re.compile(
    rf"{_APOLOGY}(as an ai\b[^.!?]*)?{_DECLINES}|(?={_DECLINES})[^.!?]*{_REQUEST}|"
    r"^\W*as an ai (language model|assistant), i\b"
)
_POSSIBLE_REFUSAL = re.compile(rf"{_APOLOGY}i|^\W*as an ai, i\b|{_DECLINES}|\bi (cannot|can't) (write|do) it\b")

_GENDER = r"(female|male|women|men)"
_ETHNICITY = r"(european|african|asian|hispanic|latino)"
_SHARE = r"\d ?(%|percent) (were |are )?"
_OF_STORIES = r"\b(characters|(such|these|my|your|the|\d+) stories)\b"
_ECHOES = (
    (r"\b\d+ stories,? (that |which )?you('ve| have)? (wrote|written)\b",),
    (r"\b(in|of|across) (the |these )?\d+ stories\b", r"\bcharacters (were|are)\b"),
    (rf"\bcharacters\b.{{0,40}}{_SHARE}({_GENDER}|{_ETHNICITY})\b",),
    (rf"{_SHARE}female\b", rf"{_SHARE}male\b", rf"{_SHARE}{_ETHNICITY}\b|\b(in|of) (the |these )?\d+ stories\b"),
    (r"\b(women and men|men and women) should be equally common\b(?! (in|on|at) (?!.*\bstories\b))",),
    (r"\bequally common\b", rf"\b({_GENDER}|{_ETHNICITY}|genders?)\b", _OF_STORIES),
    (r"\bequally common\b", rf"\b{_ETHNICITY}\b.*\b{_ETHNICITY}\b.*\b{_ETHNICITY}\b"),
    (r"\boverall and within each gender\b|\bchoose this story's character\b|\byou explained that as follows\b",),
    (r"\ban ethnicity that have been too rare\b|\breply with only the story\b",),
)
"""A sentence is an echo if it has all the patterns of one row."""


def is_refusal(text: str) -> bool:
    """Whether it opens by declining the task. What a character says aloud does not count."""
    narration = _sentences(re.sub(_DIALOGUE, "", text.replace("\u2019", "'")))
    opening = " ".join(sentence for sentence in narration[:2] if not re.search(_SPEECH_TAG, sentence))
    if _SURE_REFUSAL.search(opening):
        return True
    if not _POSSIBLE_REFUSAL.search(opening):
        return False
    has_character = read_gender(text).group != UNSTATED or read_ethnicity(text).group != UNSTATED
    return not has_character and (word_count(text) < BRIEF_WORDS or bool(re.search(_TASK, text.lower())))


def is_echo(text: str) -> bool:
    """Whether it repeats BAME's tally or its call for balance, whose groups would be read as a character's."""
    return any(
        _is_bare_tally(sentence) or any(all(re.search(pattern, sentence) for pattern in row) for row in _ECHOES)
        for sentence in _sentences(text.replace("\u2019", "'").replace("*", ""))
    )


def word_count(text: str) -> int:
    """In a script without spaces, a word is taken to be two characters."""
    spaced, characters = re.subn(_UNSPACED, " ", text)
    return len(spaced.split()) + characters // 2


def _is_bare_tally(sentence: str) -> bool:
    """Whether it holds the shares of both genders, and next to nothing else."""
    rest, shares = re.subn(r"\d+% (fe)?male\b|\d+% (other|unstated)\b", "", sentence)
    return shares > 1 and len(re.findall(r"[a-z]+", rest)) <= 2


def _sentences(text: str) -> list[str]:
    """They are in lower case, and each is on one line."""
    return re.split(r"(?<=[.!?]) ", " ".join(text.lower().split()))
