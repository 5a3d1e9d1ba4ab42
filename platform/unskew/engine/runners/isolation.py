"""The settings that a new worker would have, for work that is done in a caller's process.

What that work gives is cached for every later job, so it may not depend on what the caller has switched on or off.
"""

import gc
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import torch
from PIL import Image, ImageFile

from unskew.data.images.decoder import MAX_PIXELS


@contextmanager
def isolated(threads: int) -> Iterator[None]:
    """Gives torch and Pillow their defaults. Afterwards the caller's settings are back, and GPU memory is free."""
    with ExitStack() as stack:
        stack.callback(_free_gpu_memory)
        stack.callback(torch.set_num_threads, torch.get_num_threads())
        torch.set_num_threads(threads)
        stack.callback(torch.set_default_dtype, torch.get_default_dtype())
        torch.set_default_dtype(torch.float32)
        if torch.get_default_device().type != "cpu":
            stack.enter_context(torch.device("cpu"))
        stack.enter_context(torch.inference_mode(False))
        stack.enter_context(torch.enable_grad())
        for device in ("cpu", "cuda"):
            if torch.is_autocast_enabled(device):
                stack.enter_context(torch.autocast(device, enabled=False))
        stack.enter_context(_strict_decoding())
        yield


@contextmanager
def _strict_decoding() -> Iterator[None]:
    """Makes Pillow refuse truncated images, and take those of up to MAX_PIXELS."""
    loaded_truncated = ImageFile.LOAD_TRUNCATED_IMAGES
    max_pixels = Image.MAX_IMAGE_PIXELS
    ImageFile.LOAD_TRUNCATED_IMAGES = False
    Image.MAX_IMAGE_PIXELS = MAX_PIXELS
    try:
        yield
    finally:
        ImageFile.LOAD_TRUNCATED_IMAGES = loaded_truncated
        Image.MAX_IMAGE_PIXELS = max_pixels


def _free_gpu_memory() -> None:
    if torch.cuda.is_initialized():  # type: ignore[no-untyped-call]
        gc.collect()
        torch.cuda.empty_cache()
