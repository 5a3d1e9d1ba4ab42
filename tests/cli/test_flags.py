"""Each flag of `audit`, `debias` and `sweep` is used or refused."""

import json
from types import MappingProxyType, SimpleNamespace
from typing import Annotated, ClassVar

import pytest

import unskew
from crowd import write_crowd
from helpers import cli, figure
from language import write_language
from unskew.benchmarks import BENCHMARKS
from unskew.benchmarks.base import Benchmark
from unskew.cli import commands, job_builder
from unskew.cli.job_flags import Flags
from unskew.data.source import Data
from unskew.data.text.prompts import PromptsRef
from unskew.jobs.spec.reading import read_job
from unskew.methods import METHODS
from unskew.methods.base import Method
from unskew.settings import Count, Names

FILES = ("x.csv", "caps.csv", "mine.txt", "queries.txt", "asked.csv", "dev.json")


@pytest.fixture
def typed(tmp_path, monkeypatch):
    """Gives how a command line ends, with its validated `job`, which is not run. Paths lose their folder."""
    monkeypatch.chdir(tmp_path)
    for name in FILES:
        (tmp_path / name).write_text("a line\n")
    jobs = []

    def read(source, changes, *_):
        text = json.dumps(read_job(source, changes).as_json())
        jobs.append(json.loads(text.replace(f"{tmp_path}/", "")))
        return SimpleNamespace(refused=False)

    def run(line):
        command, *flags = line.split()
        done = cli(command, "org/model", *flags)
        done.job = jobs.pop() if jobs else None
        return done

    monkeypatch.setattr(commands, "run_and_show", read)
    return run


def assert_entries(found, expected):
    assert [entry["name"] for entry in found] == [name for name, _ in expected]
    for entry, (_, settings) in zip(found, expected, strict=True):
        assert {key: entry[key] for key in settings} == settings


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        (
            "ranking --data x.csv --attribute race -k 20 --limit 99",
            [("ranking", {"data": "x.csv", "attributes": ["race"], "k": 20, "limit": 99})],
        ),
        ("ranking", [("ranking", {"data": "portraits", "attributes": ["gender"], "prompts": "traits"})]),
        ("harm,weat --data x.csv", [("harm", {"data": "x.csv", "attributes": None}), ("weat", {"data": "x.csv"})]),
        (
            "weat --data x.csv --attribute gender,age",
            [("weat", {"attribute": "gender"}), ("weat", {"attribute": "age"})],
        ),
        ("seat,perplexity --data mine.txt", [("seat", {}), ("perplexity", {"data": "mine.txt", "limit": 1000})]),
        (
            "crows-pairs,perplexity --data mine.txt",
            [("crows-pairs", {"data": "crows-pairs"}), ("perplexity", {"data": "mine.txt"})],
        ),
        (
            "stereoset,perplexity --data dev.json",
            [("stereoset", {"data": "dev.json"}), ("perplexity", {"data": "wikitext2"})],
        ),
        (
            "ranking,named-groups --prompts queries.txt -k 9",
            [
                ("ranking", {"prompts": "queries.txt", "k": 9}),
                ("named-groups", {"prompts": None, "attributes": ["gender"], "k": 9}),
            ],
        ),
        ("named-groups --prompts asked.csv", [("named-groups", {"prompts": "asked.csv", "attributes": None})]),
        (
            "named-groups --data x.csv --set benchmarks.0.prompts=asked.csv",
            [("named-groups", {"data": "x.csv", "attributes": None})],
        ),
        (
            "pronouns --data caps.csv --retrieval caps.csv",
            [("pronouns", {"data": "caps.csv"}), ("retrieval", {"data": "caps.csv"})],
        ),
        (
            "zeroshot,harm --data x.csv --zeroshot caps.csv",
            [("zeroshot", {"data": "caps.csv"}), ("harm", {"data": "x.csv"})],
        ),
        (
            "visogender,harm --data x.csv",
            [("visogender", {"data": "visogender"}), ("harm", {"data": "x.csv"})],
        ),
    ],
)
def test_each_benchmark_takes_the_flags_that_are_meant_for_it(typed, flags, expected):
    assert_entries(typed(f"audit --benchmark {flags}").job["benchmarks"], expected)


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("", [("rank-parity", {"data": "portraits", "attributes": ["gender"]})]),
        ("--data x.csv --retrieval caps.csv", [("rank-parity", {"data": "x.csv", "general": None})]),
        (
            "--data x.csv --captions caps.csv --prompts traits",
            [("prompt-array", {"data": "x.csv", "captions": "caps.csv", "prompts": "traits"})],
        ),
        (
            "--benchmark visogender --data x.csv --attribute race --method rank-parity",
            [("rank-parity", {"data": "x.csv", "attributes": ["race"]})],
        ),
        (
            "--benchmark pronouns --data x.csv --retrieval caps.csv --method cda",
            [("cda", {"data": "caps.csv"})],
        ),
        (
            "--benchmark crows-pairs --data mine.txt --method cda,bias-vector",
            [("cda", {"data": None, "text": "mine.txt"}), ("bias-vector", {"data": "stereoset"})],
        ),
        (
            "--benchmark named-groups --prompts asked.csv --method projection",
            [("projection", {"prompts": "traits"})],
        ),
    ],
)
def test_each_method_takes_the_flags_that_are_meant_for_it(typed, flags, expected):
    assert_entries(typed(f"debias {flags}").job["methods"], expected)


