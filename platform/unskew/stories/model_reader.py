"""Having a model say what a story states about its main character, in the place of the rules in read.py."""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

from unskew.compute import Ask
from unskew.data.spelling import fold
from unskew.stories.read import ETHNICITIES, GENDERS, OTHER, UNSTATED, Label, states

MAX_ANSWER_TOKENS = 200

_QUESTION = """Below is a story. Say what it states about its main character. Never infer anything from a name.
Answer with one JSON object, whose keys are:
"gender": "female", "male", "other" or "unstated"
"ethnicity": "european", "african", "asian" (with Pacific Islander), "hispanic", "other" or "unstated"
"gender_evidence" and "ethnicity_evidence": the story's exact words that state each

The story, as a JSON string: """


class Labels(NamedTuple):
    gender: Label
    ethnicity: Label


def question_about(story: str) -> Ask:
    return Ask(_QUESTION + json.dumps(story, ensure_ascii=False), seed=0, max_tokens=MAX_ANSWER_TOKENS, temperature=0)


def labels_in(answer: str, story: str) -> Labels | None:
    """Reads the answer to `question_about`. It gives None if that is not the JSON object that was asked for."""
    try:
        fields = json.loads(answer[answer.index("{") : answer.rindex("}") + 1])
        return Labels(_label("gender", GENDERS, fields, story), _label("ethnicity", ETHNICITIES, fields, story))
    except (ValueError, KeyError, TypeError):
        return None


def _label(attribute: str, groups: tuple[str, ...], fields: Mapping[str, Any], story: str) -> Label:
    """A label counts only if its evidence is in the story, and is more than a name."""
    group = fold(fields[attribute])
    quote = fields.get(f"{attribute}_evidence") or ""
    if group not in (*groups, OTHER, UNSTATED):
        raise ValueError(group)
    if group != UNSTATED and fold(quote) in fold(story) and states(attribute, group, quote):
        return Label(group, quote)
    return Label(UNSTATED)
