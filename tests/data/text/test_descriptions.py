import pytest

from unskew.data.text.descriptions import Descriptions, PresenceDescriptions, descriptions_of
from unskew.errors import InputError


@pytest.mark.parametrize("name", ["gender", "Sex", "Perceived_Gender", " gender\u200b"])
def test_gender_goes_by_several_names(name):
    assert list(descriptions_of(name).groups) == ["Female", "Male"]


@pytest.mark.parametrize("name", ["tone", "skin tone", "skin_tone", "skinTone", "Skin-Colour"])
def test_skin_tone_goes_by_several_names(name):
    assert list(descriptions_of(name).groups) == ["Lighter", "Darker"]


@pytest.mark.parametrize("name", ["race", "religion", "age", "gender*race", "sexuality", "gender identity", ""])
def test_nothing_else_is_estimated(name):
    with pytest.raises(InputError, match="nothing estimates race, religion or the like; give real labels"):
        descriptions_of(name)


def test_the_texts_are_the_groups_in_turn_and_then_those_for_presence_each_once():
    presence = PresenceDescriptions(people=["one"], alike=["bb"], mixed=["both"], nobody=["thing"], sides=["a", "c"])
    descriptions = Descriptions({"B": ["b", "bb"], "A": ["a"]}, presence)
    assert descriptions.texts == ["b", "bb", "a", "one", "both", "thing", "c"]


def test_presence_does_not_depend_on_how_a_user_words_the_groups():
    given = {"age": {"young": ["a child"], "old": ["an adult"]}, "gender": {"F": ["she"], "M": ["he"]}}
    assert descriptions_of("age", given).presence == descriptions_of("tone").presence
    assert descriptions_of("gender", given).presence == descriptions_of("gender").presence
    assert not descriptions_of("gender", given).worded_alike


def test_a_man_and_a_woman_differ_in_gender_only():
    assert "a photo of a man and a woman." in descriptions_of("gender").presence.mixed
    assert descriptions_of("tone").presence.mixed == []


@pytest.mark.parametrize("name", ["gender", "tone"])
def test_the_groups_have_equally_many_texts_and_none_is_shared(name):
    descriptions = descriptions_of(name)
    assert len({len(texts) for texts in descriptions.groups.values()}) == 1
    first, second = descriptions.groups.values()
    assert not set(first) & set(second)


def test_changing_the_descriptions_leaves_the_built_in_ones_alone():
    descriptions_of("gender").presence.nobody.clear()
    assert descriptions_of("gender").presence.nobody


@pytest.mark.parametrize(
    ("name", "group", "labels"),
    [
        ("gender", "Female", ["Female", "woman", "F", " WOMEN ", "feminine-presenting"]),
        ("gender", "Male", ["male", "Man", "m", "perceived_masculine"]),
        ("gender", None, ["0", "1", "", "non-binary", "not male", "male/female", "nobody", "cannot tell", "dark"]),
        (
            "tone",
            "Lighter",
            ["Lighter", "light", "medium-light", "very fair skin", "Fitzpatrick II", "Type III", "monk_2"],
        ),
        ("tone", "Darker", ["dark", "Medium_Dark", "dark-skinned", "Fitzpatrick V", "fitzpatrick6", "V-VI", "Monk 10"]),
        ("tone", None, ["medium", "5", "type 5", "1.0", "Monk 5", "III-IV", "Black", "White", "not dark", "skin", "F"]),
    ],
)
def test_a_real_label_is_matched_to_a_group_only_where_that_is_clear(name, group, labels):
    descriptions = descriptions_of(name)
    assert {label: descriptions.group_of(label) for label in labels} == dict.fromkeys(labels, group)
