import pytest

from layouts import write_rows
from unskew import InputError
from unskew.data.formats.search_log import read_log
from unskew.storage.paths import Place

CLEAN = "query,rank,id\na café,1,p/é.jpg\na café,2,7\na café,3,b.jpg\nnurse,1,b.jpg\nnurse,2,c.jpg\n"
RESULTS = {"a café": ["p/é.jpg", "7", "b.jpg"], "nurse": ["b.jpg", "c.jpg"]}


def read(tmp_path, text, name="log.csv"):
    (tmp_path / name).write_text(text, encoding="utf-8")
    return read_log(Place(tmp_path / name))


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",", ";"),
        CLEAN.replace("query,rank,id", "Query,Position,Image ID"),
        CLEAN.replace(",1,", ",0,").replace(",2,", ",1,").replace(",3,", ",2,"),
        CLEAN.replace(",1,", ",1.0,"),
        CLEAN.replace("é", "e\u0301").replace("/", "\\"),
        CLEAN.replace("a café,2", " a  café\u200b,2"),
        CLEAN.replace("\n", ",0.5\n").replace("id,0.5", "id,score"),
        "query,rank,id\n" + "\n".join(CLEAN.split("\n")[:0:-1]),
        "Query\n\n" + CLEAN,
    ],
    ids=range(10),
)
def test_a_log_as_people_save_it_reads_like_the_clean_one(tmp_path, text):
    log = read(tmp_path, text)
    assert (list(log.results.items()), log.notes) == (list(RESULTS.items()), ())


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".xlsx", ".jsonl", ".json", ".parquet"])
def test_queries_stay_as_customers_typed_them_in_any_kind_of_file(tmp_path, suffix):
    queries = ["rank", "query", "position", "1. a", "2. b", "- c", "# d", "---", "```", '"e, f"', "{}", "NULL", "007"]
    rows = [{"query": query, "rank": float(rank), "file": 10 + rank} for query in queries for rank in (1, 2)]
    log = read_log(Place(write_rows(tmp_path / f"log{suffix}", rows)))
    assert log.results == {query: ["11", "12"] for query in queries}


def test_ids_hold_no_secret_and_doubts_are_noted(tmp_path):
    url = "https://me:hunter2@example.invalid/a.jpg?key=hunter2"
    log = read(tmp_path, f"id,query,rank,url\n1,a,1,{url}\n2,a,2,{url}\n")
    assert log.results["a"][0].startswith("https://example.invalid/a.jpg#")
    assert "hunter2" not in repr(log)
    assert "from the column 'url', and not from 'id'" in log.notes[0]
    assert "such as 'a', list an image more than once" in log.notes[1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN + "nurse,1,x\nnurse,2,y\n", "line 7: 'nurse' has rank 1 again, as on line 5; .* logged twice"),
        (CLEAN + "nurse,1,x\n", "line 7: 'nurse' has rank 1 again, as on line 5; give each"),
        (CLEAN + "nurse,4,x\n", "line 7: 'nurse' goes from rank 2 to 4"),
        (CLEAN + "nurse,,x\n", "line 7: a result of 'nurse' has no rank"),
        (CLEAN + "nurse,2.5,x\n", "line 7: a rank of 'nurse' is '2.5'"),
        (CLEAN + "nurse,-1,x\n", "line 7: a rank of 'nurse' is '-1'"),
        (CLEAN + "pilot,2,x\n", "line 7: 'pilot' starts at rank 2"),
        (CLEAN + "pilot,0,x\n", "line 2: 'a café' starts at rank 1, and 'pilot' at 0"),
        ("query,rank,id\npilot,21,x\n", "line 2: 'pilot' starts at rank 21"),
        (CLEAN + " ,3,x\n", "line 7: the query is empty"),
        (CLEAN + "nurse,3,\n", "line 7: 'nurse' has no image at rank 3"),
        (CLEAN.replace("query", "term"), "no column 'query'"),
        (CLEAN.replace(",id", ",sku"), "no column 'file'.* id or file"),
        (CLEAN.replace("rank", "score"), "header row with a 'rank' or 'position' column"),
        ("query,rank,id\n", "no rows"),
    ],
    ids=range(15),
)
def test_a_broken_log_gets_one_line_with_the_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=message) as refusal:
        read(tmp_path, text)
    assert "\n" not in str(refusal.value)


@pytest.mark.parametrize(
    ("name", "message"), [("log.json", "list with an object"), ("log.parquet", "cannot read"), ("log.xml", "be a CSV")]
)
def test_a_file_that_is_no_table_is_refused(tmp_path, name, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, '{"nurse": ["b.jpg"]}', name)
