"""Reasoning models, and servers that refuse some of OpenAI's parameters, as scripted endpoints on loopback."""

import pytest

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
