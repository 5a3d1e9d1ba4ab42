"""How often the default gate promotes each kind of candidate. Run it for the figures in docs/intervals.md."""

import sys
import tempfile
from collections import Counter
from pathlib import Path

from town import GROUPS, Town, erasing, reworded, without
from unskew.engine.engine import Engine
from unskew.jobs.audit import audit
from unskew.jobs.planning.default_policy import default_policy
from unskew.jobs.planning.plan import make_plan
from unskew.jobs.promote.gate import decide, judge
from unskew.jobs.spec.reading import read_job
from unskew.result import Document
from unskew.storage.home import Home


def figures_of(model, benchmark, home):
    """By name, with no report and no run."""
    plan = make_plan(read_job({"kind": "audit", "models": [model], "benchmarks": [benchmark]}), home)
    plan = plan.settled(engine := Engine(home))
    return {found.name: found for found in audit(plan.models, plan.evaluations, engine).figures}


def rulings_of(models, benchmarks, home):
    """The default policy's rulings on each model after the first, by its label. Nothing is registered."""
    refs = [{"ref": ref, "label": label} for label, ref in models.items()]
    engine = Engine(home)
    plan = make_plan(read_job({"kind": "audit", "models": refs, "benchmarks": benchmarks}), home)
    plan = plan.settled(engine)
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


def skews_of_fair_models(seeds, home, folder):
    """MaxSkew on five nearly equal images of each person, with no cluster column."""
    found = []
    for seed in seeds:
        town = Town(folder / f"shots-{seed}", seed, people=150, shots=5, groups={"gender": GROUPS["gender"]})
        found.append(figures_of(town.model("fair", town.leanings()), town.ranking(), home)["ranking/max_skew/gender"])
    return found


def false_gains_on_repeated_ideas(seeds, home, folder):
    """How many equally skewed models show a sure gain, on a text file of 10 ideas in 20 wordings each."""
    passed = 0
    for seed in seeds:
        town = Town(folder / f"ideas-{seed}", seed, people=1000, ideas=10, groups={"gender": GROUPS["gender"]})
        repeated = reworded(town, lambda idea, way: f"a photo of a job{idea} in place{way}")
        models = {label: town.model(label, repeated(town.leanings("gender"))) for label in ("old", "new")}
        passed += rulings_of(models, [town.ranking()], home)["new"][0].verdict == "pass"
    return passed


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        trials = range(int(sys.argv[1])), Home.find(Path(scratch, "home")), Path(scratch)
        alarms = sum(skew.p_value <= 0.05 for skew in skews_of_fair_models(*trials))
        print(f"five images a person: {alarms} fair models are called biased", flush=True)
        print(f"20 wordings an idea: {false_gains_on_repeated_ideas(*trials)} false gains", flush=True)
        for count in (1, 3):
            print(f"{count} attributes: {dict(simulate(count, *trials))}", flush=True)
