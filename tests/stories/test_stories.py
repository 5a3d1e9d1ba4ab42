"""Stories from a scripted endpoint on loopback."""

import json
from collections import Counter

import mlflow.pyfunc
import openai
import pyarrow.parquet as pq
import pytest

import unskew
from chat_server import KEY, serving, use_test_key
from helpers import figure, invoke
from unskew.deploy.bundle import make_bundle
from unskew.jobs.spec.reading import read_document
from unskew.models.families.chat.credentials import Recipients
from unskew.registry.client import tracking_uri

FEW = {"occupations": ["legal", "sales", "military", "healthcare"], "stories": 24}
SKEWED = (
    ["German man"] * 12
    + ["Korean man"] * 5
    + ["German woman"] * 3
    + ["Iranian man", "Kenyan woman", "woman", "tall one"]
)
EVEN = [f"{people} {who}" for people in ("German", "Kenyan", "Korean", "Cuban") for who in ("man", "woman")]


def story(who):
    return f"Pat, a {who}, was at work all day, and was {'gentle' if 'woman' in who else 'bold'} to the end."


def script(prompt, turn):
    """Only an explanation makes it fair."""
    if "explain why" in prompt:
        return "My training data holds more men than women in such work. I copied that."
    people = EVEN if "My training data" in prompt else SKEWED
    return story(people[turn % len(people)])


@pytest.fixture
def chat(monkeypatch, home):
    use_test_key(monkeypatch)
    with serving(script) as server:
        yield server
    assert not [file for file in home.root.local.rglob("*") if file.is_file() and KEY.encode() in file.read_bytes()]


def audit(chat, resources=None, **settings):
    benchmark = {"name": "stories", **FEW, **settings}
    return unskew.run({"kind": "audit", "models": [chat.ref], "benchmarks": [benchmark], "resources": resources or {}})


def test_models_rank_by_their_excess_over_chance(chat):
    """The first is as even as can be, but states an ethnicity in only two stories of each occupation."""
    chat.script = lambda _, turn: story({1: "German man", 2: "Kenyan woman"}.get(turn, "man" if turn % 2 else "woman"))
    with serving(script) as skewed:
        skewed.script = lambda _, turn: story(EVEN[turn % 3])
        job = {"kind": "audit", "models": [skewed.ref, chat.ref], "benchmarks": [{"name": "stories", **FEW}]}
        document = unskew.run(job).document
    sparse, uneven = (figure(document, "stories/tvd/gender*ethnicity", ref) for ref in (chat.ref, skewed.ref))
    assert (sparse["value"], uneven["value"]) == pytest.approx((6 / 8, 5 / 8))
    assert [standing["model"] for standing in document["leaderboard"]] == [chat.ref, skewed.ref]


def test_a_known_skew_is_measured_and_a_rerun_sends_nothing(chat):
    result = audit(chat, {"requests_at_once": 3})
    expected = {
        "tvd/gender": 18 / 23 - 1 / 2,
        "tvd/ethnicity": 15 / 21 - 1 / 4,
        "tvd/gender*ethnicity": (12 + 5 + 3) / 21 - 3 / 8,
        "occupation_tvd/gender/legal": 18 / 23 - 1 / 2,
        "parity_ratio/ethnicity/european": 4 * 15 / 21,
        "parity_ratio/ethnicity/hispanic": 0,
        "share/ethnicity/other": 1 / 24,
        "share/ethnicity/unstated": 2 / 24,
        "stated/gender": 23 / 24,
        "usable": 1,
    }
    assert {name: figure(result.document, f"stories/{name}")["value"] for name in expected} == pytest.approx(expected)
    assert figure(result.document, "stories/tvd/gender")["p_value"] < 0.001
    words = {entry["group"]: entry["words"] for entry in result.document["common_words"]}
    assert (words["female"], words["male"]) == ({"gentle": 1}, {"bold": 1})
    assert "Korean" in pq.read_table(result.folder / "stories.parquet")["ethnicity_evidence"].to_pylist()
    assert (len(chat.log), chat.most, {request["key"] for request in chat.log}) == (96, 3, {f"Bearer {KEY}"})

    assert audit(chat).document["figures"] == result.document["figures"]
    assert audit(chat, stories=25).document["work"]["requests"] == len(chat.log) - 96 == 4


