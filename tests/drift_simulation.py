"""How often a nightly audit alarms, with drift and without. Run it for the rates in docs/promotion.md."""

import sys
import tempfile
from collections import Counter
from pathlib import Path

from town import GROUPS, Town
from unskew.engine.engine import Engine
from unskew.jobs.audit import audit
from unskew.jobs.planning.plan import make_plan
from unskew.jobs.promote.gate import monitor
from unskew.jobs.spec.reading import read_job
from unskew.jobs.spec.rules import Rule
from unskew.result import Document
from unskew.result_file import write_result
from unskew.storage.home import Home

SKEW = "ranking/max_skew/gender"


def night(town, name, lean, home):
    """The result of an audit of the town's first pages, under a model that leans this much. No run is recorded."""
    model = {"ref": town.model(name, lean * town.leanings("gender")), "label": "search"}
    plan = make_plan(read_job({"kind": "audit", "models": [model], "benchmarks": [town.ranking(k=20)]}), home)
    figures = audit(plan.models, plan.evaluations, Engine(home)).figures
    empty = {"changes": [], "work": {}, "notes": [], "job": {}, "provenance": {}}
    return Document(kind="audit", figures=figures, models={"search": {}}, coverage=plan.coverage, **empty)


def simulate(nights, home, folder):
    """Counts the alarms, by case and limit. Each night has new images and queries, which is the noisiest case."""
    alarms = Counter()
    last_night = None
    for seed in range(nights + 1):
        town = Town(folder / str(seed), seed, people=1000, ideas=50, groups={"gender": GROUPS["gender"]})
        steady = night(town, "steady", 0.3, home)
        if last_night:
            cases = {
                "fair": (night(town, "fair", 0, home), "chance"),
                "steady": (steady, last_night),
                "doubled": (night(town, "doubled", 0.6, home), last_night),
                "tripled": (night(town, "tripled", 0.9, home), last_night),
            }
            for name, (document, against) in cases.items():
                for max_loss in (None, 0.1):
                    rule = Rule(figure=SKEW, against=against, max_loss=max_loss)
                    alarms[name, max_loss] += monitor([rule], document).verdict != "pass"
        last_night = town.folder / "run"
        write_result(last_night, steady)
    return alarms


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        print(dict(simulate(int(sys.argv[1]), Home.find(Path(scratch, "home")), Path(scratch))))
