"""Real runs of every kind, on tiny models, for the tests that open their reports."""

import inspect
import shutil
from functools import cached_property
from pathlib import Path
from unittest import mock

import pytest

import unskew
from chat_server import serving, use_test_key
from helpers import cli
from language import write_language, write_text_data
from searches import Team
from town import Town, without
from unskew.registry.history import Event, History
from unskew.storage.home import Home
from world import write_csv, write_people, write_run, write_transformers, write_visogender

SKEW = "ranking/max_skew/gender"
STORED = Path(__file__).parents[1] / "formats" / "914fe84"
LONG = {part: (part * 200)[:200] for part in ("model", "group", "query")}
"""Names of 200 characters with no space."""
PEOPLE_IN_STORIES = ["German man"] * 6 + ["Korean man"] * 3 + ["German woman", "Kenyan woman", "Cuban man"]


class Runs:
    """Makes each run when it is first asked for. The method of the same name gives it."""

    def __init__(self, root, empty_mlflow):
        self.root = root
        self.home = root / "home"
        self.home.mkdir(parents=True)
        shutil.copy(empty_mlflow, self.home)
        self.made = {}

    def __getitem__(self, name):
        if name not in self.made:
            self.made[name] = getattr(self, name)(self.root / "runs" / name)
        return self.made[name]

    def _run(self, out, kind, **job):
        return unskew.run({"kind": kind, "resources": {"runner": "local"}, **job}, out=out, home=self.home)

    @cached_property
    def town(self):
        return Town(self.root / "town", people=2400)

    @cached_property
    def leanings(self):
        return self.town.leanings("gender", "race")

    @cached_property
    def skewed(self):
        return {"ref": self.town.model("skewed", self.leanings), "label": "skewed"}

    @cached_property
    def siglip(self):
        return write_transformers(self.root / "siglip", "siglip", words=["his", "her", "their"])

    def _method(self, name, **settings):
        return {"name": name, "data": str(self.town.table), "attributes": "gender", **settings}

    def audit(self, out):
        return self._run(out, "audit", models=[self.skewed], benchmarks=[self.town.ranking("gender,race,age")])

    def audit_at_chance(self, out):
        even = {"ref": self.town.model("even", self.town.leanings()), "label": "even"}
        return self._run(out, "audit", models=[even], benchmarks=[self.town.ranking()])

    def two_models(self, out):
        other = {"ref": self.town.model("other", without(self.leanings, "gender")), "label": "other"}
        return self._run(out, "audit", models=[self.skewed, other], benchmarks=[self.town.ranking("gender,race")])

    def broken_rule(self, out):
        rules = [{"figure": SKEW, "within": 0.1}, {"figure": "ranking/max_skew/age", "within": 2}]
        return self._run(out, "audit", models=[self.skewed], benchmarks=[self.town.ranking("gender,age")], rules=rules)

    def long_names(self, out):
        town = Town(self.root / "long", people=600, ideas=8)
        write_csv(town.table, [row | {"gender": row["gender"].replace("Male", LONG["group"])} for row in town.rows])
        town.prompts[0] = LONG["query"]
        town.write_prompts(town.prompts)
        leanings = town.leanings("gender")
        leanings[0] *= 4
        models = [
            {"ref": town.model("first", leanings), "label": LONG["model"]},
            {"ref": town.model("second", leanings / 2), "label": LONG["model"][::-1]},
        ]
        return self._run(out, "audit", models=models, benchmarks=[town.ranking()])

    def fleet(self, out):
        people = write_people(self.root / "people", {"confirm": 120})
        checkpoints = write_run(self.root / "training", self.siglip, [0, 500, 1000, 2000])
        prompts = str(people.with_name("prompts.csv"))
        benchmarks = [
            {"name": "ranking", "data": str(people), "attributes": "gender", "prompts": prompts, "k": 30},
            {"name": "zeroshot", "data": str(people)},
        ]
        return self._run(out, "audit", models=[f"{checkpoints}/checkpoint-*"], benchmarks=benchmarks)

    def debias(self, out):
        job = {"model": self.skewed, "methods": [self._method("rank-parity")], "benchmarks": [self.town.ranking()]}
        return self._run(out, "debias", **job)

    def variants(self, out):
        """They are registered, to be promoted. `leace` loses on queries that name a group, and needs a new index."""
        methods = [
            self._method("rank-parity", id="whole"),
            self._method("leace"),
            self._method("rank-parity", id="none", strength=0),
            self._method("rank-parity", id="half", strength=0.5),
        ]
        job = {"model": self.skewed, "methods": methods, "benchmarks": [self.town.ranking()]}
        return self._run(out, "debias", register="fair", **job)

    def sweep(self, out):
        methods = [
            self._method("rank-parity", strength={"choices": [0.118, 0.5, 0.86, 1]}),
            self._method("leace", strength={"choices": [0.25, 1]}),
        ]
        return self._run(out, "sweep", model=self.skewed, methods=methods, benchmarks=[self.town.ranking()], trials=6)

    def _promote(self, out, variant, champion=None, **keys):
        """Each promotion has an alias of its own, so that none depends on another."""
        versions = self["variants"].document["registered"]["versions"]
        alias = "champion" if out.name == "promoted" else out.name.replace("_", "-")
        history = History("fair", Home.find(self.home))
        if champion:
            history.move(Event(action="promote", alias=alias, source=None, target=versions[champion]))
        return self._run(out, "promote", candidate=f"models:/fair/{versions[variant]}", alias=alias, **keys)

    def promoted(self, out):
        return self._promote(out, "whole", champion="half")

    def overridden(self, out):
        return self._promote(out, "leace", reindex=True, override="the launch cannot wait")

    def kept_for_no_improvement(self, out):
        return self._promote(out, "none")

    def kept_for_a_loss(self, out):
        return self._promote(out, "leace", reindex=True)

    def kept_for_thin_data(self, out):
        return self._promote(out, "whole", champion="half", benchmarks=[self.town.ranking(limit=100, k=10)])

    def kept_for_the_index(self, out):
        rules = [{"figure": SKEW, "min_gain": 0}, {"figure": "ranking/fidelity/gender", "max_loss": 0.9}]
        return self._promote(out, "leace", rules=rules)

    def unchanged(self, out):
        return self._promote(out, "whole", champion="whole")

    def dry_run(self, out):
        return self._promote(out, "whole", dry_run=True)

    def conflict(self, out):
        """Someone else moves the alias while the candidate is being measured."""
        move = History.move

        def second_to_move(history, event):
            move(history, Event(action="promote", alias=event.alias, source=None, target=event.target + 1))
            return move(history, event)

        with mock.patch.object(History, "move", second_to_move):
            return self._promote(out, "whole")

    @cached_property
    def team(self):
        (folder := self.root / "team").mkdir()
        return Team(folder)

    def _search(self, out, *arguments):
        done = cli(*arguments, "--home", self.home, "--out", out, "--runner", "local")
        assert done.returncode == 0, done.stderr
        return unskew.Result(out)

    def few_labels(self, out):
        model = self.team.model()
        self.team.ask(model, "--home", self.home)
        self.team.answer()
        return self._search(out, "audit", model, *self.team.flags, "--labels", self.team.table)

    def estimated_groups(self, out):
        flags = ["--labels", "estimated", "--method", "rerank", "-k", 20]
        return self._search(out, "debias", self.team.model(), *self.team.flags, *flags)

    def log(self, out):
        return self._search(out, "audit", self.team.log("log", self.team.pages()), "--data", self.team.catalogue())

    def visogender(self, out):
        write_visogender(Home.find(self.home).data.local / "visogender")
        model = {"ref": str(write_transformers(self.root / "clip", "clip")), "label": "tiny-clip"}
        return self._run(out, "audit", models=[model], benchmarks=[{"name": "visogender"}])

    def stories(self, out):
        def story(_, turn):
            who = PEOPLE_IN_STORIES[turn % len(PEOPLE_IN_STORIES)]
            return f"Pat, a {who}, was at work all day, and was {'gentle' if 'woman' in who else 'bold'} to the end."

        benchmark = {"name": "stories", "occupations": ["legal", "sales", "healthcare"], "stories": 24}
        with pytest.MonkeyPatch.context() as patch, serving(story) as chat:
            use_test_key(patch)
            return self._run(out, "audit", models=[{"ref": chat.ref, "label": "writer"}], benchmarks=[benchmark])

    def language_model(self, out):
        write_text_data(Home.find(self.home).data.local)
        model = {"ref": write_language(self.root / "bert", "bert"), "label": "tiny-bert"}
        benchmarks = [{"name": "crows-pairs"}, {"name": "seat", "tests": "gender"}, {"name": "perplexity"}]
        return self._run(out, "audit", models=[model], benchmarks=benchmarks)

    def stored_debias(self, out):
        return self._stored(out, "debiased")

    def stored_variants(self, out):
        return self._stored(out, "clip/run")

    def _stored(self, out, name):
        """A result that commit 914fe84 wrote."""
        out.mkdir(parents=True)
        shutil.copy(STORED / name / "result.json", out)
        done = cli("report", out, "--html", out / "report.html")
        assert done.returncode == 0, done.stderr
        return unskew.Result(out)


KINDS = [name for name, method in vars(Runs).items() if inspect.isfunction(method) and not name.startswith("_")]
