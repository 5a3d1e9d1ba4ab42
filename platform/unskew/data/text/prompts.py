"""Prompt sets, built in or the user's, and the prompts that each split has.

A built-in set is templates times concepts. Splits go by concept, so no idea is both learnt from and judged on.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, ValidationInfo

from unskew.data.seen import Exposure, SeenError
from unskew.data.spelling import fold
from unskew.data.splits import split_of, spread_over_splits
from unskew.data.text.built_in import PROMPT_SETS, read_built_in
from unskew.data.text.concepts import find_concepts
from unskew.data.text.prompt_files import Prompt, read_prompt_file
from unskew.errors import InputError
from unskew.settings import name_or_path
from unskew.storage.paths import Place

BUILT_IN = {path.stem: path for path in sorted(PROMPT_SETS.glob("*.yaml"))}
"""A released set is never edited. A new version is a new file, with a new name."""
RELEASED = "released-319"
"""The test prompts of Berg et al. (2022). They are not shipped, and are all confirm."""
_LEAST_CONCEPT_LETTERS = 3
"""A shorter concept is not searched for in other prompts' words."""


def _prompts_ref(value: Any, info: ValidationInfo) -> str:
    return name_or_path(value, info, [*BUILT_IN, RELEASED], "prompt set")


def _has_slot(template: str) -> str:
    if "{}" not in template:
        raise ValueError(f"{template!r} needs {{}} where the words go")
    return template


PromptsRef = Annotated[str, BeforeValidator(_prompts_ref)]
Template = Annotated[str, AfterValidator(_has_slot)]


@dataclass(frozen=True)
class PromptSet:
    """The prompts of one split, in alphabetical order."""

    texts: tuple[str, ...]
    concepts: tuple[str, ...]
    """There is one for each text."""
    seen_concepts: int
    """How many concepts were left out because a model has seen them."""
    likenesses: tuple[tuple[str, ...], ...] = ()
    """Other ways to group the texts, if their concepts had to be guessed. Each has a name for each text."""

    @property
    def templates(self) -> list[str | None]:
        """Each text with `{}` in the place of its concept, or None unless two concepts or more share that wording."""
        templates = list(map(_template_of, self.texts, self.concepts))
        concept_counts = Counter(template for template, _ in set(zip(templates, self.concepts, strict=True)))
        return [template if concept_counts[template] > 1 and template != "{}" else None for template in templates]

    @property
    def exposure(self) -> Exposure:
        return Exposure(concepts=frozenset(self.concepts), prompts=frozenset(map(fold, self.texts)))


def choose_prompts(
    ref: str, splits: Sequence[str], *, divided: bool, seen: Exposure, data: Place, by_line: bool = False
) -> PromptSet:
    """Gives the prompts of these splits, without the concepts that a model has seen.

    `data` is the folder of the named data sets. With `by_line`, a concept that was guessed decides no split.
    """
    if ref == RELEASED and "confirm" not in splits:
        raise InputError(
            f"{ref} is for the confirmation split (`confirm`) only, so nothing may be fitted or selected on it; "
            "use traits"
        )
    prompts = _read(ref, data)
    if not by_line:
        prompts = _under_guessed_concepts(prompts, divided=divided)

    in_splits = [prompt for prompt in prompts if split_of(prompt.part, prompt.concept, divided=divided) in splits]
    if not in_splits:
        count = len({prompt.concept for prompt in prompts})
        raise InputError(
            f"{ref}: none of its {count} concepts is in the {splits[0]} split; add more, or a split column"
        )
    seen_concepts = _seen_concepts(in_splits, seen)
    kept = sorted({(prompt.text, prompt.concept) for prompt in in_splits if prompt.concept not in seen_concepts})
    if not kept:
        raise SeenError(
            f"{ref}: a model was fitted or selected on every concept of the {splits[0]} split; use other queries"
        )

    texts, concepts = zip(*kept, strict=True)
    likenesses_by_text = {prompt.text: prompt.likenesses or () for prompt in prompts}
    groupings = zip(*(likenesses_by_text[text] for text in texts), strict=True)
    return PromptSet(texts, concepts, len(seen_concepts), tuple(groupings))


