"""What it costs a generative model to score one image, from which a job's time is estimated."""

import torch
import transformers
from PIL import Image

from unskew.models.families.generative.prompter import Prompter
from unskew.models.model import Base
from unskew.models.runtime.pretrained import loading

USUAL_SIZE = (640, 480)
ANSWER_TOKENS = 4
USUAL_PATCH_SIZE = 16


def operations_per_image(base: Base) -> float:
    """Counts two for each weight and each patch or token that it meets. It also proves that the processor loads."""
    with loading(base):
        prompter = Prompter(base)
        prompts = prompter.prompts([Image.new("RGB", USUAL_SIZE)])
        with torch.device("meta"):
            shell = transformers.AutoModelForImageTextToText.from_config(
                prompter.config, trust_remote_code=base.trusted
            )
    sizes = {name: weight.numel() for name, weight in shell.named_parameters() if "embed" not in name}
    image_weights = sum(size for name, size in sizes.items() if "vision" in name or "visual" in name)
    text_weights = sum(sizes.values()) - image_weights
    patch_size = getattr(getattr(prompter.config, "vision_config", None), "patch_size", None)
    if not isinstance(patch_size, int):
        patch_size = USUAL_PATCH_SIZE
    patches = prompts.images.get("pixel_values", torch.empty(0)).numel() / (3 * patch_size**2)
    tokens = len(prompts.tokens[0]) + ANSWER_TOKENS
    return float(2 * (image_weights * patches + text_weights * tokens))
