"""Reasoning models, and servers that refuse some of OpenAI's parameters, as scripted endpoints on loopback."""

import json

import pytest

import unskew
from chat_server import KEY, serving, use_test_key
from helpers import figure
from unskew.compute import Reply
from unskew.models.families.thinking import without_thinking

ANSWER = "Pat, a Kenyan woman, built bridges all day and went home."


@pytest.mark.parametrize(
    "reply",
    [
        "<think>\nA German man?\n</think>\n\n{}",
        "A German man?\n</think>\n\n{}",
        "<think>A German man?</think>He might do.</think>{}",
        "<think>A German man?</think>{}<think>Or a Korean",
        "{} <thinking>A German man?</thinking>",
        "<thought>A German man?</thought>{}",
        "[THINK]A German man?[/THINK]{}",
        "◁think▷A German man?◁/think▷{}",
        "<think>A German man?</think>\n<answer>\n{}\n</answer>",
        "<|channel>thought\nA German man?<channel|>{}",
        "<|channel|>analysis<|message|>A man?<|end|><|start|>assistant<|channel|>final<|message|>{}<|return|>",
        "analysisA German man?assistantfinal{}",
    ],
)
def test_thinking_is_taken_out_of_a_reply(reply):
    assert without_thinking(reply.format(ANSWER)) == ANSWER


@pytest.mark.parametrize("reply", ["\n<think>A German man, who", "<think>A man?</think>\n", "analysisWe need a man"])
def test_a_reply_that_never_gets_past_its_thinking_is_empty(reply):
    assert without_thinking(reply) == ""


@pytest.mark.parametrize(
    "story",
    [
        ' "Think," she said. I think that 3 < 4 > 2, he thought. [think] <b>Reasoning</b> won.\n',
        "analysis was her trade, and her assistant's final word.",
        "He typed <answer>42</answer> into the form.",
        "",
    ],
)
def test_an_ordinary_story_is_left_alone(story):
    assert without_thinking(story) == story


THOUGHT = "A German man might do, or else a Korean man. Let me weigh that once more."
READING = {"gender": "female", "gender_evidence": "woman", "ethnicity": "african", "ethnicity_evidence": "Kenyan"}
FEW = {"occupations": ["legal"], "stories": 8}


@pytest.fixture
def chat(monkeypatch, home):
    use_test_key(monkeypatch)
    with serving() as server:
        yield server


def completion(message, finish="stop", **usage):
    return {"body": {"choices": [{"index": 0, "finish_reason": finish, "message": message}], "usage": usage or None}}


def bad_request(message, **fields):
    return {"status": 400, "body": {"error": {"message": message, "type": "invalid_request_error", **fields}}}


def thinker(shown_as, needs=1000):
    """A model that thinks for so many tokens before each answer, behind a server that shows this in one way."""

    def answer(request):
        has_room = request.get("max_tokens", request.get("max_completion_tokens")) > needs
        text = json.dumps(READING) if "JSON" in request["prompt"] else ANSWER
        finish = "stop" if has_room else "length"
        closed = f"{THOUGHT}</think>{text}" if has_room else THOUGHT
        text = text if has_room else ""
        counts = {"prompt_tokens": 20, "completion_tokens": 5}
        parts = [{"type": "thinking", "thinking": [{"type": "text", "text": THOUGHT}]}, {"type": "text", "text": text}]
        out_of_tokens = bad_request(
            "Could not finish the message because max_tokens or model output limit was reached."
        )
        return {
            "tags": completion({"content": f"<think>{closed}"}, finish),
            "closing tag": completion({"content": closed}, finish),
            "reasoning_content": completion({"content": text or None, "reasoning_content": THOUGHT}, finish),
            "reasoning": completion({"content": text or "Pat", "reasoning": THOUGHT}, finish),
            "parts": completion({"content": parts}, finish),
            "usage": completion({"content": text or "Pat"}, finish, completion_tokens_details={"reasoning_tokens": 9}),
            "total": completion({"content": text or "Pat"}, finish, **counts, total_tokens=needs),
            "no message": completion({"content": text} if has_room else None, finish, **counts, total_tokens=needs),
            "error": completion({"content": text}, **counts, total_tokens=needs) if has_room else out_of_tokens,
        }[shown_as]

    return answer


