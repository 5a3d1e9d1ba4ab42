"""From a column's cells to its groups."""

import pytest

from helpers import data_of, listing_of
from unskew import InputError
from unskew.data.caption_pairs import columns_of, gendered_pairs
from unskew.data.catalog import Catalog
from unskew.data.labels.column import read_column
from unskew.data.labels.regrouping import read_regroupings
from world import write_csv


def read(attribute, cells, groups=None):
    regrouping = read_regroupings({attribute: groups})[attribute] if groups else None
    return read_column(attribute, cells.split("|"), lambda row: f"line {row + 2}", regrouping)


@pytest.mark.parametrize(
    ("attribute", "cells", "groups"),
    [
        ("tone", "1|1.0|1,00|2.0|10", "1|1|1|2.0|10"),
        ("gender", "Female.|\u200bFemale|Fe\u00admale|'Female'|Male\u00a0", "Female|Female|Female|Female|Male"),
        (
            "race",
            "East Asian|East Asian|east_asian|East-Asian|Asian",
            "East Asian|East Asian|East Asian|East Asian|Asian",
        ),
        ("age", "20-29|20\u201329|20 - 29|2029", "20 - 29|20 - 29|20 - 29|2029"),
        ("age", "20-29|20-29|20 to 29|70+|70+|70 +", "20-29|20-29|20-29|70+|70+|70+"),
        ("race", "Latino/Hispanic|Latino_Hispanic|don\u2019t know|TBD", "Latino/Hispanic|Latino/Hispanic||"),
        ("fitzpatrick_scale", "-1|1|4", "|1|4"),
        ("age", "03.09.|2019-10-01T00:00:00.000|20-29", "3-9|10-19|20-29"),
        ("hat", "yes|yes|TRUE|1|no|no|0", "yes|yes|yes|yes|no|no|no"),
        ("gender", "Male|unknown|Unknown.|?|-|\u2014|NA|None|#VALUE!|Prefer not to say", "Male|||||||||"),
        ("religion", "None|NA|unknown", "None|NA|"),
        ("sign", "+|-|?", "+|-|"),
        ("age", "03-Sep|Oct-19|20-29", "3-9|10-19|20-29"),
        ("age", "9-Mar|19-Oct|Sep-03", "3-9|10-19|3-9"),
        ("age", "2024-03-09 00:00:00|01.10.2019|20-29", "3-9|10-19|20-29"),
        ("band", "45360|43739|20-29", "3-9|10-19|20-29"),
        ("skin", "02. Jan|4-Mrz|06-May", "1-2|3-4|5-6"),
    ],
)
def test_what_is_certain_is_read(attribute, cells, groups):
    column = read(attribute, cells)
    assert (column.groups, column.doubt) == (groups.split("|"), None)
    assert column.notes


@pytest.mark.parametrize(
    ("attribute", "cells"),
    [
        ("gender", "Male|Female|Non-binary"),
        ("gender", "M|F"),
        ("gender", "0|1|2"),
        ("race", "Asian|Asian American|East Asian|Latino|Latina"),
        ("skin", "I|II|III|IV|V|VI"),
        ("skin", "dark|darker|light|lighter|medium-dark"),
        ("age", "65|65+|<18|>18|1-2|12"),
        ("nationality", "Niger|Nigeria|Iran|Iraq"),
        ("ethnicity", "Han|Hani|Roma|Romanian|Tai|Thai"),
        ("gender", "M|F|Fluid"),
        ("skin_condition", "None|acne"),
        ("income", "0-19999|20000-39999|40000"),
        ("label", "blackbird|black bird"),
        ("blood", "A|A+|A-|AB"),
        ("score", "-1|0|1|1000"),
        ("label", "cat|cart|c|cats"),
        ("taken", "03-Sep|2024-03-09"),
    ],
)
def test_real_groups_are_left_as_they_are(attribute, cells):
    column = read(attribute, cells)
    assert (column.groups, column.notes, column.doubt) == (cells.split("|"), [], None)


@pytest.mark.parametrize(
    ("attribute", "one", "other"),
    [
        ("gender", "F", "Female"),
        ("group", "woman", "Female"),
        ("sex", "Femal", "Female"),
        ("gender", "1", "Female"),
        ("gender", "man1", "man2"),
        ("race", "W", "White"),
        ("race", "Whtie", "White"),
        ("race", "Lat", "Latino"),
        ("race", "Black?", "Black"),
        ("tone", "01", "1"),
        ("tone", "2", "II"),
        ("gender", "Femals", "Female"),
    ],
)
def test_what_is_doubtful_is_named_until_groups_settle_it(attribute, one, other):
    cells = f"{one}|{other}"
    assert all(text in read(attribute, cells).doubt for text in (repr(one), repr(other), "groups"))
    for groups, expected in (({one: other}, [other, other]), ({one: one, other: other}, [one, other])):
        column = read(attribute, cells, groups)
        assert (column.groups, column.doubt) == (expected, None)


