import numpy as np
import pytest
import torch

import unskew
import world
from unskew.models.runtime.batching import Batches, batch_size_for
from unskew.models.runtime.encoder import Encoder
from unskew.models.runtime.kernels import OneDnn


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
