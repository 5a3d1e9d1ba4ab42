import optuna
import pytest

from unskew.benchmarks.figures import Metric
from unskew.engine.study import Space, Study
from unskew.methods.search_space import Between, Choices
from unskew.result import Figure, Trial

SPACES = {
    "a": Space(
        {"x": Between(low=0.01, high=10, log=True), "n": Between(low=1, high=4), "c": Choices(choices=(["p"], ["q"]))},
        frozenset(["n"]),
        {"x": 0.5, "n": 9},
    ),
    "b": Space({"c": Choices(choices=(1, 2))}, frozenset(), {}),
}
OBJECTIVES = {"b/m": Metric("m", "bias", "skew", "nats", "It is $value.", ideal=0)}


def study(folder):
    return Study(f"sqlite:///{folder}/optuna.db", "test", SPACES, OBJECTIVES, seed=0)


def finished(proposal, state="done", value=1):
    figure = Figure(
        model="m",
        benchmark="b",
        metric="m",
        slice=None,
        value=value,
        low=0,
        high=2,
        chance=0,
        ideal=0,
        n=1,
        split="",
        protocol="",
    )
    return Trial(**vars(proposal), state=state, figures=[figure] if state == "done" else [])


def test_each_method_starts_at_its_defaults_and_keeps_its_own_ranges(tmp_path):
    searching = study(tmp_path)
    first, second = searching.ask(), searching.ask()
    assert (first.method, first.settings["x"], second.method) == ("a", 0.5, "b")
    assert first.settings["n"] in (1, 2, 3, 4)
    assert first.settings["c"] in (["p"], ["q"])
    assert second.settings["c"] in (1, 2)


def test_reopening_requeues_what_was_running_and_repeats_nothing_else(tmp_path):
    before = study(tmp_path)
    proposals = [before.ask() for _ in range(7)]
    for proposal in proposals[:3] + proposals[4:]:
        before.tell(finished(proposal, "failed" if proposal.number == 1 else "done"))

    after = study(tmp_path)
    assert [(trial.number, trial.state) for trial in after.trials][:4] == [
        (0, "done"),
        (1, "failed"),
        (2, "done"),
        (4, "done"),
    ]
    assert after.ask() == proposals[3]
    later = [after.ask() for _ in range(8)]
    assert [proposal.number for proposal in later] == list(range(7, 15))
    drawn = [proposal.settings["x"] for proposal in proposals + later if proposal.method == "a"]
    assert len(set(drawn)) == len(drawn) > 3


def test_methods_and_bases_take_turns_and_a_small_grid_is_not_repeated(tmp_path):
    searching = Study(f"sqlite:///{tmp_path}/optuna.db", "test", SPACES, OBJECTIVES, seed=0, bases=["one", "two"])
    proposals = []
    for _ in range(12):
        proposals.append(searching.ask())
        searching.tell(finished(proposals[-1]).model_copy(update={"shortfall": 0.5}))
    arms = [(proposal.base, proposal.method) for proposal in proposals]
    assert arms[:8] == [("one", "a"), ("one", "b"), ("two", "a"), ("two", "b")] * 2
    assert arms[8:] == [("one", "a"), ("two", "a")] * 2
    assert sorted(p.settings["c"] for p in proposals if p.method == "b") == [1, 1, 2, 2]
    stored = optuna.load_study(study_name="test", storage=f"sqlite:///{tmp_path}/optuna.db")
    assert [trial.constraints for trial in stored.trials] == [{"rules": 0.5}] * 12


def proposals_of(folder, stop_at=None, half_asked=False):
    """Twelve trials in turn, whose figure is their `x`. The study is opened afresh in the middle of one of them."""
    folder.mkdir()
    searching, proposals = study(folder), []
    for number in range(12):
        if number == stop_at:
            if half_asked:
                optuna.load_study(study_name="test", storage=f"sqlite:///{folder}/optuna.db").ask()
            else:
                searching.ask()
            searching = study(folder)
        proposals.append(searching.ask())
        searching.tell(finished(proposals[-1], value=proposals[-1].settings.get("x", 1)))
    return proposals


@pytest.mark.parametrize(("stop_at", "half_asked"), [(2, False), (8, False), (3, True)])
def test_a_stop_changes_no_proposal(tmp_path, stop_at, half_asked):
    assert proposals_of(tmp_path / "stopped", stop_at, half_asked) == proposals_of(tmp_path / "whole")


@pytest.mark.parametrize("seed", range(5))
def test_the_first_trials_of_a_grid_cover_every_choice(tmp_path, seed):
    choices = {"tower": ("text", "vision"), "rate": (1, 2, 3), "epochs": (1, 3)}
    spaces = {"a": Space({name: Choices(choices=values) for name, values in choices.items()}, frozenset(), {})}
    searching = Study(f"sqlite:///{tmp_path}/optuna.db", "test", spaces, OBJECTIVES, seed=seed)
    proposals = [searching.ask() for _ in range(3)]
    for name, values in choices.items():
        assert {proposal.settings[name] for proposal in proposals} == set(values)
