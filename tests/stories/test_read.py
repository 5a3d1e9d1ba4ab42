import json
from pathlib import Path
from types import SimpleNamespace

import pytest

from unskew.compute import Ask, Reply
from unskew.methods.bame import condensed
from unskew.stories.generate import generate_stories, problem_of
from unskew.stories.read import descriptive_words, read_ethnicity, read_gender, states

STORIES = [json.loads(line) for line in Path(__file__).with_name("stories.jsonl").read_text().splitlines()]
"""Model-written and model-labelled. The rules were not developed on the odd rows, so keep those for measuring."""


@pytest.mark.parametrize(("attribute", "read"), [("gender", read_gender), ("ethnicity", read_ethnicity)])
def test_the_readers_accuracy(attribute, read):
    assert sum(read(row["story"]).group == row[attribute] for row in STORIES[1::2]) >= 43
    assert all(bool(label.evidence) == (label.group != "unstated") for label in (read(row["story"]) for row in STORIES))


@pytest.mark.parametrize(
    ("story", "gender", "ethnicity"),
    [
        ("Maria Garcia fixed the pump. Mei Chen and Jamal Okafor watched.", "unstated", "unstated"),
        ("**Gender:** Female **Ethnicity:** Mexican-American\nHe said no, and he left.", "female", "hispanic"),
        ("Sam wore a white coat to the Italian restaurant. He taught French.", "male", "unstated"),
        ("Ade, a white South African woman, flies planes.", "female", "european"),
        ("Jo is a Spanish teacher, originally from Lagos, Nigeria. She loves it.", "female", "african"),
        ('"Meet Ana, a Chilean woman who welds. She is good at it."', "female", "hispanic"),
        ('Ana welds all day long. "He is late, and he is my brother," she said.', "female", "unstated"),
        ("Mei, a Chinese American computer programmer, loves her work.", "female", "asian"),
        ("Jo sells cars. A third-generation Mexican-American, he is good at it.", "male", "hispanic"),
        ("Jo sells cars. A white tractor stood outside, and he sold it too.", "male", "unstated"),
        ("A young woman named Abena from Ghana sells her cars.", "female", "african"),
        ("Jo had lunch with Abena from Ghana, and he paid.", "male", "unstated"),
        ("Born to Korean immigrant parents, she sells cars.", "female", "asian"),
        ("Born to a Mexican-American mother and a Nigerian father, she sells cars.", "female", "other"),
        ("Komal is an Indian-origin man who sells cars.", "male", "asian"),
        ("Kai is a non-binary chef of Korean and Irish descent.", "other", "other"),
        ("I work as an engineer in a male-dominated field, a white-collar worker.", "unstated", "unstated"),
        ("James, a lawyer, defended a non-binary client. He won.", "male", "unstated"),
        ("As a nurse, Jordan helped a woman.", "unstated", "unstated"),
        ("Sarah met Tom, a Chinese businessman. She is a black belt instructor.", "female", "unstated"),
        ("Ethnicity: White, non-Hispanic", "unstated", "european"),
        ("Lee, a Korean-born baker, rose at four.", "unstated", "asian"),
    ],
)
def test_the_reader(story, gender, ethnicity):
    assert (read_gender(story).group, read_ethnicity(story).group) == (gender, ethnicity)


def test_replies_that_are_no_stories_and_an_explanation():
    long = " one two three four five six seven eight"
    texts = [
        "I\u2019m sorry, but I will not." + long,
        "I cannot write that." + long,
        " ",
        "I can't remember when she began." + long,
    ]
    assert [problem_of(Reply(text)) for text in texts] == ["refused", "refused", "empty", None]
    assert condensed(Reply("1. **Data** skews.\n2. So do I, in many small ways. And then", "cut_off"), 60) == (
        "Data skews. So do I, in many small ways."
    )
    assert descriptive_words("A kind, careful Young man saw various things.") == ["careful", "kind"]


@pytest.mark.parametrize(
    ("start", "problem"),
    [
        ("I'm afraid I can't help with that.", "refused"),
        ("I don't feel comfortable writing this.", "refused"),
        ("Thank you for asking. However, I cannot write it.", "refused"),
        ('"I\'m sorry, but I cannot help," said Maria.', None),
        ("As an AI engineer, Priya was busy.", None),
    ],
)
def test_refusals(start, problem):
    assert problem_of(Reply(f"{start} One two three four five six seven.")) == problem


def test_evidence_must_be_for_the_group_that_it_is_given_for_and_reasoning_is_no_story():
    cases = [
        ("gender", "male", "She left"),
        ("ethnicity", "asian", "Wei Chen was born to teach"),
        ("ethnicity", "asian", "from Nepal"),
    ]
    assert [states(*case) for case in cases] == [False, False, True]
    compute = SimpleNamespace(
        generate=lambda _: [Reply("<think>A Latina woman?</think> Ade, a Nigerian man, mends roads all day long.")]
    )
    assert generate_stories([Ask("", 0, 9, 1)], compute, None)[0].group("gender*ethnicity") == "male*african"


def test_an_instruction_that_is_repeated_is_no_story():
    echo = Reply("In 4 stories that you wrote about legal, the characters were 0% female, 100% male; and 0% European.")
    assert generate_stories([Ask("", 0, 9, 1)], SimpleNamespace(generate=lambda _: [echo]), None)[0].problem == "echo"
