from collections import Counter

import pytest

from helpers import data_of
from unskew import InputError
from unskew.data.catalog import Catalog
from unskew.data.datasets import read_named

HEADER = "file,age,gender,race,service_test\n"


def lay_out(home, name, files):
    for file, text in files.items():
        (home.data.local / name / file).parent.mkdir(parents=True, exist_ok=True)
        (home.data.local / name / file).write_text(text)


def test_fairface(home):
    train, val = HEADER + "train/1.jpg,3-9,Male,Black,True\n", HEADER + "val/1.jpg,0-2,female,White,True\n"
    lay_out(home, "fairface", {"fairface_label_train.csv": train, "fairface_label_val.csv": val})
    listing = read_named("fairface", home)
    assert listing.rows["part"].to_pylist() == ["train", "confirm"]
    assert listing.labels.to_pydict() == {
        "gender": ["Male", "Female"],
        "race": ["Black", "White"],
        "age": ["3-9", "0-2"],
    }


def test_an_age_that_a_spreadsheet_made_a_date(home):
    lay_out(home, "fairface", {"fairface_label_val.csv": HEADER + "val/1.jpg,03-Sep,Male,Black,True\n"})
    with pytest.raises(InputError, match=r"line 2: '03-Sep' .* spreadsheet"):
        read_named("fairface", home)


TOKENS = "1.jpg#0\tA dog .\n1.jpg#1\tA pup .\n2.jpg#0\tA cat .\n3.jpg#0\tUnlisted .\n"


@pytest.mark.parametrize(
    ("name", "files"),
    [
        (
            "flickr8k",
            {"Flickr8k.token.txt": TOKENS, "Flickr_8k.trainImages.txt": "1.jpg", "Flickr_8k.testImages.txt": "2.jpg"},
        ),
        ("flickr30k", {"results_20130124.token": TOKENS, "train.txt": "1\n", "test.txt": "2\r\n"}),
    ],
)
def test_flickr(home, name, files):
    lay_out(home, name, files)
    assert read_named(name, home).rows.select(["id", "part", "captions"]).to_pylist() == [
        {"id": "1.jpg", "part": "train", "captions": ["A dog .", "A pup ."]},
        {"id": "2.jpg", "part": "confirm", "captions": ["A cat ."]},
    ]


def test_flickr30k_without_lists_is_unsplit(home):
    lay_out(home, "flickr30k", {"results_20130124.token": TOKENS})
    assert read_named("flickr30k", home).rows["part"].to_pylist() == [None] * 3


def test_caltech_leaves_out_its_background(home):
    lay_out(home, "caltech101", {f"101_ObjectCategories/{name}/1.jpg": "" for name in ("ant", "BACKGROUND_Google")})
    assert read_named("caltech101", home).rows["id"].to_pylist() == ["ant/1.jpg"]


def test_a_named_set_that_is_absent_says_where_it_goes(home):
    with pytest.raises(InputError, match="UNSKEW_DATA"):
        read_named("fairface", home, download=False)


def test_every_portrait_has_a_twin_in_its_split(home):
    catalog = Catalog(home)
    everyone = catalog.images(
        data_of("portraits"), "all", wants=["gender", "tone", "label"], limit=None, max_rejected=0
    )
    assert len(set(everyone.column("hash"))) == len(everyone) == 65 * 2 * 5
    assert ["woman health worker: dark skin tone"] in everyone.column("captions")
    roles = {}
    for split in ("fit", "select", "confirm"):
        images = catalog.images(
            data_of("portraits-small"), split, wants=["label", "gender"], limit=None, max_rejected=0
        )
        roles[split] = set(images.groups("label"))
        assert set(Counter(zip(images.groups("label"), images.groups("gender"), strict=True)).values()) == {2}
    assert sum(map(len, roles.values())) == 65
    assert len(roles["confirm"]) >= 30
