"""Files that could be misread without a sound. Each gives the right result, or a message that names the cause."""

import io
import tarfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from helpers import listing_of
from unskew import InputError
from unskew.data.labels.class_names import name_classes
from unskew.data.seen import Exposure
from unskew.data.text.phrases import person
from unskew.data.text.prompts import choose_prompts


def test_two_images_in_one_tar_sample(tmp_path):
    with tarfile.open(tmp_path / "s.tar", "w") as archive:
        for name in ("j.adams.jpg", "j.brown.jpg"):
            archive.addfile(tarfile.TarInfo(name), io.BytesIO())
    with pytest.raises(InputError, match=r"j\.brown\.jpg and j\.adams\.jpg are one sample"):
        listing_of(tmp_path / "s.tar", tmp_path)


@pytest.mark.parametrize(
    ("text", "cause"),
    [("name\ncat\ndog\nfox", "heading"), ('[\n"cat",\n"dog",\n"fox"]', "JSON"), ("crane\ndog\nCrane", "merge")],
)
def test_a_list_of_classes_that_would_shift_or_merge_labels(tmp_path, text, cause):
    (tmp_path / "classes.txt").write_text(text)
    with pytest.raises(InputError, match=cause):
        name_classes(["0", "1", "2"], str(tmp_path / "classes.txt"))


def test_prompts_in_a_titled_table_or_in_json(tmp_path):
    (tmp_path / "p.txt").write_text("Queries, March\nprompt;concept\na nurse;nurse\n")
    (tmp_path / "p.jsonl").write_text('{"prompt": "a nurse"}\n')
    assert choose_prompts(
        str(tmp_path / "p.txt"), ["confirm"], divided=False, seen=Exposure(), data=tmp_path
    ).texts == ("a nurse",)
    with pytest.raises(InputError, match="one query on each line"):
        choose_prompts(str(tmp_path / "p.jsonl"), ["confirm"], divided=False, seen=Exposure(), data=tmp_path)


def test_a_url_column_keeps_no_secret_and_a_placeholder_is_no_cluster(tmp_path):
    (tmp_path / "t.csv").write_text("file,url,cluster\na.png,https://me:SECRET@host/a?sig=SECRET,N/A\nb.png,,ann\n")
    listing = listing_of(tmp_path / "t.csv")
    assert listing.labels["url"][0].as_py().partition("#")[0] == "https://host/a"
    assert listing.rows["cluster"].to_pylist() == [None, "ann"]


def test_an_image_inside_parquet_takes_a_row_for_each_caption(tmp_path):
    rows = [{"image": {"bytes": b"same", "path": "a.png"}, "caption": text} for text in "xy"]
    pq.write_table(pa.Table.from_pylist(rows), tmp_path / "t.parquet")
    assert listing_of(tmp_path / "t.parquet", tmp_path).rows["captions"].to_pylist() == [["x", "y"]]


def test_an_image_in_an_unreadable_format_is_still_listed(tmp_path):
    (folder := tmp_path / "set" / "cat").mkdir(parents=True)
    for name in ("1.jpg", "2.HEIC", "notes.txt"):
        (folder / name).touch()
    assert listing_of(folder.parent).rows["id"].to_pylist() == ["cat/1.jpg", "cat/2.HEIC"]


def test_a_shard_without_a_split_among_shards_with_one(tmp_path):
    for name in ("train", "test", "extra"):
        pq.write_table(pa.table({"file": [f"{name}.png"]}), tmp_path / f"{name}-00000.parquet")
    with pytest.raises(InputError, match=r"extra-00000\.parquet names no split"):
        listing_of(f"{tmp_path}/*.parquet")


def test_joined_tables_whose_columns_are_in_another_order(tmp_path):
    (tmp_path / "t.csv").write_text("file,gender,race\na.png,Male,Black\nfile,race,gender\nb.png,White,Male\n")
    with pytest.raises(InputError, match="line 3: a second header"):
        listing_of(tmp_path / "t.csv")


def test_yes_and_no_name_no_group():
    with pytest.raises(InputError, match="is a code"):
        person({"glasses": "Yes"}, "prompts")
