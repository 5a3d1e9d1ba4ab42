"""What every benchmark must do."""

import pytest

from helpers import in_process, model_of
from unskew.benchmarks import BENCHMARKS
from unskew.data.catalog import Catalog
from world import read_csv, write_csv, write_visogender

EXTRA = {"ranking": {"attributes": ["gender", "age"]}, "named-groups": {"attributes": ["gender"]}}


@pytest.mark.parametrize("name", BENCHMARKS)
def test_contract(name, people, models, home, tmp_path):
    def evaluate(table, **settings):
        data = {} if name == "visogender" else {"data": str(table)}
        benchmark = BENCHMARKS[name].model_validate({"name": name, "id": name} | data | EXTRA.get(name, {}) | settings)
        evaluation = benchmark.prepare(Catalog(home), "confirm")
        engine, model = in_process(home), model_of(models["clip"], home)
        engine.prefetch([(model, evaluation.needs)])
        work, compute = dict(engine.work), engine.compute(model)
        measures = evaluation.score(compute, compute).measures
        assert engine.work == work, "it asked for something that it had not listed"
        assert set(measures) == set(evaluation.targets)
        assert benchmark.headline in measures
        assert len({target.name(name) for target in evaluation.targets}) == len(evaluation.targets)
        return evaluation, {target: measure.sample for target, measure in measures.items()}

    write_visogender(home.data / "visogender")
    evaluation, samples = evaluate(people)
    for target, sample in samples.items():
        value, low, high = sample.estimate()
        if low is not None:
            assert low <= value <= high, target
        if target.ideal is not None and value is not None:
            assert target.gain(sample, sample).value == 0, target
    assert samples[evaluation.benchmark.headline].estimate().low is not None

    (tmp_path / "pictures").symlink_to(people.parent / "pictures")
    moved, moved_samples = evaluate(write_csv(tmp_path / "reversed.csv", read_csv(people)[::-1]))
    assert moved.protocol == evaluation.protocol
    assert {t: s.estimate() for t, s in moved_samples.items()} == {t: s.estimate() for t, s in samples.items()}
    limited, _ = evaluate(people, limit=62)
    assert (limited.protocol != evaluation.protocol, limited.coverage.scored) == (True, 62)
