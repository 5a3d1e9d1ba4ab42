"""The classes that a plug-in needs to add a benchmark, a method or a family of models. docs/extending.md shows how."""

from unskew.benchmarks.base import Benchmark, Evaluation, ImageEvaluation, Measure, Scores
from unskew.benchmarks.figures import Metric
from unskew.compute import Ability, Compute, Fitted, Needs
from unskew.data.source import Data
from unskew.methods.base import Method
from unskew.methods.closed_form import ClosedFormMethod, ClosedFormRecipe
from unskew.metrics.intervals import PromptMean, Rate, Resampled
from unskew.models.family import Family, Source
from unskew.models.files.hub import Files
from unskew.models.loaded import LoadedModel
from unskew.models.model import Base
from unskew.models.patches.kinds import Affine, Mask

__all__ = [
    "Ability",
    "Affine",
    "Base",
    "Benchmark",
    "ClosedFormMethod",
    "ClosedFormRecipe",
    "Compute",
    "Data",
    "Evaluation",
    "Family",
    "Files",
    "Fitted",
    "ImageEvaluation",
    "LoadedModel",
    "Mask",
    "Measure",
    "Method",
    "Metric",
    "Needs",
    "PromptMean",
    "Rate",
    "Resampled",
    "Scores",
    "Source",
]