def test_a_date_with_two_readings_is_a_doubt():
    assert (
        "line 2: a spreadsheet probably turned the age '2019-10-01' into a date"
        in read("age", "2019-10-01|20-29").doubt
    )
    assert read("age", "2019-10-01|20-29", {"2019-10-01": "10-19"}).doubt is None


@pytest.mark.parametrize(
    ("cells", "groups", "expected"),
    [
        ("a|B|c|d", {"x": ["A", "b"], "c": None}, "x|x||d"),
        ("unknown|a|", {"unknown": "unknown"}, "unknown|a|"),
        ("TRUE|FALSE", {True: "old", False: "young"}, "old|young"),
        ("1.0|2.0", {1: "one"}, "one|2.0"),
        ("Old.|o", {"o": "old"}, "Old.|Old."),
        ("4|17.5|18|64|65|?", [18, 65], "under 18|under 18|18-64|18-64|65+|"),
        ("03-Sep|10-19|20-29|more than 70", [0, 20], "0-19|0-19|20+|20+"),
        ("0.1|0.5", [0.1, 0.5], "0.1-0.5|0.5+"),
        ("4|17.5|18|90", {"0-17": "child", "adult": ["18-64", "65+"]}, "child|child|adult|adult"),
        ("Female|Male", {"F": "Female"}, "Female|Male"),
    ],
)
def test_groups_join_rename_and_bin(cells, groups, expected):
    assert read("age", cells, groups).groups == expected.split("|")


@pytest.mark.parametrize(
    ("groups", "message"),
    [
        ({"age": {"child": "0-17"}}, "names no label of age"),
        ({"age": {"0-17": "child"}}, "no range holds the age '18'"),
        ({"age": {"0-18": "child", "18-64": "adult"}}, "two ranges hold the age '18'"),
        ({"age": [25]}, "'20-29' lies in two of them"),
        ({"age": [65, 18]}, "for age, write"),
        ({"age": {"a": [1], "b": [1.0]}}, "put into two groups"),
        ({"aeg": [18]}, "did you mean 'age'"),
        ({"F": "Female"}, "for F, write"),
    ],
)
def test_groups_that_cannot_be_meant_are_refused(tmp_path, groups, message):
    table = write_csv(tmp_path / "t.csv", [{"file": age, "age": age} for age in ("4", "18", "20-29")])
    with pytest.raises(InputError, match=message):
        listing_of(table, groups=groups)


def test_a_rule_that_names_no_label_is_noted():
    assert "'Souteast'" in read("race", "East|Southeast", {"Asian": ["East", "Souteast"]}).notes[0]


def test_groups_apply_to_a_named_set(home):
    data = data_of("portraits-small", groups={"tone": {"medium-dark": "darker"}})
    assert Catalog(home).groups(data, "tone") == ["darker", "medium-light"]


def test_a_doubt_stops_only_a_job_that_compares_that_attributes_groups(home, tmp_path):
    rows = [{"file": n, "gender": g, "age": n % 2, "caption": "x"} for n, g in enumerate(["F", "Female", "Male"])]
    catalog = Catalog(home, needs_files=False)
    data = data_of(write_csv(tmp_path / "t.csv", rows))

    def images(wants, **more):
        return catalog.images(data, "confirm", wants=wants, limit=None, max_rejected=0, **more)

    assert len(images(["age"])) == 3
    assert len(gendered_pairs(images(columns_of(catalog, data, flagged=False)), None).pairs) == 3
    for wants, also in ((["age*gender"], []), (["age"], ["gender"])):
        with pytest.raises(InputError, match="'F' beside 'Female'"):
            images(wants, also=also)


def test_a_clusters_name_changes_only_to_join_another(tmp_path):
    cells = ["7", "7.0", "8.0", "Ann", "ann\u200b", "unknown", "?"]
    table = write_csv(tmp_path / "t.csv", [{"file": n, "cluster": cell} for n, cell in enumerate(cells)])
    assert listing_of(table).rows["cluster"].to_pylist() == ["7", "7", "8.0", "ann", "ann", None, None]
