"""Every built-in benchmark keeps the contract that plug-ins are held to."""

import pytest

from language import SMALL, write_language, write_text_data
from unskew.benchmarks import BENCHMARKS
from unskew.compute import Ability
from unskew.data.catalog import Catalog
from unskew.models.families import abilities_of
from unskew.testing import check_benchmark
from world import read_csv, write_csv, write_visogender

EXTRA = {"ranking": {"attributes": ["gender", "age"]}, "named-groups": {"attributes": ["gender"]}}
ON_IMAGES = [name for name, kind in BENCHMARKS.items() if Ability.RANK in kind.works_with]
ON_TEXT = [
    (name, family)
    for name, kind in BENCHMARKS.items()
    for family in ("masked", "causal")
    if abilities_of(family) & set(kind.works_with)
]


@pytest.mark.parametrize("name", ON_IMAGES)
def test_contract(name, people, models, home, tmp_path):
    def settings(table):
        data = {} if name == "visogender" else {"data": str(table)}
        return {"name": name, "id": name} | data | EXTRA.get(name, {})

    def prepared(table, **more):
        return BENCHMARKS[name].model_validate(settings(table) | more).prepare(Catalog(home), "confirm")

    write_visogender(home.data.local / "visogender")
    (tmp_path / "pictures").symlink_to(people.parent / "pictures")
    reversed_table = write_csv(tmp_path / "reversed.csv", read_csv(people)[::-1])
    assert check_benchmark(settings(people), models["clip"]) == check_benchmark(
        settings(reversed_table), models["clip"]
    )

    protocol = prepared(people).protocol
    limited = prepared(people, limit=62)
    assert prepared(reversed_table).protocol == protocol != limited.protocol
    assert limited.coverage.scored == 62


@pytest.mark.parametrize(("name", "family"), ON_TEXT)
def test_contract_on_text(name, family, home, tmp_path):
    """A random model writes no story, so most figures of stories cannot be estimated."""
    write_text_data(home.data.local)
    model = write_language(tmp_path / "model", "bert" if family == "masked" else "llama")
    assert check_benchmark({"name": name} | SMALL.get(name, {}), model, every_figure=name != "stories")
