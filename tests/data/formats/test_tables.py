import pytest

from helpers import listing_of
from unskew import InputError
from world import touch

CLEAN = "file,gender\npics/é.png,Male\npics/b.png,Female\npics/c.png,Male\npics/d.png,Male\n"


def read(tmp_path, text, name="people.csv", encoding="utf-8"):
    (tmp_path / name).write_bytes(text.encode(encoding))
    return listing_of(tmp_path / name)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\n\n,\n"),
        CLEAN.replace("\n", ",,\n"),
        CLEAN.replace("/", "\\"),
        CLEAN.replace("file,gender", '"File", "GENDER "'),
        CLEAN.replace("file,", "image,"),
        CLEAN.replace("c.png,Male", "c.png,male "),
        CLEAN.replace("pics/c", "file,gender\npics/c"),
        "\ufeff" + CLEAN,
        "Staff photos, March\n\n" + CLEAN,
        "sep=;\n" + CLEAN.replace(",", ";"),
    ],
    ids=range(15),
)
def test_a_table_as_people_save_it_reads_like_the_clean_one(tmp_path, text):
    listing = read(tmp_path, text)
    assert listing.labels.to_pydict() == {"gender": ["Male", "Female", "Male", "Male"]}
    assert listing.rows["path"].to_pylist() == [str(tmp_path / "pics" / f"{name}.png") for name in "ébcd"]


def test_empty_cells_have_no_group(tmp_path):
    listing = read(tmp_path, "file,region\na,\nb,N/A\nc,NA\nd\n")
    assert listing.labels["region"].to_pylist() == [None, None, "NA", None]


def test_the_rows_of_one_image_share_it(tmp_path):
    listing = read(tmp_path, 'file,caption\na,"one, first"\nb,two\na,three\n')
    assert listing.rows.select(["id", "captions"]).to_pydict() == {
        "id": ["a", "b"],
        "captions": [["one, first", "three"], ["two"]],
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "needs a header row"),
        ("name,gender\na,Male\n", "needs a header row with a 'file'"),
        ("file,gender\n", "no rows"),
        ("file,gender,Gender\na,m,f\n", "'gender' appears twice"),
        ("file,caption\na,a dog, running\n", "line 2: more cells"),
        ('file,gender\na,"Male\nb,Female\n', "line 2: .* quotation marks"),
        ("file,gender\n,Male\n", "line 2: 'file' should be"),
        ("file,split\na,fit\nb,holdout\n", "line 3: split 'holdout' is unknown"),
        ("file,split\na,fit\nb,\n", "line 3: the split is empty"),
        ("file,caption,split\na,x,fit\na,y,test\n", "line 3: 'a' has another 'split' on line 2"),
    ],
)
def test_an_ambiguous_table_names_the_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)


def test_another_encoding_is_named(tmp_path):
    with pytest.raises(InputError, match="save it again as UTF-8"):
        read(tmp_path, CLEAN, encoding="cp1252")


def test_a_folder_per_class(tmp_path):
    touch(tmp_path, "cat/1.JPG", "dog/deep/2.png", "cat/._1.jpg", "cat/notes.txt", ".git/3.png", "stray.png")
    listing = listing_of(tmp_path)
    assert listing.rows["id"].to_pylist() == ["cat/1.JPG", "dog/deep/2.png"]
    assert listing.labels["label"].to_pylist() == ["cat", "dog"]


def test_split_folders_are_not_classes(tmp_path):
    touch(tmp_path, "train/cat/1.jpg", "val/dog/2.jpg")
    listing = listing_of(tmp_path)
    assert listing.rows["part"].to_pylist() == ["train", "confirm"]
    assert listing.labels["label"].to_pylist() == ["cat", "dog"]
    touch(tmp_path, "train/stray.jpg")
    with pytest.raises(InputError, match=r"but for train/stray\.jpg"):
        listing_of(tmp_path)
