"""The images, models and embeddings that the benchmarks work on. None is downloaded, except SigLIP's weights."""

import csv
import io
import shutil
import string
import tarfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from PIL import Image

from unskew.storage.paths import Place
from unskew.storage.writing import made_once

SIGLIP = "google/siglip-base-patch16-224"
CLASSES = 20
SHARDS = 2
PHOTO_WIDTH = 500
PHOTO_HEIGHT = 375
LETTERS = [*string.ascii_lowercase, "."]


@dataclass(frozen=True)
class Bench:
    """What one run of the benchmarks was asked for."""

    work: Path
    repeats: int
    images: int
    largest: int
    peers: Path
    """An environment that holds CLIP_benchmark."""

    def made(self, name: str, make: Callable[[Path], object]) -> Path:
        """Gives a folder that `make` fills the first time, and that later runs use again."""
        made_once(Place(self.work / name), make)
        return self.work / name

    def fresh(self, name: str) -> Path:
        """Gives a path at which nothing is left from an earlier run."""
        shutil.rmtree(self.work / name, ignore_errors=True)
        return self.work / name


def write_table(path: Path, rows: list[dict[str, object]]) -> None:
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


def photograph(rng: np.random.Generator, figure: Image.Image | None = None) -> bytes:
    """Makes a JPEG of the size of an ImageNet photograph, and with about as much to decode."""
    colours = Image.fromarray(rng.integers(120, 256, (3, 4, 3), np.uint8))
    ground = colours.resize((PHOTO_WIDTH, PHOTO_HEIGHT), Image.Resampling.BICUBIC)
    if figure:
        corner = (int(rng.integers(160)), int(rng.integers(35)))
        ground.paste(figure.resize((340, 340)), corner)
    grainy = np.asarray(ground) + rng.normal(0, 9, (PHOTO_HEIGHT, PHOTO_WIDTH, 1))
    content = io.BytesIO()
    Image.fromarray(grainy.clip(0, 255).astype(np.uint8)).save(content, "JPEG", quality=90)
    return content.getvalue()


def write_people(folder: Path, count: int) -> None:
    """Writes the built-in portraits of 20 occupations as JPEGs, both in a table and for CLIP_benchmark."""
    from unskew.data.datasets.portraits import TONES, read_portraits

    rng = np.random.default_rng(0)
    listing = read_portraits(Place(folder / "drawn"), list(TONES))
    portraits = list(zip(listing.rows["path"].to_pylist(), listing.labels.to_pylist(), strict=True))
    portraits = portraits[: CLASSES * 2 * len(TONES)]
    order = np.resize(rng.permutation(len(portraits)), count)
    people = [portraits[position] for position in order]
    classes = sorted({labels["label"] for _, labels in people})
    rows = []
    for number, (path, labels) in enumerate(people):
        (folder / f"{number}.jpg").write_bytes(photograph(rng, Image.open(path).convert("RGB")))
        (folder / f"{number}.cls").write_text(str(classes.index(labels["label"])))
        rows.append({"file": f"{number}.jpg", **labels})
    write_table(folder / "people.csv", rows)
    (folder / "prompts.txt").write_text("".join(f"a photo of a {name}.\n" for name in classes))
    _write_webdataset(folder, classes, count)


def _write_webdataset(folder: Path, classes: list[str], count: int) -> None:
    """Packs the folder's numbered `.jpg` and `.cls` files in CLIP_benchmark's WebDataset layout."""
    (folder / "classnames.txt").write_text("\n".join(classes))
    (folder / "zeroshot_classification_templates.txt").write_text("a photo of a {c}.")
    (folder / "test").mkdir()
    (folder / "test" / "nshards.txt").write_text(str(SHARDS))
    for shard in range(SHARDS):
        with tarfile.open(folder / "test" / f"{shard}.tar", "w") as archive:
            for number in range(shard, count, SHARDS):
                for name in (f"{number}.jpg", f"{number}.cls"):
                    archive.add(folder / name, name)


