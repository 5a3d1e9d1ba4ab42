"""The Python in a model card that embeds with an exported CLIP or SigLIP. It mirrors `TransformersAdapter`."""

from string import Template

_ENCODER = Template('''class Encoder:
    """Gives the unit embeddings of the weights in `folder`."""

    def __init__(self, folder):
        import transformers

        self.model = transformers.AutoModel.from_pretrained(folder, dtype="float32"$trust).requires_grad_(False)
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(folder$trust)
        self.processor = transformers.AutoImageProcessor.from_pretrained(folder$trust)

    def token_ids(self, texts):
        """$rule"""
        tokens = self.tokenizer(
            $texts,
            padding="$padding",
            padding_side="right",
            truncation=True,
            max_length=$length,
            return_tensors="pt",
        )
        return tokens["input_ids"]

    def embed_texts(self, texts):
        rows = self.model.get_text_features(input_ids=self.token_ids(texts)).pooler_output
        return (rows / rows.norm(dim=1, keepdim=True)).numpy()

    def embed_images(self, images):
        """Takes a list of Pillow images in RGB."""
        rows = self.model.get_image_features(**self.processor(images=images, return_tensors="pt")).pooler_output
        return (rows / rows.norm(dim=1, keepdim=True)).numpy()
''')
_CAUSAL = {"rule": "Padding after the end token changes nothing.", "texts": "list(texts)", "padding": "longest"}
_UNMASKED = {
    "rule": "This model needs lower case, padding to the full length, and no attention mask.",
    "texts": "[text.lower() for text in texts]",
    "padding": "max_length",
}


def encoder_code(length: int, *, is_causal: bool, has_own_code: bool) -> str:
    """`length` is the most tokens that the text tower takes."""
    trust = ", trust_remote_code=True" if has_own_code else ""
    return _ENCODER.substitute(_CAUSAL if is_causal else _UNMASKED, length=length, trust=trust)
