"""What every job records, and what it works out only once."""

from unittest import mock

import unskew
from helpers import benchmarks
from unskew.data.text.built_in import word_lists_hash
from unskew.jobs import session
from unskew.jobs.planning.plan import make_plan
from unskew.jobs.spec.reading import read_job


def debias(model, people, **keys):
    leace = {"name": "leace", "data": str(people), "attributes": ["gender"]}
    return {"kind": "debias", "model": model, "methods": [leace], "benchmarks": benchmarks(people)} | keys


def test_a_result_names_its_plug_ins_and_word_lists_and_looks_for_a_collapse_once(biased, people, home, monkeypatch):
    monkeypatch.setattr(session, "plugin_versions", lambda: {"my-plugins": "2.1"})
    with mock.patch.object(session, "collapsed", wraps=session.collapsed) as collapsed:
        provenance = unskew.run(debias(biased, people)).document["provenance"]
    assert provenance["plugins"] == {"my-plugins": "2.1"}
    assert provenance["word_lists"] == word_lists_hash()
    assert collapsed.call_count == 1


def test_a_final_model_learns_from_the_plans_recipe_which_has_select_too_if_it_is_refitted(biased, people, home):
    seen = {}
    for refit in (False, True):
        plan = make_plan(read_job(debias(biased, people, refit=refit)), home)
        (step,) = plan.job.methods[0].steps
        recipe = plan.final_recipe(step)
        assert recipe is plan.recipes[-1]
        assert recipe.exposure == plan.final_recipe(step.renamed("not-planned")).exposure
        seen[refit] = recipe.exposure.images
    assert seen[False] < seen[True]
