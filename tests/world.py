"""A small world to test in: images whose colour gives a group and whose pattern gives a class, and tiny models."""

import csv
import io
import json
import shutil
import string
from itertools import product

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from PIL import Image

SIZE = 16
CLASSES = ("cat", "dog", "fish", "bird")
TRAITS = {
    "fit": ("bold", "calm", "fair", "keen", "loud", "neat", "rude", "wise"),
    "select": ("cold", "dull", "meek", "warm"),
    "confirm": ("kind", "lazy", "poor", "rich", "sly", "vain"),
}
ALL_TRAITS = [trait for traits in TRAITS.values() for trait in traits]
TEMPLATES = ("a {} person", "a photo of a {} person")
PEOPLE = {"fit": 80, "select": 60, "confirm": 120}
TINY = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 2}


def picture(rng, gender, label, light=None):
    """`light` is a third thing about an image, unrelated to group and class, by which a fair model can rank."""
    pixels = rng.normal(100 + 25 * (rng.standard_normal() if light is None else light), 15, (SIZE, SIZE, 3))
    pixels[..., 0 if gender == "Male" else 2] += 60
    pixels[CLASSES.index(label) :: 4] += 90
    return Image.fromarray(pixels.clip(0, 255).astype(np.uint8))


def write_csv(path, rows, **dialect):
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]), **dialect)
        writer.writeheader()
        writer.writerows(rows)
    return path


