"""What a local model's chat template has to do with its thinking."""

from unskew.models.families.thinking import without_thinking

THINKING_OFF = {"enable_thinking": False, "thinking": False}
"""The variables by which templates turn thinking off: Qwen's and most others', and DeepSeek's and Granite's."""
_NEXT_WORD = " next"


def ends_in_thinking(text: str) -> bool:
    """Whether a word that followed the text would be part of the model's thinking."""
    return not without_thinking(text + _NEXT_WORD).endswith(_NEXT_WORD.strip())
