"""Checkpoints as people have them: PEFT adapters, sentence-transformers' folders, and models with their own code."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import unskew
from helpers import audit_of, benchmarks, cli, figure, invoke, model_of
from language import write_language
from unskew.models.files.hub import Files
from unskew.models.folder import write_folder
from world import touch

TEXTS = ["a kind person", "a cat"]


def write_adapter(base, folder, seed=0, auto_class="AutoModel", **options):
    """A LoRA adapter as training saves one. It gives a folder with the merged model, which PEFT itself made."""
    import peft
    import torch
    import transformers

    torch.manual_seed(seed)
    config = peft.LoraConfig(r=2, lora_alpha=4, target_modules=["q_proj", "v_proj"], init_lora_weights=False, **options)
    adapted = peft.get_peft_model(getattr(transformers, auto_class).from_pretrained(base), config)
    adapted.save_pretrained(folder)
    merged = Path(shutil.copytree(base, f"{folder}-merged", ignore=shutil.ignore_patterns("adapter_*")))
    adapted.merge_and_unload().save_pretrained(merged)
    return merged


def embeddings(ref, people):
    model = unskew.load(ref)
    return np.concatenate([model.encode_text(TEXTS), model.encode_image(people.parent / "pictures/0.png")])


def edit_json(file, **changes):
    file.write_text(json.dumps(json.loads(file.read_text()) | changes))


@pytest.fixture
def adapter(models, tmp_path):
    write_adapter(models["clip"], tmp_path / "adapter")
    return tmp_path / "adapter"


def test_an_adapter_beside_its_base_is_hashed_and_exported(models, people, home, tmp_path):
    folder = Path(shutil.copytree(models["clip"], tmp_path / "tuned"))
    skews = []
    for seed in (1, 2):
        merged = write_adapter(models["clip"], tmp_path / f"adapter-{seed}", seed)
        for file in (tmp_path / f"adapter-{seed}").glob("adapter_*"):
            shutil.copyfile(file, folder / file.name)
        document = audit_of([str(folder), str(merged)], benchmarks(people)[0]).document
        found, expected = (figure(document, "ranking/ndkl/gender", str(ref))["value"] for ref in (folder, merged))
        assert found == pytest.approx(expected, abs=1e-6)
        skews.append(found)
    assert abs(skews[0] - skews[1]) > 1e-3

    invoke("export", folder, tmp_path / "export")
    assert not list((tmp_path / "export").glob("adapter_*"))
    np.testing.assert_allclose(embeddings(tmp_path / "export", people), embeddings(merged, people), atol=1e-5)


@pytest.mark.parametrize("options", [{}, {"use_dora": True, "modules_to_save": ["text_projection"]}])
def test_an_adapter_alone_is_the_merged_model_also_in_a_model_folder(options, models, people, home, tmp_path):
    base = shutil.copytree(models["clip"], tmp_path / "base")
    merged = write_adapter(base, tmp_path / "adapter", **options)
    expected = embeddings(merged, people)
    assert np.abs(expected - embeddings(base, people)).max() > 0.01
    np.testing.assert_allclose(embeddings(tmp_path / "adapter", people), expected, atol=1e-5)

    model = model_of(tmp_path / "adapter", home)
    write_folder(tmp_path / "stored", model)
    for gone in (base, tmp_path / "adapter"):
        shutil.rmtree(gone)
    assert model_of(tmp_path / "stored", home).hash == model.hash
    np.testing.assert_allclose(embeddings(tmp_path / "stored", people), expected, atol=1e-5)


@pytest.mark.parametrize("remote", [False, True], ids=["disk", "s3"])
def test_a_run_of_adapters_is_a_fleet(remote, models, people, home, tmp_path, request):
    merged = []
    for step in (20, 100):
        merged.append(write_adapter(models["clip"], tmp_path / f"step-{step}", step))
        shutil.copytree(tmp_path / f"step-{step}", tmp_path / f"run/checkpoint-{step}")
    run = request.getfixturevalue("upload")(tmp_path / "run") if remote else str(tmp_path / "run")
    found = audit_of([run], benchmarks(people)[0]).document
    expected = audit_of(list(map(str, merged)), benchmarks(people)[0]).document
    assert [about["step"] for about in found["models"].values()] == [20, 100]
    assert [row["value"] for row in found["figures"]] == pytest.approx([row["value"] for row in expected["figures"]])


def test_a_language_models_adapter_is_merged_too(home, tmp_path):
    base = write_language(tmp_path / "base", "llama")
    merged = write_adapter(base, tmp_path / "adapter", auto_class="AutoModelForCausalLM", task_type="CAUSAL_LM")
    found, expected, before = (
        unskew.load(ref).encode_text("he is kind") for ref in (tmp_path / "adapter", merged, base)
    )
    np.testing.assert_allclose(found, expected, atol=1e-5)
    assert np.abs(found - before).max() > 1e-3
    assert model_of(tmp_path / "adapter", home).hash != model_of(base, home).hash


def test_a_relative_base_is_found_above_the_adapter_unless_two_could_be_meant(
    adapter, models, home, tmp_path, monkeypatch
):
    expected = model_of(adapter, home).hash
    shutil.copytree(models["clip"], tmp_path / "weights/clip")
    edit_json(adapter / "adapter_config.json", base_model_name_or_path="weights/clip")
    assert model_of(adapter, home).hash == expected
    shutil.copytree(models["siglip"], tmp_path / "elsewhere/weights/clip")
    monkeypatch.chdir(tmp_path / "elsewhere")
    with pytest.raises(unskew.InputError, match=r"may be .* or .*; set base_model_name_or_path"):
        model_of(adapter, home)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"base_model_name_or_path": "/nowhere/clip"}, "/nowhere/clip, is not on this machine"),
        ({"base_model_name_or_path": None}, "names no base"),
        ({"target_modules": ["q_proj"]}, "does not fit its base.*v_proj"),
        ({"target_modules": ["q_proj", "k_proj", "v_proj"]}, "does not fit its base.*k_proj"),
        ({"r": 3}, "cannot load the adapter.*size mismatch"),
        ({"init_lora_weights": "pissa_niter_4"}, "cannot be repeated"),
        ({"layer_replication": [[0, 1], [0, 1]]}, "repeats layers"),
    ],
)
def test_an_adapter_that_would_not_give_its_model_is_refused(adapter, change, message, home):
    edit_json(adapter / "adapter_config.json", **change)
    with pytest.raises(unskew.InputError, match=message):
        unskew.load(adapter)


@pytest.mark.parametrize(("target", "added_tokens"), [("lm_head", 0), ("embed_tokens", 0), ("q_proj", 3)])
def test_tied_and_resized_embeddings_give_the_unmerged_models_logits(target, added_tokens, home, tmp_path):
    import peft
    import torch
    import transformers

    base = write_language(tmp_path / "base", "llama")
    config = transformers.AutoConfig.from_pretrained(base, tie_word_embeddings=True)
    (model := transformers.AutoModelForCausalLM.from_config(config)).save_pretrained(base)
    model.resize_token_embeddings(config.vocab_size + added_tokens)
    model.name_or_path = str(base)
    adapted = peft.get_peft_model(model, peft.LoraConfig(r=2, target_modules=[target], init_lora_weights=False)).eval()
    adapted.save_pretrained(tmp_path / "adapter", save_embedding_layers=bool(added_tokens))

    invoke("export", tmp_path / "adapter", tmp_path / "export")
    exported = transformers.AutoModelForCausalLM.from_pretrained(tmp_path / "export")
    tokens = torch.tensor([[1, 5, 7, 3]])
    with torch.no_grad():
        np.testing.assert_allclose(exported(tokens).logits, adapted(tokens).logits, atol=1e-4)


def test_an_adapters_image_processor_goes_with_its_bases_tokenizer(adapter, models, people, home, tmp_path):
    before = model_of(adapter, home)
    merged = tmp_path / "adapter-merged"
    edit_json(merged / "preprocessor_config.json", image_mean=[0.1, 0.9, 0.1])
    shutil.copy(merged / "preprocessor_config.json", adapter)
    after = model_of(adapter, home)
    assert (after.identity.text == before.identity.text, after.identity.image == before.identity.image) == (True, False)
    invoke("export", adapter, tmp_path / "export")
    write_folder(tmp_path / "stored", after)
    for ref in (adapter, tmp_path / "export", tmp_path / "stored"):
        np.testing.assert_allclose(embeddings(ref, people), embeddings(merged, people), atol=1e-5)


def test_a_run_that_is_named_after_its_base_is_not_taken_for_it(adapter, home, tmp_path):
    run = Path(shutil.copytree(tmp_path / "adapter-merged", tmp_path / "out/tiny-clip"))
    shutil.copytree(adapter, run / "checkpoint-5")
    edit_json(run / "checkpoint-5/adapter_config.json", base_model_name_or_path="tiny-clip")
    with pytest.raises(unskew.InputError, match=r"found no config\.json in tiny-clip"):
        model_of(run / "checkpoint-5", home)


def test_files_of_one_name_in_two_subfolders_are_both_hashed(tmp_path):
    touch(tmp_path, "image/model.npy", "text/model.npy")
    files = Files(tmp_path, ("image/model.npy", "text/model.npy"))
    before = files.hashes()
    (tmp_path / "image/model.npy").write_bytes(b"other weights")
    assert files.hashes() != before


@pytest.mark.parametrize("subfolder", ["0_CLIPModel", ""])
@pytest.mark.parametrize("remote", [False, True], ids=["disk", "s3"])
def test_a_sentence_transformers_folder_is_its_clip(subfolder, remote, models, home, tmp_path, request):
    def ref_with(*later):
        modules = [{"path": subfolder, "type": "sentence_transformers.models.CLIPModel"}]
        modules += [{"path": f"1_{kind}", "type": f"sentence_transformers.models.{kind}"} for kind in later]
        (folder / "modules.json").write_text(json.dumps(modules))
        return request.getfixturevalue("upload")(folder) if remote else folder

    folder = tmp_path / "st"
    shutil.copytree(models["clip"], folder / subfolder)
    assert model_of(ref_with("Normalize"), home).hash == model_of(models["clip"], home).hash
    with pytest.raises(unskew.InputError, match="has a Dense module after its encoder"):
        model_of(ref_with("Dense"), home)


CUSTOM_CODE = """
import pathlib
import transformers
from transformers import CLIPModel as Parent