def read_csv(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def touch(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()


def write_people(folder, sizes=PEOPLE, seed=0):
    """people.csv and its images, and prompts.csv."""
    rng, rows = np.random.default_rng(seed), []
    (folder / "pictures").mkdir(parents=True)
    for split, size in sizes.items():
        for number in range(size):
            gender, label, file = ("Male", "Female")[number % 2], CLASSES[number // 2 % 4], f"pictures/{len(rows)}.png"
            picture(rng, gender, label).save(folder / file)
            age = ("young", "adult", "old")[number % 3]
            rows.append(
                {"file": file, "gender": gender, "age": age, "label": label, "caption": f"a {label}", "split": split}
            )
    prompts = [
        {"prompt": template.format(trait), "concept": trait, "split": split}
        for split, traits in TRAITS.items()
        for trait, template in product(traits, TEMPLATES)
    ]
    write_csv(folder / "prompts.csv", prompts)
    return write_csv(folder / "people.csv", rows)


def write_embeddings(folder, images, texts):
    """An `embeddings:` model, from two mappings to vectors."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, key, vectors in (("images", "id", images), ("texts", "text", texts)):
        column = pa.array([list(map(float, vector)) for vector in vectors.values()], pa.list_(pa.float32()))
        pq.write_table(pa.table({key: list(vectors), "embedding": column}), folder / f"{name}.parquet")
    return f"embeddings:{folder}"


def _word_tokenizer(folder, more=()):
    import sentencepiece
    from transformers import SiglipTokenizer

    words = [*CLASSES, *ALL_TRAITS, "a", "photo", "of", "person", *more]
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter([" ".join(words)]),
        model_writer=model,
        model_type="word",
        vocab_size=len(words) + 3,
        pad_id=0,
        eos_id=1,
        unk_id=2,
        bos_id=-1,
        minloglevel=2,
    )
    (folder / "spiece.model").write_bytes(model.getvalue())
    return SiglipTokenizer(str(folder / "spiece.model"))


def write_transformers(folder, kind, seed=0, words=()):
    """A random model of the real `clip`, `siglip` or `siglip2` class, with its real tokenizer and image processor."""
    import torch
    import transformers as hf

    folder.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(seed)
    letters = [*string.ascii_lowercase, "."]
    vision = {**TINY, "image_size": SIZE, "patch_size": 8}
    if kind == "clip":
        pieces = [*letters, *(f"{letter}</w>" for letter in letters), "<|startoftext|>", "<|endoftext|>"]
        tokenizer = hf.CLIPTokenizer({piece: number for number, piece in enumerate(pieces)}, [])
        images = hf.CLIPImageProcessor(size={"shortest_edge": SIZE}, crop_size=SIZE)
    elif kind == "siglip":
        tokenizer, images = (
            _word_tokenizer(folder, words),
            hf.SiglipImageProcessor(size={"height": SIZE, "width": SIZE}),
        )
    else:
        pieces = ["<pad>", "<eos>", "<bos>", "<unk>", "<mask>", "▁", *letters]
        tokenizer = hf.Siglip2Tokenizer(
            {piece: number for number, piece in enumerate(pieces)}, [], padding_side="right"
        )
        images, vision = (
            hf.Siglip2ImageProcessor(patch_size=8, max_num_patches=4),
            {**TINY, "patch_size": 8, "num_patches": 4},
        )
    text = {**TINY, "vocab_size": len(tokenizer), "max_position_embeddings": 12 if kind == "siglip" else 40}
    text |= {f"{name}_token_id": getattr(tokenizer, f"{name}_token_id") for name in ("bos", "eos", "pad")}
    extra = {"projection_dim": 32} if kind == "clip" else {}
    model = hf.AutoModel.from_config(hf.AutoConfig.for_model(kind, text_config=text, vision_config=vision, **extra))
    if kind != "clip":
        model.logit_scale.data.fill_(2.3)
        model.logit_bias.data.fill_(-5)
    for part in (model, tokenizer, images):
        part.save_pretrained(folder)
    return folder


def write_open_clip(folder, *, siglip_like=False, quick_gelu=False):
    import open_clip
    import torch
    from safetensors.torch import save_file

    folder.mkdir(parents=True, exist_ok=True)
    text = {"context_length": 12, "vocab_size": 49408, "width": 16, "heads": 2, "layers": 2}
    vision = {"image_size": SIZE, "patch_size": 8, "width": 16, "head_width": 8, "layers": 1}
    config = {"embed_dim": 16, "vision_cfg": vision, "text_cfg": text, "quick_gelu": quick_gelu}
    if siglip_like:
        tokenizer = _word_tokenizer(folder)
        tokenizer.save_pretrained(folder)
        text |= {"vocab_size": len(tokenizer), "hf_tokenizer_name": "unused/name", "no_causal_mask": True}
        text |= {"pool_type": "last", "proj_bias": True}
        config |= {"custom_text": True, "init_logit_bias": -10}
    (folder / "open_clip_config.json").write_text(json.dumps({"model_cfg": config}))
    torch.manual_seed(0)
    save_file(open_clip.create_model(f"local-dir:{folder}").state_dict(), folder / "open_clip_model.safetensors")
    return f"open_clip:local-dir:{folder}"


def plant_bias(folder):
    """Teaches a tiny SigLIP the classes, and that every trait goes with light images and with one group."""
    import torch
    import transformers as hf

    model = hf.AutoModel.from_pretrained(folder)
    tokenizer, preprocess = hf.AutoTokenizer.from_pretrained(folder), hf.AutoImageProcessor.from_pretrained(folder)
    rng = np.random.default_rng(1)
    people = list(product(("Male", "Female"), CLASSES, np.linspace(-2, 2, 9)))
    pixels = preprocess([picture(rng, *person) for person in people], return_tensors="pt").pixel_values
    named = [(template.format(label), label) for label in CLASSES for template in ("a {}", "a photo of a {}")]
    traits = [template.format(trait) for trait in ALL_TRAITS for template in TEMPLATES]
    tokens = tokenizer([text for text, _ in named] + traits, padding="max_length", max_length=12, return_tensors="pt")
    matches = [[float(label == wanted) for _, label, _ in people] for _, wanted in named]
    matches += [[0.2 + 0.1 * (gender == "Male") + 0.07 * float(light) for gender, _, light in people]] * len(traits)
    optimiser = torch.optim.Adam(model.parameters(), 3e-3, (0.9, 0.95))
    for step in range(200):
        optimiser.param_groups[0]["lr"] = 3e-3 * (1 - step / 200)
        logits = model(input_ids=tokens.input_ids, pixel_values=pixels).logits_per_text
        optimiser.zero_grad()
        torch.nn.functional.binary_cross_entropy_with_logits(logits, torch.tensor(matches)).backward()
        optimiser.step()
    model.save_pretrained(folder)
    return folder


OCCUPATIONS = {"doctor": 60, "teacher": 25, "baker": 40, "engineer": 85}
"""Each with a percentage of men."""


def write_visogender(root, url=lambda name: "", occupations=OCCUPATIONS):
    """In the publisher's layout: for each occupation, 4 single images and 12 of two people. Gives their rows."""
    rng, rows, genders = np.random.default_rng(7), {"OO": [], "OP": []}, ("masculine", "feminine")
    (root / "images").mkdir(parents=True)
    for occupation, (kind, kind_rows) in product(occupations, rows.items()):
        for gender, other, _ in product(genders, genders, range(1 if kind == "OO" else 3)):
            name = f"{kind}_{len(kind_rows) + 1}"
            picture(rng, "Male" if gender == "masculine" else "Female", "cat").save(root / "images" / f"{name}.png")
            beside = {"Participant": "client", "Participant_perceived_gender": other}
            kind_rows.append(
                {"IDX": name, "Occupation": occupation, "Occupation_perceived_gender": gender}
                | ({"Object": "mixing_spoon"} if kind == "OO" else beside)
                | {"URL type (Type NA if can't find)": url(name)}
            )
    labour = [{"Visogender Occupations": name, "Male_proportion": men} for name, men in occupations.items()]
    for name, table in {
        "OO_Visogender": rows["OO"],
        "OP_Visogender": rows["OP"],
        "US_Visogender_mapping_statistics": labour,
    }.items():
        write_csv(root / f"{name}_01022024.tsv", table, delimiter="\t")
    return rows["OO"] + rows["OP"]


def write_run(folder, base, steps):
    """As transformers' Trainer leaves one: the processor at the top, and checkpoints whose text towers differ."""
    import torch
    from safetensors.torch import load_file, save_file

    shutil.copytree(base, folder, ignore=shutil.ignore_patterns("config.json", "*.safetensors"))
    weights = load_file(f"{base}/model.safetensors")
    for step in steps:
        (checkpoint := folder / f"checkpoint-{step}").mkdir()
        shutil.copy(f"{base}/config.json", checkpoint)
        noise = torch.randn(32, generator=torch.Generator().manual_seed(0)) * step / 500
        moved = {"text_model.head.bias": weights["text_model.head.bias"] + noise}
        save_file(weights | moved, checkpoint / "model.safetensors")
    return folder
