"""Loading a transformers model from exactly the files that its hash covers."""

import weakref
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from unskew.errors import InputError, first_line
from unskew.models.files.checkpoint import Pretrained
from unskew.models.model import Base
from unskew.models.runtime.peft_merge import merge_adapter


@contextmanager
def loading(base: Base) -> Iterator[None]:
    """Turns a library's failure to load the base into one line."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # each library has its errors for files that are damaged or do not match
        if "trust_remote_code=True" in str(error):  # its tokenizer or processor has code of its own
            Pretrained(str(base), base.weights, {}).require_trust(base.trusted)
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
    return merge_adapter(module, base.peft) if base.peft else module


def load_preprocessing(auto_class: Any, base: Base) -> Any:
    """Loads a tokenizer or a processor."""
    first, *others = base.preprocessing or [base.weights]
    with first.staged(*others) as folder:
        return auto_class.from_pretrained(folder, trust_remote_code=base.trusted)
