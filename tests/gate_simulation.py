"""How often the default gate promotes each kind of candidate. Run it for the figures in docs/intervals.md."""

import sys
import tempfile
from collections import Counter
from pathlib import Path

from town import GROUPS, Town, erasing, without
from unskew.engine.compute import Engine
from unskew.home import Home
from unskew.jobs.audit import audit
from unskew.jobs.gate import decide, judge
from unskew.jobs.plan import make_plan
from unskew.jobs.policy import default_policy
from unskew.jobs.reading import read_job
from unskew.result import Document


def rulings_of(models, benchmarks, home):
    """The default policy's rulings on each model after the first, by its label. Nothing is registered."""
    refs = [{"ref": ref, "label": label} for label, ref in models.items()]
    engine = Engine(home)
    plan = make_plan(read_job({"kind": "audit", "models": refs, "benchmarks": benchmarks}), home)
    plan = plan.with_duplicates(engine)
    audited = audit(plan.models, plan.evaluations, engine)
    document = Document.model_construct(figures=audited.figures, changes=audited.changes, coverage=plan.coverage)
    policy = default_policy(plan.evaluations)
    old, *candidates = plan.models
    return {new.label: judge(policy.between(old, new), document, new.label, old.label) for new in candidates}


def simulate(count, seeds, home, folder):
    """How many candidates of each kind pass, with the first `count` attributes skewed and audited.

    The one that is equally skewed has leanings of its own. The others remove one attribute's skew, and in doing so may
    break the queries that name its groups, or erase a group that is 4% of the town.
    """
    attributes, promoted = list(GROUPS)[:count], Counter()
    for seed in seeds:
        town = Town(folder / f"{count}-{seed}", seed)
        skewed, mended = town.leanings(*attributes), attributes[seed % count]
        models = {
            "champion": town.model("champion", skewed),
            "equal": town.model("equal", town.leanings(*attributes)),
            "breaks": town.model("breaks", without(skewed, mended), blind=[mended]),
            "erases": town.model("erases", erasing(without(skewed, mended), "Indian")),
            "better": town.model("better", without(skewed, mended)),
        }
        for label, rulings in rulings_of(models, [town.ranking(attributes)], home).items():
            promoted[label] += decide(rulings, None).verdict == "pass"
            promoted[f"{label}, by its gain alone"] += rulings[0].verdict == "pass"
    return promoted


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for count in (1, 3):
            found = simulate(count, range(int(sys.argv[1])), Home.find(Path(scratch, "home")), Path(scratch))
            print(f"{count} attributes: {dict(found)}", flush=True)
