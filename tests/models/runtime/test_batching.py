import threading

import numpy as np
import pytest
import torch

import unskew
import world
from unskew.engine.runners.isolation import isolated
from unskew.models.runtime.batching import Batches, batch_size_for
from unskew.models.runtime.encoder import Encoder
from unskew.models.runtime.kernels import OneDnn, fused_gelu
from unskew.models.runtime.lanes import Lanes


@pytest.mark.parametrize(
    ("operations", "device", "size"),
    [(35e9, "cpu", 4), (35e9, "cuda", 512), (162e9, "cuda", 64), (1e13, "cuda", 32), (0, "cpu", 256)],
)
def test_a_costlier_item_goes_in_smaller_batches(operations, device, size):
    assert batch_size_for(operations, torch.device(device)) == size


def test_a_batch_that_does_not_fit_is_halved_for_good_and_nothing_is_lost(models):
    model, rng, tried = unskew.load(models["clip"]), np.random.default_rng(0), []
    images = [world.picture(rng, "Male", "cat") for _ in range(21)]
    expected = model.encode_image(images)

    def holds_five(_, inputs):
        tried.append(len(inputs[0]))
        if tried[-1] > 5:
            raise torch.OutOfMemoryError

    model.adapter.module.vision_model.embeddings.register_forward_pre_hook(holds_five)
    found = Encoder(model.adapter, (), batches=Batches(16)).encode_image(images)
    assert tried == [16, 8, 4, 4, 4, 4, 4, 1]
    np.testing.assert_allclose(found, expected, atol=1e-6)


def test_one_item_that_does_not_fit_is_an_error():
    def never(part):
        raise torch.OutOfMemoryError

    with pytest.raises(unskew.JobError, match="one item does not fit"):
        Batches(8).run(never, 3)


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="this torch lacks oneDNN")
def test_the_other_matrix_library_gives_the_same_embeddings(any_model, monkeypatch):
    monkeypatch.setattr("unskew.models.runtime.kernels.LEAST_OPERATIONS", 0)
    model, image = unskew.load(any_model), world.picture(np.random.default_rng(0), "Male", "cat")

    def both():
        return np.concatenate([model.encode_image([image] * 2), model.encode_text(["a cat", "a kind person"])])

    with torch.profiler.profile() as profile, OneDnn():
        found = both()
    assert "mkldnn::_linear_pointwise" in {event.name for event in profile.events()}
    np.testing.assert_allclose(found, both(), atol=1e-6)


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="this torch lacks oneDNN")
def test_a_fused_activation_gives_the_same_embeddings_and_is_taken_off_again(models, monkeypatch):
    monkeypatch.setattr("unskew.models.runtime.kernels.LEAST_OPERATIONS", 0)
    monkeypatch.setattr("unskew.models.runtime.kernels.gains_from_onednn", lambda device: True)
    model, image = unskew.load(models["siglip"]), world.picture(np.random.default_rng(0), "Male", "cat")

    def both():
        with torch.profiler.profile() as profile:
            found = np.concatenate([model.encode_image([image] * 2), model.encode_text(["a cat", "a kind person"])])
        return found, "aten::gelu" in {event.name for event in profile.events()}

    with fused_gelu(model.adapter.module, model.device):
        fused, fused_ran_gelu = both()
    plain, plain_ran_gelu = both()
    assert (fused_ran_gelu, plain_ran_gelu) == (False, True)
    np.testing.assert_allclose(fused, plain, atol=1e-6)


def test_two_lanes_run_at_once_on_half_the_threads_and_keep_the_order():
    both_running = threading.Barrier(2, timeout=60)

    def work(batch):
        both_running.wait()
        return batch.start, batch.stop, torch.get_num_threads(), torch.is_inference_mode_enabled()

    with isolated(4):
        assert Lanes(3).run(work, 11) == [(0, 3, 2, True), (3, 6, 2, True), (6, 9, 2, True), (9, 11, 2, True)]
        assert torch.get_num_threads() == 4
    with isolated(3):
        assert Lanes(3).run(lambda batch: torch.get_num_threads(), 6) == [3, 3]


def test_lanes_give_the_embeddings_of_one_thread(any_model):
    model, rng = unskew.load(any_model), np.random.default_rng(0)
    images = [world.picture(rng, "Male", "cat") for _ in range(21)]
    with isolated(2):
        found = Encoder(model.adapter, (), batches=Lanes(2)).encode_image(images)
    np.testing.assert_allclose(found, model.encode_image(images), atol=1e-6)
