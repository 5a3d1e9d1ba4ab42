"""What the families of dual encoders share. Each provides an `Adapter`, and all run through one `Encoder`."""

from abc import abstractmethod
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from unskew.compute import Ability
from unskew.errors import InputError
from unskew.models.export.examples import EncodedTexts
from unskew.models.family import Family, Source
from unskew.models.loaded import LoadedModel, Placement
from unskew.models.model import Base, Identity
from unskew.models.patches.kinds import Patch, PromptTokens
from unskew.models.runtime.pretrained import loading
from unskew.settings import Precision

if TYPE_CHECKING:
    import torch

    from unskew.models.runtime.adapter import Adapter
    from unskew.models.runtime.encoder import Encoder


class DualEncoderFamily(Family):
    description = "is a dual encoder"
    abilities: ClassVar[frozenset[Ability]] = frozenset(
        {Ability.EMBED_IMAGES, Ability.EMBED_TEXTS, Ability.RANK, Ability.TRAIN}
    )

    @abstractmethod
    def build_adapter(self, base: Base) -> "Adapter":
        """Loads the weights in float32, on the CPU."""

    @abstractmethod
    def save(self, adapter: "Adapter", base: Base, folder: Path) -> None:
        """Writes the loaded weights as the family's library saves them."""

    def load_adapter(self, base: Base, device: "torch.device | None" = None) -> "Adapter":
        """The model is frozen, in float32, and on the CPU unless a device is given."""
        with loading(base):
            adapter = self.build_adapter(base)
        adapter.module.eval().requires_grad_(False).to(device)
        return adapter

    def identify(self, base: Base) -> Identity:
        """It loads the model to hash each tower apart, which also proves that it runs before any cluster starts."""
        from unskew.models.runtime.encoder import count_operations

        adapter = self.load_adapter(base)
        with loading(base):  # a run that diverged has NaN in its logit scale too
            return adapter.identify().model_copy(update={"operations": count_operations(adapter)})

    def load(self, base: Base, placement: Placement) -> LoadedModel:
        from unskew.models.runtime.encoder import LoadedEncoder

        adapter = self.load_adapter(base, placement.device)
        return LoadedEncoder(adapter, placement.precision, has_own_code=base.trusted)

    def open(self, base: Base, patches: Sequence[Patch], typed_urls: Collection[str] = ()) -> "Encoder":
        return self.open_for_training(base, patches, "float32")

    def open_for_training(self, base: Base, patches: Sequence[Patch], precision: Precision) -> "Encoder":
        from unskew.models.runtime.encoder import Encoder

        device = Placement(on_gpu=True).device
        return Encoder(self.load_adapter(base, device), patches, precision)

    def export(self, base: Base, patches: Sequence[Patch], folder: Path) -> int | None:
        from unskew.models.patches.apply import apply_weight_patches

        adapter = self.load_adapter(base)
        apply_weight_patches(adapter.module, patches)
        prompts = [patch for patch in reversed(patches) if isinstance(patch, PromptTokens)]
        longest_text = _fold_prompts(adapter, prompts) if prompts else None
        self.save(adapter, base, folder)
        return longest_text

    def run_export(self, base: Base, folder: Path, texts: Sequence[str]) -> EncodedTexts | None:
        from unskew.models.runtime.encoder import Encoder

        exported = self.locate(Source(str(folder.absolute()), trusted=base.trusted))
        assert exported is not None
        adapter = self.load_adapter(exported)
        token_ids = [adapter.token_ids([text])[0].tolist() for text in texts]
        return EncodedTexts(token_ids, Encoder(adapter, ()).encode_text(texts), adapter.card_code())


def _fold_prompts(adapter: "Adapter", prompts: Sequence[Patch]) -> int:
    """Puts learnt vectors into the position embeddings, and gives the number of tokens that a text may then have.

    An unmasked tower ignores order, so vectors that displace padding are padding with other position embeddings.
    """
    import torch

    padding = adapter.padding_states()
    if padding is None:
        raise InputError(
            "a prompt array lengthens this model's input, which exported weights cannot do; serve it with MLflow, or "
            "use unskew.load"
        )
    tokens = torch.cat([torch.tensor(patch.tensors["tokens"]) for patch in prompts])
    positions = slice(-len(tokens) - 1, -1)
    adapter.position_embeddings().data[positions] += tokens - padding[positions]
    return int(len(padding) - len(tokens) - 1)