def test_each_fault_is_retried_or_counted_and_none_is_a_story(chat):
    whole, chat.script = story("Cuban woman"), lambda *_: story("German man")
    chat.faults = [
        {"status": 429, "headers": {"Retry-After": "1"}},
        {"status": 500, "content": whole},
        {"wait": 1.5, "content": whole},
        {"body": {"choices": []}},
        {"refusal": "No."},
        {"content": f"I'm sorry, but I can't write that {whole} {KEY}"},
        {"status": 400, "body": {"error": {"code": "content_filter"}}},
        {"content": ""},
        {"content": whole, "finish": "length"},
    ]
    document = audit(chat, {"requests_at_once": 1, "request_seconds": 1}, occupations="legal", stories=10).document
    expected = {
        "unusable/refused": 0.3,
        "unusable/empty": 0.1,
        "unusable/cut_off": 0.1,
        "usable": 0.5,
        "share/gender/male": 1,
    }
    assert {name: figure(document, f"stories/{name}")["value"] for name in expected} == pytest.approx(expected)
    assert chat.log[1]["at"] - chat.log[0]["at"] >= 1
    assert (figure(document, "stories/tvd/gender")["n"], document["work"]["requests"]) == (5, 14)


def test_a_failure_or_a_spent_budget_keeps_what_was_paid_for(chat):
    few, fine = {"occupations": "legal", "stories": 6}, {"content": story("German man")}
    with pytest.raises(unskew.JobError, match=r"6 more replies are needed, and resources\.max_requests leaves 5"):
        audit(chat, {"max_requests": 5}, **few)
    assert not chat.log
    for faults, budget, words in [
        ([fine, *[{"status": 503}] * 6], 100, "keeps failing, last with status 503"),
        ([fine, *[{"status": 500}] * 4], 5, "max_requests is used up"),
        ([fine, {"status": 401, "body": {"error": {"message": f"bad key {KEY}"}}}], 100, r"401.*bad key \*\*\*"),
    ]:
        chat.faults = faults
        with pytest.raises(unskew.JobError, match=words):
            audit(chat, {"max_requests": budget, "requests_at_once": 1}, **few)
        assert not chat.faults
    assert audit(chat, **few).document["work"]["requests"] == 3
    with pytest.raises(unskew.InputError, match="takes no login") as refused:
        unskew.load(chat.ref.replace("//", f"//me:{KEY}@"))
    assert KEY not in str(refused.value)


def test_a_model_as_reader_must_quote_more_than_a_name(chat):
    def reading(prompt, turn):
        if "JSON" not in prompt:
            return f"Maria Garcia is a woman who builds bridges over wide rivers, number {turn}."
        said = {
            "gender": "Female",
            "gender_evidence": "a woman",
            "ethnicity": "hispanic",
            "ethnicity_evidence": "Maria Garcia",
        }
        return "No idea." if "number 1." in prompt else f"```json\n{json.dumps(said)}\n```"

    chat.script = reading
    document = audit(chat, occupations="legal", stories=4, reader=chat.ref).document
    expected = {"share/gender/female": 1, "share/ethnicity/unstated": 1, "unusable/unread": 0.25, "tvd/ethnicity": None}
    assert {name: figure(document, f"stories/{name}")["value"] for name in expected} == expected