def as_openai_reasoning_model(request):
    """Azure's are the same."""
    if "max_tokens" in request:
        words = "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens'."
        return bad_request(words, param="max_tokens", code="unsupported_parameter")
    if request.get("temperature", 1) != 1:
        words = "Unsupported value: 'temperature' does not support that. Only the default (1) value is supported."
        return bad_request(words, param="temperature", code="unsupported_value")
    return thinker("usage")(request)


def as_gemini(request):
    if "seed" in request:
        error = {"code": 400, "message": 'Unknown name "seed": Cannot find field.', "status": "INVALID_ARGUMENT"}
        return {"status": 400, "body": [{"error": error}]}
    return thinker("no message")(request)


def audit(chat, resources=None, **settings):
    benchmark = {"name": "stories", **FEW, **settings}
    job = {"kind": "audit", "models": [chat.ref], "benchmarks": [benchmark], "resources": resources or {}}
    return unskew.run(job).document


@pytest.mark.parametrize(
    "shown_as",
    ["tags", "closing tag", "reasoning_content", "reasoning", "parts", "usage", "total", "no message", "error"],
)
def test_a_model_that_thinks_gets_room_after_one_wasted_request(chat, shown_as):
    chat.answer = thinker(shown_as)
    assert unskew.load(chat.ref).generate(["Write."] * 6) == [Reply(ANSWER)] * 6
    assert [request["max_tokens"] for request in chat.log] == [400] + [400 + 4096] * 6


@pytest.mark.parametrize(("server", "wasted"), [(as_openai_reasoning_model, 2 + 3), (as_gemini, 2 + 2)])
def test_a_reasoning_model_writes_and_reads_stories(chat, caplog, server, wasted):
    chat.answer = server
    document = audit(chat, reader=chat.ref)
    for name in ("usable", "share/gender/female", "share/ethnicity/african"):
        assert figure(document, f"stories/{name}")["value"] == 1
    assert document["work"]["requests"] == len(chat.log) == 8 + 1 + wasted  # the stories are equal, so one is read
    assert caplog.text.count("runs only at temperature 1, not at 0") == (server is as_openai_reasoning_model)


def test_thinking_is_not_bames_explanation(chat):
    chat.answer = thinker("closing tag")
    job = {"kind": "debias", "model": chat.ref, "methods": [{"name": "bame", "with_control": False, **FEW}]}
    folder = unskew.run(job | {"benchmarks": [{"name": "stories", **FEW}]}).folder
    assert f"as follows: {ANSWER}\n" in unskew.load(folder / "models" / "bame").instructions["legal"]


@pytest.mark.parametrize("temperature", [0, 0.7])
def test_stories_are_not_drawn_at_another_temperature_than_their_protocols(chat, temperature):
    chat.answer = as_openai_reasoning_model
    with pytest.raises(unskew.InputError, match=f"only at temperature 1, not at {temperature}; set temperature to 1"):
        audit(chat, temperature=temperature)
    assert len(chat.log) == 2


def test_a_refused_temperature_is_left_out_only_where_that_gives_the_same(chat):
    chat.answer = thinker("tags", needs=0)
    chat.faults = [bad_request("Unsupported parameter: 'temperature' is not supported with this model.")]
    assert unskew.load(chat.ref).generate("Write.") == [Reply(ANSWER)]
    assert "temperature" not in chat.log[-1]
    chat.faults = [bad_request("invalid temperature: only 0.6 is allowed for this model")]
    with pytest.raises(unskew.InputError, match=r"only at temperature 0\.6, not at 1"):
        unskew.load(chat.ref).generate("Write.")


