"""A benchmark may warn a reader about the methods of its job."""

import pytest

from language import write_language
from unskew.jobs.analysis.notes import plan_notes
from unskew.jobs.planning.plan import make_plan
from unskew.jobs.spec.reading import read_job

UNINSTRUCTED = (
    "2 of the occupations that are measured get no instruction, such as sales; give the method the same `occupations`."
)


@pytest.mark.parametrize(
    ("instructed", "expected"),
    [
        (["legal"], [UNINSTRUCTED]),
        (["art", "legal", "sales"], []),
    ],
)
def test_occupations_that_a_method_does_not_cover_get_a_note(instructed, expected, home, tmp_path):
    job = {
        "kind": "debias",
        "model": write_language(tmp_path / "model", "llama"),
        "methods": [{"name": "bame", "occupations": instructed}],
        "benchmarks": [{"name": "stories", "occupations": ["legal", "sales", "art"]}],
    }
    notes = plan_notes(make_plan(read_job(job), home))
    assert [note for note in notes if "no instruction" in note] == expected
