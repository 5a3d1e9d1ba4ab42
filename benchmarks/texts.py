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

PROMPTS, PEER_BATCH = 128, 64


def run(bench: Bench) -> Iterator[Finding]:
    name, home = f"local-dir:{bench.made('clip-b-32', _write)}", bench.fresh("home-texts")
    texts = list(Catalog(Home.find(home)).prompts("traits", "all").texts)
    texts = np.random.default_rng(0).permutation(texts)[:PROMPTS].tolist()
    ours, theirs = unskew.load(f"open_clip:{name}", home=home), open_clip.create_model(name).eval()
    tokenize, found = open_clip.get_tokenizer(name), {}

    @torch.inference_mode()
    def padded() -> None:
        batches = tokenize(texts).to(ours.device).split(PEER_BATCH)
        found["padded"] = torch.cat([theirs.encode_text(own, normalize=True) for own in batches]).cpu().numpy()

    theirs.to(ours.device)
    contenders = {"unskew": timed(lambda: found.update(unskew=ours.encode_text(texts))), "padded": timed(padded)}
    seconds, apart = alternate(contenders, bench.repeats), float(np.abs(found["unskew"] - found["padded"]).max())
    require(apart < 1e-5, "the embeddings are the same")
    yield Finding("CLIP ViT-B/32's text tower", [len(texts) / own for own in seconds["unskew"]], "prompts/s")
    yield Finding("Against padding to 77", ratios(seconds["padded"], seconds["unskew"]), "times as fast", 3)
    yield Finding("The largest difference in an embedding", [apart], "")


def _write(folder: Path) -> None:
    """With random weights, which take as long as trained ones."""
    (folder / "open_clip_config.json").write_text(json.dumps({"model_cfg": open_clip.get_model_config("ViT-B-32")}))
    torch.manual_seed(0)
    save_file(open_clip.create_model("ViT-B-32").state_dict(), folder / "open_clip_model.safetensors")
