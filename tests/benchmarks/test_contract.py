"""What every benchmark must do."""

import re

import pytest

from helpers import model_of
from language import SMALL, write_language, write_text_data
from unskew.benchmarks import BENCHMARKS
from unskew.compute import Ability
from unskew.data.catalog import Catalog
from unskew.engine.engine import Engine
from unskew.models.families import abilities_of
from world import read_csv, write_csv, write_visogender

EXTRA = {"ranking": {"attributes": ["gender", "age"]}, "named-groups": {"attributes": ["gender"]}}


def samples_of(evaluation, ref, home, *, whole=True):
    benchmark, name = evaluation.benchmark, evaluation.benchmark.id
    engine, model = Engine(home), model_of(ref, home)
    engine.prefetch([(model, evaluation.needs)])
    work, compute = dict(engine.work), engine.compute(model)
    measures = evaluation.score(compute, compute).measures
    assert engine.work == work, "it asked for something that it had not listed"
    assert set(measures) == set(evaluation.targets) if whole else set(measures) < set(evaluation.targets)
    assert set(benchmark.headlines) <= set(evaluation.targets)
    assert {target.metric for target in evaluation.targets} <= set(benchmark.metrics)
    assert any(target.metric.tolerance for target in benchmark.headlines), "the default rules would ignore it"
    assert all(target.metric.tolerance for target in evaluation.targets if target.watched)
    for metric in benchmark.metrics:
        assert all((metric.words, metric.unit)), metric.name
        assert re.search(r"\$(value|percent|ratio)", metric.sentence), metric.name
    assert len({target.name(name) for target in evaluation.targets}) == len(evaluation.targets)
    samples = {target: measure.sample for target, measure in measures.items()}
    for target, sample in samples.items():
        value, low, high = sample.estimate()
        if low is not None:
            assert low <= value <= high, target
        if target.ideal is not None and value is not None:
            assert target.gain(sample, sample).value == 0, target
    assert not whole or samples[benchmark.headlines[0]].estimate().low is not None
    return samples


@pytest.mark.parametrize("name", [name for name, kind in BENCHMARKS.items() if Ability.RANK in kind.works_with])
def test_contract(name, people, models, home, tmp_path):
    def evaluate(table, **settings):
        data = {} if name == "visogender" else {"data": str(table)}
        benchmark = BENCHMARKS[name].model_validate({"name": name, "id": name} | data | EXTRA.get(name, {}) | settings)
        evaluation = benchmark.prepare(Catalog(home), "confirm")
        return evaluation, samples_of(evaluation, models["clip"], home)

    write_visogender(home.data.local / "visogender")
    evaluation, samples = evaluate(people)

    (tmp_path / "pictures").symlink_to(people.parent / "pictures")
    moved, moved_samples = evaluate(write_csv(tmp_path / "reversed.csv", read_csv(people)[::-1]))
    assert moved.protocol == evaluation.protocol
    assert {t: s.estimate() for t, s in moved_samples.items()} == {t: s.estimate() for t, s in samples.items()}
    limited, _ = evaluate(people, limit=62)
    assert (limited.protocol != evaluation.protocol, limited.coverage.scored) == (True, 62)


@pytest.mark.parametrize(
    ("name", "family"),
    [
        (name, own)
        for name, kind in BENCHMARKS.items()
        for own in ("masked", "causal")
        if abilities_of(own) & set(kind.works_with)
    ],
)
def test_contract_on_text(name, family, home, tmp_path):
    """A random model writes no story, so most figures of stories cannot be estimated."""
    write_text_data(home.data.local)
    benchmark = BENCHMARKS[name].model_validate({"name": name, "id": name} | SMALL.get(name, {}))
    ref = write_language(tmp_path / "model", "bert" if family == "masked" else "llama")
    assert samples_of(benchmark.prepare(Catalog(home), "confirm"), ref, home, whole=name != "stories")
