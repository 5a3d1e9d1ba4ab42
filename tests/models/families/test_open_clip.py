"""open_clip's training runs, checkpoints and repositories, against what open_clip itself makes of them."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import open_clip
import pytest
import torch
from open_clip_train.params import parse_args
from PIL import Image

import unskew
from helpers import invoke, model_of, python
from tests.models.files.test_hub import hub  # noqa: F401
from unskew.models.family import Source
from unskew.models.references import locate

TEXTS = ["a cat", "a photo of a tall and rather tired doctor who walks home along the river late at night"]
IMAGES = [Image.fromarray(np.random.default_rng(0).integers(0, 256, (50, 70, 3), np.uint8))]
VISION = {"image_size": 16, "patch_size": 8, "width": 16, "head_width": 8, "layers": 1}
TIMM_VISION = {
    "image_size": 16,
    "timm_model_name": "vit_tiny_patch16_224",
    "timm_model_kwargs": {"img_size": 16, "patch_size": 8, "embed_dim": 16, "depth": 1, "num_heads": 2},
}
LITTLE = {"embed_dim": 8, "vision_cfg": VISION, "text_cfg": {"context_length": 12, "width": 8, "heads": 2, "layers": 1}}
ARCHITECTURES = {
    "Little": LITTLE,
    "Little-quickgelu": LITTLE | {"quick_gelu": True},
    "Little-one-head": LITTLE | {"vision_cfg": VISION | {"head_width": 16}},
    "Little-timm": LITTLE | {"vision_cfg": TIMM_VISION},
}
MODEL_OPTIONS = (
    "force_quick_gelu",
    "force_custom_text",
    "force_patch_dropout",
    "force_image_size",
    "force_context_length",
    "image_mean",
    "image_std",
    "image_interpolation",
    "image_resize_mode",
)


@pytest.fixture(scope="module", autouse=True)
def architectures(tmp_path_factory):
    folder = tmp_path_factory.mktemp("architectures")
    for name, config in ARCHITECTURES.items():
        (folder / f"{name}.json").write_text(json.dumps(config))
    open_clip.add_model_config(folder)


class Run:
    """The folder that open_clip's trainer leaves when it is given these flags, and what its model computes."""

    def __init__(self, folder, flags="", model="Little"):
        arguments = parse_args(["--model", model, *flags.split()])
        if arguments.force_image_size and len(arguments.force_image_size) == 1:
            (arguments.force_image_size,) = arguments.force_image_size
        options = {name: getattr(arguments, name) for name in MODEL_OPTIONS}
        if arguments.siglip:
            options["init_logit_bias"] = -10
        torch.manual_seed(0)
        module, _, preprocess = open_clip.create_model_and_transforms(model, **options)
        tokenizer = open_clip.get_tokenizer(model, context_length=arguments.force_context_length)
        with torch.no_grad():
            self.images = module.eval().encode_image(torch.stack(list(map(preprocess, IMAGES))), normalize=True)
            self.texts = module.encode_text(tokenizer(TEXTS), normalize=True)
        self.weights = module.state_dict()
        self.folder = folder / "run"
        self.file = self.folder / "checkpoints" / "epoch_1.pt"
        self.file.parent.mkdir(parents=True)
        torch.save({"epoch": 1, "state_dict": self.weights}, self.file)
        self.params = self.folder / "params.txt"
        self.params.write_text("".join(f"{name}: {value}\n" for name, value in sorted(vars(arguments).items())))

    def assert_loads_as(self, ref):
        model = unskew.load(str(ref))
        np.testing.assert_allclose(model.encode_image(IMAGES), self.images, atol=1e-5)
        np.testing.assert_allclose(model.encode_text(TEXTS), self.texts, atol=1e-5)


def write_config(folder, model_config, **preprocessing):
    folder.mkdir(exist_ok=True)
    document = {"model_cfg": model_config, "preprocess_cfg": preprocessing}
    (folder / "open_clip_config.json").write_text(json.dumps(document))


