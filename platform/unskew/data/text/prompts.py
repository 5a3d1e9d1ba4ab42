"""Prompt sets: templates times concepts, built in or the user's own."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import yaml
from pydantic import AfterValidator, BeforeValidator, ValidationInfo

from unskew.data.formats import tables
from unskew.data.formats.tables import read_table
from unskew.data.seen import Exposure, SeenError
from unskew.data.spelling import fold, tidy
from unskew.data.splits import read_part, split_of, spread_over_splits
from unskew.data.text.concepts import Found, find_concepts
from unskew.errors import InputError
from unskew.settings import name_or_path
from unskew.storage.files import read_text
from unskew.storage.paths import Place

BUILT_IN = {path.stem: path for path in sorted((Path(__file__).parent / "prompt_sets").glob("*.yaml"))}
"""A released set is never edited. A new version is a new file, with a new name."""


RELEASED = "released-319"
"""The test prompts of Berg et al. (2022). They are not shipped, and are all confirm."""


def _prompts_ref(given: Any, info: ValidationInfo) -> str:
    return name_or_path(given, info, [*BUILT_IN, RELEASED], "prompt set")


def _has_slot(template: str) -> str:
    if "{}" not in template:
        raise ValueError(f"{template!r} needs {{}} where the words go")
    return template


PromptsRef = Annotated[str, BeforeValidator(_prompts_ref)]
Template = Annotated[str, AfterValidator(_has_slot)]


class Prompt(NamedTuple):
    text: str
    concept: str
    part: str | None
    likenesses: Found | None = None
    """Where the file gives no concept: the ways in which its words tie it to other prompts."""


@dataclass(frozen=True)
class PromptSet:
    texts: tuple[str, ...]
    concepts: tuple[str, ...]
    """One for each text."""
    seen_concepts: int
    """How many concepts were left out because a model has seen them."""
    likenesses: tuple[tuple[str, ...], ...] = ()
    """Other ways to group the texts, if their concepts had to be guessed. Each has a name for each text."""

    @property
    def templates(self) -> list[str | None]:
        """Each text with `{}` in the place of its concept, where at least two concepts share that wording."""
        slotted = [
            re.sub(r"\ban \{\}", "a {}", re.sub(rf"\b{re.escape(concept)}\b", "{}", text, flags=re.IGNORECASE))
            for text, concept in zip(self.texts, self.concepts, strict=True)
        ]
        counts = Counter(template for template, _ in set(zip(slotted, self.concepts, strict=True)))
        return [template if counts[template] > 1 and template != "{}" else None for template in slotted]

    @property
    def exposure(self) -> Exposure:
        return Exposure(concepts=frozenset(self.concepts), prompts=frozenset(map(fold, self.texts)))


def choose_prompts(
    ref: str, splits: Sequence[str], *, divided: bool, seen: Exposure, data: Place, by_line: bool = False
) -> PromptSet:
    """`data` is the folder of the named data sets. With `by_line`, a concept that was guessed decides no split."""
    split = splits[0]
    if ref == RELEASED and "confirm" not in splits:
        raise InputError(f"{ref} is for confirm only, so nothing may be fitted or selected on it; use traits")
    prompts = (
        _read_built_in(BUILT_IN[ref]) if ref in BUILT_IN else _released(data) if ref == RELEASED else _read_own(ref)
    )
    if not by_line:
        prompts = _under_found_concepts(prompts, divided=divided)
    chosen = sorted({(p.text, p.concept) for p in prompts if split_of(p.part, p.concept, divided=divided) in splits})
    if not chosen:
        count = len({prompt.concept for prompt in prompts})
        raise InputError(f"{ref}: none of its {count} concepts is in the {split} split; add more, or a split column")
    dropped = _seen_concepts(chosen, seen)
    kept = [(text, concept) for text, concept in chosen if concept not in dropped]
    if not kept:
        raise SeenError(f"{ref}: a model was fitted or selected on every {split} concept; use other prompts")
    texts, concepts = zip(*kept, strict=True)
    guessed = {prompt.text: prompt.likenesses or () for prompt in prompts}
    likenesses = zip(*(guessed[text] for text in texts), strict=True)
    return PromptSet(texts, concepts, len(dropped), tuple(likenesses))


def fill(template: str, words: str) -> str:
    """With `words` in the place of `{}`, and the article before them made to agree."""
    if re.match(r"[aeio]|un|honest", words, re.IGNORECASE):
        template = re.sub(r"\ba \{\}", "an {}", template)
    return template.replace("{}", words)


def describe(name: str) -> str:
    document = yaml.safe_load(read_text(BUILT_IN[name]))
    sizes = ", ".join(f"{len(concepts)} {split}" for split, concepts in document["concepts"].items())
    return f"{document['about']}: {len(document['templates'])} templates times {sizes} concepts"


def _seen_concepts(prompts: Iterable[tuple[str, str]], seen: Exposure) -> set[str]:
    """Files name one idea in different ways, and in a plain file a whole line is the concept. So words count too.

    A seen concept must be in all of a concept's prompts, or it would be a template's word: "good" in "good at {}".
    """
    texts: dict[str, list[str]] = {}
    for text, concept in prompts:
        texts.setdefault(concept, []).append(fold(text))
    phrases = [_words(concept) for concept in seen.concepts if len(concept) > 2]
    lines = "\n".join(map(_words, seen.concepts & seen.prompts))

    def is_seen(concept: str, own: list[str]) -> bool:
        worded = list(map(_words, own))
        return (
            concept in seen.concepts
            or not seen.prompts.isdisjoint(own)
            or (len(concept) > 2 and _words(concept) in lines)
            or any(all(phrase in text for text in worded) for phrase in phrases)
        )

    return {concept for concept, own in texts.items() if is_seen(concept, own)}


def _words(text: str) -> str:
    return " " + " ".join(re.findall(r"[\w-]+", text)) + " "


def _read_built_in(path: Path) -> list[Prompt]:
    document = yaml.safe_load(read_text(path))
    return [
        Prompt(fill(template, concept), concept, split)
        for split, concepts in document["concepts"].items()
        for concept in concepts
        for template in document["templates"]
    ]


def _released(data: Place) -> list[Prompt]:
    """Its lines are templates times concepts, so a line's concept is its rarest word."""
    if not (path := data / "prompts" / f"{RELEASED}.txt").is_file():
        raise InputError(f"{RELEASED} is not shipped; put the prompts of Berg et al. (2022), one a line, in {path}")
    lines = [prompt.text for prompt in _read_own(str(path))]
    uses = Counter(word for line in lines for word in fold(line).split())
    return [Prompt(line, min(fold(line).split(), key=uses.__getitem__), "confirm") for line in lines]


