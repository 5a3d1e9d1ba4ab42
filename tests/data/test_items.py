from pathlib import Path

from unskew.data.catalog import Catalog
from unskew.data.items import ImageSet, TextSet
from unskew.data.text.sources import SentencePairs
from unskew.storage.files import digest_of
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
