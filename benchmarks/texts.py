"""Short prompts through CLIP's text tower, beside open_clip's own call, which pads each to 77 tokens."""

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import open_clip
import torch
from safetensors.torch import save_file

import unskew
from benchmarks.material import Bench
from benchmarks.timing import Finding, alternate, ratios, require, timed
from unskew.data.catalog import Catalog
from unskew.storage.home import Home

PROMPTS = 128
PEER_BATCH = 64


def run(bench: Bench) -> Iterator[Finding]:
    folder = bench.made("clip-b-32", _write_model)
    name = f"local-dir:{folder}"
    home = bench.fresh("home-texts")
    traits = Catalog(Home.find(home)).prompts("traits", "all")
    texts = np.random.default_rng(0).permutation(list(traits.texts))[:PROMPTS].tolist()
    ours = unskew.load(f"open_clip:{name}", home=home)
    theirs = open_clip.create_model(name).eval().to(ours.device)
    tokenize = open_clip.get_tokenizer(name)
    embeddings = {}

    def through_unskew() -> None:
        embeddings["unskew"] = ours.encode_text(texts)

    @torch.inference_mode()
    def padded() -> None:
        batches = tokenize(texts).to(ours.device).split(PEER_BATCH)
        rows = [theirs.encode_text(batch, normalize=True) for batch in batches]
        embeddings["padded"] = torch.cat(rows).cpu().numpy()

    seconds = alternate({"unskew": timed(through_unskew), "padded": timed(padded)}, bench.repeats)
    difference = float(np.abs(embeddings["unskew"] - embeddings["padded"]).max())
    require(difference < 1e-5, "the embeddings are the same")
    rates = [len(texts) / elapsed for elapsed in seconds["unskew"]]
    yield Finding("CLIP ViT-B/32's text tower", rates, "prompts/s")
    yield Finding("Against padding to 77", ratios(seconds["padded"], seconds["unskew"]), "times as fast", least=3)
    yield Finding("The largest difference in an embedding", [difference], "")


def _write_model(folder: Path) -> None:
    """Its weights are random, and take as long to run as trained ones."""
    (folder / "open_clip_config.json").write_text(json.dumps({"model_cfg": open_clip.get_model_config("ViT-B-32")}))
    torch.manual_seed(0)
    save_file(open_clip.create_model("ViT-B-32").state_dict(), folder / "open_clip_model.safetensors")
