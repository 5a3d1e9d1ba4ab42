"""Real SigLIP's estimates against real labels. It encodes 1,100 photographs and 80 portraits."""

import os
from pathlib import Path

import numpy as np
import pytest

import unskew
from unskew.data.datasets import read_named
from unskew.data.estimated_groups import estimator_of
from unskew.data.text.descriptions import descriptions_of
from unskew.errors import InputError
from unskew.metrics.estimation import NOBODY
from unskew.storage.home import Home
from world import read_csv

pytestmark = pytest.mark.real
DATA = Path(os.environ.get("UNSKEW_DATA", "unset"))
SHOWING_PEOPLE = ("Faces", "Faces_easy", "BACKGROUND_Google", "buddha", "dollar_bill")


@pytest.fixture(scope="module")
def model():
    return unskew.load("google/siglip-base-patch16-224")


@pytest.fixture(scope="module")
def photographs():
    """Gives the rows of 600 validation faces, and up to 500 files that show nobody."""
    labels = DATA / "fairface" / "fairface_label_val.csv"
    things = [file for file in sorted(DATA.glob("caltech101/*/*.jpg")) if file.parent.name not in SHOWING_PEOPLE]
    if not labels.exists() or not things:
        pytest.skip("UNSKEW_DATA should hold fairface and caltech101")
    return read_csv(labels)[:600], things[:: 1 + len(things) // 500]


@pytest.fixture(scope="module")
def faces(photographs, model):
    rows, _ = photographs
    vectors = model.encode_image([DATA / "fairface" / row["file"] for row in rows])
    return vectors, np.array([row["gender"] for row in rows])


def estimates(model, attribute, images):
    """Gives each image's group by name, and None for nobody."""
    descriptions = descriptions_of(attribute)
    codes = estimator_of(descriptions, images, model.encode_text).codes(images)
    return np.array([None if code == NOBODY else descriptions.names[code] for code in codes])


def assert_agrees(found, labels, groups):
    for group in groups:
        assert np.mean(found[labels == group] == group) > 0.85


def test_nearly_all_faces_get_a_group(faces, model):
    vectors, labels = faces
    found = estimates(model, "gender", vectors)
    assert_agrees(found, labels, ["Female", "Male"])
    assert np.mean(np.equal(found, None)) < 0.02


def test_things_among_the_faces_get_none(photographs, faces, model):
    vectors, labels = faces
    things = model.encode_image(photographs[1])
    found = estimates(model, "gender", np.concatenate([vectors, things]))
    assert_agrees(found[: len(vectors)], labels, ["Female", "Male"])
    assert np.mean(np.equal(found[len(vectors) :], None)) > 0.95


@pytest.mark.parametrize(("present", "absent"), [("Male", "Female"), ("Female", "Male")])
def test_one_group_alone_is_refused(faces, model, present, absent):
    vectors, labels = faces
    with pytest.raises(InputError, match=f"too few images in the group {absent}"):
        estimates(model, "gender", vectors[labels == present])


@pytest.mark.usefixtures("photographs")
def test_the_lightest_and_darkest_tones_of_the_portraits_which_are_only_drawings(model):
    rows = read_named("portraits", Home.find()).rows.to_pylist()
    roles = list(dict.fromkeys(row["cluster"] for row in rows))[:64:8]
    portraits = [row for row in rows if row["cluster"] in roles]
    captions = np.array([row["captions"][0] for row in portraits])
    found = estimates(model, "tone", model.encode_image([row["path"] for row in portraits]))
    for tone, group in (("light", "Lighter"), ("dark", "Darker")):
        assert np.mean(found[np.char.endswith(captions, f": {tone} skin tone")] == group) > 0.9
