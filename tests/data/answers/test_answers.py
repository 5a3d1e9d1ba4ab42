"""The table of labels: what its cells mean, and that writing it again loses nothing."""

import json
import random

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from unskew.data.answers import Request, read_answers, write_requests
from unskew.data.formats import csv_tables
from unskew.data.http_download import public_name
from unskew.errors import InputError
from unskew.storage.paths import Place
from world import read_csv, write_csv

BOTH = ["gender", "age"]
ROWS = [
    {"file": "a.jpg", "gender": "Female", "age": "old", "sample": 7},
    {"file": "in\\b.jpg", "gender": " female", "age": None, "sample": None},
    {"file": "c.jpg", "gender": "Nobody", "age": None, "sample": 7},
    {"file": "d.jpg", "gender": "can't tell", "age": "?", "sample": None},
    {"file": "e.jpg", "gender": None, "age": "young", "sample": None},
    {"file": "f.jpg", "gender": "Female", "age": "several people who differ", "sample": None},
]


def table(folder, text, name="labels.csv"):
    (folder / name).write_text(text, encoding="utf-8")
    return Place(folder / name)


def as_workbook(file):
    book = openpyxl.Workbook()
    for cells in [list(ROWS[0]), *(list(row.values()) for row in ROWS)]:
        book.active.append(cells)
    book.save(file)


FORMS = {
    "plain.csv": lambda file: write_csv(file, ROWS),
    "semicolons.csv": lambda file: write_csv(file, ROWS, delimiter=";", quoting=1),
    "book.xlsx": as_workbook,
    "lines.jsonl": lambda file: file.write_text("\n".join(map(json.dumps, ROWS)).replace('"file"', '"ID"')),
    "list.json": lambda file: file.write_text(json.dumps(ROWS)),
    "vectors.parquet": lambda file: pq.write_table(pa.Table.from_pylist([row | {"v": [0.5]} for row in ROWS]), file),
}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_tells_a_group_from_no_group_and_from_no_answer(tmp_path, name):
    FORMS[name](tmp_path / name)
    answers = read_answers(Place(tmp_path / name), [*BOTH, "race"])
    assert answers.ids == ["a.jpg", "in/b.jpg", "c.jpg", "d.jpg", "e.jpg", "f.jpg"]
    assert answers.groups == {
        "gender": ["Female", "Female", "", "", None, "Female"],
        "age": ["old", None, "", "", "young", ""],
        "race": [None, None, "", None, None, None],
    }
    assert answers.sample_seed == 7
    assert "has no column 'race'" in answers.notes[-1]


def test_a_gap_that_a_program_filled_is_no_answer(tmp_path):
    cells = ["#N/A", "nan", "NA", "#REF!", "unlabelled", "unknown", "mixed"]
    path = table(tmp_path, "id,gender\n" + "".join(f"{row},{cell}\n" for row, cell in enumerate(cells)))
    answers = read_answers(path, ["gender"])
    assert answers.groups["gender"] == [None] * 5 + ["", ""]
    assert answers.sample_seed is None
    assert "5 rows say '#N/A' or" in answers.notes[-1]


def test_nobody_counts_under_an_attribute_that_is_not_asked_for_but_not_in_any_column(tmp_path):
    path = table(tmp_path, "file,gender,race,checked by\na,nobody,,\nb,male,,nobody\nc,male,Mixed,\n")
    assert read_answers(path, ["race"]).groups["race"] == ["", None, "Mixed"]


