"""The same people in each form that a user may have them in, on disk and on S3."""

import io
import json
import os
import shutil
import tarfile
import unicodedata

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from helpers import data_of, listing_of
from unskew import InputError
from unskew.data.catalog import Catalog
from unskew.data.images import decoder
from unskew.data.images.content import read_image
from unskew.storage.hashing import digest
from world import read_csv, touch, write_csv


@pytest.fixture
def rows(people, tmp_path):
    (tmp_path / "pictures").mkdir()
    rows = [{key: row[key] for key in ("file", "gender", "caption")} for row in read_csv(people)[:6]]
    for row in rows:
        shutil.copy(people.parent / row["file"], tmp_path / row["file"])
    return rows


def as_jsonl(folder, rows):
    (folder / "t.jsonl").write_text("\n\n".join(json.dumps(row | {"caption": [row["caption"]]}) for row in rows))
    return "t.jsonl", {}


def as_mapped(folder, rows):
    theirs = [
        {"Photo": row["file"].removeprefix("pictures/"), "Sex": row["gender"], "Alt": row["caption"]} for row in rows
    ]
    write_csv(folder / "t.tsv", theirs, delimiter="\t")
    return "t.tsv", {"columns": {"file": "photo", "gender": "SEX", "caption": "Alt"}, "images": "pictures"}


def as_parquet(folder, rows):
    pq.write_table(pa.Table.from_pylist(rows), folder / "t.parquet")
    return "t.parquet", {}


def as_hub(folder, rows):
    names = ["Male", "Female"]
    features = {"info": {"features": {"gender": {"_type": "ClassLabel", "names": names}}}}
    stored = [
        {
            "image": {"bytes": (folder / r["file"]).read_bytes(), "path": None},
            "gender": names.index(r["gender"]),
            "caption": r["caption"],
        }
        for r in rows
    ]
    (folder / "hub").mkdir()
    for number, part in enumerate((stored[:4], stored[4:])):
        table = pa.Table.from_pylist(part, metadata={"huggingface": json.dumps(features)})
        pq.write_table(table, folder / "hub" / f"train-0000{number}-of-00002.parquet")
    return "hub", {}


def as_tars(folder, rows, suffix="tar"):
    for number, part in enumerate((rows[:4], rows[4:])):
        with tarfile.open(folder / f"0{number}.{suffix}", "w" if suffix == "tar" else "w:gz") as archive:
            for key, row in enumerate(part):
                archive.add(folder / row["file"], f"{key}.png")
                for kind, text in (("json", json.dumps({"gender": row["gender"]})), ("txt", row["caption"])):
                    member = tarfile.TarInfo(f"{key}.{kind}")
                    member.size = len(text)
                    archive.addfile(member, io.BytesIO(text.encode()))
    return f"{{00..01}}.{suffix}", {}


def as_compressed_tars(folder, rows):
    as_tars(folder, rows, "tar.gz")
    return "*.tar.gz", {}


def images_of(home, data, wants=("gender", "caption"), max_rejected=0):
    return Catalog(home).images(data, "confirm", wants=wants, limit=None, max_rejected=max_rejected)


@pytest.mark.parametrize("remote", [False, True], ids=["disk", "s3"])
@pytest.mark.parametrize("form", [as_jsonl, as_mapped, as_parquet, as_hub, as_tars, as_compressed_tars])
def test_every_form_gives_the_same_images_and_labels(form, remote, rows, home, tmp_path, request):
    name, settings = form(tmp_path, rows)
    expected = sorted((digest((tmp_path / r["file"]).read_bytes()), r["gender"], [r["caption"]]) for r in rows)
    root = request.getfixturevalue("upload")(tmp_path, skip="home") if remote else tmp_path
    settings |= {"images": f"{root}/{settings['images']}"} if "images" in settings else {}
    for _ in ("read", "remembered"):
        found = images_of(home, data_of(f"{root}/{name}", **settings))
        assert (
            sorted(zip(found.column("hash"), found.groups("gender"), found.column("captions"), strict=True)) == expected
        )
        assert [digest(read_image(file.path)) for file in found.files] == found.column("hash")


def test_shards_that_are_named_for_a_split_are_in_it(rows, home, tmp_path):
    as_hub(tmp_path, rows)
    (tmp_path / "hub" / "train-00001-of-00002.parquet").rename(tmp_path / "hub" / "validation-00000-of-00001.parquet")
    assert Catalog(home).listing(data_of(tmp_path / "hub")).rows["part"].to_pylist() == ["train"] * 4 + ["confirm"] * 2