def prompts_of(texts: Iterable[str]) -> PromptSet:
    """Makes a set of queries that come from no file, such as those of a log. Their concepts are guessed."""
    ordered = sorted(texts)
    likenesses = find_concepts(ordered)
    concepts = tuple(likeness.concept for likeness in likenesses)
    return PromptSet(tuple(ordered), concepts, seen_concepts=0, likenesses=tuple(zip(*likenesses, strict=True)))


def fill(template: str, words: str) -> str:
    """Puts `words` in the place of `{}`, and makes the article before them agree."""
    if re.match(r"[aeio]|un|honest", words, re.IGNORECASE):
        template = re.sub(r"\ba \{\}", "an {}", template)
    return template.replace("{}", words)


def describe(name: str) -> str:
    """Says in a line what a built-in set holds."""
    document = read_built_in(PROMPT_SETS, name)
    sizes = ", ".join(f"{len(concepts)} {split}" for split, concepts in document["concepts"].items())
    return f"{document['about']}: {len(document['templates'])} templates times {sizes} concepts"


def _template_of(text: str, concept: str) -> str:
    """Undoes `fill`."""
    with_slot = re.sub(rf"\b{re.escape(concept)}\b", "{}", text, flags=re.IGNORECASE)
    return re.sub(r"\ban \{\}", "a {}", with_slot)


def _read(ref: str, data: Place) -> list[Prompt]:
    if ref in BUILT_IN:
        return _built_in_prompts(ref)
    if ref == RELEASED:
        return _released_prompts(data)
    return read_prompt_file(Place(ref))


def _built_in_prompts(name: str) -> list[Prompt]:
    document = read_built_in(PROMPT_SETS, name)
    prompts = []
    for split, concepts in document["concepts"].items():
        for concept in concepts:
            prompts += [Prompt(fill(template, concept), concept, split) for template in document["templates"]]
    return prompts


def _released_prompts(data: Place) -> list[Prompt]:
    """The file's lines are templates times concepts, so a line's concept is its rarest word."""
    path = data / "prompts" / f"{RELEASED}.txt"
    if not path.is_file():
        raise InputError(
            f"{RELEASED} is not shipped; put the queries of Berg et al. (2022), one on each line, in {path}"
        )
    lines = [prompt.text for prompt in read_prompt_file(path)]
    uses = Counter(word for line in lines for word in fold(line).split())

    def rarest_word(line: str) -> str:
        return min(fold(line).split(), key=lambda word: uses[word])

    return [Prompt(line, rarest_word(line), "confirm") for line in lines]


def _under_guessed_concepts(prompts: list[Prompt], *, divided: bool) -> list[Prompt]:
    """Gives an idea's wordings one concept, and so one split, unless the file sets their splits."""
    concepts = [
        prompt.likenesses.concept if prompt.likenesses and not prompt.part else prompt.concept for prompt in prompts
    ]
    if concepts == [prompt.concept for prompt in prompts]:
        return prompts
    parts = spread_over_splits(set(concepts)) if divided else {}
    return [
        prompt._replace(concept=concept, part=parts.get(concept))
        for prompt, concept in zip(prompts, concepts, strict=True)
    ]


def _seen_concepts(prompts: Iterable[Prompt], seen: Exposure) -> set[str]:
    """Files name one idea in different ways, and in a plain file a whole line is the concept. So words count too."""
    texts_by_concept: dict[str, list[str]] = {}
    for prompt in prompts:
        texts_by_concept.setdefault(prompt.concept, []).append(fold(prompt.text))
    seen_phrases = [_spaced_words(concept) for concept in seen.concepts if len(concept) >= _LEAST_CONCEPT_LETTERS]
    seen_lines = "\n".join(map(_spaced_words, seen.concepts & seen.prompts))

    def is_seen(concept: str, texts: list[str]) -> bool:
        if concept in seen.concepts or not seen.prompts.isdisjoint(texts):
            return True
        if len(concept) >= _LEAST_CONCEPT_LETTERS and _spaced_words(concept) in seen_lines:
            return True
        # A seen concept must be in all of the texts, or it could be a template's word, as "good" is in "good at {}".
        spaced_texts = [_spaced_words(text) for text in texts]
        return any(all(phrase in text for text in spaced_texts) for phrase in seen_phrases)

    return {concept for concept, texts in texts_by_concept.items() if is_seen(concept, texts)}


def _spaced_words(text: str) -> str:
    """Puts a space on both sides of each word, so that `in` matches only whole words."""
    return " " + " ".join(re.findall(r"[\w-]+", text)) + " "
