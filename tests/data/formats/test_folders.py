"""A folder is a folder per class only when nothing in it says otherwise."""

import numpy as np
import pytest

from helpers import listing_of
from layouts import items_of, put, write_img2dataset
from unskew import InputError
from world import touch


def labels_of(root, **settings):
    return listing_of(root, **settings).labels.to_pydict()


@pytest.mark.parametrize(
    "names", [("train", "test"), ("train2017", "val2017"), ("seg_train", "seg_test"), ("Training", "eval")]
)
def test_folders_named_for_splits_are_no_classes(tmp_path, names):
    touch(tmp_path, *(f"data/{name}/1.jpg" for name in names))
    listing = listing_of(tmp_path)
    assert sorted(listing.rows["part"].to_pylist()) == ["confirm", "train"]
    assert listing.labels.column_names == []


@pytest.mark.parametrize("names", [["bus", "train"], ["test_pilot", "train_driver"], ["beaker", "test_tube", "train"]])
def test_a_splits_word_in_a_name_makes_no_split(tmp_path, names):
    touch(tmp_path, *(f"{name}/1.jpg" for name in names))
    assert labels_of(tmp_path) == {"label": names}
    put(tmp_path / "metadata.csv", "\n".join(["file_name", *(f"{name}/1.jpg" for name in names)]))
    assert listing_of(tmp_path).rows["part"].null_count == len(names)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("credits.csv", "file,author\ncat/1.jpg,Ann\n"),
        ("duplicates.csv", "cat/1.jpg,dog/3.jpg\n"),
        ("metadata.csv", "key,value\nyear,2024\n"),
        ("sample_submission.csv", "file,label\ncat/1.jpg,cat\ncat/2.jpg,cat\ndog/3.jpg,cat\n"),
        ("cat/1.json", '{"label": "tabby"}'),
        ("cat/1.txt", "café".encode("cp1252")),
    ],
)
def test_a_stray_file_does_not_take_over_a_folder_per_class(tmp_path, name, text):
    touch(tmp_path, "cat/1.jpg", "cat/2.jpg", "dog/3.jpg", "dog/4.jpg")
    put(tmp_path / name, text)
    assert labels_of(tmp_path) == {"label": ["cat", "cat", "dog", "dog"]}


def test_a_table_that_contradicts_the_folders_is_refused(tmp_path):
    touch(tmp_path, "cat/1.jpg", "dog/2.jpg")
    put(tmp_path / "t.csv", "file,label\ncat/1.jpg,dog\ndog/2.jpg,dog\n")
    with pytest.raises(InputError, match="line 2: the label is 'dog', and the folder 'cat'"):
        listing_of(tmp_path)


def test_a_table_is_found_below_the_top_by_bare_ids_and_read_once(tmp_path):
    touch(tmp_path, "set/part_a/ISIC_1.jpg", "set/part_b/ISIC_2.jpg")
    for folder in ("", "set"):
        put(tmp_path / folder / "about.csv", "image_id,sex\nISIC_1,male\nISIC_2,female\n")
    assert labels_of(tmp_path) == {"sex": ["male", "female"]}


def test_img2datasets_splits_by_a_glob_and_a_caption_of_several_lines(tmp_path):
    for split in ("train", "val"):
        items = [item._replace(caption="one\ntwo") for item in items_of(np.random.default_rng(0), 2)]
        write_img2dataset(tmp_path / split, items)
    rows = listing_of(tmp_path / "*/*.parquet").rows
    assert rows["part"].to_pylist() == ["train", "train", "confirm", "confirm"]
    assert rows["captions"].to_pylist() == [["one two"]] * 4


def test_files_that_name_no_image_leave_the_classes_alone(tmp_path):
    touch(tmp_path, "cat/1.jpg", "dog/2.jpg")
    put(tmp_path / "scores.csv", "file,score\nrun.log,3\n")
    put(tmp_path / "checksums.txt", "ab12  cat/1.jpg\n")
    put(tmp_path / "cat/1.txt", "0 0.5 0.5 0.2 0.1\n")
    listing = listing_of(tmp_path)
    assert (listing.labels.to_pydict(), listing.captioned) == ({"label": ["cat", "dog"]}, False)


@pytest.mark.parametrize(
    ("folders", "classes"), [(("cat", "dog"), ["label"]), (("20-29", "30-39"), ["label"]), (("part-1", "part-2"), [])]
)
def test_beside_captions_numbered_folders_are_shards(tmp_path, folders, classes):
    for folder in folders:
        touch(tmp_path, f"{folder}/1.jpg")
        put(tmp_path / folder / "1.jpg.txt", "one\r\ntwo\r\n")
    listing = listing_of(tmp_path)
    assert (listing.labels.column_names, listing.rows["captions"].to_pylist()) == (classes, [["one", "two"]] * 2)


def test_a_damaged_file_beside_an_image_is_named(tmp_path):
    touch(tmp_path, "1.jpg")
    put(tmp_path / "1.json", '{"gender": ')
    with pytest.raises(InputError, match=r"1\.json cannot be read"):
        listing_of(tmp_path)