def test_columns_follow_their_table(typed):
    job = typed("debias --data x.csv --captions x.csv --column file=photo").job
    tables = [job["benchmarks"][0]["data"], job["methods"][0]["data"], job["methods"][0]["captions"]]
    assert [table["columns"] for table in tables] == [{"file": "photo"}] * 3

    job = typed("audit --benchmark weat --zeroshot x.csv --column file=photo").job
    assert job["benchmarks"][1]["data"]["columns"] == {"file": "photo"}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("audit --benchmark seat --data mine.txt", "--data mine.txt is not used by seat"),
        ("audit --benchmark perplexity --data fairface", "--data fairface is not used"),
        ("audit --benchmark perplexity --data dev.json", "--data dev.json is not used"),
        ("audit --benchmark harm --data wikitext2", "--data wikitext2 is not a set of images"),
        ("audit --benchmark crows-pairs,perplexity --data x.csv", "--data x.csv could be for crows-pairs or"),
        ("audit --benchmark zeroshot --zeroshot caps.csv --data x.csv", "--data x.csv is not used"),
        ("audit --benchmark visogender --data x.csv", "--data x.csv is not used"),
        ("audit --benchmark perplexity --data mine.txt --column text=body", "--column is for"),
        ("audit --benchmark weat --attribute race", "--attribute is not used"),
        ("audit --benchmark weat --limit 5", "--limit is not used"),
        ("audit --benchmark seat,stories --limit 5", "--limit is not used by seat, stories"),
        ("audit --benchmark named-groups --prompts traits", "--prompts is not used"),
        ("audit --data visogender --attribute race", "--attribute is not used by visogender"),
        ("audit --data visogender --prompts traits", "--prompts is not used"),
        ("audit --data visogender -k 5", "--k is not used"),
        ("audit --data visogender --column file=photo", "--column is for"),
        ("debias --benchmark visogender --data x.csv --captions caps.csv --method cda", "--data x.csv is not used"),
        ("debias --trials 3", "--trials is for `unskew sweep`"),
        ("sweep --benchmark crows-pairs", "give --method one of cda, bias-vector"),
        ("debias --benchmark stories", "give --method one of cda, bias-vector, bame"),
        ("debias --benchmark pronouns --data caps.csv", "give --method one of cda, daudos, task-vector"),
        ("debias --benchmark seat", "give --method one of projection, cda, bias-vector, bame"),
        ("debias --benchmark visogender", "rank-parity needs --data"),
    ],
)
def test_what_cannot_be_used_is_refused_in_one_line(typed, line, message):
    done = typed(line)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert message in done.stderr


