"""A table whose images lie in a folder that it does not mention."""

import pytest

from helpers import data_of
from layouts import put
from unskew import InputError
from unskew.data.catalog import Catalog

NAMES = ["1.jpg", "2.jpg", "3.jpg"]


def images_of(home, table, *folders, needs_files=True):
    put(table, "\n".join(["file", *NAMES]))
    for folder in folders:
        for name in NAMES:
            put(folder / name, str(folder / name))
    return Catalog(home, needs_files=needs_files).images(
        data_of(table), "confirm", wants=[], limit=None, max_rejected=0
    )


@pytest.mark.parametrize(
    ("table", "folders"),
    [("t.csv", ["data/Images"]), ("annotations/t.csv", ["imgs_1"]), ("val.csv", ["valid", "train"])],
)
def test_they_are_found_below_the_table_or_beside_its_folder(home, tmp_path, table, folders):
    paths = [tmp_path / "set" / folder for folder in folders]
    images = images_of(home, tmp_path / "set" / table, *paths)
    assert sorted(images.column("path")) == [str(paths[0] / name) for name in NAMES]


def test_each_splits_table_takes_its_own_folder(home, tmp_path):
    for split in ("train", "val"):
        put(tmp_path / f"{split}.csv", "file\n0.jpg")
        put(tmp_path / split / "0.jpg", split)
    rows = Catalog(home).listing(data_of(tmp_path / "*.csv")).rows
    assert rows["path"].to_pylist() == [str(tmp_path / split / "0.jpg") for split in ("train", "val")]


@pytest.mark.parametrize(
    ("table", "folders"),
    [
        ("t.csv", ["a", "b"]),
        ("t.csv", ["masks"]),
        ("mine/t.csv", ["images"]),
        ("mine/t.csv", [""]),
        ("test.csv", ["train"]),
    ],
)
def test_a_folder_that_may_hold_other_images_is_only_named(home, tmp_path, table, folders):
    paths = [tmp_path / "set" / folder for folder in folders]
    with pytest.raises(InputError, match=f"lie in {', '.join(map(str, paths))}, so .*--images") as refusal:
        images_of(home, tmp_path / "set" / table, *paths)
    assert "max_rejected" not in str(refusal.value)


def test_with_stored_embeddings_the_items_stay_names(home, tmp_path):
    without = images_of(home, tmp_path / "set/t.csv", needs_files=False)
    beside = images_of(home, tmp_path / "set/t.csv", tmp_path / "set/photos", needs_files=False)
    assert beside.column("hash") == without.column("hash")
