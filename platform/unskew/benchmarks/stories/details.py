"""The `stories` benchmark's table of details, which has a row for each reply, and the commonest words in it."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import chain

import pyarrow as pa

from unskew.result import CommonWords
from unskew.stories.generate import Story
from unskew.stories.read import descriptive_words

ATTRIBUTES = ("gender", "ethnicity")
COMMON_WORDS = 8


def story_details(stories: Sequence[Story]) -> pa.Table:
    """A reply that is no story has no groups, and no descriptive words."""
    cells: dict[str, list[str | None]] = {
        "occupation": [story.occupation for story in stories],
        "text": [story.text for story in stories],
        "problem": [story.problem for story in stories],
    }
    for attribute in ATTRIBUTES:
        cells[attribute] = [None if story.problem else story.group(attribute) for story in stories]
        cells[f"{attribute}_evidence"] = [getattr(story, attribute).evidence for story in stories]
    columns = {name: pa.array(column, pa.string()) for name, column in cells.items()}
    words = [[] if story.problem else descriptive_words(story.text) for story in stories]
    columns["descriptive"] = pa.array(words, pa.list_(pa.string()))
    return pa.table(columns)


def words_by_group(benchmark: str, details: pa.Table) -> list[CommonWords]:
    """For each model and group, the descriptive words that most of its stories hold. Ties are in alphabetical order."""
    word_lists = defaultdict(list)
    for row in details.to_pylist():
        for attribute in ATTRIBUTES:
            if group := row[attribute]:
                word_lists[row["model"], attribute, group].append(row["descriptive"])

    summaries = []
    for (model, attribute, group), lists in word_lists.items():
        counts = Counter(sorted(chain(*lists)))
        shares = {word: count / len(lists) for word, count in counts.most_common(COMMON_WORDS)}
        summaries.append(
            CommonWords(
                benchmark=benchmark, model=model, slice=attribute, group=group, stories=len(lists), words=shares
            )
        )
    return summaries