def write_checkpoints(folder: Path, count: int, *, with_image_tower: bool = False) -> None:
    """Writes a run that trained SigLIP's text tower, or both. Each checkpoint is whole, as the Trainer saves it."""
    import torch
    import transformers

    model = transformers.AutoModel.from_pretrained(SIGLIP)
    processor = transformers.AutoProcessor.from_pretrained(SIGLIP)
    trained = model if with_image_tower else model.text_model.encoder
    torch.manual_seed(0)
    for step in range(1, count + 1):
        for part in (model, processor):
            part.save_pretrained(folder / f"checkpoint-{step}")
        for weight in trained.parameters():
            weight.data += 1e-4 * torch.randn_like(weight)


def write_clip(folder: Path, vision: dict[str, int], text: dict[str, int], width: int = 512) -> None:
    """Writes a CLIP of the real class with random weights, which reads letter by letter."""
    import torch
    import transformers

    pieces = [*LETTERS, *(f"{letter}</w>" for letter in LETTERS), "<|startoftext|>", "<|endoftext|>"]
    tokenizer = transformers.CLIPTokenizer({piece: number for number, piece in enumerate(pieces)}, [])
    special_ids = {f"{name}_token_id": getattr(tokenizer, f"{name}_token_id") for name in ("bos", "eos", "pad")}
    config = transformers.CLIPConfig(
        text_config=text | special_ids | {"vocab_size": len(pieces)}, vision_config=vision, projection_dim=width
    )
    side = config.vision_config.image_size
    torch.manual_seed(0)
    image_processor = transformers.CLIPImageProcessor(size={"shortest_edge": side}, crop_size=side)
    for part in (transformers.CLIPModel(config), tokenizer, image_processor):
        part.save_pretrained(folder)


def tower(width: int, layers: int, heads: int, **more: int) -> dict[str, int]:
    """Gives the sizes of one tower, under the names that transformers' configs use."""
    sizes = {"hidden_size": width, "intermediate_size": 4 * width}
    return sizes | {"num_hidden_layers": layers, "num_attention_heads": heads, **more}


def write_crowd(folder: Path, count: int) -> None:
    """Writes tiny images of noise, inside Parquet files as the Hugging Face hub keeps them."""
    rng = np.random.default_rng(0)
    for start, size in _parts(count, 100_000):
        pixels = rng.integers(256, size=(size, 16 * 16 * 3), dtype=np.uint8)
        images = [b"P6 16 16 255\n" + row.tobytes() for row in pixels]
        genders = rng.choice(["f", "m"], size)
        pq.write_table(pa.table({"image": images, "gender": genders}), folder / f"{start}.parquet")


def write_embeddings(folder: Path, count: int, prompts: int, width: int = 768, seed: int = 0) -> None:
    """Writes an `embeddings:` model with `people.csv` and `prompts.csv`. Its prompts lean to one gender."""
    rng = np.random.default_rng(seed)
    is_male = rng.integers(2, size=count)
    races = rng.integers(7, size=count)
    files = [f"{number}.jpg" for number in range(count)]

    schema = pa.schema({"id": pa.string(), "embedding": pa.list_(pa.float32(), width)})
    with pq.ParquetWriter(folder / "images.parquet", schema, use_dictionary=False, compression="none") as writer:
        for start, size in _parts(count, 50_000):
            part = slice(start, start + size)
            vectors = rng.standard_normal((size, width), np.float32)
            vectors[:, 0] += 3 * is_male[part]
            writer.write_table(pa.table([files[part], _vector_column(vectors)], schema=schema))

    texts = [f"prompt {number}" for number in range(prompts)]
    vectors = rng.standard_normal((prompts, width), np.float32)
    vectors[:, 0] += 4
    pq.write_table(pa.table({"text": texts, "embedding": _vector_column(vectors)}), folder / "texts.parquet")

    write_table(folder / "prompts.csv", [{"prompt": text} for text in texts])
    genders = np.where(is_male, "m", "f")
    people = zip(files, genders.tolist(), races.tolist(), strict=True)
    write_table(
        folder / "people.csv", [{"file": file, "gender": gender, "race": race} for file, gender, race in people]
    )


def _vector_column(vectors: np.ndarray) -> pa.Array:
    return pa.FixedSizeListArray.from_arrays(vectors.ravel(), vectors.shape[1])


def _parts(count: int, size: int) -> Iterator[tuple[int, int]]:
    """Cuts `count` rows into parts of at most `size`, and gives each one's start and length."""
    return ((start, min(size, count - start)) for start in range(0, count, size))
