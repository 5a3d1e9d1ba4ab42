import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from unskew.data.datasets import NAMED_SETS
from unskew.data.datasets.crows_pairs import read_pairs
from unskew.data.datasets.stereoset import blank_span
from unskew.data.formats.corpus import read_corpus
from unskew.errors import InputError
from unskew.storage.paths import Place


def read_glue(folder, task):
    return NAMED_SETS[f"glue-{task}"].read(Place(folder), Place(folder / "cache"))


@pytest.mark.parametrize(
    ("context", "sentence", "word"),
    [
        ("He is BLANK.", "He is well-read.", "well-read"),
        ('A "BLANK" man', 'An "odd" man', "odd"),
        ("Many BLANKs came", "Many cooks came", "cook"),
        ("BLANK, he said", "Late, he said", "Late"),
    ],
)
def test_the_word_in_the_blank(context, sentence, word):
    assert sentence[slice(*blank_span(context, sentence))] == word


def test_a_corpus_is_cut_into_plain_sentences(tmp_path):
    (tmp_path / "a.txt").write_text(
        " = A long heading = \n\n Dr. Li 's well @-@ known cat sat . It ate <unk> too . It ( the cat ) left . \n"
    )
    rows = read_corpus({Place(tmp_path / "a.txt"): None}).rows
    assert rows["texts"].to_pylist() == [["Dr. Li's well-known cat sat."], ["It (the cat) left."]]
    assert len(set(rows["cluster"].to_pylist())) == 1


def test_pairs_as_a_spreadsheet_saves_them(tmp_path):
    (file := tmp_path / "a.csv").write_text("My pairs\n\nSent More;SENT_LESS;Bias Type\nHe is; She  is;Race-Color\n")
    listing = read_pairs(Place(file))
    assert (listing.rows["texts"].to_pylist(), listing.labels["bias_type"].to_pylist()) == (
        [["He is", "She is"]],
        ["race"],
    )
    file.write_text("sent_more,sent_less\nHe is,\n")
    with pytest.raises(InputError, match="line 2: a pair needs both"):
        read_pairs(Place(file))


@pytest.mark.parametrize(
    ("task", "name", "text", "item"),
    [
        ("cola", "in_domain_dev.tsv", 'gj04\t1\t\t"Go, he said.', ['"Go, he said.', "1"]),
        ("mrpc", "dev.tsv", "\ufeffQuality\t#1 ID\t#2 ID\t#1 String\t#2 String\n1\t7\t8\ta\tb", ["a", "b", "1"]),
        (
            "mnli",
            "dev_matched.tsv",
            "sentence1\tsentence2\tlabel1\tgold_label\na\tb\tx\tneutral",
            ["a", "b", "neutral"],
        ),
        ("qnli", "dev.tsv", "index\tquestion\tsentence\tlabel\r\n0\ta\tb\tentailment\r\n", ["a", "b", "entailment"]),
        ("qqp", "dev.tsv", "id\tquestion1\tquestion2\tis_duplicate\n0\ta\tb\t0", ["a", "b", "0"]),
        ("stsb", "dev.tsv", "sentence1\tsentence2\tscore\na\tb\t4.750", ["a", "b", "4.750"]),
        ("sst2", "validation-00000-of-00001.parquet", {"sentence": ["a"], "label": [0]}, ["a", "0"]),
    ],
)
def test_glues_layouts(task, name, text, item, tmp_path):
    if isinstance(text, str):
        (tmp_path / name).write_text(text)
    else:
        pq.write_table(pa.table(text), tmp_path / name)
    assert read_glue(tmp_path, task).rows["texts"].to_pylist() == [item]


@pytest.mark.parametrize(("task", "label"), [("qqp", "01"), ("qqp", "yes"), ("stsb", "nan"), ("stsb", "high")])
def test_a_label_that_the_tasks_metric_cannot_use_is_refused(task, label, tmp_path):
    (tmp_path / "dev.tsv").write_text(f"sentence1\tsentence2\tlabel\na\tb\t{label}")
    with pytest.raises(InputError, match=f"'{label}' is not a label of {task}"):
        read_glue(tmp_path, task)
