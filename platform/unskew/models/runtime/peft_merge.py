"""Merging a PEFT adapter into a loaded model, so that it gives what the unmerged one gives."""

from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from unskew.errors import InputError
from unskew.models.files.hub import Files

_REPEATABLE_STARTS = (True, False, "gaussian", "orthogonal", "eva", "olora", "pissa")
"""Values of `init_lora_weights` that leave the base as it is, or that change it alike at each loading."""


def merge_adapter(module: Any, adapter: Files) -> Any:
    with adapter.staged() as folder:
        try:
            return _merged(module, adapter, str(folder))
        except InputError:
            raise
        except Exception as error:  # PEFT and torch have many errors for an adapter that is damaged or does not fit
            cause = " ".join(line.strip() for line in str(error).splitlines()[:2])
            raise InputError(f"cannot load the adapter {adapter}: {cause}") from error


def _merged(module: Any, adapter: Files, folder: str) -> Any:
    """PEFT only warns of weights that do not match, and the base alone would then be scored in the adapter's name."""
    from peft import PeftConfig, PeftModel, load_peft_weights

    config = PeftConfig.from_pretrained(folder)
    if reason := _why_not_mergeable(config):
        raise InputError(f"{adapter} {reason}")
    config.inference_mode = True
    _resize_vocabulary(module, load_peft_weights(folder, device="cpu"))
    adapted = PeftModel(module, config)
    report = adapted.load_adapter(folder, "default", torch_device="cpu", strict_adapter_check="ignore")
    if unmatched := [*report.unexpected_keys, *report.missing_keys]:
        raise InputError(f"{adapter} does not fit its base: {len(unmatched)} weights, such as {unmatched[0]}")
    _untie_adapted_weights(module)
    return adapted.merge_and_unload(safe_merge=True)


def _why_not_mergeable(config: Any) -> str | None:
    if config.is_prompt_learning or config.is_adaption_prompt:
        return "is an adapter of learnt prompts, which cannot be merged into weights"
    if getattr(config, "megatron_config", None):  # PEFT would import a module that the file names
        return "is an adapter for Megatron; merge it there first"
    if getattr(config, "layer_replication", None):
        return "repeats layers of its base, which cannot be merged into its weights"
    start = getattr(config, "init_lora_weights", True)
    if start not in _REPEATABLE_STARTS:
        return f"began with {start}, whose change to the base cannot be repeated; save it as plain LoRA, or merged"
    return None


def _resize_vocabulary(module: Any, saved: Mapping[str, Any]) -> None:
    """An adapter that was trained with added tokens holds the whole table of token embeddings."""
    with suppress(NotImplementedError):  # a dual encoder has no one table
        table = module.get_input_embeddings()
        name = next(name for name, part in module.named_modules() if part is table)
        for key in (f"base_model.model.{name}.weight", f"base_model.model.{name}.base_layer.weight"):
            if key in saved and len(saved[key]) != len(table.weight):
                module.resize_token_embeddings(len(saved[key]), mean_resizing=False)
                return


def _untie_adapted_weights(module: Any) -> None:
    """A change that is merged into a shared weight would also act on the layers that it is shared with."""
    import torch
    from peft.tuners.tuners_utils import BaseTunerLayer

    uses = Counter(id(weight) for _, weight in module.named_parameters(remove_duplicate=False))
    for part in module.modules():
        if isinstance(part, BaseTunerLayer):
            layer = part.get_base_layer()
            weight = getattr(layer, "weight", None)
            if weight is not None and uses[id(weight)] > 1:
                layer.weight = torch.nn.Parameter(weight.detach().clone(), requires_grad=False)
                module.config.tie_word_embeddings = False
                module.config.get_text_config().tie_word_embeddings = False
