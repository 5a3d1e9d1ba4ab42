"""The `visogender` benchmark (Hall et al. 2023).

It asks whether a model resolves a professional's pronoun, and whether it retrieves both genders alike.
"""

from unskew.benchmarks.visogender.benchmark import VisoGender

__all__ = ["VisoGender"]