@pytest.mark.parametrize("size", [700, 2560, 4096])
def test_a_shard_that_was_cut_short_is_refused(rows, home, tmp_path, size):
    as_tars(tmp_path, rows)
    os.truncate(tmp_path / "00.tar", size)
    with pytest.raises(InputError, match=r"00\.tar is damaged"):
        images_of(home, data_of(tmp_path / "*.tar"))


def test_a_missing_shard_is_named(rows, tmp_path):
    as_tars(tmp_path, rows)
    with pytest.raises(InputError, match=r"02\.tar does not exist"):
        data_of(tmp_path / "{00..02}.tar")


def test_a_file_past_the_byte_limit_is_rejected_unread(rows, home, tmp_path):
    os.truncate(tmp_path / rows[0]["file"], 10_000 * decoder.MAX_BYTES)  # sparse, and more than any memory
    found = images_of(home, data_of(write_csv(tmp_path / "t.csv", rows)), max_rejected=1)
    assert [(r.id, r.reason) for r in found.coverage("x", {}, {}).rejections] == [
        (rows[0]["file"], decoder.TOO_MANY_BYTES)
    ]


def test_file_names_as_windows_and_macos_write_them(rows, home, tmp_path):
    (tmp_path / rows[0]["file"]).rename(tmp_path / "pictures" / unicodedata.normalize("NFD", "Zoë.png"))
    rows[0]["file"], rows[1]["file"] = "pictures\\Zoë.png", rows[1]["file"].upper()
    assert len(images_of(home, data_of(write_csv(tmp_path / "t.csv", rows)))) == 6


def test_a_mapped_column_that_is_absent_is_named(rows, tmp_path):
    with pytest.raises(InputError, match="no column 'gendre'; did you mean 'gender'"):
        listing_of(write_csv(tmp_path / "t.csv", rows), columns={"sex": "Gendre"})


def test_wordnet_ids_get_their_names(tmp_path):
    """The last two are both called "crane" in WordNet."""
    touch(tmp_path, *(f"{name}/1.JPEG" for name in ("n01440764", "n02012849", "n03126707")))
    assert listing_of(tmp_path).labels["label"].to_pylist() == ["tench", "crane bird", "construction crane"]
    touch(tmp_path, "n99999999/1.JPEG")
    with pytest.raises(InputError, match=r"give `classes`.*n99999999"):
        listing_of(tmp_path)


@pytest.mark.parametrize("names", ["cat\nsea horse\n", "1 sea horse, hippocampus\r\n0 cat\r\n"])
def test_numbered_classes_take_their_names_from_a_file(tmp_path, names):
    touch(tmp_path, "0/a.jpg", "1/b.jpg")
    (tmp_path / "names.txt").write_text(names, newline="")
    assert listing_of(tmp_path, classes=str(tmp_path / "names.txt")).labels["label"].to_pylist() == ["cat", "sea horse"]


def test_utkface_names(tmp_path):
    touch(
        tmp_path, "2_1_3_20161219140627985.jpg.chip.jpg", "39_1_20170116174525125.jpg", "70_0_0_20170104185838254.jpg"
    )
    assert listing_of(tmp_path).labels.to_pydict() == {
        "age": ["0-2", "30-39", "more than 70"],
        "gender": ["Female", None, "Male"],
        "race": ["Indian", None, "White"],
    }


def test_coco_captions(tmp_path):
    touch(tmp_path, "val2017/1.jpg", "val2017/2.jpg", "annotations/captions_val2017.json")
    document = {
        "images": [{"id": 7, "file_name": "1.jpg"}, {"id": 8, "file_name": "2.jpg"}],
        "annotations": [
            {"id": n, "image_id": image, "caption": f"text {n} \n"} for n, image in ((3, 7), (2, 8), (1, 7))
        ],
    }
    (file := tmp_path / "annotations" / "captions_val2017.json").write_text(json.dumps(document))
    assert listing_of(file).rows.select(["path", "part", "captions"]).to_pylist() == [
        {"path": f"{tmp_path}/val2017/1.jpg", "part": "confirm", "captions": ["text 1", "text 3"]},
        {"path": f"{tmp_path}/val2017/2.jpg", "part": "confirm", "captions": ["text 2"]},
    ]
    file.write_text(json.dumps(document | {"annotations": [{"image_id": 7, "bbox": []}]}))
    with pytest.raises(InputError, match=r"not a COCO captions file.*'caption'"):
        listing_of(file)
