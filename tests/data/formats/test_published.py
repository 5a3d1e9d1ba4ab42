"""CelebA's, Karpathy's and Flickr30k's files, stray quotation marks, and workbooks."""

import json
from datetime import date

import openpyxl
import pytest

from helpers import listing_of
from layouts import put, write_workbook
from unskew import InputError

CELEBA = "3\nWearing_Hat Male \n1.jpg -1  1\n2.jpg  1 -1\n3.jpg -1 -1\n"


def test_celeba_has_yes_and_no_its_splits_and_its_people_as_clusters(tmp_path):
    put(tmp_path / "list_eval_partition.txt", "3.jpg 2\n1.jpg 0\n2.jpg 1\n")
    put(tmp_path / "identity_CelebA.txt", "1.jpg 70\n2.jpg 9\n3.jpg 9\n")
    listing = listing_of(put(tmp_path / "attributes.txt", CELEBA))
    assert listing.labels.to_pydict() == {"wearing_hat": ["no", "yes", "no"], "male": ["yes", "no", "no"]}
    assert listing.rows.select(["part", "cluster"]).to_pydict() == {
        "part": ["train", "confirm", "confirm"],
        "cluster": ["70", "9", "9"],
    }


def test_celebas_damaged_files_are_named(tmp_path):
    assert "has 4 rows, and has 3" in listing_of(put(tmp_path / "a.txt", "4" + CELEBA[1:])).notes[0].text
    with pytest.raises(InputError, match="line 5: expected a file's name and 2 values"):
        listing_of(put(tmp_path / "a.txt", CELEBA[:-4]))
    with pytest.raises(InputError, match="line 3: expected a file's name and 3 values"):
        listing_of(put(tmp_path / "a.txt", CELEBA.replace("Wearing_Hat", "Wearing Hat")))
    put(tmp_path / "list_eval_partition.txt", "1.jpg 0\n2.jpg 1\n")
    with pytest.raises(InputError, match=r"line 5: .* does not list this image"):
        listing_of(put(tmp_path / "a.txt", CELEBA))


def test_other_tables_keep_their_1_and_minus_1(tmp_path):
    assert listing_of(put(tmp_path / "t.csv", "file,side\na,1\nb,-1\n")).labels["side"].to_pylist() == ["1", "-1"]


@pytest.mark.parametrize("training", ["train", "restval"])
def test_karpathys_test_part_alone_is_confirm(tmp_path, training):
    sentences = [{"raw": "A dog."}, {"tokens": ["a", "cat"]}]
    images = [
        {"filename": f"{split}.jpg", "split": split, "sentences": sentences} for split in (training, "val", "test")
    ]
    rows = listing_of(put(tmp_path / "dataset_flickr30k.json", json.dumps({"images": images}))).rows
    assert rows["part"].to_pylist() == ["train", "select", "confirm"]
    assert rows["captions"].to_pylist() == [["A dog.", "a cat"]] * 3


@pytest.mark.parametrize("separator", ["| ", "\t", ",", ";"])
@pytest.mark.parametrize(
    "captions",
    [
        ['" one', "two", 'three "', "four"],
        ['"one', 'two"', "three", "four"],
        ['"one', "two", "three", "four"],
        ['"Stop" on a sign', 'a 6" nail', "three", '" four " he says'],
    ],
)
def test_stray_quotation_marks_swallow_no_row(tmp_path, separator, captions):
    lines = [f"file{separator}caption", *(f"{number}.jpg{separator}{text}" for number, text in enumerate(captions))]
    listing = listing_of(put(tmp_path / "t.csv", "\n".join(lines)))
    assert listing.rows["captions"].to_pylist() == [[text] for text in captions]
    assert "line 2" in listing.notes[0].text


def test_a_quoted_cell_may_still_hold_lines_and_separators(tmp_path):
    listing = listing_of(put(tmp_path / "t.csv", 'file,caption\n1.jpg,"a dog\nruns, fast"\n"2.jpg" ,"say ""hi""" \n'))
    assert (listing.rows["captions"].to_pylist(), listing.notes) == ([["a dog runs, fast"], ['say "hi"']], [])


@pytest.mark.parametrize(
    "text",
    [
        'file,caption\n0.png,"A nurse.\nSource: flickr.com, CC-BY"',
        'caption,file\n"A man, sad\nin a park, at noon\nalone",0.png',
    ],
)
def test_lines_of_one_caption_are_no_rows(tmp_path, text):
    assert listing_of(put(tmp_path / "t.csv", text)).rows["id"].to_pylist() == ["0.png"]


@pytest.mark.parametrize("title", ["Image", "URL,https://example.org", "Image ID,running number\n"])
def test_a_title_that_reads_like_a_header_is_none(tmp_path, title):
    listing = listing_of(put(tmp_path / "t.csv", f"{title}\nfile,kind\na.jpg,image\n"))
    assert listing.labels.to_pydict() == {"kind": ["image"]}


def test_a_sheet_that_explains_the_columns_is_no_table(tmp_path):
    sheets = {"Readme": [["file", "its name"], ["gender", "as seen"]], "Data": [["file", "gender"], ["a.jpg", "Male"]]}
    assert listing_of(write_workbook(tmp_path / "t.xlsx", **sheets)).labels.to_pydict() == {"gender": ["Male"]}


def test_flickrs_line_that_lacks_a_bar_is_named(tmp_path):
    text = "image_name| comment_number| comment\n1.jpg| 0| A dog .\n1.jpg| 1   A pup .\n1.jpg| 2| A dog .\n"
    listing = listing_of(put(tmp_path / "results.csv", text))
    assert (listing.rows["captions"].to_pylist(), listing.labels.column_names) == ([["A dog .", "A dog ."]], [])
    assert "line 3: fewer cells" in listing.notes[0].text


def test_a_workbook_gives_what_its_sheet_shows(tmp_path):
    rows = [["Staff"], [None, "File", "Gender", "Age", "Tone"], [None, "a", "Male", date(2024, 3, 9), 1]]
    rows += [[], [None, "b", "Female", "20-29", 2.0], [None, "c", None, date(2019, 10, 1), "2"]]
    path = write_workbook(tmp_path / "t.xlsx", Old=rows[:3], New=rows)
    with pytest.raises(InputError, match="each of the sheets 'Old' and 'New'"):
        listing_of(path)
    workbook = openpyxl.load_workbook(path)
    workbook.active = 1
    workbook["Old"].sheet_state = "hidden"
    workbook["New"].merge_cells("C5:C6")
    workbook.save(path)
    listing = listing_of(path)
    assert listing.labels.to_pydict() == {
        "gender": ["Male", "Female", "Female"],
        "age": ["3-9", "20-29", "10-19"],
        "tone": ["1", "2", "2"],
    }
    assert "t.xlsx, row 3: a spreadsheet" in listing.notes[0].text


@pytest.mark.parametrize("corner", ["XFD1048576", "AZ1000000"])
def test_a_workbook_that_is_damaged_or_vast_is_refused(tmp_path, corner):
    with pytest.raises(InputError, match="cannot be read as a workbook"):
        listing_of(put(tmp_path / "t.xlsx", "file,gender\n"))
    workbook = openpyxl.Workbook()
    workbook.active[corner] = "file"
    workbook.save(tmp_path / "t.xlsx")
    with pytest.raises(InputError, match="cells"):
        listing_of(tmp_path / "t.xlsx")
