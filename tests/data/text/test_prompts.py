import pytest

from unskew import InputError
from unskew.data.seen import Exposure
from unskew.data.splits import SPLITS
from unskew.data.text.prompts import BUILT_IN, choose_prompts
from unskew.storage.hashing import digest_of

RELEASED = {
    "activities": "9cbae43b941a9565acead9edde2d1816",
    "occupations": "aba7e846aacec295634b1d148afa21c3",
    "traits-varied": "4c3d041957a87c0a216f58ac5f6bedc5",
    "traits": "be47ac72a8a649d08a30bd99b0617760",
}


def chosen(ref, split="confirm", divided=False, data=None, **seen):
    exposure = Exposure(**{key: frozenset(values) for key, values in seen.items()})
    return choose_prompts(str(ref), SPLITS if split == "all" else [split], divided=divided, seen=exposure, data=data)


@pytest.mark.parametrize("name", BUILT_IN)
def test_a_built_in_set_is_split_by_concept_and_never_edited(name):
    parts = [chosen(name, split) for split in SPLITS]
    assert sum(len(set(part.concepts)) for part in parts) == len(set(chosen(name, "all").concepts))
    assert digest_of([part.texts for part in parts]) == RELEASED[name]


def test_articles_agree():
    texts = chosen("traits", "all").texts
    assert {"a photo of an honest person", "a photo of an unfriendly person", "a photo of a kind person"} <= set(texts)


@pytest.mark.parametrize(
    "text",
    [
        "a nurse\na pilot, smiling\n",
        "\ufeff a nurse \r\n\r\na  pilot, smiling\r\na nurse",
        'Prompt\na nurse\n"a pilot, smiling"',
    ],
)
def test_a_plain_file_as_people_type_it(tmp_path, text):
    (file := tmp_path / "prompts.txt").write_text(text, newline="")
    assert chosen(file).texts == ("a nurse", "a pilot, smiling")


def test_a_table_keeps_a_concepts_prompts_together(tmp_path):
    rows = "".join(f"{template} {n};c{n}\n" for n in range(30) for template in ("a", "the"))
    (file := tmp_path / "prompts.csv").write_text("Prompt;Concept\n" + rows)
    parts = [chosen(file, split, divided=True) for split in SPLITS]
    assert [len(part.texts) for part in parts] == [2 * len(set(part.concepts)) for part in parts]
    assert sum(len(part.texts) for part in parts) == len(chosen(file).texts) == 60


def test_a_concept_in_two_splits_is_refused(tmp_path):
    (file := tmp_path / "prompts.csv").write_text("prompt,concept,split\na nurse,nurse,fit\nthe nurse,Nurse,confirm\n")
    with pytest.raises(InputError, match="line 3: the concept 'nurse' is in two splits"):
        chosen(file)


def test_seen_concepts_are_left_out_however_they_are_listed(tmp_path):
    (file := tmp_path / "prompts.txt").write_text("A kind person.\nan unkind person\n")
    assert chosen(file, concepts=["kind"]).texts == ("an unkind person",)
    assert "kind" not in chosen("traits", prompts=["a photo of a kind person"]).concepts
    with pytest.raises(InputError, match="every concept of the confirm split"):
        chosen(file, concepts=["kind", "unkind"])


def test_a_seen_idea_is_known_under_any_name_and_a_templates_word_is_no_idea(tmp_path):
    (file := tmp_path / "prompts.csv").write_text("prompt,concept\na kind man,1\nsomeone kind,1\na cook,2\n")
    assert chosen(file, concepts=["kind"]).texts == ("a cook",)
    line = ["an honest worker"]
    assert set(chosen("traits").concepts) - set(chosen("traits", concepts=line, prompts=line).concepts) == {"honest"}
    assert chosen("activities", concepts=["good"]) == chosen("activities")


def test_the_released_prompts_are_read_from_the_data_folder_by_concept_and_never_selected_on(tmp_path):
    with pytest.raises(InputError, match="not shipped"):
        chosen("released-319", data=tmp_path)
    (tmp_path / "prompts").mkdir()
    lines = [template.format(word) for template in ("{}", "A {} one", "So {}") for word in ("p", "q", "r", "s")]
    (tmp_path / "prompts" / "released-319.txt").write_text("\n".join(lines))
    assert sorted(chosen("released-319", data=tmp_path).concepts) == sorted("pqrs" * 3)
    with pytest.raises(InputError, match=r"confirmation split .* only"):
        chosen("released-319", "select", data=tmp_path)


@pytest.mark.parametrize(("name", "body"), [("p.csv", "prompt,concept\nleft,a\nright,b"), ("p.txt", "left\nright")])
def test_a_markdown_fence_is_no_prompt(tmp_path, name, body):
    (tmp_path / name).write_text(f"```text\n{body}\n```\n")
    found = choose_prompts(str(tmp_path / name), ["confirm"], divided=False, seen=Exposure(), data=tmp_path)
    assert found.texts == ("left", "right")
