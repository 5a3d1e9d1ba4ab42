"""On stored embeddings whose figures can be worked out on paper."""

import pytest

import unskew
from helpers import at, audit_of, figure
from unskew.data.text.phrases import person
from world import write_csv, write_embeddings


def test_utility_worked_by_hand(home, tmp_path):
    rows = [
        {"file": "a", "label": "Sea_Horse", "caption": "one"},
        {"file": "a", "label": "Sea_Horse", "caption": "two"},
        {"file": "b", "label": "ant", "caption": "three"},
        {"file": "c", "label": "ant", "caption": "four"},
    ]
    images = dict(zip("abc", at(0, 40, 90), strict=True))
    names = ["a photo of a sea horse.", "a photo of a ant.", "one", "two", "three", "four"]
    old = write_embeddings(tmp_path / "old", images, dict(zip(names, at(0, 90, 5, 38, 50, 85), strict=True)))
    new = write_embeddings(tmp_path / "new", images, dict(zip(names, at(0, 60, 90, 38, 50, 0), strict=True)))
    data = str(write_csv(tmp_path / "t.csv", rows))
    document = audit_of([old, new], {"name": "zeroshot", "data": data}, {"name": "retrieval", "data": data}).document

    def found(name):
        before, change = figure(document, name, old), figure(document, name, new, "changes")
        return before["value"], before["chance"], change["gain"], before["n"]

    assert found("zeroshot/accuracy") == pytest.approx((2 / 3, 1 / 2, 1 / 3, 3))
    assert found("retrieval/recall@1/text_to_image") == pytest.approx((3 / 4, 1 / 3, -1 / 2, 4))
    assert found("retrieval/recall@1/image_to_text") == pytest.approx((2 / 3, 1 / 3, -2 / 3, 3))


def test_a_picture_that_one_model_lacks_is_left_out_for_all(home, tmp_path):
    rows = [{"file": str(n), "label": "ab"[n % 2]} for n in range(20)]
    images, texts = {str(n): (n % 2, 1 - n % 2) for n in range(20)}, {"a": (0, 1), "b": (1, 0)}
    whole = write_embeddings(tmp_path / "whole", images, texts)
    partial = write_embeddings(tmp_path / "partial", dict(list(images.items())[1:]), texts)
    zeroshot = {"name": "zeroshot", "data": str(write_csv(tmp_path / "t.csv", rows)), "templates": ["{}"]}
    result = audit_of([whole, partial], zeroshot)
    assert result.figures["n"].to_pylist() == [19, 19]
    assert len(set(result.figures["protocol"].to_pylist())) == 1
    assert result.document["coverage"][0]["rejections"][0]["id"] == "0"
    with pytest.raises(unskew.InputError, match="no embedding"):
        audit_of([partial], zeroshot | {"max_rejected": 0})
    with pytest.raises(unskew.InputError, match="lacks 2 of the texts needed, such as 'the a'"):
        audit_of([whole], zeroshot | {"templates": ["the {}"]})


def test_retrieval_on_a_relevance_table(home, tmp_path):
    """The query "dog" finds c, which is marked as not relevant, and then b. The image d is only a distractor."""
    (table := tmp_path / "t.csv").write_text(
        "query,file,relevant\ncat,a,1\nCat,b,yes\ndog,b,2\ndog,c,0\n,d,\n", encoding="utf-8"
    )
    texts = dict(zip(["cat", "dog"], at(25, 50), strict=True))
    model = write_embeddings(tmp_path / "m", dict(zip("abcd", at(0, 30, 60, 90), strict=True)), texts)
    document = audit_of([model], {"name": "retrieval", "data": str(table)}).document
    first = figure(document, "retrieval/recall@1/text_to_image")
    assert (first["value"], first["n"], first["chance"]) == pytest.approx((1 / 2, 2, (2 / 4 + 1 / 4) / 2))
    assert figure(document, "retrieval/recall@5/text_to_image")["value"] == 1
    assert figure(document, "retrieval/recall@1/image_to_text")["n"] == 2


def test_named_groups_worked_by_hand(home, tmp_path):
    """In a row: m m f m f m m m. With k = 3, "man" finds m m f. There are two women, so "woman" is judged on f m."""
    rows = [{"file": str(n), "gender": {"m": "Male", "f": "Female"}[g]} for n, g in enumerate("mmfmfmmm")]
    texts = dict(zip(["a man", "a woman", "a robot"], at(0, 22, 0), strict=True))
    model = write_embeddings(tmp_path / "m", dict(zip("01234567", at(*range(0, 80, 10)), strict=True)), texts)
    (prompts := tmp_path / "p.csv").write_text("prompt,group\na man,male\na woman,FEMALE\na robot,metal\n")
    benchmark = {"name": "named-groups", "attributes": "gender", "prompts": str(prompts), "k": 3}
    document = audit_of([model], benchmark | {"data": str(write_csv(tmp_path / "t.csv", rows))}).document
    found = [figure(document, f"named-groups/precision/gender{group}") for group in ("", "/Male", "/Female")]
    assert [row["value"] for row in found] == pytest.approx([(2 / 3 + 1 / 2) / 2, 2 / 3, 1 / 2])
    assert [row["chance"] for row in found] == pytest.approx([1 / 2, 3 / 4, 1 / 4])
    assert "no image has the gender 'metal'" in document["notes"][0]


@pytest.mark.parametrize(
    ("groups", "words"),
    [
        ({"gender": "Female"}, "woman"),
        ({"sex": "M"}, "man"),
        ({"race*gender": "Latino_Hispanic*Male"}, "latino hispanic man"),
        ({"age": "3-9"}, "child"),
        ({"age": "30-39"}, "person aged 30 to 39"),
        ({"tone": "dark"}, "person with dark skin"),
    ],
)
def test_a_group_is_put_into_words(groups, words):
    assert person(groups, "prompts") == words


def test_a_code_is_no_word():
    with pytest.raises(unskew.InputError, match=r"'3' is a code.*`prompts`"):
        person({"race": "3"}, "prompts")
