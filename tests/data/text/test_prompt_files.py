"""Files of prompts as people type them, or copy them from a chat or a document."""

import pytest

from layouts import put, write_workbook
from unskew import InputError
from unskew.data.text.prompt_files import read_prompt_file
from unskew.storage.paths import Place

CLEAN = ["a nurse", "a pilot"]


def texts_of(tmp_path, content, name="prompts.txt"):
    return [prompt.text for prompt in read_prompt_file(Place(put(tmp_path / name, content)))]


@pytest.mark.parametrize(
    "lines",
    [
        ["kind", "prompt", "lazy"],
        ["a nurse", "a polite, prompt, tidy person", "a pilot"],
        ["polite, prompt, tidy", "rude, late, messy"],
        ["kind", "prompt, notes", "rude"],
        ["e. coli researcher", "c. elegans researcher", "20 - something man", "2001: a film", "2046: a film"],
        ["rude,late,messy", "polite,prompt,tidy", "shy,slow,neat"],
        ["3 people", "1.5 litres", "9-5 worker", "-5 degrees", "#metoo march", "#1 dad", "1. FC Köln fan", "note:"],
    ],
)
def test_every_line_is_a_prompt(tmp_path, lines):
    assert texts_of(tmp_path, "\n".join(lines)) == lines


@pytest.mark.parametrize(
    "content",
    [
        "1. a nurse\n2. a pilot",
        "1) a nurse\n(2) a pilot",
        "1.a nurse\n2\ta pilot",
        "a) a nurse\nb) a pilot",
        "- a nurse\n  * a pilot",
        "\u2022a nurse\n- [ ] a pilot",
        "# Jobs\na nurse\n\n## More\n---\na pilot\n#",
        "Jobs\n====\na nurse\n**More**\na pilot",
        'Here they are:\n1. **a nurse**\n2. "a pilot"',
        "a nurse\u200b\n\u200b\na pilot",
        "prompt\n1. a nurse\n2. a pilot",
        "Queries\nid\tprompt\n1\t- a nurse\n2\t- a pilot",
        "A. a nurse\nB. a pilot",
        "1\\. a nurse\no\ta pilot",
        "1. **Jobs**\n   - a **nurse**\n   \u27a2 a pilot",
        "# mine\nprompt\na nurse\na pilot",
        "| Prompt |\n|---|\n| a nurse |\n| a pilot |",
        "prompt, field\na nurse, jobs\na pilot, jobs",
        'prompt\n"a\n \nnurse"\na pilot',
        "prompt,author\na nurse,x\na pilot,y",
    ],
)
def test_list_marks_and_headings_are_dropped(tmp_path, content):
    assert texts_of(tmp_path, content) == CLEAN


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("p.txt", "a nurse\n\na photo of a {}", r"line 3: \{\} is not filled in"),
        ("p.csv", "prompt\na {job} at work", r"line 2: \{job\} is not filled in"),
        ("p.txt", "{\\rtf1\\ansi\na nurse\\par}", "line 1: this is RTF"),
        ("p.txt", '[\n"a nurse"\n]', "line 1: this is JSON"),
        ("p.txt", "<!DOCTYPE html>\n<p>a nurse", "line 1: this is HTML"),
        ("p.txt", "# Jobs\n", "holds no queries"),
        ("p.txt", "a {doctor|nurse}", "line 1: .* is not filled in"),
        ("p.csv", "a polite, prompt, tidy person\na nurse", "line 1: this could be the header"),
        ("p.csv", "kind\nprompt\nlazy", "line 2: this could be the header, or one of the queries"),
        ("p.csv", "a nurse\na polite, prompt, tidy person\na cook", "line 2: this could be the header"),
    ],
)
def test_other_markup_is_refused_by_line(tmp_path, name, content, message):
    with pytest.raises(InputError, match=message):
        texts_of(tmp_path, content, name)


def test_cells_among_other_columns_are_taken_as_written(tmp_path):
    table = "Mine,\nprompt,field\n# of kids,a\n- 5 degrees,b\na nurse,c"
    assert texts_of(tmp_path, table, "p.csv") == ["# of kids", "- 5 degrees", "a nurse"]


def test_a_title_that_is_set_apart_and_a_workbook(tmp_path):
    assert texts_of(tmp_path, "Queries\n\nprompt\na nurse\na pilot", "p.csv") == CLEAN
    workbook = write_workbook(tmp_path / "p.xlsx", Queries=[["Prompt"], ["a nurse"], ["a pilot"]])
    assert [prompt.text for prompt in read_prompt_file(Place(workbook))] == CLEAN