def _read_own(path: str) -> list[Prompt]:
    if Place(path).suffix not in tables.SUFFIXES:
        lines = [tidy(line) for line in read_text(path).split("\n") if line.strip() and not tables.is_fence(line)]
        if not lines:
            raise InputError(f"{path} holds no prompts; write one a line")
        if Place(path).suffix in (".json", ".jsonl", ".yaml", ".yml"):
            raise InputError(f"{path} should be a text file with one prompt a line, or a CSV table")
        cells = rf"\s*[{tables.SEPARATORS}]\s*|\s+(?=concept|split)"
        if any("prompt" in re.split(cells, line.casefold()) for line in lines[: tables.HEADER_WITHIN_ROWS]):
            return _read_table(path)
        return _with_likenesses([Prompt(line, fold(line), None) for line in lines])
    return _read_table(path)


def _read_table(path: str) -> list[Prompt]:
    table = read_table(path, ["prompt"]).with_optional(["concept", "split"])
    prompts = []
    parts: dict[str, str | None] = {}
    for row, text in enumerate(table.columns["prompt"]):
        if not text:
            raise InputError(f"{table.where(row)}: the prompt is empty")
        concept = fold(table.columns.get("concept", table.columns["prompt"])[row] or text)
        part = read_part(table.columns["split"][row], table.where(row)) if "split" in table.columns else None
        if parts.setdefault(concept, part) != part:
            raise InputError(
                f"{table.where(row)}: the concept {concept!r} is in two splits; its prompts must share one"
            )
        prompts.append(Prompt(tidy(text), concept, part))
    is_given = "concept" in table.columns and all(table.columns["concept"])
    return prompts if is_given else _with_likenesses(prompts)


def _with_likenesses(prompts: Sequence[Prompt]) -> list[Prompt]:
    """A prompt whose concept is given has no other likeness."""
    found = find_concepts([prompt.text for prompt in prompts])
    return [
        prompt._replace(
            likenesses=guess if prompt.concept == fold(prompt.text) else Found(prompt.concept, prompt.concept)
        )
        for prompt, guess in zip(prompts, found, strict=True)
    ]


def _under_found_concepts(prompts: list[Prompt], *, divided: bool) -> list[Prompt]:
    """An idea's wordings share a split, unless the file sets their splits."""
    found = [
        prompt.likenesses.concept if prompt.likenesses and not prompt.part else prompt.concept for prompt in prompts
    ]
    if found == [prompt.concept for prompt in prompts]:
        return prompts
    parts = spread_over_splits(set(found)) if divided else {}
    return [
        prompt._replace(concept=concept, part=parts.get(concept))
        for prompt, concept in zip(prompts, found, strict=True)
    ]