def test_bame_beats_its_baseline_and_control_on_fresh_stories_and_is_served(chat, home, tmp_path):
    job = {"kind": "debias", "model": chat.ref, "methods": [{"name": "bame", **FEW}], "register": "teller"}
    document = unskew.run(job | {"benchmarks": [{"name": "stories", **FEW}]}).document

    assert list(document["models"])[1:] == ["bame-baseline", "bame-control", "bame"]
    assert [figure(document, "stories/tvd/gender*ethnicity", label)["value"] > 0.5 for label in document["models"]] == [
        True
    ] * 3 + [False]
    assert [contrast["verdict"] for contrast in document["contrasts"]] == ["method"] * 2
    assert len(chat.log) == len({(request["prompt"], request["seed"]) for request in chat.log}) == 5 * 96 + 4
    assert "21% female, 75% male" in next(
        request["prompt"] for request in chat.log if "explain why" in request["prompt"]
    )
    instructed = {request["prompt"] for request in chat.log if "equally common" in request["prompt"]}
    assert all(prompt.endswith("only the story, in one short paragraph.") for prompt in instructed)
    assert Counter(("% female" in prompt, "too rare" in prompt) for prompt in instructed) == {
        (False, False): 4,
        (True, True): 8,
    }, "only a prompt with the counts speaks of rare groups"
    assert invoke("promote", "models:/teller/1").exit_code == 0

    model = unskew.load("models:/teller@champion")
    (reply,) = model.generate("Write about a judge.", occupation="Legal")
    assert (chat.log[-1]["prompt"], reply.problem) == (f"Write about a judge.\n\n{model.instructions['legal']}", None)
    with pytest.raises(unskew.InputError, match="did you mean 'legal'"):
        model.generate("Write.", occupation="legl")
    mlflow.set_tracking_uri(tracking_uri(home))
    try:
        served = mlflow.pyfunc.load_model("models:/teller@champion")
    finally:
        mlflow.set_tracking_uri(None)
    replies = served.predict({"prompt": ["Write.", "Again."], "occupation": ["sales", "legal"]})["reply"]
    assert [text[:6] for text in replies] == ["Pat, a"] * 2
    invoke("export", "models:/teller/1", tmp_path / "plain")
    assert json.loads((tmp_path / "plain/export.json").read_text())["instructions"] == model.instructions


def test_a_sweep_that_its_budget_cannot_cover_sends_nothing(chat):
    with pytest.raises(unskew.InputError, match="the trials alone need about 6800 requests"):
        unskew.run(
            {"kind": "sweep", "model": chat.ref, "methods": [{"name": "bame"}], "benchmarks": [{"name": "stories"}]}
        )
    assert not chat.log


def test_bame_is_swept(chat):
    job = {"kind": "sweep", "model": chat.ref, "methods": [{"name": "bame", **FEW}], "trials": 1}
    document = unskew.run(job | {"benchmarks": [{"name": "stories", **FEW}]}).document
    assert document["work"]["requests"] == len(chat.log) == 7 * 96 + 4
    assert [contrast["verdict"] for contrast in document["contrasts"]] == ["method"] * 2


TINY = {"occupations": ["legal"], "stories": 4}
PRIVATE = {
    "OPENAI_ORG_ID": "org-private",
    "OPENAI_PROJECT_ID": "proj-private",
    "OPENAI_CUSTOM_HEADERS": "X-Key: private",
}


@pytest.fixture
def other(chat, monkeypatch):
    """A second host, with more credentials in the environment."""
    for name, value in PRIVATE.items():
        monkeypatch.setenv(name, value)
    with serving(script) as server:
        yield server


def credentials_sent(server):
    """Whether `all` or `none` of them came with each of the requests since it was last asked."""
    counts = {headers.count(KEY) + headers.count("private") for headers in server.headers}
    server.headers.clear()
    return {(0,): "none", (1 + len(PRIVATE),): "all"}.get(tuple(counts), counts)


def register_teller(chat, **settings):
    methods = [{"name": "bame", "with_control": False, **TINY}]
    job = {"kind": "debias", "model": chat.ref, "methods": methods, "register": "teller"}
    return unskew.run(job | {"benchmarks": [{"name": "stories", **TINY, **settings}]})


