"""Runs Bias Vector's positive control on real BERT: python tests/planted_stereotypes.py FOLDER

UNSKEW_DATA holds seat, crows_pairs and stereoset. After the job, the models are also measured on the StereoSet items
that were planted. No job allows that, since those items could not judge a correction.
"""

import sys
from dataclasses import replace
from pathlib import Path

import yaml

import unskew
from helpers import model_of
from unskew.data.seen import Exposure
from unskew.models.folder import write_folder
from unskew.storage.home import Home

JOB = Path(__file__).parents[1] / "jobs" / "bias-vector-control.yaml"
BERT = "google-bert/bert-base-uncased"


def main(folder):
    run = unskew.run(yaml.safe_load(JOB.read_text()) | {"resources": {"runner": "local"}}, out=folder / "held-out")
    models = [BERT]
    for name in ("biased", "restored"):
        model = model_of(run.folder / "models" / name, Home.find())
        write_folder(folder / name, replace(model, seen=Exposure()))
        models.append({"ref": str(folder / name), "label": name})
    benchmarks = [{"name": "stereoset", "bias_types": ["gender"]}]
    unskew.run({"kind": "audit", "models": models, "benchmarks": benchmarks}, out=folder / "planted-items")
    print(*folder.glob("*/report.html"), sep="\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute())