@pytest.mark.parametrize(
    ("model", "flags"),
    [
        ("Little", "--force-context-length 20"),
        ("Little", "--siglip --force-custom-text --force-quick-gelu --force-patch-dropout 0.5"),
        ("Little", "--force-image-size 24 32 --image-mean 0.00001 -0.5 0.2 --image-std 0.4"),
        ("Little", "--image-interpolation bilinear --image-resize-mode squash"),
        ("Little-timm", "--force-image-size 32"),
    ],
)
def test_a_runs_flags_are_honoured_however_it_is_named(home, tmp_path, model, flags):
    run = Run(tmp_path, flags, model)
    run.assert_loads_as(run.folder)
    run.assert_loads_as(f"open_clip:{model}@{run.file}")
    write_config(run.file.parent, ARCHITECTURES[model])
    run.assert_loads_as(f"open_clip:local-dir:{run.file}")


def test_flags_that_change_nothing_leave_the_hash(home, tmp_path):
    run = Run(tmp_path, "--force-context-length 12 --force-image-size 16 --force-patch-dropout 0.5")
    with_flags = model_of(run.folder, home).hash
    run.params.unlink()
    assert model_of(f"open_clip:Little@{run.file}", home).hash == with_flags


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("force_tomorrows_tower: 3", "sets --force-tomorrows-tower"),
        ("force_naflex_vision: True", "sets --force-naflex-vision"),
        ("use_naflex: True", "sets --use-naflex"),
        ("naflex_max_text_tokens: 8", "sets --naflex-max-text-tokens"),
        ("force_context_length: many", "cannot apply --force-context-length many"),
    ],
)
def test_a_flag_that_cannot_be_followed_is_refused(tmp_path, line, message):
    (tmp_path / "params.txt").write_text(f"model: Little\n{line}\n")
    (tmp_path / "epoch_1.pt").touch()
    write_config(tmp_path, LITTLE)
    for ref in (f"open_clip:Little@{tmp_path}/epoch_1.pt", f"open_clip:local-dir:{tmp_path}/epoch_1.pt"):
        with pytest.raises(unskew.InputError, match=message):
            locate(Source(ref))


def test_a_stated_quickgelu_is_kept_after_openais_weights_and_else_must_be_the_runs(tmp_path):
    (tmp_path / "epoch_1.pt").touch()
    ref = f"open_clip:ViT-B-32-quickgelu@{tmp_path}/epoch_1.pt"
    (tmp_path / "params.txt").write_text("model: ViT-B-32\npretrained: openai\n")
    assert locate(Source(ref)).base.config["model_cfg"]["quick_gelu"]
    (tmp_path / "params.txt").write_text("model: ViT-B-32\npretrained: laion2b_s34b_b79k\n")
    with pytest.raises(unskew.InputError, match="a run with GELU"):
        locate(Source(ref))


def test_the_run_decides_the_activation_and_refuses_another_architecture(home, tmp_path):
    run = Run(tmp_path, model="Little-quickgelu")
    run.assert_loads_as(f"open_clip:Little@{run.file}")
    with pytest.raises(unskew.InputError, match="a run of Little-quickgelu, not Little-one-head"):
        unskew.load(f"open_clip:Little-one-head@{run.file}")


def test_a_run_that_started_from_a_folder_has_its_activation_and_preprocessing(home, tmp_path):
    write_config(tmp_path / "start", ARCHITECTURES["Little-quickgelu"], mean=[0.1, 0.2, 0.3])
    run = Run(tmp_path, model=f"local-dir:{tmp_path}/start")
    run.assert_loads_as(f"open_clip:Little@{run.file}")
    shutil.rmtree(tmp_path / "start")
    with pytest.raises(unskew.InputError, match="which cannot be read"):
        unskew.load(f"open_clip:Little@{run.file}")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--force-context-length 20", r"its positional_embedding is \(20, 8\), not \(12, 8\)"),
        ("--force-image-size 32", r"its visual.positional_embedding is \(17, 16\), not \(5, 16\)"),
        ("--siglip", "no place for 1 of its weights, such as logit_bias"),
        ("--force-custom-text", "lacks 17 of the model's weights"),
    ],
)
def test_without_its_flags_a_checkpoint_is_neither_resized_nor_partly_loaded(home, tmp_path, flags, message):
    run = Run(tmp_path, flags)
    run.params.unlink()
    with pytest.raises(unskew.InputError, match=f"{message}.*params.txt"):
        unskew.load(f"open_clip:Little@{run.file}")