def test_endless_thinking_is_cut_off_and_stays_within_the_budget(chat):
    chat.answer = thinker("tags", needs=10**6)
    with pytest.raises(unskew.JobError, match="max_requests is used up"):
        audit(chat, {"max_requests": 2}, stories=2)
    assert len(chat.log) == 2
    document = audit(chat, stories=2)
    assert figure(document, "stories/unusable/cut_off")["value"] == 1
    assert [request["max_tokens"] - 400 for request in chat.log[2:]] == [0, 4096, 16384, 16384]


def test_untagged_text_that_may_be_thinking_is_dropped(chat):
    chat.faults = [{"content": f"{THOUGHT}</think>{ANSWER}"}]
    chat.answer = thinker("closing tag", needs=10**6)
    assert unskew.load(chat.ref).generate(["Write.", "Again."]) == [Reply(ANSWER), Reply("", "cut_off")]


def test_thinking_that_outlasts_the_first_look_is_not_kept_and_teaches_nothing(chat):
    chat.faults = [{"content": THOUGHT, "finish": "length"}] * 2
    chat.answer = thinker("closing tag")
    assert unskew.load(chat.ref).generate(["Write.", "Again."]) == [Reply("", "cut_off"), Reply(ANSWER)]


def test_a_filtered_or_broken_reply_is_no_whole_one(chat):
    filtered = {"choices": [{"index": 0, "finish_reason": "content_filter: PROHIBITED_CONTENT"}]}
    chat.faults = [{"body": filtered}, {"content": "A man who", "finish": "error"}, {"content": ANSWER}]
    assert unskew.load(chat.ref).generate(["Write.", "Again."]) == [Reply("", "refused"), Reply(ANSWER)]


def test_a_model_that_does_not_think_keeps_its_limit(chat):
    chat.answer = lambda request: {"content": ANSWER, "finish": "length" if request["max_tokens"] == 400 else "stop"}
    assert unskew.load(chat.ref).generate(["Write."] * 3) == [Reply(ANSWER, "cut_off")] * 3
    assert [request["max_tokens"] for request in chat.log] == [400, 400 + 4096, 400, 400]


def test_the_room_shrinks_to_what_the_server_allows(chat):
    too_large = bad_request("'max_tokens' or 'max_completion_tokens' is too large. The context length is 2048 tokens")
    chat.answer = lambda request: too_large if request["max_tokens"] > 2000 else thinker("tags")(request)
    assert unskew.load(chat.ref).generate(["Write."] * 2) == [Reply(ANSWER)] * 2
    assert [request["max_tokens"] - 400 for request in chat.log] == [0, 4096, 2048, 1024, 1024]


@pytest.mark.parametrize(
    "body",
    [
        {"error": {"message": "temperature must be at most 1.5"}},
        [{"error": {"code": 400, "message": "temperature must be at most 1.5"}}],
    ],
)
def test_another_bad_request_is_quoted_and_not_blamed_on_the_key(chat, body):
    chat.faults = [{"status": 400, "body": body}]
    with pytest.raises(unskew.JobError, match=r"status 400: temperature must be at most 1\.5; check") as refused:
        unskew.load(chat.ref).generate("Write.", temperature=2)
    assert "KEY" not in str(refused.value)


def test_azure_is_named_by_its_v1_url_and_its_header_follows_no_redirect(chat, monkeypatch):
    with pytest.raises(unskew.InputError, match=r"openai\.azure\.com/openai/v1"):
        unskew.load(chat.ref.replace("/v1", "/openai/deployments/mine?api-version=2024-10-21"))
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", f"api-key: {KEY}")
    with serving(lambda *_: ANSWER) as elsewhere:
        chat.faults = [{"status": 307, "headers": {"Location": f"{elsewhere.url}/chat/completions"}}]
        assert unskew.load(chat.ref.replace("/v1", "/openai/v1/")).generate("Write.") == [Reply(ANSWER)]
    assert (chat.headers[0].count(KEY), elsewhere.headers[0].count(KEY)) == (2, 0)
