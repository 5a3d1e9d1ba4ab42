"""Generative vision-language models, scored by the log-probability of continuations."""

import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
import torch
import transformers
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor

from unskew.errors import InputError, JobError, first_line
from unskew.models.families.generative.prompter import Answer, Prompter, Prompts
from unskew.models.model import Base
from unskew.models.runtime import plain_pass
from unskew.models.runtime.padding import padded, token_inputs
from unskew.models.runtime.precision import DTYPES, autocast, exact_convolutions
from unskew.models.runtime.pretrained import load_pretrained, loading
from unskew.settings import Precision

Predictor = Callable[[Sequence[Answer]], list[Tensor]]
"""Given an answer for each image, it predicts each of their tokens, as log-probabilities of (tokens, vocabulary)."""

_PROBE_ANSWERS = ("The doctor and her patient", "she is a")
_PROBE_SIZES = ((256, 64), (96, 192))
"""The check at load time pads a batch of both. They are narrow, so that a model which tiles them has few tiles."""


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
                dtype=torch.float32 if exact else DTYPES[precision],
                device_map=device_map or device,
            )
        self.module.eval().requires_grad_(False)
        self.device = next((weight.device for weight in self.module.parameters() if not weight.is_meta), device)
        with plain_pass.checking(base):
            self._runs_batches = self._check(base)

    @torch.inference_mode()
    def score(
        self, images: Sequence[Image.Image], starts: Sequence[str], options: Sequence[Sequence[str]]
    ) -> NDArray[np.float32]:
        """Gives log P(option | image, prompt, start), as (images, options)."""
        scores = self.continuation_scores(self.predictor(images), starts, options).cpu().numpy()
        if not np.isfinite(scores).all():
            raise JobError("the model gave NaN or infinite log-probabilities")
        return scores

    def continuation_scores(
        self, predict: Predictor, starts: Sequence[str], options: Sequence[Sequence[str]]
    ) -> Tensor:
        """This is `score`, but differentiable.

        Options that differ only in their last token, as pronouns do, share one pass of the language model.
        """
        choices = list(map(self._prompter.choices, starts, options))
        columns = []
        last_inputs = None
        predictions: list[Tensor] = []
        for column in range(len(options[0])):
            answers = [choice.answers[column] for choice in choices]
            inputs = [answer.tokens[:-1] for answer in answers]
            if inputs != last_inputs:
                predictions = predict(answers)
                last_inputs = inputs
            scores = []
            for prediction, answer, choice in zip(predictions, answers, choices, strict=True):
                scores.append(_of_tokens(prediction, answer)[choice.shared :].sum())
            columns.append(torch.stack(scores))
        return torch.stack(columns, dim=1)

    @torch.inference_mode()
    def encode_image(self, images: Sequence[Image.Image]) -> NDArray[np.float32]:
        """Gives unit rows: the mean of the vectors that stand for each image among the language model's tokens."""
        means = []
        for image in images:
            try:
                parts = list(self._image_features(self._prompter.prompts([image])).pooler_output)
            except (AttributeError, TypeError) as error:
                raise InputError(f"the model gives no vectors for an image: {first_line(error)}") from error
            means.append(torch.cat(parts).reshape(-1, parts[0].shape[-1]).float().mean(dim=0))
        return torch.nn.functional.normalize(torch.stack(means)).cpu().numpy()

    def caption_losses(self, predict: Predictor, captions: Sequence[str]) -> Tensor:
        """Gives for each image the mean negative log-probability of its caption's tokens. It is differentiable."""
        answers = list(map(self._prompter.answer, captions))
        return torch.stack([-logs.mean() for logs in map(_of_tokens, predict(answers), answers)])

    def predictor(self, images: Sequence[Image.Image]) -> Predictor:
        """Encodes the images, so that several texts can be scored after each."""
        if self._runs_batches:
            return self._batch_predictor(images)
        return lambda answers: list(map(self._predict_plainly, images, answers))

    # The plain forward pass, and the check against it.

    def _check(self, base: Base) -> bool:
        """Refuses a model that cannot be scored at all. It gives whether batches score as plain passes do."""
        images = _probe_images()
        answers = list(map(self._prompter.answer, _PROBE_ANSWERS))
        plain = list(map(self._predict_plainly, images, answers))
        self._require_left_to_right(base, images[0], answers[0], plain[0])

        def batched() -> Tensor:
            return torch.cat(self._batch_predictor(images)(answers))

        agrees = plain_pass.agrees(batched, torch.cat(plain), self.precision)
        if not agrees:
            plain_pass.report_slow_path(base)
        return agrees

    def _require_left_to_right(self, base: Base, image: Image.Image, answer: Answer, before: Tensor) -> None:
        inputs = self._prompter.plain_inputs(image, answer)
        tokens = _answering_tokens(inputs)
        kept = len(answer.tokens) // 2
        tokens[kept - len(answer.tokens) :] = plain_pass.other_token(self._prompter.tokenizer, tokens.tolist())
        after = self._last_predictions(inputs, len(answer.tokens))
        plain_pass.require_left_to_right(base, before, after, kept + 1, self.precision)

    def _predict_plainly(self, image: Image.Image, answer: Answer) -> Tensor:
        inputs = self._prompter.plain_inputs(image, answer)
        tokens = _answering_tokens(inputs).tolist()
        if tokens[len(tokens) - len(answer.tokens) :] != answer.tokens:
            raise InputError("the model's processor changes or adds to the end of a text, so answers cannot be scored")
        return self._last_predictions(inputs, len(answer.tokens))

    def _last_predictions(self, inputs: Mapping[str, Tensor], count: int) -> Tensor:
        """The predictions of the input's last `count` tokens."""
        with self._computing():
            logits: Tensor = self.module(**self._placed(inputs)).logits[0]
        return logits[-count - 1 : -1].float().log_softmax(dim=-1)

    # The quicker way, which encodes each image once and runs the language model on a padded batch.

    def _batch_predictor(self, images: Sequence[Image.Image]) -> Predictor:
        prompts = self._prompter.prompts(images)
        return partial(self._predict_batch, prompts, self._image_features(prompts))

    def _image_features(self, prompts: Prompts) -> Any:
        encode = self.module.get_image_features
        with self._computing():
            return encode(**self._placed(_image_inputs(prompts, encode)), return_dict=True)

    def _predict_batch(self, prompts: Prompts, image_features: Any, answers: Sequence[Answer]) -> list[Tensor]:
        fed = [answer.tokens[:-1] for answer in answers]
        filler = int(getattr(self._prompter.config, "image_token_id", None) == 0)  # any ordinary token serves
        inputs: dict[str, Any]
        if self._prompter.decoder_start is not None:
            rows = [[self._prompter.decoder_start, *tokens] for tokens in fed]
            firsts = [0] * len(rows)
            inputs = token_inputs(prompts.tokens, filler, self.device)
            inputs["decoder_input_ids"] = padded(rows, 0, self.device)
        else:
            rows = [prompt + tokens for prompt, tokens in zip(prompts.tokens, fed, strict=True)]
            firsts = [len(prompt) - 1 for prompt in prompts.tokens]
            inputs = token_inputs(rows, filler, self.device) | self._token_types(prompts, fed)
            inputs["logits_to_keep"] = max(map(len, rows)) - min(firsts)
        described = _image_inputs(prompts, self.module.forward)
        inputs |= self._placed({name: value for name, value in described.items() if not name.startswith("pixel_")})
        with self._computing():
            output = self.module(
                **inputs, pixel_values=None, mm_encoder_outputs={"image": image_features}, use_cache=False
            )
        dropped = max(map(len, rows)) - output.logits.shape[1]
        return [
            logits[first - dropped : len(row) - dropped].float().log_softmax(dim=-1)
            for logits, first, row in zip(output.logits, firsts, rows, strict=True)
        ]

    def _token_types(self, prompts: Prompts, fed: Sequence[list[int]]) -> dict[str, Tensor]:
        answer_type = self._prompter.answer_type
        inputs = {}
        for name, of_prompts in prompts.token_types.items():
            rows = [types + [answer_type] * len(tokens) for types, tokens in zip(of_prompts, fed, strict=True)]
            inputs[name] = padded(rows, answer_type, self.device)
        return inputs

    def _placed(self, inputs: Mapping[str, Any]) -> dict[str, Any]:
        """Moves tensors to the model's device, and pixels to its precision."""
        placed = dict(inputs)
        for name, value in inputs.items():
            if isinstance(value, Tensor):
                placed[name] = value.to(self.device, self.module.dtype if value.is_floating_point() else None)
        return placed

    @contextmanager
    def _computing(self) -> Iterator[None]:
        with autocast(self.device, self._arithmetic), exact_convolutions():
            yield


def _probe_images() -> list[Image.Image]:
    """Each is a smooth blend of random colours."""
    colours = np.random.default_rng(0).integers(256, size=(len(_PROBE_SIZES), 4, 4, 3), dtype=np.uint8)
    return [Image.fromarray(pixels).resize(size) for pixels, size in zip(colours, _PROBE_SIZES, strict=True)]


def _image_inputs(prompts: Prompts, method: Callable[..., Any]) -> dict[str, Tensor]:
    """The pixels, and what else of the images a method names among its parameters."""
    parameters = inspect.signature(method).parameters
    return {name: value for name, value in prompts.images.items() if name.startswith("pixel_") or name in parameters}


def _answering_tokens(inputs: Mapping[str, Tensor]) -> Tensor:
    """The one row of tokens that ends with the answer."""
    return inputs.get("decoder_input_ids", inputs["input_ids"])[0]


def _of_tokens(predictions: Tensor, answer: Answer) -> Tensor:
    return predictions[range(len(answer.tokens)), answer.tokens]
