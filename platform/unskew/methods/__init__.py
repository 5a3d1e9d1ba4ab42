"""One file for each debiasing method: its settings, its search space, and how it makes a patch."""

from unskew.methods.base import Method
from unskew.methods.prompt_array import PromptArray

METHODS: dict[str, type[Method]] = {"prompt-array": PromptArray}