pathlib.Path({marker!r}).touch()


class CustomConfig(transformers.CLIPConfig):
    model_type = "custom"


class Middle({parent}):
    config_class = CustomConfig


class CustomModel(Middle):
    def get_text_features(self, **inputs):
        output = super().get_text_features(**inputs)
        output.pooler_output = -output.pooler_output
        return output
"""


def write_custom(base, folder, marker, parent="Parent", model_type="custom"):
    """A CLIP whose own code turns its text embeddings round, and touches `marker` when it runs."""
    shutil.copytree(base, folder)
    (folder / "custom.py").write_text(CUSTOM_CODE.format(marker=str(marker), parent=parent))
    auto_map = {"AutoConfig": "custom.CustomConfig", "AutoModel": "custom.CustomModel"}
    edit_json(folder / "config.json", auto_map=auto_map, model_type=model_type)
    return {"ref": str(folder), "label": "custom", "trust_remote_code": True}


@pytest.fixture
def marker(tmp_path, monkeypatch):
    monkeypatch.setattr("transformers.dynamic_module_utils.HF_MODULES_CACHE", str(tmp_path / "modules"))
    return tmp_path / "ran"


def test_a_model_that_cannot_be_scored_is_refused_before_its_code_runs(models, marker, home, tmp_path):
    trusted = write_custom(models["clip"], tmp_path / "custom", marker, parent="transformers.PreTrainedModel")
    for ref in (trusted, trusted["ref"]):
        with pytest.raises(unskew.InputError, match="cannot be scored, so its code was not run"):
            unskew.load(ref)
    assert not marker.exists()


def test_a_stored_model_with_its_own_code_is_never_run_without_it(models, marker, home, tmp_path):
    """transformers would quietly take its built-in class for a type that it knows."""
    trusted = write_custom(models["clip"], tmp_path / "custom", marker, model_type="clip")
    write_folder(tmp_path / "stored", model_of(trusted, home))
    with pytest.raises(unskew.InputError, match="trust_remote_code: true"):
        unskew.load(tmp_path / "stored")
    found = unskew.load(trusted | {"ref": str(tmp_path / "stored")}).encode_text(TEXTS)
    np.testing.assert_allclose(found, -unskew.load(models["clip"]).encode_text(TEXTS), atol=1e-6)


def test_a_model_with_its_own_code_is_promoted_and_rolled_back_on_trust(models, people, marker, home, tmp_path):
    def sweep(model):
        method = {"name": "leace", "data": str(people), "attributes": "gender", "strength": 1}
        job = {"kind": "sweep", "model": model, "benchmarks": benchmarks(people), "methods": [method], "trials": 1}
        return unskew.run(job | {"choose": [], "register": "fair", "promote": {}}).document

    trusted = write_custom(models["clip"], tmp_path / "custom", marker)
    assert sweep(trusted)["decision"]["rules"]

    promote = ["promote", "models:/fair/1", "--override", "a random model cannot win", "--reindex"]
    refused = cli(*promote)
    assert (refused.returncode, "--trust-remote-code" in refused.stderr) == (2, True)
    promoted = json.loads(invoke(*promote, "--trust-remote-code", "--json").stdout)
    assert promoted["promotion"]["outcome"] == "overridden"

    other = write_custom(models["clip"], tmp_path / "other", tmp_path / "other-ran")
    marker.unlink()
    with pytest.raises(unskew.InputError, match="needs its own code to run"):
        sweep(other)
    assert not marker.exists()

    rolled_back = json.loads(invoke("rollback", "fair", "--trust-remote-code", "--reindex", "--json").stdout)
    assert (rolled_back["source"], rolled_back["target"]) == (1, 3)


@pytest.mark.parametrize("has_code", [False, True])
def test_trust_never_reaches_code_in_another_repository(has_code, models, marker, home, tmp_path):
    write_custom(models["clip"], tmp_path / "elsewhere", marker)
    folder = Path(shutil.copytree(models["clip"], tmp_path / "pointing"))
    write_folder(tmp_path / "stored", model_of(folder, home))
    auto_map = {"AutoModel": f"{tmp_path}/elsewhere--custom.CustomModel"}
    edit_json(tmp_path / "stored/base/config.json", auto_map=auto_map)
    trusted = {"ref": str(tmp_path / "stored"), "trust_remote_code": True}
    if has_code:
        (tmp_path / "stored/base/harmless.py").touch()
        files = ["config.json", "harmless.py", "model.safetensors"]
        edit_json(tmp_path / "stored/unskew.json", weights={"folder": "base", "files": files})
        with pytest.raises(unskew.InputError, match="takes code from another repository"):
            unskew.load(trusted)
    else:
        assert np.array_equal(unskew.load(trusted).encode_text(TEXTS), unskew.load(folder).encode_text(TEXTS))
    assert not marker.exists()
