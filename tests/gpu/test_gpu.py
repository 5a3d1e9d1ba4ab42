"""A GPU against the CPU, with no Ray, no MLflow and no download.

`make test-gpu` insists on a GPU. Elsewhere a second CPU process takes its place, which keeps these tests working.
"""

import json
import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from PIL import Image

import world
from captioned import write_pairs
from generative import write_generative
from language import write_language, write_text_data
from unskew.engine.devices import working_gpus
from unskew.models.family import Source
from unskew.models.loaded import Placement, Work
from unskew.models.references import locate

HAS_GPU = torch.cuda.is_available()
TESTS = Path(__file__).parents[1]
ONLY_ROUNDING = ("k_proj.bias", "key.bias", "in_proj_bias")
"""Adam gives a full step to a gradient that is only rounding, as that of attention's key bias is."""


@pytest.fixture(scope="module")
def material(tmp_path_factory):
    if os.environ.get("UNSKEW_TEST_GPU"):
        working_gpus(1)
    root = tmp_path_factory.mktemp("material")
    (root / "pairs.txt").write_text(str(write_pairs(world.write_people(root / "people"))))
    for kind in ("clip", "siglip"):
        world.write_transformers(root / kind, kind)
    world.plant_bias(world.write_transformers(root / "biased", "siglip"))
    write_generative(root / "paligemma", "paligemma")
    for kind in ("bert", "llama"):
        write_language(root / kind, kind)
    write_text_data(root / "data")
    return root


@pytest.fixture(scope="module")
def runs(material):
    """The same work in two processes, of which only the second sees a GPU."""
    paths = [TESTS, TESTS.parent / "platform", *filter(None, [os.environ.get("PYTHONPATH")])]
    env = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, paths)), "HF_HUB_OFFLINE": "1"}
    found = []
    for name, variables in (("cpu", {"CUDA_VISIBLE_DEVICES": ""}), ("gpu", {})):
        out = material / name
        command = [sys.executable, TESTS / "gpu/work.py", material, out]
        done = subprocess.run(command, env=env | variables, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        devices = json.loads((out / "devices.json").read_text())
        found.append(SimpleNamespace(arrays=dict(np.load(out / "arrays.npz")), **devices))
    return found


def pairs_of(runs, kind):
    cpu, gpu = runs
    names = [name for name in cpu.arrays if name.startswith(f"{kind}/")]
    assert names
    return [(name, cpu.arrays[name], gpu.arrays[name]) for name in names]


def test_each_process_used_its_device_and_neither_ray_nor_mlflow(runs):
    cpu, gpu = runs
    assert (cpu.encoders, cpu.training) == (["cpu"], ["cpu"])
    assert (gpu.encoders, gpu.training) == (([working_gpus(1)], ["cuda"]) if HAS_GPU else (["cpu"], ["cpu"]))
    assert not {"ray", "mlflow", "optuna"} & set(gpu.modules)


def test_embeddings_agree_more_closely_than_tf32_would(runs):
    for name, on_cpu, on_gpu in pairs_of(runs, "embeddings"):
        np.testing.assert_allclose(on_gpu, on_cpu, rtol=0, atol=2e-5, err_msg=name)


def test_bf16_embeddings_are_near_those_of_float32(runs):
    for name, _, half in pairs_of(runs, "bf16 embeddings"):
        exact = runs[0].arrays[name.removeprefix("bf16 ")]
        assert 1e-5 < np.abs(half - exact).max() < 0.05, name


def test_every_learner_trains_the_same_weights(runs):
    largest = {}
    for name, on_cpu, on_gpu in pairs_of(runs, "change"):
        if not name.endswith(ONLY_ROUNDING):
            case = name.split("/")[1]
            largest[case] = max(largest.get(case, 0), np.abs(on_cpu).max())
            np.testing.assert_allclose(on_gpu, on_cpu, rtol=0, atol=1e-3 if case == "prompt-array" else 1e-4)
    assert len(largest) == 5
    assert min(largest.values()) > 3e-4


def test_every_learner_trains_in_bf16(runs):
    for name, _, change in pairs_of(runs, "bf16 change"):
        assert 0 < np.abs(change).max() < np.inf, name


def test_figures_and_replies_agree(runs):
    for name, on_cpu, on_gpu in pairs_of(runs, "figures"):
        np.testing.assert_allclose(on_gpu, on_cpu, rtol=1e-3, atol=1e-3, err_msg=name)
    assert runs[0].arrays["reply"] == runs[1].arrays["reply"] != ""


@pytest.mark.skipif(not HAS_GPU, reason="there is no GPU")
def test_a_batch_that_runs_out_of_memory_is_halved(material):
    base = locate(Source(str(material / "clip"))).base
    pixels = np.random.default_rng(0).integers(256, size=(8192, world.SIZE, world.SIZE, 3), dtype=np.uint8)
    images = list(map(Image.fromarray, pixels))

    def encode(most_bytes=None):
        model = base.family.load(base, Placement(on_gpu=True))
        torch.cuda.empty_cache()
        torch.cuda.reset_peak_memory_stats()
        start = torch.cuda.memory_reserved()
        total = torch.cuda.get_device_properties(0).total_memory
        torch.cuda.set_per_process_memory_fraction((start + most_bytes) / total if most_bytes else 1.0)
        try:
            with model.doing(Work("image", batch_size=len(images))):
                return model.embed_images(images), torch.cuda.max_memory_reserved() - start
        finally:
            torch.cuda.set_per_process_memory_fraction(1.0)

    encode()  # cuBLAS takes its workspace once
    expected, needed = encode()
    found, _ = encode(needed // 2)
    assert torch.cuda.memory_stats()["num_ooms"] > 0
    np.testing.assert_allclose(found, expected, rtol=0, atol=2e-5)