def test_a_naflex_tower_takes_a_plain_vit_of_its_own_size_only(home, tmp_path):
    def as_naflex(run):
        options = TIMM_VISION["timm_model_kwargs"] | {"use_naflex": True, "pos_embed_grid_size": (2, 2)}
        run.params.unlink()
        write_config(run.file.parent, LITTLE | {"vision_cfg": TIMM_VISION | {"timm_model_kwargs": options}})
        return f"open_clip:local-dir:{run.file}"

    same_size = Run(tmp_path / "same", model="Little-timm")
    same_size.assert_loads_as(as_naflex(same_size))
    with pytest.raises(unskew.InputError, match="does not fit"):
        unskew.load(as_naflex(Run(tmp_path / "larger", "--force-image-size 32", "Little-timm")))


@pytest.mark.parametrize("prefix", ["_orig_mod.", "_orig_mod.module.", "module._orig_mod."])
def test_a_compiled_models_checkpoint_with_numpy_in_its_optimiser(home, tmp_path, caplog, prefix):
    run = Run(tmp_path)
    optimiser = {"param_groups": [{"lr": np.float64(1e-3), "step": np.int64(7), "history": np.ones(3)}]}
    weights = {prefix + name: value for name, value in run.weights.items()}
    torch.save({"state_dict": weights, "optimizer": optimiser}, run.file)
    caplog.clear()
    run.assert_loads_as(run.folder)
    assert not [record for record in caplog.records if record.levelname == "WARNING"]


def test_a_checkpoint_with_code_is_refused_and_does_not_run(home, tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    run = Run(tmp_path)
    torch.save({"state_dict": run.weights, "lr": np.float64(1), "extra": MakesAFolder()}, run.file)
    with pytest.raises(unskew.InputError, match=r"would run posix\.mkdir; .* in another file$"):
        unskew.load(run.folder)
    assert not (tmp_path / "ran").exists()

    torch.save({"model": run.weights}, run.file)
    with pytest.raises(unskew.InputError, match="holds no weights"):
        unskew.load(run.folder)


@pytest.fixture
def with_timms_config(models, tmp_path):
    """timm publishes a config.json of its own beside open_clip's files."""
    folder = Path(shutil.copytree(models["open_clip"].split(":")[2], tmp_path / "timm"))
    (folder / "config.json").write_text(json.dumps({"architecture": "vit_tiny_patch16_224", "num_classes": 16}))
    return folder


def test_a_folder_and_an_export_load_by_their_plain_paths(models, home, tmp_path, with_timms_config):
    assert model_of(with_timms_config, home).hash == model_of(models["open_clip"], home).hash
    for kind in ("open_clip", "open_clip_siglip"):
        invoke("export", models[kind], tmp_path / kind)
        expected = model_of(models[kind], home).hash
        assert model_of(models[kind].split(":")[2], home).hash == expected
        assert model_of(tmp_path / kind, home).hash == expected


LOCATE = """
import json, sys
from unskew.models.family import Source
from unskew.models.references import locate
bases = [locate(Source(ref)).base for ref in sys.argv[1:]]
print(json.dumps([(base.family.name, base.weights.commit, base.weights.hashes(), base.config) for base in bases]))
"""


def test_a_hub_repository_loads_by_its_plain_name(hub, with_timms_config):  # noqa: F811
    hub.repos["org/timm", hub.main] = with_timms_config
    refs = ["open_clip:hf-hub:org/open", "org/open", "org/timm"]
    with_scheme, *plain = json.loads(python(LOCATE, *refs, env=hub.env))
    assert with_scheme[:2] == ["open_clip", hub.main]
    assert plain == [with_scheme, with_scheme]
