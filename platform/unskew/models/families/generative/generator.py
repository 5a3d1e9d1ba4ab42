"""Generative vision-language models, scored by the log-probability of continuations."""

from collections.abc import Sequence
from itertools import takewhile
from typing import Any

import numpy as np
import torch
import transformers
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from unskew.errors import InputError, JobError
from unskew.models.model import Base
from unskew.models.runtime.precision import autocast
from unskew.models.runtime.pretrained import load_preprocessing, load_pretrained, loading
from unskew.settings import Precision

_DTYPES = {"float32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}
_INSTRUCTIONS = {"paligemma": "caption en", "blip-2": ""}
"""What each was trained to caption after. The others are asked in a chat."""
_CHAT_INSTRUCTION = "Describe the image."


class Prompter:
    """Turns images into a model's input, and texts into the tokens of its answer. It loads no weights."""

    def __init__(self, base: Base) -> None:
        transformers.logging.set_verbosity_error()
        self.config = transformers.AutoConfig.from_pretrained(base.weights.root, trust_remote_code=base.trusted)
        self._processor = load_preprocessing(transformers.AutoProcessor, base)
        if hasattr(self._processor.image_processor, "do_image_splitting") and "tiling" in base.config:
            self._processor.image_processor.do_image_splitting = base.config["tiling"]
        elif base.config.get("tiling"):
            raise InputError(f"{base.weights} cannot cut an image into tiles; leave `tiling` out")
        kind = self.config.model_type
        instruction = base.config.get("instruction", _INSTRUCTIONS.get(kind, _CHAT_INSTRUCTION))
        self._flat = kind == "blip-2"
        if self._flat:
            self._processor.num_query_tokens = self.config.num_query_tokens
            self._prompt = instruction
        elif kind == "paligemma" or not self._processor.chat_template:
            self._prompt = f"{self._processor.image_token}{instruction}"
        else:
            turn = {"role": "user", "content": [{"type": "image"}, {"type": "text", "text": instruction}]}
            self._prompt = self._processor.apply_chat_template([turn], add_generation_prompt=True, tokenize=False)
        self.decoder_start = None if getattr(self.config, "use_decoder_only_language_model", True) else self._start()
        # PaliGemma's answer follows a line break, and an encoder-decoder's starts afresh.
        self._before = "" if kind == "paligemma" or self.decoder_start is not None else self._prompt

    def _start(self) -> int:
        text = self.config.text_config
        return int(getattr(text, "decoder_start_token_id", None) or text.pad_token_id)

    def inputs(self, images: Sequence[Image.Image]) -> tuple[list[list[int]], dict[str, Tensor]]:
        """Each image's prompt tokens, and the batch's pixels."""
        bos = self._processor.tokenizer.bos_token
        batch = self._processor(
            images=list(images) if self._flat else [[image] for image in images],
            text=[self._prompt] * len(images),
            padding=True,
            add_special_tokens=not (bos and self._prompt.startswith(bos)),
            return_tensors="pt",
        )
        pairs = zip(batch["input_ids"], batch["attention_mask"], strict=True)
        pixels = {name: value for name, value in batch.items() if name.startswith("pixel_")}
        return [ids[mask.bool()].tolist() for ids, mask in pairs], pixels

    def answers(self, start: str, options: Sequence[str]) -> tuple[int, list[list[int]]]:
        """The tokens of each whole answer, and how many of them belong to `start`.

        A word splits otherwise without its leading space, so each answer is tokenised in place, after the prompt.
        """
        space = " " if self._before and not self._before[-1].isspace() else ""
        texts = [
            self._before + (space + text.lstrip() if text else "")
            for text in ("", start, *(start + o for o in options))
        ]
        prompt, begun, *whole = self._processor.tokenizer(texts, add_special_tokens=False)["input_ids"]
        if any(ids[: len(prompt)] != prompt for ids in whole):
            raise JobError("the model's tokenizer joins its prompt to the answer; end the `instruction` otherwise")
        if len(set(map(tuple, whole))) < len(whole):
            raise JobError(f"the model's tokenizer gives two of {list(options)} the same tokens")
        shared = list(takewhile(lambda ids: len(set(ids)) == 1, zip(begun, *whole, strict=False)))
        return len(shared) - len(prompt), [ids[len(prompt) :] for ids in whole]


class Generator:
    def __init__(
        self,
        base: Base,
        device: torch.device,
        precision: Precision = "float32",
        device_map: Any = None,
        *,
        exact: bool = False,
    ) -> None:
        """With a `device_map`, accelerate spreads the layers over several devices, and `device` is not used.

        `exact` keeps the weights in float32, where small changes survive. Only the arithmetic is then at `precision`.
        """
        self.precision = precision
        self._arithmetic: Precision = precision if exact else "float32"
        with loading(base):
            self._prompter = Prompter(base)
            self.module = load_pretrained(
                transformers.AutoModelForImageTextToText,
                base,
                dtype=torch.float32 if exact else _DTYPES[precision],
                device_map=device_map or device,
            )
        self.module.eval().requires_grad_(False)
        self.device = next((p.device for p in self.module.parameters() if not p.is_meta), device)

    @torch.inference_mode()
    def score(
        self, images: Sequence[Image.Image], starts: Sequence[str], options: Sequence[Sequence[str]]
    ) -> NDArray[np.float32]:
        """log P(option | image, prompt, start), as (images, options). Each image is encoded once.

        Options that differ only in their last token, as pronouns do, also share one pass of the language model.
        """
        prompts, seen = self._look(images)
        begun, answers = zip(*map(self._prompter.answers, starts, options), strict=True)
        scores, fed, predictions = np.empty((len(images), len(options[0])), np.float32), None, list[Tensor]()
        for place, own in enumerate(zip(*answers, strict=True)):
            if (wanted := [answer[:-1] for answer in own]) != fed:
                fed, predictions = wanted, self._predict(prompts, wanted, seen)
            for row, (answer, predicted, skipped) in enumerate(zip(own, predictions, begun, strict=True)):
                scores[row, place] = predicted[range(len(answer)), answer][skipped:].sum().item()
        if not np.isfinite(scores).all():
            raise JobError("the model gave NaN or infinite log-probabilities")
        return scores

    @torch.inference_mode()
    def encode_image(self, images: Sequence[Image.Image]) -> NDArray[np.float32]:
        """Unit rows: the mean of the vectors that stand for each image among the language model's tokens."""
        tokens = [self._look([image])[1].pooler_output for image in images]
        rows = torch.stack([torch.cat(list(own)).reshape(-1, own[0].shape[-1]).float().mean(dim=0) for own in tokens])
        return torch.nn.functional.normalize(rows).cpu().numpy()

    def caption_losses(self, images: Sequence[Image.Image], captions: Sequence[str]) -> Tensor:
        """For each image, the mean negative log-probability of its caption's tokens. Differentiable."""
        answers = [self._prompter.answers("", [caption])[1][0] for caption in captions]
        prompts, seen = self._look(images)
        predictions = self._predict(prompts, [answer[:-1] for answer in answers], seen)
        return torch.stack([-own[range(len(ids)), ids].mean() for own, ids in zip(predictions, answers, strict=True)])

    def _look(self, images: Sequence[Image.Image]) -> tuple[list[list[int]], Any]:
        """Each image's prompt tokens, and the vision side's output."""
        prompts, pixels = self._prompter.inputs(images)
        pixels = {
            name: v.to(self.device, self.module.dtype if v.is_floating_point() else None) for name, v in pixels.items()
        }
        with autocast(self.device, self._arithmetic), torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
            return prompts, self.module.get_image_features(**pixels, return_dict=True)

    def _predict(self, prompts: list[list[int]], answers: list[list[int]], seen: Any) -> list[Tensor]:
        """For each row, the log-probabilities of the token after its prompt, and after each of its answer's."""
        inputs: dict[str, Any]
        if (start := self._prompter.decoder_start) is not None:
            rows, firsts = [[start, *answer] for answer in answers], [0] * len(answers)
            inputs = self._tokens(prompts) | {"decoder_input_ids": self._padded(rows)}
        else:
            rows = [prompt + answer for prompt, answer in zip(prompts, answers, strict=True)]
            firsts = [len(prompt) - 1 for prompt in prompts]
            inputs = self._tokens(rows) | {"logits_to_keep": max(map(len, rows)) - min(firsts)}
        if self._prompter.config.model_type == "paligemma":  # it attends both ways within its prefix, of type 0
            kinds = [[0] * len(prompt) + [1] * len(answer) for prompt, answer in zip(prompts, answers, strict=True)]
            inputs["token_type_ids"] = self._padded(kinds, 1)
        with autocast(self.device, self._arithmetic):
            logits = self.module(
                **inputs, pixel_values=None, mm_encoder_outputs={"image": seen}, use_cache=False
            ).logits
        cut = max(map(len, rows)) - logits.shape[1]
        return [
            own[first - cut : len(row) - cut].float().log_softmax(dim=-1)
            for own, first, row in zip(logits, firsts, rows, strict=True)
        ]

    def _tokens(self, rows: list[list[int]]) -> dict[str, Any]:
        """Padded on the right, so that no position shifts. Padding is masked, so any ordinary token serves."""
        filler = int(getattr(self._prompter.config, "image_token_id", None) == 0)
        return {"input_ids": self._padded(rows, filler), "attention_mask": self._padded([[1] * len(r) for r in rows])}

    def _padded(self, rows: list[list[int]], filler: int = 0) -> Tensor:
        return pad_sequence([torch.tensor(row) for row in rows], True, filler).to(self.device)


def operations_per_picture(base: Base) -> float:
    """Two for each weight and each patch or token that it meets. It also proves that the processor loads."""
    with loading(base):
        prompter = Prompter(base)
        (prompt,), pixels = prompter.inputs([Image.new("RGB", (640, 480))])
        with torch.device("meta"):
            shell = transformers.AutoModelForImageTextToText.from_config(
                prompter.config, trust_remote_code=base.trusted
            )
    sizes = {name: weight.numel() for name, weight in shell.named_parameters() if "embed" not in name}
    vision = sum(size for name, size in sizes.items() if "vision" in name)
    patch = getattr(getattr(prompter.config, "vision_config", None), "patch_size", 16)
    patches = pixels["pixel_values"].numel() / (3 * patch**2)
    return float(2 * (vision * patches + (sum(sizes.values()) - vision) * (len(prompt) + 4)))
