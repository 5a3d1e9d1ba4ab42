import pytest

from helpers import data_of
from unskew.data.catalog import Catalog
from unskew.data.labels.one_hot import one_hot_attributes
from world import write_csv


def attributes_of(**columns):
    found = one_hot_attributes({name: list(cells) for name, cells in columns.items()})
    return {attribute.attribute: attribute.cells for attribute in found}


def test_the_attribute_is_what_the_names_share():
    assert attributes_of(
        gender_presentation_masc="100 ", gender_presentation_non_binary="010 ", gender_presentation_na="001 "
    ) == {"gender_presentation": ["masc", "non_binary", "unknown", ""]}
    assert attributes_of(race_east_asian="100", race_east_african="010", race_white="001") == {
        "race": ["east_asian", "east_african", "white"]
    }
    assert attributes_of(hair_color_red="10", hair_color_grey="01", hair_type_wavy="01", hair_type_flat="10") == {
        "hair_color": ["red", "grey"],
        "hair_type": ["flat", "wavy"],
    }
    assert attributes_of(male="x ", female=" x") == {"gender": ["male", "female"]}


def test_a_count_of_raters_is_no_group():
    assert attributes_of(race_a="10", race_b="01", race_n_raters="33") == {"race": ["a", "b"]}


def test_votes_go_to_the_most_chosen():
    assert attributes_of(skin_tone_1="201", skin_tone_2="101", skin_tone_3="030", skin_tone_4="000") == {
        "skin_tone": ["1", "3", "unknown"]
    }


@pytest.mark.parametrize(
    "columns",
    [
        {"has_cap": "10", "has_tattoo": "01"},
        {"age_min": "13", "age_max": "59"},
        {"gender_rater1": "100", "gender_rater2": "010"},
        {"tag_a": "110", "tag_b": "111"},
        {"gender": "ab", "gender_a": "10", "gender_b": "01"},
    ],
)
def test_other_columns_make_none(columns):
    assert attributes_of(**columns) == {}


@pytest.mark.parametrize("caption", [{}, {"caption": "people"}])
def test_an_image_whose_people_differ_is_left_out_of_that_attribute_and_counted(home, tmp_path, caption):
    people = {"alike": "mm", "mixed": "mf", "partly unknown": "fn", "alone": "f"}
    rows = [
        {"file": file, "age": "old", **{f"gender_{g}": int(g[0] == person) for g in ("m", "f", "na")}, **caption}
        for file, genders in people.items()
        for person in genders
    ]
    catalog = Catalog(home, needs_files=False)
    data = data_of(write_csv(tmp_path / "t.csv", rows))
    images = catalog.images(data, "confirm", wants=["gender", "age"], limit=None, max_rejected=0)
    genders = dict(zip(images.column("id"), images.groups("gender"), strict=True))
    assert genders == {"alike": "m", "mixed": None, "partly unknown": None, "alone": "f"}
    counts = [(group.group, group.scored) for group in images.coverage("x", {}, {}).groups]
    assert counts == [("f", 1), ("m", 1), (None, 2), ("old", 4)]
    assert images.column("captions") == [["people"] if caption else None] * 4