def test_rows_that_agree_are_joined(tmp_path):
    path = table(tmp_path, "file,gender,age,sample\na,,old,0.0\nb,male,,\na,female,,0\na,FEMALE,old,\nc,female,,\n")
    answers = read_answers(path, BOTH)
    assert (answers.ids, answers.sample_seed) == (["a", "b", "c"], 0)
    assert answers.groups == {"gender": ["female", "male", "female"], "age": ["old", None, None]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("file,gender\na,male\nb,male\na,female", r"line 4: 'a' has the gender 'female', but 'male' in .*line 2"),
        ("file,gender\na,male\na,nobody", r"line 3: 'a' has the gender 'nobody'"),
        ("file,gender\na,Female\nb,F", r"line 3: gender has 'F' beside 'Female'.*spell them alike in the table"),
        ("file,gender\na,male\nb,nobdy", r"line 3: is the gender 'nobdy' meant to be 'nobody'"),
        ("file,age\na,2024-01-05\nb,2024-01-05", r"line 2: a spreadsheet probably turned the age .* into a date"),
        ("file,gender\n1.23457E+17,male", r"line 2: a spreadsheet probably rounded a long id"),
        ("file,gender\na,male\n,male", r"line 3: 'file' is empty"),
        ("file,gender,sample\na,male,1\nb,male,2", r"line 3: 'sample' says '2'"),
        ("file,gender,sample\na,male,yes", r"line 2: 'sample' says 'yes'"),
        ("name,gender\na,male", r"needs a header row with a 'file' or 'id'"),
    ],
)
def test_a_doubtful_table_is_refused_by_line(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read_answers(table(tmp_path, text), BOTH)


def test_a_new_table_asks_for_everything_in_the_order_given(tmp_path):
    out = tmp_path / "new" / "labels.csv"
    sheet = write_requests(Place(out), ["b", "a", "b"], BOTH, {"a"}, 0, [])
    assert out.read_text() == "file,gender,age,sample\nb,,,\na,,,0\n"
    assert sheet.rows == [["b", "", "", ""], ["a", "", "", "0"]]
    assert sheet.requests == [Request("b", 0, BOTH), Request("a", 1, BOTH)]


def test_writing_again_keeps_every_row_answer_and_column(tmp_path):
    out = table(tmp_path, 'ID;Gender;Notes;;\nz;male;"two\nlines, here";x;\na;;-1.5;;\nz;male;again;;\nn;nobody;;;\n')
    other = table(tmp_path, "file,age,gender,notes\nq,old,,=1+1\na,young,female,\nz,,MALE,third\n", "other.csv")
    for _ in range(2):
        sheet = write_requests(out, ["new", "a", "n", "z"], BOTH, ["a", "new"], 5, [other, out])
        assert [list(row.values()) for row in read_csv(out.local)] == sheet.rows
        assert sheet.header == ["file", "gender", "notes", "unnamed 4", "age", "sample"]
        assert sheet.rows == [
            ["z", "male", "two\nlines, here", "x", "", ""],
            ["a", "female", "-1.5", "", "young", "5"],
            ["z", "male", "again", "", "", ""],
            ["n", "nobody", "", "", "", ""],
            ["q", "", "'=1+1", "", "old", ""],
            ["z", "MALE", "third", "", "", ""],
            ["new", "", "", "", "", "5"],
        ]
        assert sheet.requests == [Request("z", 0, ["age"]), Request("new", 6, BOTH)]


def test_a_table_has_one_sample(tmp_path):
    out = table(tmp_path, "file,gender,sample\na,male,1\nb,female,\n")

    def marks(sample, seed):
        return [row[-1] for row in write_requests(out, ["a", "b"], ["gender"], sample, seed, []).rows]

    assert marks([], 2) == ["1", ""]
    assert marks(["b"], 1) == ["1", "1"]
    assert marks(["b"], 2) == ["", "2"]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("labels.csv", "query,rank,id\na doctor,1,a\n", "not a table of labels"),
        ("labels.csv", "my shopping list\n", "needs a header row.*It was not changed"),
        ("labels.csv", "file,gender\na,female\n", r"other.csv, line 2: 'a' has the gender 'male', but 'female' in"),
        ("labels.xlsx", "anything", "should end in .csv"),
    ],
)
def test_nothing_is_overwritten_that_would_be_lost(tmp_path, name, text, message):
    out = table(tmp_path, text, name)
    with pytest.raises(InputError, match=message):
        write_requests(out, ["b"], ["gender"], [], 0, [table(tmp_path, "file,gender\na,male\n", "other.csv")])
    assert out.local.read_text() == text


def test_ids_stay_text_in_a_spreadsheet_and_come_back_as_they_were(tmp_path):
    marked = ["=1+1", "+a", "-5", "@b", "007", "1e5", "1.10", "3-9", "MAR1", "true", "123456789012", "'007", "''=x"]
    plain = ["7", "12345678901", "007.jpg", "'tis.jpg", 'a "b", c.jpg', "é.png", public_name("https://h/a?key=1")]
    out = Place(tmp_path / "labels.csv")
    for _ in range(2):
        sheet = write_requests(out, marked + plain, ["gender"], marked, 2**40, [])
        assert [row[0] for row in sheet.rows] == [f"'{image}" for image in marked] + plain
        answers = read_answers(out, ["gender"])
        assert (answers.ids, answers.sample_seed) == (marked + plain, 2**40)


def test_a_urls_secret_is_not_written(tmp_path):
    url = "https://me:secret@host/a.jpg?key=secret"
    out = Place(tmp_path / "labels.csv")
    sheet = write_requests(
        out, [public_name(url)], ["gender"], [], 0, [table(tmp_path, f"url,gender\n{url},f", "a.csv")]
    )
    assert (sheet.rows, sheet.requests) == ([[public_name(url), "f", ""]], [])
    assert "secret" not in out.local.read_text()


def test_the_quick_way_through_a_csv_file_gives_what_the_careful_one_does(tmp_path, monkeypatch):
    def read(path):
        try:
            return csv_tables.read_table(path, ["file"])
        except InputError as error:
            return str(error)

    rng = random.Random(0)
    cells = ["a.jpg", " b ", "7", "male"] * 8 + ["", "File", "gender", "```", "---", "x,y"]
    cells += ['"q"', ' "q, ""r"""', '"q" ', 'q"r', '"open', '"two\nlines"', '""']
    paths = []
    for number in range(600):
        header = rng.choice(["file,gender", "gender,file", "title\n\nfile,,gender", "file", "file,a,a"])
        width = header.count(",") + 1
        lines = [",".join(rng.choices(cells, k=width)) for _ in range(rng.randrange(4))]
        extra = rng.choice(["", "", "\n", "\n\n", "\nFile,Gender", "\n,"])
        paths.append(table(tmp_path, "\n".join([header, *lines]) + extra, f"{number}.csv"))

    quick_way = csv_tables._regular_table
    results = []
    monkeypatch.setattr(csv_tables, "_regular_table", lambda *given: results.append(quick_way(*given)) or results[-1])
    quick = list(map(read, paths))
    assert sum(result is not None for result in results) > 60
    monkeypatch.setattr(csv_tables, "_regular_table", lambda *given: None)
    assert quick == list(map(read, paths))
