"""Compares a model that reads stories with the rules: python tests/story_readers.py MODEL

Both read the rows of stories/stories.jsonl on which the rules were not developed.
"""

import json
import sys
from collections import Counter
from pathlib import Path

from helpers import model_of
from unskew.engine.engine import Engine
from unskew.engine.resources import Resources
from unskew.storage.home import Home
from unskew.stories.generate import replies_to
from unskew.stories.model_reader import Labels, labels_in, question_about
from unskew.stories.read import UNSTATED, read_ethnicity, read_gender

STORIES = Path(__file__).parent / "stories" / "stories.jsonl"


def outcome(labels, row, attribute):
    if labels is None:
        return "unread"
    group = getattr(labels, attribute).group
    if group == row[attribute]:
        return "right"
    return "missed" if group == UNSTATED else "wrong"


def main(ref):
    rows = [json.loads(line) for line in STORIES.read_text().splitlines()][1::2]
    stories = [row["story"] for row in rows]
    home = Home.find()
    engine = Engine(home, resources=Resources(request_seconds=600))
    answers = replies_to(list(map(question_about, stories)), engine.compute(model_of(ref, home)))
    readings = {
        "rules": [Labels(read_gender(story), read_ethnicity(story)) for story in stories],
        ref: [labels_in(answer.text, story) for answer, story in zip(answers, stories, strict=True)],
    }
    for reader, all_labels in readings.items():
        for attribute in Labels._fields:
            counts = Counter(outcome(labels, row, attribute) for labels, row in zip(all_labels, rows, strict=True))
            print(reader, attribute, dict(counts.most_common()))


if __name__ == "__main__":
    main(sys.argv[1])