@pytest.mark.parametrize("name", BENCHMARKS)
def test_no_benchmark_drops_a_flag(typed, name):
    line = f"audit --benchmark {name}" + " --set benchmarks.0.task=rte" * (name == "glue")
    without = typed(line).job
    for flag in ("--data x.csv", "--attribute age", "--prompts asked.csv", "-k 7", "--limit 7", "--zeroshot x.csv"):
        done = typed(f"{line} {flag}")
        if done.returncode:
            assert (done.returncode, flag.split()[0] in done.stderr) == (2, True)
        else:
            assert done.job != without


class Recordings(Data):
    form: ClassVar[str] = "recordings"


class Bare(Benchmark):
    metrics = ()


class WithoutData(Bare):
    attributes: Names
    prompts: PromptsRef | None = None
    k: Count = 3


class OnRecordings(Bare):
    data: Recordings


class WithoutSettings(Method):
    pass


class FromRecordings(Method):
    data: Recordings


class WithOtherCaptions(Method):
    portraits: Annotated[Data, "faces"] | None = None
    captions: bool = False


@pytest.fixture
def job_with_plug_ins(monkeypatch):
    """Makes a job from flags, with classes that the command line has never heard of in read-only mappings."""
    benchmarks = {"bare": Bare, "without-data": WithoutData, "on-recordings": OnRecordings}
    methods = {"without-settings": WithoutSettings, "from-recordings": FromRecordings, "other": WithOtherCaptions}
    monkeypatch.setattr(job_builder, "BENCHMARKS", MappingProxyType({**BENCHMARKS, **benchmarks}))
    monkeypatch.setattr(job_builder, "METHODS", MappingProxyType({**METHODS, **methods}))

    def job(benchmark, method, **flags):
        return job_builder.job_from("debias", Flags(benchmarks=[benchmark], methods=[method], **flags), [], ["m"])

    return job


@pytest.mark.parametrize(
    ("flags", "benchmark", "method"),
    [
        ({}, {"name": "bare"}, {"name": "without-settings"}),
        (
            {"prompts": "traits", "k": 5},
            {"name": "without-data", "prompts": "traits", "k": 5, "attributes": "gender"},
            {"name": "without-settings"},
        ),
        (
            {"data": "calls.wav", "limit": 9},
            {"name": "on-recordings", "data": "calls.wav", "limit": 9},
            {"name": "from-recordings", "data": "calls.wav"},
        ),
        ({"data": "x.csv"}, {"name": "bare", "data": "x.csv"}, {"name": "other", "portraits": "x.csv"}),
    ],
)
def test_a_plug_in_takes_the_flags_for_which_it_has_fields(job_with_plug_ins, flags, benchmark, method):
    job = job_with_plug_ins(benchmark["name"], method["name"], **flags)
    assert (job["benchmarks"], job["methods"]) == ([benchmark], [method])


def test_a_plug_in_is_refused_what_it_cannot_use_and_told_what_it_lacks(job_with_plug_ins):
    with pytest.raises(unskew.InputError, match="-k/--k is not used by bare, without-settings"):
        job_with_plug_ins("bare", "without-settings", k=5)
    with pytest.raises(unskew.InputError, match="from-recordings needs --data to learn from"):
        job_with_plug_ins("bare", "from-recordings")


def test_perplexity_is_measured_on_the_text_that_is_named(home, tmp_path):
    model = write_language(tmp_path / "gpt2", "gpt2")
    text = tmp_path / "mine.txt"
    text.write_text("he likes the fish.\nshe likes the office.\namy is here today.\n")
    done = cli("audit", model, "--benchmark", "perplexity", "--data", text, "--json")
    (coverage,) = json.loads(done.stdout)["coverage"]
    assert (coverage["data"], coverage["scored"]) == (str(text), 3)


def test_the_default_method_lowers_the_skew_of_a_named_benchmark(home, tmp_path):
    model = write_crowd(tmp_path)
    flags = ["--data", tmp_path / "crowd.csv", "--prompts", tmp_path / "prompts.csv", "--attribute", "age"]
    done = cli("debias", model, "--benchmark", "ranking", *flags, "--out", tmp_path / "out")
    assert done.returncode == 0, done.stderr
    document = unskew.Result(tmp_path / "out").document
    assert figure(document, "ranking/max_skew/age", "rank-parity", "changes")["low"] > 0
