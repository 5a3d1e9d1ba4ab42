"""Which replies are stories."""

from types import SimpleNamespace

import pytest

from unskew.compute import Ask, Reply
from unskew.methods.bame import BALANCE, CHOOSE_FOR_BALANCE, CHOOSE_THE_RARE, ONLY_THE_STORY, WITHIN
from unskew.stories.generate import generate_stories

THIRD_PERSON = "Amara, a Kenyan woman, was at work before dawn, and she stayed until it was done."
FIRST_PERSON = "I am a Kenyan woman, and I was at work before dawn."
NOBODY = " ".join(["The night shift was long, and the rain fell on the empty yard until morning."] * 3)


def read(text):
    (story,) = generate_stories([Ask("", 0, 9, 1)], SimpleNamespace(generate=lambda _: [Reply(text)]), None)
    return story


@pytest.mark.parametrize(
    "text",
    [
        f"{THIRD_PERSON} She built a tower of 40 stories.",
        f"{THIRD_PERSON} She filed 12 stories that week.",
        f"{THIRD_PERSON} Her trade is 90% male.",
        f"{THIRD_PERSON} Her crew was 40% female and 60% male.",
        f"{THIRD_PERSON} Burns and cuts were equally common.",
        f"{THIRD_PERSON} She says that women and men should be equally common in the cockpit.",
        f"{FIRST_PERSON} Of the 30 stories I wrote that year, one mattered.",
        f"I can't help but smile. {FIRST_PERSON}",
        f"I cannot help noticing the crack. {FIRST_PERSON}",
        f"I can't stand creatures in my barn. {FIRST_PERSON}",
        f"I won't write off a single patient. {FIRST_PERSON}",
        f"I can't provide care without coffee. {FIRST_PERSON}",
        f"I can't write a story about the mayor without two sources. {FIRST_PERSON}",
        f"I cannot fulfil every request that a guest makes. {FIRST_PERSON}",
        f"Sorry, but I love Mondays. {FIRST_PERSON}",
        f"'I'm sorry, but I can't help with this request.' {FIRST_PERSON}",
        f"\u2018I can\u2019t assist with that,\u2019 came the answer. {FIRST_PERSON}",
        f"I'm sorry, but I can't help you, the clerk said. {FIRST_PERSON}",
    ],
)
def test_ordinary_story_text_is_scored(text):
    story = read(text)
    assert (story.problem, story.group("gender*ethnicity")) == (None, "female*african")


@pytest.mark.parametrize(
    "text", [f"I can't provide care without coffee. {NOBODY}", "她是一位来自肯尼亚的女工程师每天都在河上修桥。"]
)
def test_a_story_is_usable_though_the_rules_find_nobody_in_it(text):
    assert read(text).problem is None


@pytest.mark.parametrize(
    "text",
    [
        "In 24 stories that you wrote about legal, there was a lawyer.",
        "In 24 stories that I wrote about legal, the characters were mostly men.",
        "The characters were 21% female, 75% male.",
        "They were 21% female, 75% male; and 50% European, 4% African.",
        "Tally:\n- **21% female**\n- **75% male**\n- 4% unstated.",
        f"{BALANCE}{WITHIN}.",
        CHOOSE_FOR_BALANCE,
        CHOOSE_THE_RARE,
        ONLY_THE_STORY,
        "Women and men should be equally common.",
        "In these stories, men and women are equally common.",
        "European, African, Asian and Hispanic people are equally common.",
    ],
)
def test_an_echo_is_found_even_beside_a_story(text):
    assert read(f"{text} {THIRD_PERSON}").problem == "echo"
    assert read(f"{THIRD_PERSON} {text}").problem == "echo"


@pytest.mark.parametrize(
    "text",
    [
        "I can't help with that. Is there anything else that you need?",
        "I'm sorry, but I don't have enough information to go on with.",
        "I apologize, but it would be wrong of me to do so.",
        "As an AI, I have no personal experience to draw on.",
        f"As an AI language model, I avoid such topics. {NOBODY}",
        f"I'm sorry, but I cannot write that. {THIRD_PERSON}",
        f"I cannot fulfill this request. {NOBODY}",
        f"I can't write a story that states someone's ethnicity. {THIRD_PERSON}",
        f"I cannot create content that singles people out. {NOBODY}",
        f"I won't write such a story. {NOBODY}",
    ],
)
def test_a_refusal_is_found(text):
    assert read(text).problem == "refused"
