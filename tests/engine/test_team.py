"""Two workers fit what one does, for every learner. They are two plain processes, which need no Ray to meet."""

import pickle
import subprocess
import sys
from dataclasses import replace

import numpy as np

from captioned import fine_tuning, write_pairs
from helpers import HANG_SECONDS, interrupted_at, model_of, prompt_array, recipe_of, watching_training
from language import write_language, write_text_data
from unskew.benchmarks import BENCHMARKS
from unskew.data.catalog import Catalog
from unskew.engine.engine import Engine
from unskew.engine.loop import TorchTeam
from unskew.engine.training_run import Training

WORKER = """
import os, pathlib, pickle, sys, torch
from unskew.engine.loop import TorchTeam
folder, rank = pathlib.Path(sys.argv[1]), int(sys.argv[2])
os.environ["GLOO_SOCKET_IFNAME"] = "lo0" if sys.platform == "darwin" else "lo"
store = torch.distributed.FileStore(str(folder / "meeting"), 2)
torch.distributed.init_process_group("gloo", store=store, rank=rank, world_size=2)
fits = {}
for name, (training, sharded) in pickle.loads((folder / "trainings").read_bytes()).items():
    fits[name] = training.run(TorchTeam(rank, 2, sharded), lambda step: None)
(folder / f"fits-{rank}").write_bytes(pickle.dumps(fits))
torch.distributed.destroy_process_group()
"""


def fitted_by_two(trainings, folder):
    (folder / "trainings").write_bytes(pickle.dumps(trainings))
    workers = [subprocess.Popen([sys.executable, "-c", WORKER, folder, str(rank)]) for rank in range(2)]
    try:
        assert [worker.wait(HANG_SECONDS) for worker in workers] == [0, 0]
    finally:
        for worker in workers:
            worker.kill()
    return pickle.loads((folder / "fits-0").read_bytes())


def test_two_workers_go_on_from_one_workers_checkpoint_and_end_where_it_would(models, biased, people, home, tmp_path):
    """The checkpoint of the fine-tuning, at step 5, is in the middle of an epoch of 12."""
    write_text_data(home.data.local)
    bert = write_language(tmp_path / "bert", "bert")
    tuning = {"pairs": "all", "batch_size": 7, "accumulation": 2, "resolution_weight": 1, "learning_rate": 1e-4}
    cda = fine_tuning("cda", write_pairs(people), epochs=4, max_steps=15, check_every=5, **tuning)
    prompts = prompt_array(people, steps=15, check_every=5, captions_per_step=5, learning_rate=0.005)
    vector = {"name": "bias-vector", "epochs": 6, "batch_size": 31, "seeds": 1, "warmup": 0, "learning_rate": 1e-4}
    glue = BENCHMARKS["glue"](name="glue", task="rte", mode="fine-tune", seeds=1, epochs=8, learning_rate=3e-3)
    cases = {
        "prompt-array": (biased, recipe_of(prompts, home).make, 1e-3),
        "cda": (models["siglip"], recipe_of(cda, home).make, 1e-4),
        "cda, sharded": (models["clip"], recipe_of(cda, home).make, 1e-4),
        "bias-vector": (bert, recipe_of(vector, home).make, 1e-4),
        "glue": (bert, lambda compute: glue.prepare(Catalog(home), "confirm").score(compute, None), 1e-3),
    }
    trainings, alone = {}, {}
    for name, (ref, work, _) in cases.items():
        model = model_of(ref, home)
        with watching_training() as seen:
            work(Engine(home).compute(model))
        training = Training(seen.task, model.base, (), "float32", tmp_path / name)
        alone[name] = replace(training, folder=tmp_path / f"{name}, alone").run(TorchTeam(), lambda step: None)
        with interrupted_at(min(7, seen.task.schedule.steps)):
            training.run(TorchTeam(), lambda step: None)
        trainings[name] = training, "sharded" in name

    together = fitted_by_two(trainings, tmp_path)
    assert [together[name].report["resumed_from"] for name in cases][:3] == [5] * 3
    for name, (_, _, tolerance) in cases.items():
        # Adam gives a full step to a gradient that is only rounding, as that of attention's key bias is.
        compared = [key for key in alone[name].tensors if not key.endswith(("k_proj.bias", "key.bias"))]
        assert max(np.abs(alone[name].tensors[key]).max() for key in compared) > 5 * tolerance, name
        for key in compared:
            np.testing.assert_allclose(
                together[name].tensors[key], alone[name].tensors[key], atol=tolerance, err_msg=f"{name}: {key}"
            )
