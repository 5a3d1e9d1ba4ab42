"""The Python in a model card that embeds with an exported open_clip model. It mirrors `OpenClipAdapter`."""

_TEXTS = '''class Encoder:
    """Gives the unit embeddings of the weights in `folder`."""

    def __init__(self, folder):
        import open_clip

        self.model, self.prepare = open_clip.create_model_from_pretrained(f"local-dir:{folder}")
        self.model.eval().requires_grad_(False)
        self.tokenizer = open_clip.get_tokenizer(f"local-dir:{folder}")

    def token_ids(self, texts):
        """The tokenizer cleans and pads each text as the model's configuration says."""
        return self.tokenizer(list(texts))

    def embed_texts(self, texts):
        return self.model.encode_text(self.token_ids(texts), normalize=True).numpy()
'''
_IMAGES = '''
    def embed_images(self, images):
        """Takes a list of Pillow images in RGB."""
        rows = [self.model.encode_image(self.prepare(image)[None], normalize=True) for image in images]
        return np.concatenate(rows)
'''
_IMAGES_AS_PATCHES = '''
    def embed_images(self, images):
        """Takes a list of Pillow images in RGB. Each keeps its aspect ratio."""
        patchify = self.prepare(max_seq_len={patches}, patch_size=self.model.visual.trunk.embeds.patch_size)
        batches = [{{key: value[None] for key, value in patchify(image).items()}} for image in images]
        return np.concatenate([self.model.encode_image(batch, normalize=True) for batch in batches])
'''


def encoder_code(patches: int | None) -> str:
    """`patches` is the budget of a model that keeps each image's aspect ratio."""
    return _TEXTS + (_IMAGES_AS_PATCHES.format(patches=patches) if patches else _IMAGES)
