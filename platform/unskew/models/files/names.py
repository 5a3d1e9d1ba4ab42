"""What transformers calls the files of a model."""

CONFIG = "config.json"
GENERATION_CONFIG = "generation_config.json"
WEIGHT_FILES = (
    "model.safetensors",
    "model.safetensors.index.json",
    "pytorch_model.bin",
    "pytorch_model.bin.index.json",
)
"""In transformers' order of preference."""
WEIGHT_SUFFIXES = (".safetensors", ".bin", ".pt", ".pth")
IMAGE_PROCESSOR_FILES = ("preprocessor_config.json", "processor_config.json")
TOKENIZER_CONFIG = "tokenizer_config.json"
VOCABULARY_FILES = (
    "tokenizer.json",
    "vocab.json",
    "vocab.txt",
    "spiece.model",
    "tokenizer.model",
    "sentencepiece.bpe.model",
)
"""A tokenizer needs one of these."""
TOKENIZER_FILES = (TOKENIZER_CONFIG, *VOCABULARY_FILES, "merges.txt", "special_tokens_map.json", "added_tokens.json")
RARE_VOCABULARY_FILES = ("spm.model", "sentencepiece.model", "tekken.json", "tiktoken.model")
"""A language model's tokenizer may have one of these instead. Beside a usual one it is not read, and so not hashed."""
VOCABULARY_COMPANIONS = ("bpe.codes", "entity_vocab.json", "emoji.json", "word_shape.json", "word_pronunciation.json")
"""A few tokenizers read one of these as well as their vocabulary."""
CHAT_TEMPLATE = "chat_template.jinja"
GENERATIVE_PROCESSOR_FILES = (CHAT_TEMPLATE, "chat_template.json", "video_preprocessor_config.json")
"""What the processor of a generative model reads, beyond a dual encoder's."""

PEFT_CONFIG = "adapter_config.json"
PEFT_WEIGHT_FILES = ("adapter_model.safetensors", "adapter_model.bin")