def test_a_table_about_the_images_is_never_passed_over(tmp_path):
    touch(tmp_path, "a/1.jpg", "b/2.jpg", "b/3.jpg")
    put(tmp_path / "people.csv", "photo,gender\na/1.jpg,Male\nb/2.jpg,Female\n")
    with pytest.raises(InputError, match=r"people\.csv needs a header.*--column"):
        listing_of(tmp_path)
    listing = listing_of(tmp_path, columns={"file": "photo"})
    assert listing.labels.to_pydict() == {"gender": ["Male", "Female"]}
    assert "left out 1 images that people.csv does not list, such as b/3.jpg" in listing.notes[0].text

    put(tmp_path / "boxes.csv", "file,x\na/1.jpg,4\n")
    put(tmp_path / "people.csv", "file,gender\na/1.jpg,Male\nb/2.jpg,Female\n")
    with pytest.raises(InputError, match=r"several tables.*boxes\.csv, people\.csv.*\{label\}/\*\*/\*"):
        listing_of(tmp_path)
    assert labels_of(tmp_path, pattern="{label}/**/*") == {"label": ["a", "b", "b"]}


def test_a_metadata_file_that_is_named_alone_stays_unsplit_and_other_tables_keep_their_text(tmp_path):
    for name in ("metadata.csv", "labels.csv"):
        put(tmp_path / "test" / name, "file_name,text\n1.jpg,hello\n")
    metadata = listing_of(tmp_path / "test/metadata.csv")
    assert (metadata.rows["part"].to_pylist(), metadata.captioned) == ([None], True)
    assert labels_of(tmp_path / "test/labels.csv") == {"text": ["hello"]}


def test_tables_are_splits_only_if_one_is_for_learning(tmp_path):
    for name in ("dev", "sales"):
        put(tmp_path / f"{name}.csv", f"file\n{name}.jpg\n")
    assert listing_of(tmp_path / "*.csv").rows["part"].to_pylist() == [None, None]
    put(tmp_path / "train.csv", "file\n1.jpg\n")
    with pytest.raises(InputError, match=r"sales\.csv, line 2 .* names no split"):
        listing_of(tmp_path / "*.csv")


def test_a_pattern_reads_folders_and_names(tmp_path):
    names = ["white_man.png", "white_man1.png", "white_non_binary.PNG", "east_asian_man.png", "cover.png"]
    touch(tmp_path, *(f"jobs/kitchen/{name}" for name in names))
    listing = listing_of(tmp_path, pattern="{topic}/{cluster}/{race}_{gender}.png")
    assert listing.labels.to_pydict() == {
        "topic": [None, "jobs", "jobs", "jobs", "jobs"],
        "race": [None, "east_asian", "white", "white", "white"],
        "gender": [None, "man", "man", "man", "non_binary"],
    }
    assert listing.rows["cluster"].to_pylist() == [None] + ["kitchen"] * 4
    assert "1 images do not fit the pattern" in listing.notes[0].text
    assert "'man1' as 'man'" in listing.notes[1].text


@pytest.mark.parametrize(
    ("pattern", "name", "gender"),
    [
        ("{gender}*", "a/b/woman12.jpg", "woman"),
        ("*_{gender}_*.jpg", "7_woman_2020_05.jpg", None),
        ("{gender}*", "non-binary (2).jpg", "non-binary"),
        ("{}_{gender}", "7_woman.jpeg", "woman"),
        ("**/{gender}/*", "a/b/woman/1.jpg", "woman"),
        (".\\{Gender}\\*.JPG", "woman/1.jpg", "woman"),
    ],
)
def test_the_forms_of_a_pattern(tmp_path, pattern, name, gender):
    touch(tmp_path, name)
    if gender:
        assert labels_of(tmp_path, pattern=pattern) == {"gender": [gender]}
    else:
        with pytest.raises(InputError, match="as woman, or as 2020; make the pattern more exact"):
            listing_of(tmp_path, pattern=pattern)


@pytest.mark.parametrize(
    ("pattern", "message"),
    [
        ("*.jpg", "should name each of its columns once"),
        ("{a}_{a}", "should name each of its columns once"),
        ("{a}{b}", "a character between two fields"),
        ("{a", "should be as in"),
        ("{a}/{b}/{c}.jpg", "fits no image's name, such as 'x/1.jpg'"),
    ],
)
def test_a_pattern_that_cannot_be_used(tmp_path, pattern, message):
    touch(tmp_path, "x/1.jpg")
    with pytest.raises(InputError, match=message):
        listing_of(tmp_path, pattern=pattern)


def test_a_wildcard_swallows_no_part_of_a_label(tmp_path):
    touch(tmp_path, "white_man_1.png", "native_hawaiian_nonbinary_2.png")
    with pytest.raises(InputError, match=r"native_hawaiian_nonbinary_2\.png fits the pattern"):
        listing_of(tmp_path, pattern="{race}_{gender}_*.png")


def test_a_pattern_leaves_training_folders_out_of_confirm_and_adds_to_a_table(tmp_path):
    touch(tmp_path, "train/man_1.jpg", "test/woman_2.jpg")
    assert listing_of(tmp_path, pattern="{gender}_*").rows["part"].to_pylist() == ["confirm", "train"]
    table = put(tmp_path / "t.csv", "file,age\ntrain/man_1.jpg,old\n")
    assert labels_of(table, pattern="{gender}_*") == {"age": ["old"], "gender": ["man"]}
