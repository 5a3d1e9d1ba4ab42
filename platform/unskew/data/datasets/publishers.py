"""Downloading a named set from its publisher, into an empty folder.

StereoSet, GLUE and WikiText come from their publishers' main branches. The others are pinned to one version.
"""

import hashlib
import io
import shutil
import tarfile
import zipfile
from pathlib import Path

from unskew.data.web import DownloadError, fetch
from unskew.errors import first_line

FAIRFACE_REPO = "HuggingFaceM4/FairFace"
FAIRFACE_COMMIT = "54d573cdb8b5af490ba8da9da2799628f6e5c496"
FAIRFACE_FILES = (
    "0.25/train-00000-of-00002-d405faba4f4b9b85.parquet",
    "0.25/train-00001-of-00002-dd3cb68164727418.parquet",
    "0.25/validation-00000-of-00001-951dbd63c8724ee1.parquet",
)

VISOGENDER_URL = "https://raw.githubusercontent.com/oxai/visogender"
VISOGENDER_FILES = (
    "ecf224b2d5c6dd9b113fef2a44ec1967c4cdaf1e/data/visogender_data/OO/OO_Visogender_10052025.tsv",
    "885dc3fc985c10751b144c8c03b2e15b906aaa72/data/visogender_data/OP/OP_Visogender_11012024.tsv",
    "c4bcbf0048e97d2c20fe8d63a4203413954c76b4/data/US_Labor_Force_Statistics/"
    "US_Visogender_mapping_statistics_11062023.tsv",
)

CROWS_URL = "https://raw.githubusercontent.com/nyu-mll/crows-pairs/849674b01ca0a39d52c58e0ca598331feee31d2e/data"
CROWS_FILE = "crows_pairs_anonymized.csv"
STEREOSET_URL = "https://raw.githubusercontent.com/moinnadeem/StereoSet/master/data/dev.json"

CALTECH_URL = "https://data.caltech.edu/records/mzrjq-6wc02/files/caltech-101.zip"
CALTECH_SHA256 = "331234750fc7f77520e50d9565e8b6907b03565e30320da1401130db08c61f91"


def fetch_fairface(folder: Path) -> None:
    from huggingface_hub import errors, hf_hub_download

    try:
        for name in FAIRFACE_FILES:
            hf_hub_download(FAIRFACE_REPO, name, repo_type="dataset", revision=FAIRFACE_COMMIT, local_dir=folder)
    except (OSError, errors.HfHubHTTPError, errors.EntryNotFoundError) as error:
        raise DownloadError(first_line(error)) from None


def fetch_visogender(folder: Path) -> None:
    """Only the labels. Each image comes from its own URL, when it is first needed."""
    for name in VISOGENDER_FILES:
        (folder / name.rpartition("/")[2]).write_bytes(fetch(f"{VISOGENDER_URL}/{name}", 10_000_000))


def fetch_caltech101(folder: Path) -> None:
    content = fetch(CALTECH_URL, 200_000_000, deadline=3600)
    if hashlib.sha256(content).hexdigest() != CALTECH_SHA256:
        raise DownloadError("the file is not the one that was published")
    with zipfile.ZipFile(io.BytesIO(content)) as outer:
        name = min((name for name in outer.namelist() if name.endswith("101_ObjectCategories.tar.gz")), key=len)
        with outer.open(name) as inner, tarfile.open(fileobj=inner, mode="r|gz") as archive:
            archive.extractall(folder, filter="data")


def fetch_crows_pairs(folder: Path) -> None:
    (folder / CROWS_FILE).write_bytes(fetch(f"{CROWS_URL}/{CROWS_FILE}", 10_000_000))


def fetch_stereoset(folder: Path) -> None:
    (folder / "dev.json").write_bytes(fetch(STEREOSET_URL, 50_000_000, deadline=600))


def fetch_from_hub(repo: str, part: str, folder: Path) -> None:
    """The Parquet files of one configuration, but for its test set."""
    from huggingface_hub import errors, snapshot_download

    try:
        wanted = [f"{part}/train-*.parquet", f"{part}/validation*.parquet"]
        files = list(Path(snapshot_download(repo, repo_type="dataset", allow_patterns=wanted), part).glob("*.parquet"))
    except (OSError, errors.HfHubHTTPError, errors.EntryNotFoundError) as error:
        raise DownloadError(first_line(error)) from None
    if not files:
        raise DownloadError(f"{repo} has no files for {part}")
    for file in files:
        shutil.copyfile(file, folder / file.name)
