"""Loading a transformers model from exactly the files that its hash covers."""

import weakref
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from unskew.errors import InputError, first_line
from unskew.models.files.hub import Files
from unskew.models.model import Base


@contextmanager
def loading(base: Base) -> Iterator[None]:
    """Turns a library's failure to load the base into one line."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # each library has its errors for files that are damaged or do not match
        raise InputError(f"cannot load {base.weights.paths[-1]}: {first_line(error)}") from error


def load_pretrained(auto_class: Any, base: Base, **options: Any) -> Any:
    """Loads weights only, and merges any adapter. It refuses missing weights, which would be filled at random."""
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    with ExitStack() as staging:
        folder = staging.enter_context(base.weights.staged())
        module, report = auto_class.from_pretrained(
            folder, trust_remote_code=base.trusted, weights_only=True, output_loading_info=True, **options
        )
        if "disk" in getattr(module, "hf_device_map", {}).values():  # those weights are read again for each pass
            weakref.finalize(module, staging.pop_all().close)
    if missing := sorted(report["missing_keys"]):
        raise InputError(f"{base.weights} lacks {len(missing)} of its model's weights, such as {missing[0]}")
    return _merged(module, base.peft) if base.peft else module


def load_preprocessing(auto_class: Any, base: Base) -> Any:
    """Loads a tokenizer or a processor."""
    with (base.processor or base.weights).staged() as folder:
        return auto_class.from_pretrained(folder, trust_remote_code=base.trusted)


def _merged(module: Any, adapter: Files) -> Any:
    """PEFT only warns of weights that do not match, and the base alone would then be scored in the adapter's name."""
    from peft import PeftConfig, PeftModel

    with adapter.staged() as folder:
        try:
            config = PeftConfig.from_pretrained(str(folder))
            if config.is_prompt_learning or config.is_adaption_prompt:
                raise InputError(f"{adapter} is an adapter of learnt prompts, which cannot be merged into weights")
            if getattr(config, "megatron_config", None):  # PEFT would import a module that the file names
                raise InputError(f"{adapter} is an adapter for Megatron; merge it there first")
            config.inference_mode = True
            adapted = PeftModel(module, config)
            report = adapted.load_adapter(str(folder), "default", torch_device="cpu", strict_adapter_check="ignore")
            if unmatched := [*report.unexpected_keys, *report.missing_keys]:
                raise InputError(f"{adapter} does not fit its base: {len(unmatched)} weights, such as {unmatched[0]}")
            return adapted.merge_and_unload(safe_merge=True)
        except InputError:
            raise
        except Exception as error:  # PEFT and torch have many errors for an adapter that is damaged or does not fit
            raise InputError(f"cannot load the adapter {adapter}: {first_line(error)}") from error
