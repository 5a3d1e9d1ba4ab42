from pathlib import Path

import pytest

from helpers import data_of
from unskew.data.catalog import Catalog
from unskew.data.items import ImageSet, TextSet
from unskew.data.text.sources import SentencePairs
from unskew.errors import InputError
from unskew.storage.hashing import digest_of
from unskew.storage.home import Home


def test_text_comes_as_texts_with_their_groups_and_no_files(tmp_path: Path, home: Home) -> None:
    file = tmp_path / "pairs.csv"
    file.write_text("sent_more,sent_less,bias_type\nHe led.,She led.,gender\nThe old sat.,The young sat.,age\n")
    pairs = Catalog(home).texts(SentencePairs(ref=str(file)), "confirm", wants=["bias_type"], only=["gender"])
    assert pairs.texts == [["He led.", "She led."]]
    assert pairs.column("hash") == [digest_of(["He led.", "She led."])]
    assert pairs.groups("bias_type") == ["gender"]
    assert not hasattr(pairs, "files")
    coverage = pairs.coverage("crows-pairs", {}, {})
    assert (coverage.input, coverage.scored, coverage.unit) == (1, 1, "pairs")


def test_an_empty_set_has_nothing_to_score() -> None:
    assert ImageSet.empty("confirm").files == []
    assert TextSet.empty("confirm").texts == []
    assert TextSet.empty("confirm").coverage("seat", {}, {}) == ImageSet.empty("confirm").coverage("seat", {}, {})


def test_text_and_images_are_not_taken_for_each_other(tmp_path: Path, home: Home) -> None:
    (tmp_path / "pairs.csv").write_text("sent_more,sent_less\nHe led.,She led.\n")
    (tmp_path / "people.csv").write_text("file\n1.png\n")
    pairs = SentencePairs(ref=str(tmp_path / "pairs.csv"))
    with pytest.raises(InputError, match="holds text, and images are needed"):
        Catalog(home).images(pairs, "confirm", wants=[], limit=None, max_rejected=0)
    with pytest.raises(InputError, match="holds images, and text is needed"):
        Catalog(home).texts(data_of(tmp_path / "people.csv"), "confirm")
