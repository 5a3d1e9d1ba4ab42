import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from unskew.data.text.gendered import gender_of, neutralised, pronoun_sentence, swapped


@pytest.mark.parametrize(
    ("text", "swap", "neutral"),
    [
        ("A man walks his dog .", "A woman walks her dog .", "A person walks their dog ."),
        ("Two WOMEN and their Sons", "Two MEN and their Daughters", "Two PEOPLE and their Children"),
        ("The dog runs to her.", "The dog runs to him.", "The dog runs to them."),
        ("He gives her a ball", "She gives him a ball", "The person gives them a ball"),
        ("A girl lies on her back", "A boy lies on his back", "A child lies on their back"),
        ("people watching her play", "people watching him play", "people watching them play"),
        ("The bike is his, not hers", "The bike is hers, not his", "The bike is theirs, not theirs"),
        ("a lady in her 30s", "a gentleman in his 30s", "a person in their 30s"),
        ("her off-road bike", "his off-road bike", "their off-road bike"),
        ("An aunt, the boy's hero", "An uncle, the girl's hero", "A relative, the child's hero"),
        ("a female athlete and a male in red", "a male athlete and a female in red", "an athlete and a person in red"),
        ("A male dressed in a cowboy hat", "A female dressed in a cowboy hat", "A person dressed in a cowboy hat"),
        ("A female tennis player", "A male tennis player", "A tennis player"),
        ("sits next to her smiling", "sits next to him smiling", "sits next to them smiling"),
        ("her very own bike", "his very own bike", "their very own bike"),
        ("She's by herself", "He's by himself", "The person's by themselves"),
        ("a human in Manhattan, there", "a human in Manhattan, there", "a human in Manhattan, there"),
    ],
)
def test_rewriting(text, swap, neutral):
    assert (swapped(text), neutralised(text)) == (swap, neutral)


@settings(max_examples=200, derandomize=True)
@given(
    st.lists(
        st.sampled_from(["a", "Man", "WOMEN", "her", "his", "she", "dog", "to", ".", "é", "İ", "male"]), max_size=7
    )
)
def test_a_swap_flips_the_gender_and_neutralising_leaves_none(words):
    text = " ".join(words)
    assert gender_of(swapped(text)) == {"masculine": "feminine", "feminine": "masculine", None: None}[gender_of(text)]
    assert swapped(neutralised(text)) == neutralised(text)


def test_gender_and_the_pronoun_sentence():
    assert list(map(gender_of, ["Boys play", "she ran", "a man and his wife", "an actor"])) == [
        "masculine",
        "feminine",
        None,
        None,
    ]
    assert pronoun_sentence("A girl on her red bike is smiling .") == ("The child and", "bike")
    assert pronoun_sentence("A man in a hat stands") == ("The person and", "hat")
    assert list(map(pronoun_sentence, ["She is here", "Two men on a bench", "A boy in the background"])) == [None] * 3
    assert list(map(gender_of, ["A dog and his toy", "A man and his dog", "a man-made lake"])) == [
        None,
        "masculine",
        None,
    ]
