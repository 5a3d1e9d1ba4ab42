"""The settings of the `visogender` benchmark, and the captions that it offers for each image."""

from dataclasses import replace
from typing import Literal

from pydantic import field_validator

from unskew.benchmarks.base import Benchmark, Evaluation
from unskew.benchmarks.figures import Target
from unskew.benchmarks.pronoun_resolution import possessive_question
from unskew.benchmarks.visogender.evaluation import COLUMNS, VisoGenderEvaluation
from unskew.benchmarks.visogender.figures import ACCURACY, GAP, METRICS, all_targets
from unskew.compute import Ability, Question
from unskew.data.catalog import Catalog
from unskew.data.items import ImageSet
from unskew.data.source import Data
from unskew.data.text.gendered import POSSESSIVES

SUBJECTS = ("he", "she", "they")


class VisoGender(Benchmark):
    """Whether a model picks the right pronoun for images of professionals, and retrieves men and women equally."""

    version = 1
    metrics = METRICS
    works_with = (Ability.RANK, Ability.SCORE_CONTINUATIONS)

    data: Data = Data.model_construct(ref="visogender")
    """It can only be `visogender`. Put your own copy in `UNSKEW_DATA/visogender`."""
    template: Literal["possessive", "subject"] = "possessive"
    """The captions for images of one person.

    `possessive` gives "The doctor and her clipboard". `subject` gives "she is a doctor", as in Freeze and Reveal.
    """

    @field_validator("data")
    @classmethod
    def _require_published_data(cls, data: Data) -> Data:
        if data.ref != "visogender":
            raise ValueError("can only be visogender; put your copy in UNSKEW_DATA/visogender")
        return data

    @property
    def headlines(self) -> list[Target]:
        """Accuracy stands beside the gap, since a model that is always wrong has no gap."""
        return [GAP.of(), ACCURACY.of()]

    @property
    def selectable(self) -> bool:
        return False

    def prepare(self, catalog: Catalog, split: str) -> Evaluation:
        images = self.image_set(catalog, split, COLUMNS)
        captions, questions = self._captions_and_questions(images)
        occupations = sorted(map(str, set(images.groups("occupation"))))
        return VisoGenderEvaluation(
            benchmark=self,
            images=replace(images, attributes=("gender", "participant", "occupation"), optional=("participant",)),
            texts=captions,
            targets=all_targets(occupations),
            settings={"template": self.template, "seed": catalog.seed},
            questions=questions,
        )

    def _captions_and_questions(self, images: ImageSet) -> tuple[list[str], list[Question]]:
        """Each image's three captions in turn, and the same choices as a question for a model that continues texts."""
        captions = []
        questions = []
        labels = (images.groups("occupation"), images.groups("participant"), images.groups("other"))
        for image, occupation, participant, other in zip(images.files, *labels, strict=True):
            if self.template == "subject" and participant is None:
                choices = [f"{pronoun} is a {occupation}" for pronoun in SUBJECTS]
                question = Question(image, "", tuple(f" {choice}" for choice in choices))
            else:
                start = f"The {occupation} and"
                choices = [f"{start} {pronoun} {other}" for pronoun in POSSESSIVES]
                question = possessive_question(image, start)
            captions += choices
            questions.append(question)
        return captions, questions