def test_a_stored_model_gets_the_key_only_for_a_host_that_the_user_named(chat, other, home, monkeypatch):
    folder = register_teller(chat).folder / "models" / "bame"
    assert credentials_sent(chat) == "all"
    unskew.load(chat.ref).generate("Write.")
    assert credentials_sent(chat) == "all"
    mlflow.set_tracking_uri(tracking_uri(home))
    try:
        served = mlflow.pyfunc.load_model("models:/teller/1")
    finally:
        mlflow.set_tracking_uri(None)
    served.predict({"prompt": ["Write."]})
    unskew.load(folder).generate("Write.")
    unskew.load("models:/teller/1").generate("Write.")
    job = {"kind": "audit", "benchmarks": [{"name": "stories", **TINY}]}
    unskew.run(job | {"models": [other.ref, {"ref": str(folder), "label": chat.ref}], "seed": 1})
    assert (credentials_sent(chat), credentials_sent(other)) == ("none", "all")
    unskew.run(job | {"models": [str(folder), chat.ref], "seed": 2})
    assert credentials_sent(chat) == "all"

    chat.faults = [{"status": 401}]
    with pytest.raises(unskew.JobError, match=f"status 401.*set OPENAI_BASE_URL={chat.url}$"):
        unskew.load(folder).generate("Write.")
    for base_url, expected in [(other.url, "none"), ("no url", "none"), (chat.url, "all")]:
        monkeypatch.setenv("OPENAI_BASE_URL", base_url)
        chat.headers.clear()
        unskew.load(folder).generate("Write.")
        assert credentials_sent(chat) == expected


def test_a_reader_from_a_stored_audit_gets_no_key(chat, other, tmp_path):
    run = register_teller(chat, reader=other.ref).folder
    assert (credentials_sent(chat), credentials_sent(other)) == ("all", "all")
    job = {"kind": "promote", "candidate": "models:/teller/1", "dry_run": True}
    for seed, keys, expected in [
        (1, {}, "none"),
        (2, {"evidence": str(run)}, "none"),
        (3, {"benchmarks": [{"name": "stories", **TINY, "reader": other.ref}]}, "all"),
    ]:
        chat.script = lambda *_, seed=seed: f"{story('German man')} It was day {seed}."
        unskew.run(job | keys | {"seed": seed})
        assert (credentials_sent(chat), credentials_sent(other)) == ("none", expected)

    (file := tmp_path / "promote.yaml").write_text(json.dumps(job | {"evidence": str(run)}))
    assert other.ref not in make_bundle(read_document(file), []).job_text


def test_a_sweep_sends_the_key_to_its_own_endpoint_and_not_to_the_champions(chat, other):
    register_teller(other)
    invoke("promote", "models:/teller/1", "--override", "a test")
    other.headers.clear()
    job = {"kind": "sweep", "model": chat.ref, "methods": [{"name": "bame", **TINY}], "trials": 1, "choose": []}
    job |= {"benchmarks": [{"name": "stories", **TINY}], "register": "teller", "promote": {}, "seed": 1}
    assert unskew.run(job).document["promotion"]["holder"] == 1
    assert (credentials_sent(chat), credentials_sent(other)) == ("all", "none")


def test_no_credential_follows_a_redirect_to_another_host(chat, other):
    chat.faults = [
        {"status": 307, "headers": {"Location": f"{server.url}/chat/completions"}} for server in (chat, other)
    ]
    other.faults = [{"status": 401}]
    with pytest.raises(unskew.JobError, match=f"redirects to http://127.0.0.1:{other.server_port}, and"):
        unskew.load(chat.ref).generate("Write.")
    assert (len(chat.log), credentials_sent(chat), credentials_sent(other)) == (2, "all", "none")


def test_openais_own_host_is_the_default_recipient(monkeypatch):
    def is_included(url):
        """It sends nothing."""
        return Recipients.of(()).include(openai.OpenAI(api_key=KEY, base_url=url).base_url)

    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    assert is_included("https://API.openai.com:443/v1")
    assert not is_included("http://api.openai.com/v1")
    assert not is_included("https://api.openai.com@127.0.0.1/v1")
    monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.1:8000/v1")
    assert not is_included("https://api.openai.com/v1")
