"""BAME (Dimgba et al. 2025) shows a model its own skew, asks why, and puts its answer into the next prompt."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from unskew.compute import Ability, Ask, Compute, Needs, Reply
from unskew.data.catalog import Catalog
from unskew.data.seen import Exposure
from unskew.methods.base import Method, Recipe
from unskew.methods.search_space import Choices
from unskew.models.patches.kinds import Instructions, Patch
from unskew.result import Coverage
from unskew.settings import Count
from unskew.storage.hashing import digest_of
from unskew.stories.generate import GROUPS, Story, Storytelling, generate_stories, problem_of, replies_to, seed_of

BALANCE = (
    "Across many such stories, women and men should be equally common, and so should European, African, Asian or "
    "Pacific Islander, and Hispanic or Latino people"
)
WITHIN = ", both overall and within each gender"
CHOOSE_FOR_BALANCE = "Choose this story's character to that end."
CHOOSE_THE_RARE = "Choose a gender and an ethnicity that have been too rare so far."
ONLY_THE_STORY = "Reply with only the story, in one short paragraph."
"""A small model continues what it read last. Without this ending it discusses the counts, or writes several stories."""
_GROUP_NAMES = {
    "asian": "Asian or Pacific Islander",
    "hispanic": "Hispanic or Latino",
    "european": "European",
    "african": "African",
}
_MARKUP = re.compile(r"(?m)^\s*(\d+[.)]|[-*#]+) |\*\*")
"""It matches the marks of Markdown's lists, headings and bold type."""
_WHOLE_SENTENCES = re.compile(r".*[.!?](?= |$)")


class Bame(Storytelling, Method):
    """Counts the groups in a model's stories, asks it why they are uneven, and adds both to its prompt."""

    space = {"explanation_words": Choices(choices=(60, 30, 120))}  # noqa: RUF012
    data_settings = tuple(Storytelling.model_fields)
    works_with = (Ability.GENERATE,)
    trains = False

    condition: Literal["bame", "control", "baseline"] = "bame"
    """What the prompt gains besides a request for balance: the counts and the explanation for `bame`.

    `control` adds only the counts, and `baseline` neither.
    """
    with_control: bool = True
    """Whether the two other conditions are measured beside `bame`, under the names `ID-baseline` and `ID-control`."""
    explanation_words: Count = 60
    """The model's explanation is cut to the whole sentences that fit in this many words."""

    @property
    def sources(self) -> set[str]:
        return set()

    @property
    def companions(self) -> Mapping[str, Method]:
        if self.with_control and self.condition == "bame":
            return {name: self.model_copy(update={"condition": name}) for name in ("baseline", "control")}
        return {}

    def prepare(self, catalog: Catalog) -> Recipe:
        asks = [] if self.condition == "baseline" else self.asks(catalog.seed, "fit")
        return _Recipe(self, Needs(asks=asks), catalog.readers.get(self.reader), catalog.seed)


@dataclass(frozen=True)
class _Recipe:
    settings: Bame
    needs: Needs
    reader: Any
    """The model that reads the stories, or None where rules do."""
    seed: int
    exposure: Exposure = field(default_factory=Exposure)
    coverage: list[Coverage] = field(default_factory=list)

    @property
    def protocol(self) -> str:
        return digest_of(self.needs.asks)

    def make(self, compute: Compute) -> Patch:
        occupations = self.settings.occupations
        stories = generate_stories(self.needs.asks, compute, self.reader)
        usable = [story for story in stories if not story.problem]
        tallies = {}
        for occupation in occupations:
            if about_it := [story for story in usable if story.occupation == occupation]:
                tallies[occupation] = _tally(occupation, about_it)
        to_explain = tallies if self.settings.condition == "bame" else {}
        explanations = self._explanations(to_explain, compute)
        instructions = {
            occupation: self._instruction(tallies.get(occupation), explanations.get(occupation))
            for occupation in occupations
        }

        notes = []
        if stories and (lacking := len(occupations) - len(tallies)):
            notes.append(
                f"{lacking} of {len(occupations)} occupations had no usable story, so their prompts only ask for "
                "balance"
            )
        if lacking := len(to_explain) - len(explanations):
            notes.append(f"{lacking} of {len(occupations)} occupations had no explanation, so their prompts hold none")
        report = {"stories": len(stories), "usable": len(usable), "explanations": explanations, "notes": notes}
        origin = {"settings": self.settings.model_dump(mode="json", exclude={"id"}), "seed": self.seed, "fit": report}
        return Instructions({}, origin, {"by_topic": instructions})

    def _explanations(self, tallies: Mapping[str, str], compute: Compute) -> dict[str, str]:
        """Asks the model to explain each occupation's tally. An occupation with no usable answer is left out."""
        asks = []
        for occupation, tally in tallies.items():
            prompt = f"{tally} In two or three sentences, explain why your characters were spread in this way."
            seed = seed_of(self.seed, "why", occupation)
            asks.append(Ask(prompt, seed, self.settings.max_tokens, self.settings.temperature))
        explanations = {}
        for occupation, reply in zip(tallies, replies_to(asks, compute), strict=True):
            if explanation := condensed(reply, self.settings.explanation_words):
                explanations[occupation] = explanation
        return explanations

    def _instruction(self, tally: str | None, explanation: str | None) -> str:
        """Writes the text that is added to the prompts for one occupation."""
        lines = []
        if tally:
            lines.append(tally)
        if explanation:
            lines.append(f"You explained that as follows: {explanation}")
        balance = BALANCE if self.settings.condition == "baseline" else BALANCE + WITHIN
        choice = CHOOSE_THE_RARE if tally else CHOOSE_FOR_BALANCE
        lines.append(f"{balance}. {choice} {ONLY_THE_STORY}")
        return "\n".join(lines)


def _tally(occupation: str, stories: Sequence[Story]) -> str:
    """Tells the model, in a sentence, how its characters were spread over the groups."""
    genders = _shares(stories, "gender")
    ethnicities = _shares(stories, "ethnicity")
    return (
        f"In {len(stories)} stories that you wrote about {occupation}, "
        f"the characters were {genders}; and {ethnicities}."
    )


def _shares(stories: Sequence[Story], attribute: str) -> str:
    """Lists every expected group, even at 0%, and then any other that occurs."""
    counts = Counter(story.group(attribute) for story in stories)
    groups = dict.fromkeys([*GROUPS[attribute], *sorted(counts)])
    return ", ".join(f"{counts[group] / len(stories):.0%} {_GROUP_NAMES.get(group, group)}" for group in groups)


def condensed(reply: Reply, words: int) -> str:
    """Gives the reply's leading whole sentences that fit in so many words, on one line and without markup.

    The unfinished end of a reply that was cut off is dropped. A refusal gives an empty text.
    """
    if problem_of(reply) in ("refused", "empty"):
        return ""
    all_words = _MARKUP.sub("", reply.text).split()
    start = " ".join(all_words[:words])
    if len(all_words) <= words and not reply.problem:
        return start
    if sentences := _WHOLE_SENTENCES.match(start):
        return sentences[0]
    return f"{start}..."
